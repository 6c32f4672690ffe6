//! Opening a GPU, and waiting for it. Every build has these functions, so that a program links with any of them.

use core::ffi::{c_int, c_void};

use rushlight::Result;

use crate::context::rushlight_gpu;
use crate::error::{boundary, rushlight_error, rushlight_status};
use crate::pointer;

#[cfg(feature = "cuda")]
mod backend {
    use std::boxed::Box;

    use rushlight::cuda::Gpu;

    use super::{Result, c_void, rushlight_gpu};
    use crate::error::without_unwinding;

    /// # Safety
    /// That of [`Gpu::open_on_stream`], if there is a stream.
    pub unsafe fn open(ordinal: usize, stream: Option<*mut c_void>) -> Result<*mut rushlight_gpu> {
        let gpu = match stream {
            // SAFETY: the stream is of this GPU's primary context, and outlives the result.
            Some(stream) => unsafe { Gpu::open_on_stream(ordinal, stream) },
            None => Gpu::open(ordinal),
        }?;
        Ok(Box::into_raw(Box::new(rushlight_gpu(gpu))))
    }

    pub fn finish(gpu: &rushlight_gpu) -> Result<()> {
        gpu.0.context().finish()
    }

    /// # Safety
    /// It came from [`open`], and nothing else is using it.
    pub unsafe fn allow_tf32(gpu: *mut rushlight_gpu, allows: bool) {
        // SAFETY: it is a live box with no other user. `with_tf32` can't unwind, so the value is always put back.
        unsafe { gpu.write(rushlight_gpu(gpu.read().0.with_tf32(allows))) }
    }

    /// # Safety
    /// It came from [`open`], and is not used again.
    pub unsafe fn close(gpu: *mut rushlight_gpu) {
        // SAFETY: it is the box that `open` made, and is not used again.
        without_unwinding(|| drop(unsafe { Box::from_raw(gpu) }));
    }
}

/// cbindgen:ignore
#[cfg(not(feature = "cuda"))]
mod backend {
    use rushlight::{Error, ErrorKind};

    use super::{Result, c_void, rushlight_gpu};

    pub unsafe fn open(_: usize, _: Option<*mut c_void>) -> Result<*mut rushlight_gpu> {
        Err(Error::new(ErrorKind::Device, "", "this library was built without its `cuda` feature"))
    }

    pub fn finish(_: &rushlight_gpu) -> Result<()> {
        Ok(())
    }

    pub unsafe fn allow_tf32(_: *mut rushlight_gpu, _: bool) {}

    pub unsafe fn close(_: *mut rushlight_gpu) {}
}

/// # Safety
/// `gpu` is writable, `error` is as [`boundary`] requires, and a stream is of the GPU's primary context and outlives it.
unsafe fn open(
    ordinal: usize,
    stream: Option<*mut c_void>,
    gpu: *mut *mut rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: `gpu` is writable, and any stream is the GPU's and outlives it. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            pointer::checked("gpu", gpu)?.write(backend::open(ordinal, stream)?);
            Ok(())
        })
    }
}

/// Opens the GPU with this number, counted from 0, on a new stream. The error says what is missing, if anything is: the
/// library's `cuda` feature, the driver or the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_open(
    ordinal: usize,
    gpu: *mut *mut rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `gpu` and `error` writable, and there is no stream.
    unsafe { open(ordinal, None, gpu, error) }
}

/// Opens a GPU on your `CUstream` or `cudaStream_t`, or on the default stream if it is NULL. The stream must be of the
/// GPU's primary context, which the CUDA runtime uses, and must outlive the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_open_on_stream(
    ordinal: usize,
    stream: *mut c_void,
    gpu: *mut *mut rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `gpu` and `error` writable, and the stream be of the primary context and outlive the GPU.
    unsafe { open(ordinal, Some(stream), gpu, error) }
}

/// Says whether float32 GEMMs and convolutions may round their operands to TF32, which has 10 bits of mantissa, for
/// speed. At first they may not. Call it before any method is created on the GPU, and while no other thread uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_allow_tf32(
    gpu: *mut rushlight_gpu,
    allows: c_int,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `gpu` be open, with no other user during this call. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| pointer::checked("gpu", gpu).map(|gpu| backend::allow_tf32(gpu.as_ptr(), allows != 0)))
    }
}

/// Waits for the queued work, and returns the first error that it found in the data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_finish(
    gpu: *const rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `gpu` be open. The body pushes no text.
    unsafe { boundary(error, &mut |_| backend::finish(pointer::handle("gpu", gpu)?)) }
}

/// Closes a GPU, after the methods that were created on it have been destroyed. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_close(gpu: *mut rushlight_gpu) {
    if let Ok(gpu) = pointer::checked("gpu", gpu) {
        // SAFETY: the header has `gpu` come from `rushlight_gpu_open` or `rushlight_gpu_open_on_stream`, and not be
        // used again.
        unsafe { backend::close(gpu.as_ptr()) };
    }
}
