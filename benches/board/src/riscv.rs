//! QEMU's `virt` board, with a 32-bit RISC-V core.

use core::arch::{asm, global_asm};

global_asm!(
    ".section .text._start, \"ax\"",
    ".globl _start",
    "_start:",
    "la sp, _stack_start",
    "la t0, 2f",
    "csrw mtvec, t0",
    "j {start}",
    ".balign 4",
    "2:",
    "j {fault}",
    start = sym start,
    fault = sym crate::fault,
);

extern "C" fn start() -> ! {
    crate::exit(crate::main())
}

/// The instructions that have run.
#[inline(never)]
pub fn ticks() -> u64 {
    loop {
        let (high, low, again): (u32, u32, u32);
        // SAFETY: reading the counter changes nothing.
        unsafe {
            asm!("csrr {}, minstreth", "csrr {}, minstret", "csrr {}, minstreth", out(reg) high, out(reg) low, out(reg) again)
        };
        if high == again {
            return u64::from(high) << 32 | u64::from(low);
        }
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

pub fn semihost(mut operation: usize, arguments: *const usize) -> usize {
    // SAFETY: the callers give each operation the arguments that it takes. The three instructions share a page.
    unsafe {
        asm!(
            ".balign 16",
            ".option push",
            ".option norvc",
            "slli zero, zero, 31",
            "ebreak",
            "srai zero, zero, 7",
            ".option pop",
            inout("a0") operation,
            in("a1") arguments,
            options(nostack),
        );
    }
    operation
}
