//! Opening a GPU, and waiting for it.

use core::ffi::c_void;
use std::boxed::Box;

use rushlight::Result;
use rushlight::cuda::Gpu;

use crate::context::rushlight_gpu;
use crate::error::{boundary, rushlight_error, rushlight_status, without_unwinding};
use crate::pointer;

unsafe fn open(
    gpu: *mut *mut rushlight_gpu,
    error: *mut rushlight_error,
    how: impl Fn() -> Result<Gpu>,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |_| {
            pointer::checked("gpu", gpu)?.write(Box::into_raw(Box::new(rushlight_gpu(how()?))));
            Ok(())
        })
    }
}

/// Opens the GPU with this number, counted from 0, on a new stream. Needs `cuda`, as all `rushlight_gpu_*` do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_open(
    ordinal: usize,
    gpu: *mut *mut rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe { open(gpu, error, || Gpu::open(ordinal)) }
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
    // SAFETY: the contract, and the caller vouches for the stream.
    unsafe { open(gpu, error, || Gpu::open_on_stream(ordinal, stream)) }
}

/// Waits for the queued work, and returns the first error that it found in the data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_finish(
    gpu: *const rushlight_gpu,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe { boundary(error, &mut |_| pointer::checked("gpu", gpu)?.as_ref().0.context().finish()) }
}

/// Closes a GPU, after the methods that were created on it have been destroyed. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_gpu_close(gpu: *mut rushlight_gpu) {
    if let Ok(gpu) = pointer::checked("gpu", gpu) {
        // SAFETY: it came from the box above.
        without_unwinding(|| drop(unsafe { Box::from_raw(gpu.as_ptr()) }));
    }
}
