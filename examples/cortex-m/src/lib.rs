//! What the binaries share: logging, ending with an exit code, and measuring under QEMU.

#![no_std]

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::{ExceptionFrame, STACK_PAINT_VALUE, exception};
use defmt_semihosting as _;
use semihosting::process::exit;

/// Ends the run, with a failure unless `outcome` is `Ok(true)`.
pub fn finish(outcome: rushlight::Result<bool>) -> ! {
    match outcome {
        Ok(true) => exit(0),
        Ok(false) => defmt::error!("wrong output"),
        Err(error) => defmt::error!("{}", error),
    }
    exit(1)
}

/// Runs `work` and counts its instructions, up to 671 million.
pub fn count_instructions<R>(timer: &mut SYST, work: impl FnOnce() -> R) -> (R, u32) {
    /// QEMU runs an instruction each nanosecond, and this board's clock at 25 MHz. On silicon, a tick is a cycle.
    const INSTRUCTIONS_PER_TICK: u32 = 40;
    const LAST_TICK: u32 = 0xFF_FFFF;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(LAST_TICK);
    timer.clear_current();
    timer.enable_counter();
    let start = SYST::get_current();
    let result = work();
    (result, (start.wrapping_sub(SYST::get_current()) & LAST_TICK) * INSTRUCTIONS_PER_TICK)
}

/// The bytes of statics, and of stack at its deepest so far: all of RAM but what still has the start-up code's paint.
pub fn ram_bytes() -> usize {
    unsafe extern "C" {
        static _ram_start: u32;
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = ((&raw const _stack_end).addr(), (&raw const _stack_start).addr());
    // SAFETY: the linker script makes these the aligned bounds of the stack, all of which was painted.
    let is_painted = |&at: &usize| unsafe { (at as *const u32).read_volatile() } == STACK_PAINT_VALUE;
    top - (&raw const _ram_start).addr() - 4 * (bottom..top).step_by(4).take_while(is_painted).count()
}

/// The board's 32 interrupts, none of them used. A chip's peripheral access crate has this table, and `device.x`.
#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [unsafe extern "C" fn(); 32] = {
    unsafe extern "C" {
        fn DefaultHandler();
    }
    [DefaultHandler; _]
};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    defmt::error!("panicked");
    exit(2)
}

#[exception]
unsafe fn HardFault(_: &ExceptionFrame) -> ! {
    exit(3)
}
