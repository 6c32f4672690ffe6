//! Methods that own their memory, on the heap or on a GPU.

use core::ffi::c_char;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use std::boxed::Box;
use std::vec::Vec;

use rushlight::internal::Pool;
use rushlight::{Error, Method, Model, ModelError, Result, Value};

use crate::claims::Claim;
use crate::context::{Lent, Threads, rushlight_context};
use crate::error::{Message, boundary, rushlight_error, rushlight_status, without_unwinding};
use crate::method::{Engine, deliver, rushlight_method};
use crate::pointer;
use crate::program::{Source, rushlight_program};
use crate::value::rushlight_value;

/// What a model borrows. Vectors keep their items in place when they move.
pub(crate) struct Borrowed {
    data_files: Vec<&'static [u8]>,
    threads: Vec<Threads>,
}

/// # Safety
/// The model must be dropped before what it borrows.
pub(crate) unsafe fn load(
    source: &Source,
    lent: &Lent<'static>,
    message: &mut Message<'_>,
) -> Result<(Borrowed, Model<'static>)> {
    let data_files = source.data_files().collect::<Result<Vec<_>>>()?;
    let borrowed = Borrowed { data_files, threads: Vec::from_iter(lent.threads) };
    let (files, pool) = (NonNull::from(&*borrowed.data_files), NonNull::from(&*borrowed.threads));
    // SAFETY: the caller's.
    let (files, pool) = unsafe { (files.as_ref(), pool.as_ref()) };
    let program = source.program()?.with_data(files)?;
    let mut builder = Model::builder(&program, &source.registry).method(source.method).seed(lent.seed());
    if let Some(threads) = pool.first() {
        builder = builder.parallel(threads);
    }
    let builder = match lent.gpu {
        #[cfg(feature = "cuda")]
        Some(gpu) => builder.gpu(&gpu.0),
        _ => builder,
    };
    let builder = builder.optimize(source.optimize).memory_limit(source.memory_limit);
    let mut model = builder.build().map_err(|error| told(&error, message))?;
    model.set_instruction_limit(source.instruction_limit);
    Ok((borrowed, model))
}

pub(crate) struct Owned {
    model: Model<'static>,
    _borrowed: Borrowed,
    operands: Vec<MaybeUninit<u8>>,
}

impl Owned {
    fn new(source: &Source, lent: &Lent<'static>, message: &mut Message<'_>) -> Result<Self> {
        // SAFETY: fields are dropped in order.
        let (_borrowed, model) = unsafe { load(source, lent, message) }?;
        Ok(Self { model, _borrowed, operands: Vec::new() })
    }

    /// The selected method and room for its operands, which last until this is next called or the model is dropped.
    ///
    /// # Safety
    /// `owned` must be alive, and stay in place.
    unsafe fn selected(mut owned: NonNull<Self>) -> (Method<'static>, Pool<'static>) {
        // SAFETY: the caller's.
        let Self { model, operands, .. } = unsafe { owned.as_mut() };
        let description = *model.method();
        operands.resize(rushlight_method::operand_bytes(&description), MaybeUninit::uninit());
        (description, Pool::new(operands))
    }

    /// # Safety
    /// As for [`deliver`].
    pub unsafe fn run(
        &mut self,
        inputs: &[Value<'_, '_>],
        outputs: &mut [rushlight_value],
        message: &mut Message<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's.
        let outcome = self
            .model
            .run_with(inputs, None, |results| unsafe { deliver(&results, outputs, core::iter::repeat(false)) });
        outcome.map_err(|error| told(&error, message))?
    }

    pub fn reset(&mut self) -> Result<()> {
        self.model.reset().map_err(|error| *error.error())
    }
}

fn told(error: &ModelError, message: &mut Message<'_>) -> Error {
    message.push(error);
    *error.error()
}

/// Loads a method in one step, into memory of its own, which includes its scratch. Needs `std`.
///
/// It takes the `parallel`, `seed` and `gpu` of this `context`, and nothing from a run's, which may be NULL. The
/// threads and the GPU must outlive it. With a `gpu` the whole method runs there. Its inputs may then be on either
/// device, and its outputs are on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_create(
    program: *const rushlight_program,
    context: *const rushlight_context,
    method: *mut *mut rushlight_method,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract. The owner stays in place, and keeps the operands' memory, until the method is destroyed.
    unsafe {
        boundary(error, &mut |message| {
            let (home, source) = (pointer::checked("method", method)?, Source::new(program)?);
            let owned = NonNull::from(Box::leak(Box::new(Owned::new(&source, &Lent::new(context)?, message)?)));
            let (description, operands) = Owned::selected(owned);
            home.write(Box::into_raw(Box::new(rushlight_method {
                description,
                operands,
                engine: Engine::Owned(owned),
                claims: [Claim::default(), Claim::default(), source.claim()],
            })));
            Ok(())
        })
    }
}

/// Makes a method from `rushlight_method_create` stand for the program's method `name`. All that have been selected
/// share their weights and shared state, and each keeps its own state. After an error it stands for the one it did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_select(
    method: *mut rushlight_method,
    name: *const c_char,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract, and the method owns its model.
    unsafe {
        boundary(error, &mut |message| {
            let method = pointer::checked("method", method)?.as_mut();
            let Engine::Owned(mut owned) = method.engine else {
                return Err(Error::invalid("method", "is in your own memory: load the other there, with `keep_state`"));
            };
            owned.as_mut().model.select(pointer::text("name", name)?).map_err(|error| told(&error, message))?;
            (method.description, method.operands) = Owned::selected(owned);
            Ok(())
        })
    }
}

/// Frees a method from `rushlight_method_create`. It does nothing for NULL, or for a method in your own memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_destroy(method: *mut rushlight_method) {
    // SAFETY: the contract, and a method with an owner came from the boxes above.
    unsafe {
        if let Ok(method) = pointer::checked("method", method)
            && let Engine::Owned(owned) = method.as_ref().engine
        {
            drop(Box::from_raw(method.as_ptr()));
            without_unwinding(|| drop(Box::from_raw(owned.as_ptr())));
        }
    }
}
