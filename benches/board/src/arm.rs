//! The Cortex-M boards.

use core::arch::{asm, global_asm};
use core::sync::atomic::{AtomicU32, Ordering};

const CPACR: *mut u32 = 0xE000_ED88_usize as _;
const SYSTICK_CONTROL: *mut u32 = 0xE000_E010_usize as _;
const SYSTICK_RELOAD: *mut u32 = 0xE000_E014_usize as _;
const SYSTICK_CURRENT: *mut u32 = 0xE000_E018_usize as _;
const PERIOD: u32 = 1 << 24;

static PERIODS: AtomicU32 = AtomicU32::new(0);

global_asm!(
    ".section .vectors, \"a\"",
    ".word _stack_start, _start",
    ".rept 13",
    ".word {fault}",
    ".endr",
    ".word {systick}",
    fault = sym crate::fault,
    systick = sym systick,
);

extern "C" fn systick() {
    PERIODS.store(PERIODS.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    // SAFETY: every one of these cores has the registers. They turn on the FPU, and SysTick on the core's clock.
    unsafe {
        CPACR.write_volatile(0xF << 20);
        asm!("dsb", "isb");
        SYSTICK_RELOAD.write_volatile(PERIOD - 1);
        SYSTICK_CURRENT.write_volatile(0);
        SYSTICK_CONTROL.write_volatile(0b111);
    }
    crate::exit(crate::main())
}

/// The core's clock, which QEMU ties to the instructions that it has run.
#[inline(never)]
pub fn ticks() -> u64 {
    loop {
        let periods = PERIODS.load(Ordering::Relaxed);
        // SAFETY: reading the counter changes nothing.
        let left = unsafe { SYSTICK_CURRENT.read_volatile() };
        // At 0 it is not clear whether the period has been counted yet.
        if left != 0 && periods == PERIODS.load(Ordering::Acquire) {
            return u64::from(periods) * u64::from(PERIOD) + u64::from(PERIOD - left);
        }
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

pub fn semihost(mut operation: usize, arguments: *const usize) -> usize {
    // SAFETY: the callers give each operation the arguments that it takes.
    unsafe { asm!("bkpt 0xAB", inout("r0") operation, in("r1") arguments, options(nostack)) };
    operation
}
