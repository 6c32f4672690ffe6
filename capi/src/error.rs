//! Errors as a code and a message, and the boundary that nothing unwinds across.

use core::ffi::c_char;
use core::fmt::{self, Write};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use rushlight::{Error, ErrorKind, Result};

use crate::claims::Claim;
use crate::pointer::{self, Growable, Versioned};

/// `RUSHLIGHT_OK`, or one of `RUSHLIGHT_ERROR_*`. Later versions may add errors.
pub type rushlight_status = i32;

/// Success.
pub const RUSHLIGHT_OK: rushlight_status = 0;
/// An argument, or the data in it, is not one that the function or the operator takes.
pub const RUSHLIGHT_ERROR_INVALID_ARGUMENT: rushlight_status = 1;
/// No kernel serves this operator, on this device, in this dtype; or a program needs something else that is missing.
pub const RUSHLIGHT_ERROR_OPERATOR_MISSING: rushlight_status = 2;
/// A dim order is not a permutation, or not one that the operator takes.
pub const RUSHLIGHT_ERROR_DIM_ORDER: rushlight_status = 3;
/// An output is too small. `needed` is in elements, or in tensors for a list of outputs.
pub const RUSHLIGHT_ERROR_CAPACITY: rushlight_status = 4;
/// Scratch or other memory is too small. `needed` is in bytes.
pub const RUSHLIGHT_ERROR_MEMORY: rushlight_status = 5;
/// The registry is full, or has such a kernel already.
pub const RUSHLIGHT_ERROR_REGISTRY: rushlight_status = 6;
/// The GPU, its driver or a thread pool failed.
pub const RUSHLIGHT_ERROR_DEVICE: rushlight_status = 7;
/// A `.pte` or `.ptd` file is damaged, or asks for something impossible.
pub const RUSHLIGHT_ERROR_PROGRAM: rushlight_status = 8;
/// A program is past a stated limit, or a run reached its limit on instructions.
pub const RUSHLIGHT_ERROR_LIMIT: rushlight_status = 9;
/// A bug in Rushlight.
pub const RUSHLIGHT_ERROR_INTERNAL: rushlight_status = 10;

const STATUSES: [(ErrorKind, rushlight_status); 9] = [
    (ErrorKind::InvalidArgument, RUSHLIGHT_ERROR_INVALID_ARGUMENT),
    (ErrorKind::OperatorMissing, RUSHLIGHT_ERROR_OPERATOR_MISSING),
    (ErrorKind::DimOrder, RUSHLIGHT_ERROR_DIM_ORDER),
    (ErrorKind::Capacity, RUSHLIGHT_ERROR_CAPACITY),
    (ErrorKind::Memory, RUSHLIGHT_ERROR_MEMORY),
    (ErrorKind::Registry, RUSHLIGHT_ERROR_REGISTRY),
    (ErrorKind::Device, RUSHLIGHT_ERROR_DEVICE),
    (ErrorKind::Program, RUSHLIGHT_ERROR_PROGRAM),
    (ErrorKind::Limit, RUSHLIGHT_ERROR_LIMIT),
];

/// Where a failure is explained. Success leaves it as it was. If its own fields are wrong, the function does nothing
/// but return `RUSHLIGHT_ERROR_INVALID_ARGUMENT`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_error {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// Your buffer. It gets UTF-8, cut to fit and ended with a zero.
    pub message: *mut c_char,
    /// The size of the buffer, which may be 0.
    pub message_bytes: usize,
    /// Set to what would have been enough after a capacity or memory error, and otherwise to 0.
    pub needed: usize,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_error {}

pub(crate) fn kind_of(status: rushlight_status) -> ErrorKind {
    STATUSES.iter().find(|pair| pair.1 == status).map_or(ErrorKind::InvalidArgument, |pair| pair.0)
}

/// Text in the caller's buffer. It always ends with a zero, and what does not fit is dropped.
///
/// The buffer is never borrowed as a slice, since it may overlap anything until a function has checked its
/// [`claim`](Self::claim).
pub(crate) struct Message<'a> {
    rest: NonNull<[u8]>,
    is_started: bool,
    buffer: PhantomData<&'a mut [u8]>,
}

impl<'a> Message<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        // SAFETY: the buffer is borrowed mutably for `'a`.
        unsafe { Self::over(buffer.into()) }
    }

    /// # Safety
    /// `buffer` is writable for `'a`, and nothing borrows it while text is pushed.
    pub unsafe fn over(buffer: NonNull<[u8]>) -> Self {
        Self { rest: buffer, is_started: false, buffer: PhantomData }
    }

    /// A function that pushes text while it borrows the caller's memory first checks that memory against this.
    pub fn claim(&self) -> Claim {
        Claim::writing("message", self.rest)
    }

    /// The caller's string, if it is apart from this buffer.
    ///
    /// # Safety
    /// As for [`pointer::text`].
    pub unsafe fn text_apart<'t>(&self, name: &'static str, pointer: *const c_char) -> Result<&'t str> {
        // SAFETY: a pointer that is not null is to a C string, and nothing is pushed over it once the check has passed.
        let text = unsafe { pointer::text(name, pointer) }?;
        self.claim().require_apart(&[Claim::of_text(name, text)])?;
        Ok(text)
    }

    pub fn push(&mut self, text: impl fmt::Display) {
        _ = write!(self, "{text}");
    }

    /// Tells `error` with more than it holds itself.
    pub fn explain(&mut self, error: Error, details: impl fmt::Display) -> Error {
        self.push(format_args!("{error}: {details}"));
        error
    }
}

impl Write for Message<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.is_started = true;
        let Some(room) = self.rest.len().checked_sub(1) else { return Ok(()) };
        let len = text.floor_char_boundary(room);
        let start = self.rest.cast::<u8>();
        // SAFETY: `rest` is writable, and `len` is less than its length.
        let end = unsafe {
            ptr::copy(text.as_ptr(), start.as_ptr(), len);
            start.add(len).write(0);
            start.add(len)
        };
        let left = if len < text.len() { 0 } else { self.rest.len() - len };
        self.rest = NonNull::slice_from_raw_parts(end, left);
        Ok(())
    }
}

/// Runs the body of an exported function, and reports its outcome.
///
/// # Safety
/// Unless `error` is null or misaligned, it is a writable struct of the size that it states, whose `message` has
/// `message_bytes` to write. `body` pushes no text while it borrows memory that it has not found to be apart from that.
pub(crate) unsafe fn boundary(
    error: *mut rushlight_error,
    body: &mut dyn FnMut(&mut Message<'_>) -> Result<()>,
) -> rushlight_status {
    // SAFETY: `error` has the size that it states, and is writable.
    let Ok(home) = (unsafe { Versioned::optional("error", error) }) else { return RUSHLIGHT_ERROR_INVALID_ARGUMENT };
    let given = home.map_or(Growable::zeroed(), Versioned::get);
    let Ok(buffer) = pointer::bytes("message", given.message, given.message_bytes) else {
        return RUSHLIGHT_ERROR_INVALID_ARGUMENT;
    };
    // SAFETY: the buffer is writable. `body` checks its own borrows, and they have ended when the rest is pushed.
    let message = &mut unsafe { Message::over(buffer) };
    let (status, needed) = match without_unwinding(|| body(message)) {
        Some(Ok(())) => return RUSHLIGHT_OK,
        Some(Err(error)) => {
            if !message.is_started {
                message.push(error);
            }
            let status = STATUSES.iter().find(|pair| pair.0 == error.kind()).map(|pair| pair.1);
            debug_assert!(status.is_some(), "every kind of error has a status");
            (status.unwrap_or(RUSHLIGHT_ERROR_INTERNAL), error.needed().unwrap_or(0))
        }
        None => {
            message.push("a bug in Rushlight stopped the call; standard error says where");
            (RUSHLIGHT_ERROR_INTERNAL, 0)
        }
    };
    if let Some(home) = home {
        home.set(rushlight_error { needed, ..given });
    }
    status
}

/// The result of `work`, unless it panics.
pub(crate) fn without_unwinding<R>(work: impl FnOnce() -> R) -> Option<R> {
    #[cfg(not(target_os = "none"))]
    return std::panic::catch_unwind(core::panic::AssertUnwindSafe(work)).ok();
    #[cfg(target_os = "none")]
    Some(work())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        // SAFETY: a null error is allowed.
        assert_eq!(unsafe { boundary(ptr::null_mut(), &mut |_| panic!("a bug")) }, RUSHLIGHT_ERROR_INTERNAL);
    }

    #[test]
    fn a_message_is_cut_between_characters() {
        let mut buffer = [0xFF; 5];
        let mut message = Message::new(&mut buffer);
        ["abcé", "d"].into_iter().for_each(|text| message.push(text));
        assert_eq!(&buffer, b"abc\0\xFF");
    }
}
