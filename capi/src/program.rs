//! Loading a program's method into the caller's memory.

use core::ffi::{c_char, c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use rushlight::internal::Pool;
use rushlight::{Error, ErrorKind, Method, Program, Registry, Result};

use crate::claims::{Claim, require_all_apart};
use crate::error::{Message, boundary, rushlight_error, rushlight_status};
use crate::method::{Engine, rushlight_method};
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

/// The memory that a method lives in, and keeps for as long as it is used.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_memory {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// For the method's tables, at any alignment.
    pub slots: *mut c_void,
    /// Its size.
    pub slot_bytes: usize,
    /// For tensors and mutable state, aligned to 16.
    pub arena: *mut c_void,
    /// Its size.
    pub arena_bytes: usize,
    /// Non-zero if another method of the program has run in this arena, to go on from the state that they share.
    pub keep_state: c_int,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_memory {}

type Slots = &'static mut [MaybeUninit<u8>];

/// A caller's program, once checked. Its lifetimes are the caller's promise.
pub(crate) struct Source {
    file: NonNull<[u8]>,
    data_files: &'static [rushlight_file],
    pub method: &'static str,
    pub registry: Registry<'static>,
    #[cfg(feature = "std")]
    pub optimize: bool,
    #[cfg(feature = "std")]
    pub memory_limit: usize,
    pub instruction_limit: u64,
}

impl Source {
    /// # Safety
    /// The contract, and that of [`rushlight_program`].
    pub unsafe fn new(program: *const rushlight_program) -> Result<Self> {
        // SAFETY: the caller's.
        unsafe {
            let given = Versioned::new("program", program)?.get();
            Ok(Self {
                file: pointer::bytes("file", given.file.data, given.file.bytes)?,
                data_files: pointer::span("data_files", given.data_files, given.data_file_count)?.as_ref(),
                method: if given.method.is_null() { "forward" } else { pointer::text("method", given.method)? },
                registry: registry::or_built_in(given.registry)?,
                #[cfg(feature = "std")]
                optimize: given.no_optimize == 0,
                #[cfg(feature = "std")]
                memory_limit: if given.memory_limit == 0 {
                    rushlight::DEFAULT_MEMORY_LIMIT
                } else {
                    given.memory_limit
                },
                instruction_limit: if given.instruction_limit == 0 { u64::MAX } else { given.instruction_limit },
            })
        }
    }

    /// The program, less its data files.
    pub fn program(&self) -> Result<Program<'static>> {
        // SAFETY: `new`'s caller vouched for the file.
        Program::parse(unsafe { self.file.as_ref() })
    }

    pub fn data_files(&self) -> impl ExactSizeIterator<Item = Result<&'static [u8]>> {
        // SAFETY: `new`'s caller vouched for the files.
        (self.data_files.iter())
            .map(|file| Ok(unsafe { pointer::bytes("data_files", file.data, file.bytes)?.as_ref() }))
    }

    pub fn claim(&self) -> Claim {
        Claim::reading("file", self.file)
    }

    fn method_of(&self, program: Program<'static>, message: &mut Message<'_>) -> Result<Method<'static>> {
        program.method(self.method).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => message.explain(error, self.method),
            _ => error,
        })
    }

    fn slot_bytes(&self, message: &mut Message<'_>) -> Result<usize> {
        let method = self.method_of(self.program()?, message)?;
        let parts = [
            Pool::bytes_for::<&[u8]>(self.data_files.len()),
            Pool::bytes_for::<u8>(method.slot_bytes()),
            Pool::bytes_for::<u8>(rushlight_method::operand_bytes(&method)),
            Pool::bytes_for::<rushlight_method>(1),
        ];
        Ok(parts.into_iter().fold(Pool::SLACK, usize::saturating_add))
    }

    /// The method with its weights, the executor's share of the slots, and the rest of them.
    ///
    /// # Safety
    /// The contract, and that of [`rushlight_memory`].
    unsafe fn open(
        &self,
        memory: &rushlight_memory,
        message: &mut Message<'_>,
    ) -> Result<(Method<'static>, Slots, Pool<'static>)> {
        let slots = pointer::at_least("slots", memory.slots, memory.slot_bytes, self.slot_bytes(message)?)?;
        self.require_apart(&[Claim::writing("slots", slots)])?;
        // SAFETY: the caller's.
        let mut pool = Pool::new(unsafe { pointer::uninit(slots).as_mut() });
        let method = self.method_of(self.program()?.with_data(pool.collect(self.data_files())?)?, message)?;
        let mut missing = None;
        method.missing(&self.registry, |item| {
            let separator = if missing.is_none() { "the method can't be loaded without: " } else { ", " };
            message.push(format_args!("{separator}{item}"));
            missing = Some(Error::new(ErrorKind::OperatorMissing, "", ""));
        });
        missing.map_or(Ok(()), Err)?;
        Ok((method, pool.fill(method.slot_bytes(), MaybeUninit::uninit)?, pool))
    }

    /// Checks that the memory of `claims` overlaps neither itself nor the files.
    fn require_apart(&self, claims: &[Claim]) -> Result<()> {
        require_all_apart(claims)?;
        self.claim().require_apart(claims)?;
        self.data_files().try_for_each(|file| Claim::reading("data_files", NonNull::from(file?)).require_apart(claims))
    }
}

/// Copies the name of the program's method at `index` to `name`, cut to fit. Past the last it is an invalid argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_program_method_name(
    program: *const rushlight_program,
    index: usize,
    name: *mut c_char,
    name_bytes: usize,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |_| {
            let found = pointer::item(Source::new(program)?.program()?.method_names(), index)?;
            Message::new(pointer::bytes("name", name, name_bytes)?.as_mut()).push(found);
            Ok(())
        })
    }
}

/// The first step of loading into your own memory: checks the method, and says how large its slots must be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_program_slot_bytes(
    program: *const rushlight_program,
    slot_bytes: *mut usize,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |message| {
            pointer::checked("slot_bytes", slot_bytes)?.write(Source::new(program)?.slot_bytes(message)?);
            Ok(())
        })
    }
}

/// The second step: sets `memory`'s `arena_bytes`, working in its slots. If operators, dtypes,
/// delegates or weights are missing, the message names them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_program_measure(
    program: *const rushlight_program,
    memory: *mut rushlight_memory,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |message| {
            let (source, memory) = (Source::new(program)?, Versioned::new("memory", memory)?);
            let (method, ..) = source.open(&memory.get(), message)?;
            memory.set(rushlight_memory { arena_bytes: method.arena_bytes(), ..memory.get() });
            Ok(())
        })
    }
}

/// The last step, and the only one if `memory` is known to be large enough: loads the method there, and allocates
/// nothing. When you are done, just reuse the memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_load(
    program: *const rushlight_program,
    memory: *const rushlight_memory,
    method: *mut *mut rushlight_method,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract, and the two parts of the memory are apart before any is borrowed.
    unsafe {
        boundary(error, &mut |message| {
            let (source, memory) = (Source::new(program)?, Versioned::new("memory", memory)?.get());
            let home = pointer::checked("method", method)?;
            let mut arena = pointer::bytes("arena", memory.arena, memory.arena_bytes)?;
            let claims = [
                Claim::writing("slots", pointer::bytes("slots", memory.slots, memory.slot_bytes)?),
                Claim::writing("arena", arena),
                source.claim(),
            ];
            source.require_apart(&claims)?;
            let (description, slots, mut pool) = source.open(&memory, message)?;
            let load = if memory.keep_state == 0 { Method::load } else { Method::load_keeping_state };
            let mut executor = load(&description, &source.registry, arena.as_mut(), slots)?;
            executor.set_instruction_limit(source.instruction_limit);
            let operands = Pool::new(pool.fill(rushlight_method::operand_bytes(&description), MaybeUninit::uninit)?);
            home.write(pool.put(rushlight_method { description, engine: Engine::Lent(executor), operands, claims })?);
            Ok(())
        })
    }
}
