/* Classifies a digit on a Cortex-M4, from flash and static buffers, with no C library.
 *
 * It reports through semihosting, to a debugger or an emulator. Compile it with examples/digits on the include path. */

#include <rushlight.h>

__asm__(".section .rodata\n"
        ".balign 16\n"
        "model: .incbin \"model.pte\"\n"
        "model_end:\n"
        ".balign 16\n"
        "pixels: .incbin \"image.npy\", 128\n" /* Past its header. */
        ".previous");
extern const char model[], model_end[];
extern const float pixels[8 * 8];

static char slots[6 * 1024], message[128];
static char arena[12 * 1024] __attribute__((aligned(16)));

static void semihost(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((noreturn)) static void finish(const char *text, int code) {
    enum { WRITE_TEXT = 0x04, EXIT = 0x20, APPLICATION_ENDED = 0x20026 };
    const int reason[] = {APPLICATION_ENDED, code};
    semihost(WRITE_TEXT, text);
    semihost(WRITE_TEXT, "\n");
    for (;;) semihost(EXIT, reason);
}

/* All that the library asks of its host. Only a bug in it calls this. */
__attribute__((noreturn)) void abort(void) { finish("aborted", 2); }

__attribute__((noinline)) static void classify(void) {
    rushlight_error error = {sizeof error, message, sizeof message, 0};
    rushlight_program program = {sizeof program, .file = {model, (size_t)(model_end - model)}};
    rushlight_memory memory = {sizeof memory, slots, sizeof slots, arena, sizeof arena, .keep_state = 0};
    rushlight_method *method;
    if (rushlight_method_load(&program, &memory, &method, &error) != RUSHLIGHT_OK) finish(message, 1);

    float scores[10];
    rushlight_tensor image = {sizeof image, (void *)pixels, .dtype = RUSHLIGHT_DTYPE_FLOAT32, .rank = 4,
                              .shape = {1, 1, 8, 8}};
    rushlight_tensor result = {sizeof result, scores, .dtype = RUSHLIGHT_DTYPE_FLOAT32, .rank = 2, .shape = {1, 10}};
    rushlight_value input = {RUSHLIGHT_VALUE_TENSOR, .as.tensor = &image};
    rushlight_value output = {RUSHLIGHT_VALUE_TENSOR, .as.tensor = &result};
    if (rushlight_method_run(method, NULL, &input, 1, &output, 1, &error) != RUSHLIGHT_OK) finish(message, 1);

    int best = 0;
    for (int digit = 1; digit < 10; ++digit) best = scores[digit] > scores[best] ? digit : best;
    char text[] = "class ? of 10";
    text[6] = (char)('0' + best);
    finish(text, 0);
}

/* From firmware.ld. */
extern char data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* Turns the floating-point unit on. */
    __asm__ volatile("dsb\n isb" ::: "memory");
    __builtin_memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    __builtin_memset(bss_start, 0, (size_t)(bss_end - bss_start));
    classify();
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, abort, abort};
