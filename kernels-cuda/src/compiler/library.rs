//! Finding NVRTC. cudarc's loader is of no use here: it misses CUDA 12's name on Windows, and panics on an old library.

#![allow(unsafe_code)]

use std::env::consts::OS;
use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

use libloading::Library;
use rushlight_runtime::Result;

use crate::error::unavailable;

/// The major versions of CUDA whose NVRTC works, newest first.
const VERSIONS: [u32; 2] = [13, 12];

/// An `nvrtcProgram`.
pub type Handle = *mut c_void;
/// An `nvrtcResult`, which is 0 for success.
pub type Status = c_int;
type Strings = *const *const c_char;

/// One of a program's results: a function for its length, and one that copies it out.
pub struct Output {
    pub len: unsafe extern "C" fn(Handle, *mut usize) -> Status,
    pub copy: unsafe extern "C" fn(Handle, *mut u8) -> Status,
}

pub struct Nvrtc {
    pub create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> Status,
    pub destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    pub add_name: unsafe extern "C" fn(Handle, *const c_char) -> Status,
    pub compile: unsafe extern "C" fn(Handle, c_int, Strings) -> Status,
    pub lowered_name: unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> Status,
    pub cubin: Output,
    pub ptx: Output,
    pub log: Output,
    /// The compute capabilities that it compiles for.
    pub architectures: Vec<u32>,
    _library: Library,
}

impl Nvrtc {
    pub fn get() -> Result<&'static Self> {
        static FOUND: LazyLock<Option<Nvrtc>> =
            LazyLock::new(|| file_names(OS).iter().find_map(|name| Nvrtc::load(name)));
        let missing = "NVRTC was not found: libnvrtc, from CUDA 12 or later, is not on the library path";
        FOUND.as_ref().ok_or_else(|| unavailable(missing))
    }

    fn load(name: &str) -> Option<Self> {
        // SAFETY: the library is NVIDIA's, each symbol has the type that nvrtc.h gives it, and the result keeps the
        // library loaded. `architectures` has the length that NVRTC gave.
        unsafe {
            let library = Library::new(name).ok()?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<unsafe extern "C" fn(*mut u32, *mut u32) -> Status>("nvrtcVersion").ok()?(
                &mut major, &mut minor,
            );
            if major < VERSIONS[VERSIONS.len() - 1] {
                return None;
            }
            let query = |name: &str| library.get::<unsafe extern "C" fn(*mut u32) -> Status>(name).ok();
            query("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            query("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            let output = |name: &str| {
                Some(Output { len: *library.get(format!("{name}Size")).ok()?, copy: *library.get(name).ok()? })
            };
            Some(Self {
                create: *library.get("nvrtcCreateProgram").ok()?,
                destroy: *library.get("nvrtcDestroyProgram").ok()?,
                add_name: *library.get("nvrtcAddNameExpression").ok()?,
                compile: *library.get("nvrtcCompileProgram").ok()?,
                lowered_name: *library.get("nvrtcGetLoweredName").ok()?,
                cubin: output("nvrtcGetCUBIN")?,
                ptx: output("nvrtcGetPTX")?,
                log: output("nvrtcGetProgramLog")?,
                architectures,
                _library: library,
            })
        }
    }
}

fn file_names(os: &str) -> Vec<String> {
    if os == "windows" {
        return VERSIONS.map(|major| format!("nvrtc64_{major}0_0.dll")).into();
    }
    let versioned = VERSIONS.map(|major| format!("libnvrtc.so.{major}"));
    ["libnvrtc.so".into()].into_iter().chain(versioned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_is_tried_under_the_name_that_nvidia_ships() {
        assert_eq!(file_names("windows"), ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]);
        assert_eq!(file_names("linux"), ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"]);
    }
}
