//! Loading and running a program in three lines, on the heap.

mod builder;
mod error;
#[cfg(feature = "std")]
mod file;
pub(crate) mod loaded;
mod output;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

pub use builder::ModelBuilder;
pub use error::ModelError;
use error::list;
#[cfg(feature = "std")]
pub use file::ModelFile;
use loaded::Loaded;
pub use output::Output;

use crate::buffer::Buffer;
use crate::{Context, Error, Method, Observer, Outputs, Parallel, Program, Registry, Tensor, Value};

/// One method of a program, with all the memory that it needs.
///
/// ```
/// # use rushlight::{Model, ModelFile, Tensor};
/// let file = ModelFile::open("examples/digits/model.pte")?;
/// let mut model = Model::load(&file)?;
/// let outputs = model.run(&[Tensor::new(&[0.0f32; 64], &[1, 1, 8, 8])?])?;
/// assert_eq!(outputs[0].tensor()?.shape(), [1, 10]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Model<'p> {
    method: Method<'p>,
    loaded: Loaded<'p>,
    scratch: Buffer,
    pool: Option<&'p dyn Parallel>,
    /// The random operators' seed, and how far along its sequence they are.
    random: (u64, u64),
}

impl<'p> Model<'p> {
    /// Loads the method `forward` of a program's bytes, with every built-in kernel.
    pub fn load(file: &'p (impl AsRef<[u8]> + ?Sized)) -> Result<Self, ModelError> {
        Self::builder(&Program::parse(file.as_ref())?, &crate::registry()).build()
    }

    /// Starts loading `program` with the kernels of `registry`, for a choice of method, threads or GPU.
    pub fn builder<'a>(program: &Program<'p>, registry: &'a Registry<'p>) -> ModelBuilder<'a, 'p> {
        ModelBuilder::new(program, registry)
    }

    /// The method, which describes its inputs and outputs.
    pub fn method(&self) -> &Method<'p> {
        &self.method
    }

    /// See [`Executor::set_instruction_limit`](crate::Executor::set_instruction_limit).
    pub fn set_instruction_limit(&mut self, limit: u64) {
        self.loaded.with(|executor| executor.set_instruction_limit(limit));
    }

    /// Puts mutable state back as it was after loading.
    pub fn reset(&mut self) -> Result<(), ModelError> {
        Ok(self.loaded.reset()?)
    }

    /// Runs the method on tensors, and returns copies of its results.
    pub fn run(&mut self, inputs: &[Tensor<'_>]) -> Result<Vec<Output>, ModelError> {
        let inputs: Vec<Value<'_, '_>> = inputs.iter().map(Value::Tensor).collect();
        Ok(self.run_with(&inputs, None, |outputs| Output::copies(&outputs))??)
    }

    /// Runs the method on any values, perhaps observed, and lends its results to `read` where they lie.
    pub fn run_with<R>(
        &mut self,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R, ModelError> {
        let mut context = context(self.pool).with_scratch(self.scratch.bytes_mut()).with_seed(self.random.0);
        context.draw(self.random.1);
        let outcome = self.loaded.run(&mut context, inputs, observer, read);
        self.random = context.draw(0);
        outcome.map_err(|error| ModelError::new(error, self.details(&error, inputs)))
    }

    fn details(&mut self, error: &Error, inputs: &[Value<'_, '_>]) -> String {
        if let Some(index) = error.instruction() {
            let described = self.loaded.with(|executor| executor.instruction(index).map(|each| each.to_string()));
            return format!("in {}", described.unwrap_or_default());
        }
        let given = inputs.iter().map(|input| input.meta().map_or_else(|| format!("{input:?}"), ToString::to_string));
        format!("expected ({}), got ({})", list(self.method.inputs()), list(given))
    }
}

fn context(pool: Option<&dyn Parallel>) -> Context<'_> {
    pool.map_or(Context::new(), |pool| Context::new().with_parallel(pool))
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Model({})", self.method.name())
    }
}
