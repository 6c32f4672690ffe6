//! NVRTC: one instantiation of a kernel in, machine code out.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::ptr;

use cudarc::nvrtc::result::{self as api, NvrtcError};
use cudarc::nvrtc::sys;
use rushlight_runtime::{Error, Result};

use super::failure::{described, unavailable};
use crate::sources::SOURCES;

/// All that decides a kernel's machine code, besides [`SOURCES`].
pub struct Recipe {
    /// A few lines that include the kernel's file.
    pub main: String,
    /// The kernel with its template arguments.
    pub instance: String,
    pub options: Vec<String>,
}

impl Recipe {
    pub fn new(main: String, instance: String, architecture: u32) -> Self {
        let options = vec![format!("-arch=sm_{architecture}"), "-std=c++17".into(), "-default-device".into()];
        Self { main, instance, options }
    }
}

#[derive(Debug, PartialEq)]
pub struct Binary {
    pub symbol: CString,
    pub cubin: Vec<u8>,
}

pub fn compile(recipe: &Recipe) -> Result<Binary> {
    // SAFETY: this only tries to load NVIDIA's library. Every other call panics without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("NVRTC was not found: libnvrtc, from CUDA 12 or later, is not on the library path"));
    }
    let program = Program::new(&recipe.main).map_err(failed)?;
    program.build(recipe).map_err(|error| match program.log() {
        Some(log) => described(format!("NVRTC could not compile {}: {log}", recipe.instance)),
        None => failed(error),
    })
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn new(main: &str) -> Result<Self, NvrtcError> {
        let files: Vec<_> = SOURCES.iter().map(|(path, text)| (c_string(path), c_string(text))).collect();
        let (paths, texts): (Vec<_>, Vec<_>) = files.iter().map(|(path, text)| (path.as_ptr(), text.as_ptr())).unzip();
        let (main, mut handle, count) = (c_string(main), ptr::null_mut(), files.len() as i32);
        // SAFETY: both lists have `count` strings, which NVRTC copies.
        unsafe {
            sys::nvrtcCreateProgram(&mut handle, main.as_ptr(), ptr::null(), count, texts.as_ptr(), paths.as_ptr())
        }
        .result()?;
        Ok(Self(handle))
    }

    fn build(&self, recipe: &Recipe) -> Result<Binary, NvrtcError> {
        let (instance, mut symbol, mut len) = (c_string(&recipe.instance), ptr::null(), 0);
        // SAFETY: the program is alive, and owns `symbol` until it is copied. `cubin` has the size that NVRTC gave.
        unsafe {
            sys::nvrtcAddNameExpression(self.0, instance.as_ptr()).result()?;
            api::compile_program(self.0, &recipe.options)?;
            sys::nvrtcGetLoweredName(self.0, instance.as_ptr(), &mut symbol).result()?;
            sys::nvrtcGetCUBINSize(self.0, &mut len).result()?;
            let mut cubin = vec![0u8; len];
            sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()).result()?;
            Ok(Binary { symbol: CStr::from_ptr(symbol).into(), cubin })
        }
    }

    fn log(&self) -> Option<String> {
        // SAFETY: the program is alive.
        let log = unsafe { api::get_program_log(self.0) }.ok()?;
        let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
        Some(log.trim_end_matches(['\0', '\n']).to_owned()).filter(|log| !log.is_empty())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        let _ = unsafe { api::destroy_program(self.0) };
    }
}

/// The text is this crate's own, and has no NUL.
fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn failed(error: NvrtcError) -> Error {
    described(format!("NVRTC failed: {:?}", error.0))
}
