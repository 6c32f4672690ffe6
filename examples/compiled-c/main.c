/* Spots a keyword with a compiled model, and reports through semihosting whether the scores are PyTorch's. */

#include <kws.h>

/* Past the headers of the .npy files. */
__asm__(".section .rodata\n"
        ".balign 4\n"
        "features: .incbin \"input0.npy\", 128\n"
        "expected: .incbin \"output0.npy\", 128\n"
        ".previous");
extern const float features[KWS_INPUT0_LEN], expected[KWS_OUTPUT0_LEN];

static kws_arena arena;

__attribute__((noinline)) static int spot(void) {
    float *input = kws_input0(&arena);
    for (int at = 0; at < KWS_INPUT0_LEN; ++at) input[at] = features[at];
    if (kws_run(&arena) != 0) return 1;

    const float *scores = kws_output0(&arena);
    for (int at = 0; at < KWS_OUTPUT0_LEN; ++at) {
        if (scores[at] != expected[at]) return 1;
    }
    return 0;
}

static void semihost(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((noreturn)) static void finish(int code) {
    enum { WRITE_TEXT = 0x04, EXIT = 0x20, APPLICATION_ENDED = 0x20026 };
    const int reason[] = {APPLICATION_ENDED, code};
    semihost(WRITE_TEXT, code == 0 ? "the scores are right\n" : "failed\n");
    for (;;) semihost(EXIT, reason);
}

static void fault(void) { finish(2); }

/* From firmware.ld. */
extern char bss_start[], bss_end[], stack_top[];

void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* Turns the floating-point unit on. */
    __asm__ volatile("dsb\n isb" ::: "memory");
    for (char *byte = bss_start; byte < bss_end; ++byte) *byte = 0;
    finish(spot());
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
