//! The CUDA driver: one stream, and the memory and code that work on it uses.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::{self as api, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUfunction_attribute, CUresult};
use rushlight_runtime::internal::Owner;
use rushlight_runtime::{Error, ErrorKind, Result};

use super::compiler::Binary;
use super::failure::{described, unavailable};
use super::owner::Mark;
use crate::launch::Grid;

/// What kernels are compiled and sized for.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    /// The compute capability, such as 90.
    pub architecture: u32,
    pub multiprocessors: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
}

/// A stream of a device's primary context, which is the context that the CUDA runtime and PyTorch use.
pub struct Stream {
    pub ordinal: usize,
    pub mark: Mark,
    device: sys::CUdevice,
    context: sys::CUcontext,
    handle: sys::CUstream,
    is_owned: bool,
}

// SAFETY: the driver's handles work on any thread, and every method makes the context current first.
unsafe impl Send for Stream {}
// SAFETY: the driver is thread-safe, and the handles never change.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn create(ordinal: usize) -> Result<Self> {
        // SAFETY: the null stream always exists.
        let mut stream = unsafe { Self::borrow(ordinal, ptr::null_mut()) }?;
        stream.bind()?;
        stream.handle = api::stream::create(api::stream::StreamKind::NonBlocking).map_err(failed)?;
        stream.is_owned = true;
        Ok(stream)
    }

    /// # Safety
    /// `handle` must be a stream of the device's primary context that outlives the result.
    pub unsafe fn borrow(ordinal: usize, handle: *mut c_void) -> Result<Self> {
        let (device, mark) = (find_device(ordinal)?, Mark::new()?);
        // SAFETY: the driver has just given this device.
        let context = unsafe { api::primary_ctx::retain(device) }.map_err(failed)?;
        Ok(Self { ordinal, mark, device, context, handle: handle.cast(), is_owned: false })
    }

    pub fn card(&self) -> Result<Card> {
        // SAFETY: the device came from the driver.
        let get = |attribute| unsafe { api::device::get_attribute(self.device, attribute) }.map_err(failed);
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(Card {
            architecture: (10 * major + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        })
    }

    pub fn wait(&self) -> Result<()> {
        self.bind()?;
        // SAFETY: the stream lives as long as `self`.
        unsafe { api::stream::synchronize(self.handle) }.map_err(failed)
    }

    /// Copies to the device after the queued work, and waits. The driver refuses memory that it does not know.
    pub fn write(&self, address: usize, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.bind()?;
            // SAFETY: `bytes` stays borrowed until the wait below.
            unsafe { api::memcpy_htod_async(address as u64, bytes, self.handle) }.map_err(failed)?;
        }
        self.wait()
    }

    /// Copies from the device after the queued work, and waits.
    pub fn read(&self, address: usize, bytes: &mut [u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.bind()?;
            // SAFETY: `bytes` stays borrowed until the wait below.
            unsafe { api::memcpy_dtoh_async(bytes, address as u64, self.handle) }.map_err(failed)?;
        }
        self.wait()
    }

    /// Sets the first `len` bytes, or all if there are fewer.
    pub fn fill(&self, memory: &Memory, len: usize, byte: u8) -> Result<()> {
        self.bind()?;
        // SAFETY: `memory` is allocated, and waits for its stream before it is freed.
        unsafe { api::memset_d8_async(memory.address as u64, byte, len.min(memory.len), self.handle) }.map_err(failed)
    }

    /// Queues `function`, whose one parameter `params` must mirror. If it `starts_early` it waits for earlier kernels itself.
    pub fn launch<P>(&self, function: &Function, grid: Grid, starts_early: bool, params: &P) -> Result<()> {
        let Ok(blocks) = i32::try_from(grid.blocks) else {
            return Err(Error::invalid("", "needs {} blocks, more than a GPU can launch").with(grid.blocks));
        };
        self.bind()?;
        let mut early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = sys::CUlaunchConfig {
            gridDimX: blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: grid.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: grid.shared_bytes.min(i32::MAX as usize) as u32,
            hStream: self.handle,
            attrs: &mut early,
            numAttrs: starts_early.into(),
        };
        let params = &mut [ptr::from_ref(params).cast_mut().cast()];
        // SAFETY: the function's module is loaded. It was compiled with a check that its parameter has the size of
        // `P`, which the driver copies before it returns. Kernels touch only the ranges that plans describe.
        unsafe { sys::cuLaunchKernelEx(&config, function.handle, params.as_mut_ptr(), ptr::null_mut()) }
            .result()
            .map_err(failed)
    }

    pub fn handle(&self) -> sys::CUstream {
        self.handle
    }

    /// Makes the context current on this thread.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is retained until `self` is dropped.
        unsafe { api::ctx::set_current(self.context) }.map_err(failed)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_owned && self.bind().is_ok() {
            // SAFETY: this stream was created here, and nothing else holds it.
            let _ = unsafe { api::stream::destroy(self.handle) };
        }
        // SAFETY: this balances the retain in `borrow`.
        let _ = unsafe { api::primary_ctx::release(self.device) };
    }
}

/// An allocation on the device.
pub struct Memory {
    stream: Arc<Stream>,
    address: usize,
    len: usize,
}

impl Memory {
    pub fn new(stream: &Arc<Stream>, len: usize) -> Result<Self> {
        let no_room = || Error::new(ErrorKind::Memory, "", "the GPU has no room for {} bytes").with(len);
        // Kernels may load the whole aligned word around a tensor's last byte, and the driver refuses a size of zero.
        let padded = len.max(1).checked_next_multiple_of(16).filter(|&padded| padded <= isize::MAX as usize);
        stream.bind()?;
        // SAFETY: the context is current, and the host never dereferences the result.
        match unsafe { api::malloc_sync(padded.ok_or_else(no_room)?) } {
            Ok(address) => Ok(Self { stream: stream.clone(), address: address as usize, len }),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Err(no_room()),
            Err(error) => Err(failed(error)),
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn owner(&self) -> Owner {
        self.stream.mark.0
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the allocation's only owner, and the work queued on it has finished.
        let _ = unsafe { api::free_sync(self.address as u64) };
    }
}

/// `N` words of host memory that kernels can write.
pub struct HostWords<const N: usize> {
    stream: Arc<Stream>,
    address: usize,
}

impl<const N: usize> HostWords<N> {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        stream.bind()?;
        // SAFETY: the context is current, and the memory is cleared before it is read.
        let words = unsafe { api::malloc_host(size_of::<[u64; N]>(), sys::CU_MEMHOSTALLOC_DEVICEMAP) };
        let words = Self { stream: stream.clone(), address: words.map_err(failed)?.expose_provenance() };
        words.clear();
        Ok(words)
    }

    /// With unified addressing, which every 64-bit platform has, the device uses the host's address.
    pub fn address(&self) -> usize {
        self.address
    }

    /// Up to date once the stream has been waited for.
    pub fn get(&self) -> [u64; N] {
        // SAFETY: the allocation is aligned, initialised and of this size.
        unsafe { self.pointer().read_volatile() }
    }

    pub fn clear(&self) {
        // SAFETY: the allocation is aligned and of this size, and no reference to it exists.
        unsafe { self.pointer().write_volatile([0; N]) }
    }

    fn pointer(&self) -> *mut [u64; N] {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl<const N: usize> Drop for HostWords<N> {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the allocation's only owner, and the kernels that could write it have finished.
        let _ = unsafe { api::free_host(self.pointer().cast()) };
    }
}

/// A kernel loaded on the device.
pub struct Function {
    stream: Arc<Stream>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
}

// SAFETY: the driver's handles work on any thread.
unsafe impl Send for Function {}

impl Function {
    /// Loads `binary`, and lets it use all the shared memory that `card` has.
    pub fn load(stream: &Arc<Stream>, card: &Card, binary: &Binary) -> Result<Self> {
        stream.bind()?;
        // SAFETY: the image is a whole cubin from NVRTC; one from the cache has passed its checksum.
        let module = unsafe { api::module::load_data(binary.cubin.as_ptr().cast()) }.map_err(failed)?;
        let mut function = Self { stream: stream.clone(), module, handle: ptr::null_mut() };
        // SAFETY: the module is loaded, and the function is used only while it is.
        unsafe {
            function.handle = api::module::get_function(module, binary.symbol.clone()).map_err(failed)?;
            let fixed = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
            let fixed = api::function::get_function_attribute(function.handle, fixed).map_err(failed)?;
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            api::function::set_function_attribute(function.handle, limit, card.shared_bytes as i32 - fixed)
                .map_err(failed)?;
        }
        Ok(function)
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the module's only owner, and its kernel has finished.
        let _ = unsafe { api::module::unload(self.module) };
    }
}

fn find_device(ordinal: usize) -> Result<sys::CUdevice> {
    // SAFETY: this only tries to load NVIDIA's library. Every other call panics without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("no NVIDIA driver was found: libcuda is not on the library path"));
    }
    let count = match api::init().and_then(|()| api::device::get_count()) {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(unavailable("the NVIDIA driver is installed, but finds no GPU"));
        }
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
            return Err(unavailable("no NVIDIA driver was found: the libcuda on the library path is a stub"));
        }
        count => count.map_err(failed)?,
    };
    if ordinal >= count as usize {
        return Err(unavailable("there is no GPU {}: the driver finds {}").with(ordinal).with(count));
    }
    api::device::get(ordinal as i32).map_err(failed)
}

pub fn failed(error: DriverError) -> Error {
    if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        return Error::new(ErrorKind::Memory, "", "the GPU is out of memory");
    }
    let description = error.error_string().map_or("unknown error".into(), CStr::to_string_lossy);
    described(format!("the CUDA driver failed: {description} ({:?})", error.0))
}
