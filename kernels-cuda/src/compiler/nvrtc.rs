//! NVRTC: one instantiation of a kernel in, code that the driver can load out.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use rushlight_runtime::Result;
use rushlight_runtime::internal::prelude::*;

use super::library::{Handle, Nvrtc, Output, Status};
use super::sources::SOURCES;
use crate::error::{described, unavailable};

/// All that decides a kernel's code, besides [`SOURCES`].
pub struct Recipe {
    /// A few lines that include the kernel's file.
    pub main: String,
    /// The kernel with its template arguments.
    pub instance: String,
    /// The card's compute capability, such as 90.
    pub architecture: u32,
}

#[derive(Debug, PartialEq)]
pub struct Binary {
    pub symbol: CString,
    /// A cubin, or PTX that ends in a NUL.
    pub image: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Cubin(u32),
    /// For a card that is newer than NVRTC. The driver compiles the rest of the way.
    Ptx(u32),
}

impl Target {
    fn choose(card: u32, supported: &[u32]) -> Option<Self> {
        let nearest = supported.iter().copied().filter(|&architecture| architecture <= card).max()?;
        Some(if nearest == card { Self::Cubin(card) } else { Self::Ptx(nearest) })
    }

    fn option(self) -> String {
        match self {
            // The suffix unlocks `wgmma`, which no later card has.
            Self::Cubin(90) => "-arch=sm_90a".into(),
            Self::Cubin(architecture) => format!("-arch=sm_{architecture}"),
            Self::Ptx(architecture) => format!("-arch=compute_{architecture}"),
        }
    }
}

pub fn compile(recipe: &Recipe) -> Result<Binary> {
    let nvrtc = Nvrtc::get()?;
    let too_new = || unavailable("this NVRTC no longer compiles for sm_{}").with(recipe.architecture as usize);
    let target = Target::choose(recipe.architecture, &nvrtc.architectures).ok_or_else(too_new)?;
    let program = Program::new(nvrtc, &recipe.main)?;
    program.build(&recipe.instance, target).map_err(|error| match program.log() {
        Some(log) => described(format!("NVRTC could not compile {}: {log}", recipe.instance)),
        None => error,
    })
}

struct Program {
    nvrtc: &'static Nvrtc,
    handle: Handle,
}

impl Program {
    fn new(nvrtc: &'static Nvrtc, main: &str) -> Result<Self> {
        let (paths, texts): (Vec<_>, Vec<_>) =
            SOURCES.iter().map(|(path, text)| (c_string(path), c_string(text))).unzip();
        let (path_list, text_list) = (pointers(&paths), pointers(&texts));
        let main = c_string(main);
        let count = SOURCES.len() as i32;
        let mut handle = ptr::null_mut();
        // SAFETY: both lists have `count` strings, which NVRTC copies.
        check(unsafe {
            (nvrtc.create)(&mut handle, main.as_ptr(), ptr::null(), count, text_list.as_ptr(), path_list.as_ptr())
        })?;
        Ok(Self { nvrtc, handle })
    }

    fn build(&self, instance: &str, target: Target) -> Result<Binary> {
        let instance = c_string(instance);
        let options = [&target.option(), "-std=c++17", "-default-device"].map(c_string);
        let mut symbol = ptr::null();
        // SAFETY: the program is alive, and owns `symbol` until it is copied.
        let symbol = unsafe {
            check((self.nvrtc.add_name)(self.handle, instance.as_ptr()))?;
            check((self.nvrtc.compile)(self.handle, options.len() as i32, pointers(&options).as_ptr()))?;
            check((self.nvrtc.lowered_name)(self.handle, instance.as_ptr(), &mut symbol))?;
            CStr::from_ptr(symbol).into()
        };
        let output = if matches!(target, Target::Ptx(_)) { &self.nvrtc.ptx } else { &self.nvrtc.cubin };
        Ok(Binary { symbol, image: self.read(output)? })
    }

    fn read(&self, output: &Output) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is alive, and `bytes` has the length that NVRTC gave.
        unsafe {
            check((output.len)(self.handle, &mut len))?;
            let mut bytes = vec![0; len];
            check((output.copy)(self.handle, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }

    fn log(&self) -> Option<String> {
        let log = self.read(&self.nvrtc.log).ok()?;
        Some(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned()).filter(|log| !log.is_empty())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        unsafe { (self.nvrtc.destroy)(&mut self.handle) };
    }
}

/// The text is this crate's own, and has no NUL.
fn c_string(text: &str) -> CString {
    CString::new(text).debug_unwrap()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

fn check(status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(unavailable("NVRTC failed with error {}").with(status)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_that_nvrtc_does_not_know_gets_ptx_for_the_nearest_older_one() {
        let options = [70, 87, 88, 90, 120].map(|card| Target::choose(card, &[75, 80, 87, 90]).map(Target::option));
        let expected =
            [None, Some("-arch=sm_87"), Some("-arch=compute_87"), Some("-arch=sm_90a"), Some("-arch=compute_90")];
        assert_eq!(options.each_ref().map(Option::as_deref), expected);
    }

    #[test]
    #[ignore = "needs NVRTC, but no GPU"]
    fn a_card_of_the_future_gets_ptx() {
        let recipe = Recipe { main: "__global__ void empty() {}".into(), instance: "empty".into(), architecture: 990 };
        let ptx = compile(&recipe).unwrap().image;
        assert!(CStr::from_bytes_with_nul(&ptx).unwrap().to_str().unwrap().contains(".entry"));
    }
}
