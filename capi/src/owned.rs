//! A model on the heap, with what it borrows.

use core::mem::MaybeUninit;
use core::ptr::NonNull;
use std::vec::Vec;

use rushlight::internal::Pool;
use rushlight::{Error, Method, Model, ModelError, Result, Value};

use crate::context::{Lent, Threads};
use crate::error::Message;
use crate::outputs::deliver;
use crate::source::Source;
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
    // SAFETY: the items are on the heap, where `borrowed` keeps them unchanged until after the model is dropped.
    let (files, threads) =
        unsafe { (NonNull::from(&*borrowed.data_files).as_ref(), NonNull::from(&*borrowed.threads).as_ref()) };
    let program = source.program()?.with_data(files)?;
    let mut builder = Model::builder(&program, &source.registry).method(source.method).seed(lent.seed());
    if let Some(threads) = threads.first() {
        builder = builder.parallel(threads);
    }
    let builder = match lent.gpu {
        #[cfg(feature = "cuda")]
        Some(gpu) => builder.gpu(&gpu.0),
        _ => builder,
    };
    let builder = builder.optimize(source.optimize).memory_limit(source.memory_limit);
    let mut model = builder.build().map_err(|error| explain(&error, message))?;
    model.set_instruction_limit(source.instruction_limit);
    Ok((borrowed, model))
}

pub(crate) struct Owned {
    model: Model<'static>,
    borrowed: Borrowed,
    operands: Vec<MaybeUninit<u8>>,
}

impl Owned {
    pub fn new(source: &Source, lent: &Lent<'static>, message: &mut Message<'_>) -> Result<Self> {
        // SAFETY: fields are dropped in order, and `model` is declared before `borrowed`.
        let (borrowed, model) = unsafe { load(source, lent, message) }?;
        Ok(Self { model, borrowed, operands: Vec::new() })
    }

    pub fn data_files(&self) -> &[&'static [u8]] {
        &self.borrowed.data_files
    }

    pub fn method(&self) -> &Method<'_> {
        self.model.method()
    }

    /// The selected method, and a pool of `bytes` for its operands.
    pub fn method_and_operands(&mut self, bytes: usize) -> (Method<'_>, Pool<'_>) {
        self.operands.resize(bytes, MaybeUninit::uninit());
        (*self.model.method(), Pool::new(&mut self.operands))
    }

    pub fn select(&mut self, name: &str, message: &mut Message<'_>) -> Result<()> {
        self.model.select(name).map(drop).map_err(|error| explain(&error, message))
    }

    /// # Safety
    /// As for [`deliver`], with no output written in place.
    pub unsafe fn run(
        &mut self,
        inputs: &[Value<'_, '_>],
        outputs: &mut [rushlight_value],
        message: &mut Message<'_>,
    ) -> Result<()> {
        let outcome = self.model.run_with(inputs, None, |results| {
            // SAFETY: the outputs have been admitted, and the model has borrowed none of them.
            unsafe { deliver(&results, outputs, core::iter::repeat(false)) }
        });
        outcome.map_err(|error| explain(&error, message))?
    }

    pub fn reset(&mut self) -> Result<()> {
        self.model.reset().map_err(|error| *error.error())
    }
}

fn explain(error: &ModelError, message: &mut Message<'_>) -> Error {
    message.push(error);
    *error.error()
}
