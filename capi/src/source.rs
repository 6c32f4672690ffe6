//! A program as C describes it.

use core::ffi::{c_char, c_int, c_void};
use core::ptr::NonNull;

use rushlight::{ErrorKind, Method, Program, Registry, Result};

use crate::claims::Claim;
use crate::error::Message;
use crate::pointer::{self, Growable, Versioned};
use crate::registry::{self, rushlight_registry};

/// The bytes of a `.pte` or `.ptd` file, which are read in place. They must be aligned to 16.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_file {
    /// The first byte.
    pub data: *const c_void,
    /// How many there are.
    pub bytes: usize,
}

/// Which method to load, and how. The files and the registry must last, unchanged, as long as the method is used.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_program {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// The `.pte` file.
    pub file: rushlight_file,
    /// The `.ptd` files that hold its external weights.
    pub data_files: *const rushlight_file,
    /// How many there are.
    pub data_file_count: usize,
    /// The method's name, or NULL for `forward`.
    pub method: *const c_char,
    /// Where its operators are found, or NULL for the built-in ones.
    pub registry: *const rushlight_registry,
    /// Non-zero makes `rushlight_method_create` run each instruction as the file has it, as `rushlight_method_load`
    /// does.
    pub no_optimize: c_int,
    /// A run fails once it has executed this many instructions, so that a loop can't hang you. 0 means no limit.
    pub instruction_limit: u64,
    /// The most bytes that `rushlight_method_create` and its runs may allocate on the host. 0 means 64 GiB.
    pub memory_limit: usize,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_program {}

/// A caller's program, once checked. Its lifetimes are the caller's promise.
pub(crate) struct Source {
    file: NonNull<[u8]>,
    data_files: &'static [rushlight_file],
    pub method: &'static str,
    pub registry: Registry<'static>,
    registry_memory: Claim,
    #[cfg(feature = "std")]
    pub optimize: bool,
    #[cfg(feature = "std")]
    pub memory_limit: usize,
    pub instruction_limit: u64,
}

impl Source {
    /// Refuses a program of which any part is in the buffer of `message`.
    ///
    /// # Safety
    /// `program`, its method's name and its array of files have the sizes that they state while the result is used. The
    /// files and the registry last, unchanged, as long as anything that is loaded from it.
    pub unsafe fn new(program: *const rushlight_program, message: &Message<'_>) -> Result<Self> {
        // SAFETY: the struct has the size that it states, and is only read.
        let given = unsafe { Versioned::new("program", program) }?.get();
        // SAFETY: the array has `data_file_count` items, and outlives the result.
        let data_files = unsafe { pointer::span("data_files", given.data_files, given.data_file_count)?.as_ref() };
        // SAFETY: a name that is not null is a C string, and outlives the result.
        let method = if given.method.is_null() { "forward" } else { unsafe { pointer::text("method", given.method) }? };
        // SAFETY: the registry is null, or outlives whatever is loaded with its kernels.
        let (registry, registry_memory) = unsafe { registry::or_built_in(given.registry) }?;
        let source = Self {
            file: pointer::bytes("file", given.file.data, given.file.bytes)?,
            data_files,
            method,
            registry,
            registry_memory,
            #[cfg(feature = "std")]
            optimize: given.no_optimize == 0,
            #[cfg(feature = "std")]
            memory_limit: if given.memory_limit == 0 { rushlight::DEFAULT_MEMORY_LIMIT } else { given.memory_limit },
            instruction_limit: if given.instruction_limit == 0 { u64::MAX } else { given.instruction_limit },
        };
        source.require_apart(message.claim())?;
        Ok(source)
    }

    /// The program, less its data files.
    pub fn program(&self) -> Result<Program<'static>> {
        // SAFETY: `new` requires that the file lasts, unchanged, as long as anything that is loaded from it.
        Program::parse(unsafe { self.file.as_ref() })
    }

    pub fn data_files(&self) -> impl ExactSizeIterator<Item = Result<&'static [u8]>> {
        // SAFETY: `new` requires that each file lasts, unchanged, as long as anything that is loaded from it.
        self.data_memory().map(|file| Ok(unsafe { file?.as_ref() }))
    }

    fn data_memory(&self) -> impl ExactSizeIterator<Item = Result<NonNull<[u8]>>> {
        self.data_files.iter().map(|file| pointer::bytes("data_files", file.data, file.bytes))
    }

    pub fn method_of(&self, program: Program<'static>, message: &mut Message<'_>) -> Result<Method<'static>> {
        program.method(self.method).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => message.explain(error, self.method),
            _ => error,
        })
    }

    /// What a loaded method goes on reading, besides the data files.
    pub fn kept(&self) -> [Claim; 2] {
        [Claim::reading("file", self.file), self.registry_memory]
    }

    /// Checks that `written` overlaps no part of the program.
    pub fn require_apart(&self, written: Claim) -> Result<()> {
        written.require_apart(&self.kept())?;
        written.require_apart(&[
            Claim::reading("data_files", self.data_files.into()),
            Claim::of_text("method", self.method),
        ])?;
        self.data_memory().try_for_each(|file| written.require_apart(&[Claim::reading("data_files", file?)]))
    }
}
