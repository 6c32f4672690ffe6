//! Start-up code, counters and the host's files, for QEMU's Cortex-M and RISC-V boards.
//!
//! It formats no text and copies no memory, so that a model which needs such code is charged for it.

#![no_std]

#[cfg_attr(target_arch = "arm", path = "arm.rs")]
#[cfg_attr(target_arch = "riscv32", path = "riscv.rs")]
mod arch;

use core::ffi::CStr;

pub use arch::ticks;

unsafe extern "C" {
    /// The program. It gives the exit status.
    safe fn main() -> usize;
    static _flash_bytes: u8;
    static _static_bytes: u8;
    static _stack_start: u32;
    static _stack_end: u32;
}

/// Semihosting's operations.
const OPEN: usize = 0x01;
const PRINT: usize = 0x04;
const WRITE: usize = 0x05;
const READ: usize = 0x06;
const EXIT: usize = 0x20;

const PAINT: u32 = 0xCCCC_CCCC;

fn exit(status: usize) -> ! {
    const APPLICATION_EXIT: usize = 0x2_0026;
    loop {
        arch::semihost(EXIT, [APPLICATION_EXIT, status].as_ptr());
    }
}

extern "C" fn fault() -> ! {
    print(c"the core faulted\n");
    exit(3)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    print(c"the firmware panicked\n");
    exit(2)
}

/// Writes to QEMU's standard error.
pub fn print(text: &CStr) {
    arch::semihost(PRINT, text.as_ptr().cast());
}

/// A file in QEMU's working folder.
pub struct File(usize);

impl File {
    pub fn open(name: &CStr) -> Self {
        const READ_BINARY: usize = 1;
        Self(arch::semihost(OPEN, [name.as_ptr().expose_provenance(), READ_BINARY, name.count_bytes()].as_ptr()))
    }

    pub fn create(name: &CStr) -> Self {
        const WRITE_BINARY: usize = 5;
        Self(arch::semihost(OPEN, [name.as_ptr().expose_provenance(), WRITE_BINARY, name.count_bytes()].as_ptr()))
    }

    /// Whether it could fill all of `items`.
    pub fn read<T: bytemuck::Pod>(&self, items: &mut [T]) -> bool {
        arch::semihost(READ, [self.0, items.as_mut_ptr().expose_provenance(), size_of_val(items)].as_ptr()) == 0
    }

    pub fn write<T: bytemuck::Pod>(&self, items: &[T]) {
        arch::semihost(WRITE, [self.0, items.as_ptr().expose_provenance(), size_of_val(items)].as_ptr());
    }
}

/// The bytes of the image, and of its statics.
pub fn sizes() -> [u64; 2] {
    [(&raw const _flash_bytes).addr() as u64, (&raw const _static_bytes).addr() as u64]
}

/// Paints the stack below the caller's frame.
#[inline(always)]
pub fn paint_stack() {
    let mut word = (&raw const _stack_end).addr();
    while word < arch::stack_pointer() {
        // SAFETY: nothing lives between the stack's end and the stack pointer.
        unsafe { (word as *mut u32).write_volatile(PAINT) };
        word += 4;
    }
}

/// The stack's depth at its deepest since it was painted.
#[inline(always)]
pub fn stack_bytes() -> u64 {
    let (end, start) = ((&raw const _stack_end).addr(), (&raw const _stack_start).addr());
    let mut word = end;
    // SAFETY: the words from the stack's end to its start are aligned RAM.
    while word < start && unsafe { (word as *const u32).read_volatile() } == PAINT {
        word += 4;
    }
    if word == end {
        print(c"the stack overflowed\n");
        exit(4);
    }
    (start - word) as u64
}
