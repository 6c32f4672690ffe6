//! Loading and launching a kernel.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;

use cudarc::driver::result as api;
use cudarc::driver::sys::{self, CUfunction_attribute};
use rushlight_runtime::{Error, Result};

use super::device::failed;
use super::grid::Grid;
use super::stream::Stream;
use crate::compiler::Binary;

/// A kernel loaded on the device.
pub struct Function {
    stream: Arc<Stream>,
    module: sys::CUmodule,
    handle: sys::CUfunction,
}

// SAFETY: the driver's handles work on any thread.
unsafe impl Send for Function {}

impl Function {
    /// Loads `binary`, and lets it use all the shared memory that the card has.
    pub fn load(stream: &Arc<Stream>, binary: &Binary) -> Result<Self> {
        stream.bind()?;
        // SAFETY: the image is whole, from NVRTC; one from the cache has passed its checksum.
        let module = unsafe { api::module::load_data(binary.image.as_ptr().cast()) }.map_err(failed)?;
        let mut function = Self { stream: stream.clone(), module, handle: ptr::null_mut() };
        // SAFETY: the module is loaded, and the function is used only while it is.
        unsafe {
            function.handle = api::module::get_function(module, binary.symbol.clone()).map_err(failed)?;
            let fixed = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
            let fixed = api::function::get_function_attribute(function.handle, fixed).map_err(failed)?;
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            api::function::set_function_attribute(function.handle, limit, stream.card.shared_bytes as i32 - fixed)
                .map_err(failed)?;
        }
        Ok(function)
    }

    /// Queues the kernel, whose one parameter `params` mirrors. If it `starts_early` it waits for earlier kernels itself.
    pub fn launch<P>(&self, stream: &Stream, grid: Grid, starts_early: bool, params: &P) -> Result<()> {
        let Ok(blocks) = i32::try_from(grid.blocks) else {
            return Err(Error::invalid("", "needs {} blocks, more than a GPU can launch").with(grid.blocks));
        };
        stream.bind()?;
        let early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let cluster_dims = sys::CUlaunchAttributeValue_union__bindgen_ty_1 { x: grid.cluster as u32, y: 1, z: 1 };
        let cluster = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { clusterDim: cluster_dims },
        };
        let wanted = [starts_early.then_some(early), (grid.cluster > 1).then_some(cluster)];
        let mut attributes: heapless::Vec<_, 2> = wanted.into_iter().flatten().collect();
        let config = sys::CUlaunchConfig {
            gridDimX: blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: grid.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: grid.shared_bytes.min(i32::MAX as usize) as u32,
            hStream: stream.handle(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        let params = &mut [ptr::from_ref(params).cast_mut().cast()];
        // SAFETY: the function's module is loaded. It was compiled with a check that its parameter has the layout of
        // `P`, which the driver copies before it returns. Kernels touch only the ranges that plans describe.
        unsafe { sys::cuLaunchKernelEx(&config, self.handle, params.as_mut_ptr(), ptr::null_mut()) }
            .result()
            .map_err(failed)
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the module's only owner, and its kernel has finished.
        let _ = unsafe { api::module::unload(self.module) };
    }
}
