//! Loading a program's method into the caller's memory.

use core::ffi::{c_char, c_int, c_void};
use core::mem::MaybeUninit;

use rushlight::internal::Pool;
use rushlight::{Error, ErrorKind, Method, Result};

use crate::claims::{Claim, require_all_apart};
use crate::error::{Message, boundary, rushlight_error, rushlight_status};
use crate::method::{Engine, rushlight_method};
use crate::pointer::{self, Growable, Versioned};
use crate::source::{Source, rushlight_program};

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

/// The slots that the method of `source` needs.
fn slot_bytes_of(source: &Source, message: &mut Message<'_>) -> Result<usize> {
    let method = source.method_of(source.program()?, message)?;
    let parts = [
        Pool::bytes_for::<&[u8]>(source.data_files().len()),
        Pool::bytes_for::<u8>(method.slot_bytes()),
        Pool::bytes_for::<u8>(rushlight_method::operand_bytes(&method)),
        Pool::bytes_for::<rushlight_method>(1),
    ];
    Ok(parts.into_iter().fold(Pool::SLACK, usize::saturating_add))
}

/// A method that lacks nothing, in the caller's slots.
struct Opened {
    method: Method<'static>,
    data_files: &'static [&'static [u8]],
    executor_slots: &'static mut [MaybeUninit<u8>],
    /// The rest of the slots.
    pool: Pool<'static>,
}

impl Opened {
    /// Borrows the slots of `memory` if they are apart from `others`, the program and the message.
    ///
    /// # Safety
    /// `slots` has `slot_bytes` to write, which nothing else uses for as long as the result is used.
    unsafe fn new(
        source: &Source,
        memory: &rushlight_memory,
        others: &[Claim],
        message: &mut Message<'_>,
    ) -> Result<Self> {
        let slots = pointer::at_least("slots", memory.slots, memory.slot_bytes, slot_bytes_of(source, message)?)?;
        let claim = Claim::writing("slots", slots);
        claim.require_apart(others)?;
        claim.require_apart(&[message.claim()])?;
        source.require_apart(claim)?;
        // SAFETY: the slots are writable, and have just been found apart from all else that the call uses.
        let mut pool = Pool::new(unsafe { pointer::uninit(slots).as_mut() });
        let data_files = &*pool.collect(source.data_files())?;
        let method = source.method_of(source.program()?.with_data(data_files)?, message)?;
        let mut missing = None;
        method.missing(&source.registry, |item| {
            let separator = if missing.is_none() { "the method can't be loaded without: " } else { ", " };
            message.push(format_args!("{separator}{item}"));
            missing = Some(Error::new(ErrorKind::OperatorMissing, "", ""));
        });
        missing.map_or(Ok(()), Err)?;
        let executor_slots = pool.fill(method.slot_bytes(), MaybeUninit::uninit)?;
        Ok(Self { method, data_files, executor_slots, pool })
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
    // SAFETY: the header lends `program` and its files for the call, and has `name` be `name_bytes` to write. Both that
    // and the message are found apart from the program before they are written.
    unsafe {
        boundary(error, &mut |message| {
            let source = Source::new(program, message)?;
            let found = pointer::item(source.program()?.method_names(), index)?;
            let name = pointer::bytes("name", name, name_bytes)?;
            source.require_apart(Claim::writing("name", name))?;
            Message::over(name).push(found);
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
    // SAFETY: the header lends `program` and its files for the call, and has `slot_bytes` writable. `Source` finds the
    // program apart from the message.
    unsafe {
        boundary(error, &mut |message| {
            let home = pointer::checked("slot_bytes", slot_bytes)?;
            home.write(slot_bytes_of(&Source::new(program, message)?, message)?);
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
    // SAFETY: the header lends `program` and its files for the call, and has `memory` and its slots writable. `Source`
    // and `Opened` find what they borrow apart from the message.
    unsafe {
        boundary(error, &mut |message| {
            let source = Source::new(program, message)?;
            let home = Versioned::new("memory", memory)?;
            let memory = home.get();
            let opened = Opened::new(&source, &memory, &[Claim::writing("memory", home.memory())], message)?;
            home.set(rushlight_memory { arena_bytes: opened.method.arena_bytes(), ..memory });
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
    // SAFETY: the header has `method` writable, and lends the files, the registry, the slots and the arena for as long
    // as the method is used. The arena and the slots are found apart from all the rest before they are borrowed.
    unsafe {
        boundary(error, &mut |message| {
            let source = Source::new(program, message)?;
            let memory = Versioned::new("memory", memory)?.get();
            let home = pointer::checked("method", method)?;
            let mut arena = pointer::bytes("arena", memory.arena, memory.arena_bytes)?;
            let slots_claim = Claim::writing("slots", pointer::bytes("slots", memory.slots, memory.slot_bytes)?);
            let arena_claim = Claim::writing("arena", arena);
            require_all_apart(&[slots_claim, arena_claim, Claim::of_result("method", home), message.claim()])?;
            source.require_apart(arena_claim)?;

            let Opened { method: description, data_files, executor_slots, mut pool } =
                Opened::new(&source, &memory, &[], message)?;
            let load = if memory.keep_state == 0 { Method::load } else { Method::load_keeping_state };
            let mut executor = load(&description, &source.registry, arena.as_mut(), executor_slots)?;
            executor.set_instruction_limit(source.instruction_limit);
            let operands = Pool::new(pool.fill(rushlight_method::operand_bytes(&description), MaybeUninit::uninit)?);
            let [file, registry] = source.kept();
            let claims = [slots_claim, arena_claim, file, registry];
            let engine = Engine::Lent(executor);
            home.write(pool.put(rushlight_method { description, engine, operands, claims, data_files })?);
            Ok(())
        })
    }
}
