//! Finding a GPU that the kernels can run on.

#![allow(unsafe_code)]

use std::ffi::CStr;

use cudarc::driver::result::{self as api, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use rushlight_runtime::{Error, ErrorKind, Result};

use crate::error::{described, unavailable};

/// CUDA 12.0, whose driver has every function that this crate calls. cudarc panics on one that is missing.
const OLDEST_DRIVER: i32 = 12_000;
const OLDEST_ARCHITECTURE: i32 = 75;

/// What kernels are compiled and sized for.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    /// The compute capability, such as 90.
    pub architecture: u32,
    pub multiprocessors: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
}

impl Card {
    /// A card with this compute capability, for a test to compile for.
    pub fn typical(architecture: u32) -> Self {
        let shared_kib = match architecture {
            75 => 64,
            80 | 87 => 163,
            90 | 100 => 227,
            _ => 99,
        };
        Self { architecture, multiprocessors: 64, shared_bytes: shared_kib << 10 }
    }

    /// Whether blocks can be grouped to share their shared memory.
    pub fn has_clusters(&self) -> bool {
        self.architecture >= 90
    }

    pub(super) fn of(device: sys::CUdevice) -> Result<Self> {
        // SAFETY: the driver refuses a device that it does not know.
        let get = |attribute| unsafe { api::device::get_attribute(device, attribute) }.map_err(failed);
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let architecture = 10 * major + minor;
        if architecture < OLDEST_ARCHITECTURE {
            let error = unavailable("the GPU has compute capability {}.{}, and 7.5 or later is needed");
            return Err(error.with(major).with(minor));
        }
        Ok(Self {
            architecture: architecture as u32,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        })
    }
}

pub(super) fn find_device(ordinal: usize) -> Result<sys::CUdevice> {
    require_driver()?;
    let count = match api::init().and_then(|()| api::device::get_count()) {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(unavailable("the NVIDIA driver is installed, but finds no GPU"));
        }
        count => count.map_err(failed)?,
    };
    if ordinal >= count as usize {
        return Err(unavailable("there is no GPU {}: the driver finds {}").with(ordinal).with(count));
    }
    api::device::get(ordinal as i32).map_err(failed)
}

fn require_driver() -> Result<()> {
    // Kernels take addresses and sizes in 64 bits, and their parameters are mirrored with `usize`.
    if usize::BITS != 64 {
        return Err(unavailable("CUDA needs a 64-bit host"));
    }
    // SAFETY: these only try to load NVIDIA's library and to look a name up in it.
    if !unsafe { sys::is_culib_present() && sys::culib().get::<*const ()>("cuDriverGetVersion").is_ok() } {
        return Err(unavailable("no NVIDIA driver was found: libcuda is not on the library path"));
    }
    let mut version = 0;
    // SAFETY: the function is there, and needs no initialisation.
    if unsafe { sys::cuDriverGetVersion(&mut version) } == CUresult::CUDA_ERROR_STUB_LIBRARY {
        return Err(stub());
    }
    if version < OLDEST_DRIVER {
        let error = unavailable("the NVIDIA driver supports CUDA {}.{}, and 12.0 or later is needed");
        return Err(error.with(version / 1000).with(version % 1000 / 10));
    }
    Ok(())
}

fn stub() -> Error {
    unavailable("no NVIDIA driver was found: the libcuda on the library path is a stub")
}

pub(super) fn failed(error: DriverError) -> Error {
    if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        return Error::new(ErrorKind::Memory, "", "the GPU is out of memory");
    }
    if error.0 == CUresult::CUDA_ERROR_STUB_LIBRARY {
        return stub();
    }
    let description = error.error_string().map_or("unknown error".into(), CStr::to_string_lossy);
    described(format!("the CUDA driver failed: {description} ({:?})", error.0))
}
