//! Loading and running a program in three lines, on the heap.

mod borrowed;
mod budget;
mod builder;
mod compiled;
mod error;
#[cfg(feature = "std")]
mod file;
mod inputs;
pub(crate) mod loaded;
mod missing;
mod output;
mod source;
mod threads;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::mem::ManuallyDrop;

pub use budget::DEFAULT_MEMORY_LIMIT;
use budget::{Budget, reserve};
pub use builder::ModelBuilder;
use compiled::Compiled;
pub use compiled::target;
pub use error::ModelError;
use error::list;
#[cfg(feature = "std")]
pub use file::ModelFile;
use loaded::{Loaded, Shared};
use missing::has_delegates;
pub use missing::missing;
pub use output::Output;
use source::{Opened, Source};
use threads::Threads;

use rushlight_runtime::internal::prelude::*;

use crate::{Error, ErrorKind, Method, Observer, Outputs, Program, Registry, Tensor, Value};

/// A program, with all the memory that it needs. Its methods share their weights and state.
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
    /// Those that have been selected so far.
    methods: Vec<Loaded<'p>>,
    selected: usize,
    shared: Shared,
    /// What runs in place of the file's instructions, with its kernels.
    compiled: Option<(Compiled<'p>, ManuallyDrop<Registry<'p>>)>,
    optimizer_error: Option<ModelError>,
    source: Opened<'p>,
    /// It has nothing to drop, and its destructor would keep what it borrows alive until the model's.
    registry: ManuallyDrop<Registry<'p>>,
    threads: Threads<'p>,
    budget: Budget,
    instruction_limit: u64,
    /// The random operators' seed, and how far along its sequence they are.
    random: (u64, u64),
}

impl<'p> Model<'p> {
    /// Reads the file at `path`, and loads its method `forward` with every built-in kernel. The model keeps the file.
    #[cfg(feature = "std")]
    pub fn open(path: impl AsRef<std::path::Path>) -> Result<Self, ModelError> {
        let path = path.as_ref();
        let unreadable = |error| {
            ModelError::new(Error::invalid("", "the file can't be read"), format!("{}: {error}", path.display()))
        };
        ModelBuilder::from_file(ModelFile::open(path).map_err(unreadable)?).build()
    }

    /// Loads the method `forward` of a program's bytes, with every built-in kernel.
    pub fn load(file: &'p (impl AsRef<[u8]> + ?Sized)) -> Result<Self, ModelError> {
        Self::builder(&Program::parse(file.as_ref())?, &crate::registry()).build()
    }

    /// Starts loading `program` with the kernels of `registry`, for a choice of method, threads or GPU.
    pub fn builder<'a>(program: &Program<'p>, registry: &Registry<'p>) -> ModelBuilder<'a, 'p> {
        ModelBuilder::new(Source::Borrowed(*program), registry.clone())
    }

    /// The program, as its file has it.
    pub fn program(&self) -> &Program<'_> {
        &self.source.program
    }

    /// The selected method, which describes its inputs and outputs.
    pub fn method(&self) -> &Method<'_> {
        &self.methods[self.selected].method
    }

    /// Makes `name` the method that runs. It is loaded the first time, and keeps its state when another is selected.
    ///
    /// ```
    /// # use rushlight::{Model, ModelBuilder, ModelFile, Tensor};
    /// let file = ModelFile::open("tests/programs/data/shared_buffers/model.pte")?;
    /// let mut model = ModelBuilder::from_file(file).method("set").build()?;
    /// model.run(&[Tensor::new(&[1f32, 2.0, 3.0, 4.0], &[4])?])?;
    /// let sums = model.select("get")?.run(&[Tensor::new(&[10f32; 4], &[4])?])?;
    /// assert_eq!(sums[0].tensor()?.data::<f32>()?, [11.0, 12.0, 13.0, 14.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn select(&mut self, name: &str) -> Result<&mut Self, ModelError> {
        self.selected = match self.methods.iter().position(|loaded| loaded.method.name() == name) {
            Some(position) => position,
            None => {
                reserve(&mut self.methods, 1)?;
                let loaded = self.load_method(name)?;
                self.methods.push(loaded);
                self.methods.len() - 1
            }
        };
        Ok(self)
    }

    fn load_method(&mut self, name: &str) -> Result<Loaded<'p>, ModelError> {
        let program = &self.source.program;
        let method = program.method(name).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => {
                ModelError::new(error, format!("`{name}` is not among {}", list(program.method_names())))
            }
            _ => error.into(),
        })?;
        let (program, registry) = match &self.compiled {
            Some((compiled, registry)) if compiled.program.method_names().any(|each| each == name) => {
                (&compiled.program, registry)
            }
            Some(_) => return Err(self.lacking(&method)),
            None if has_delegates(&method) => return Err(self.lacking(&method)),
            None => (program, &self.registry),
        };
        let mut budget = self.budget;
        let context = &mut self.threads.context();
        match Loaded::new(method, &program.method(name)?, registry, &mut self.shared, &mut budget, context) {
            Ok(loaded) => {
                self.budget = budget;
                Ok(loaded)
            }
            Err(error) if error.kind() == ErrorKind::OperatorMissing && self.compiled.is_none() => {
                Err(self.lacking(&method))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Why `method` can't be loaded.
    fn lacking(&self, method: &Method<'p>) -> ModelError {
        const MISSING: &str = "the method can't be loaded: an operator, dtype, delegate or weight is missing";
        let error = Error::new(ErrorKind::OperatorMissing, "", MISSING);
        match (missing(method, &self.registry), &self.optimizer_error) {
            (Err(damage), _) => damage.into(),
            (Ok(missing), Some(failure)) if missing.is_empty() => failure.clone(),
            (Ok(missing), None) if missing.is_empty() && has_delegates(method) => {
                ModelError::new(error, "the XNNPACK delegate (call `optimize(true)`)".into())
            }
            (Ok(missing), _) => ModelError::new(error, list(missing)),
        }
    }

    /// Why the program could not be optimised, if that was asked for. Each instruction then runs as the file has it.
    pub fn optimizer_error(&self) -> Option<&ModelError> {
        self.optimizer_error.as_ref()
    }

    /// See [`Executor::set_instruction_limit`](crate::Executor::set_instruction_limit). It holds for every method.
    pub fn set_instruction_limit(&mut self, limit: u64) {
        self.instruction_limit = limit;
    }

    /// Puts every method's mutable state back as it was after loading.
    pub fn reset(&mut self) -> Result<(), ModelError> {
        let program = self.compiled.as_ref().map_or(&self.source.program, |(compiled, _)| &compiled.program);
        self.shared.reset(program)?;
        Ok(self.methods.iter_mut().try_for_each(Loaded::reset)?)
    }

    /// Runs the selected method on tensors, and returns copies of its results.
    pub fn run(&mut self, inputs: &[Tensor<'_>]) -> Result<Vec<Output>, ModelError> {
        let inputs: Vec<Value<'_, '_>> = inputs.iter().map(Value::Tensor).collect();
        Ok(self.run_with(&inputs, None, |outputs| Output::copies(&outputs))??)
    }

    /// Runs it on any values, perhaps observed, and lends its results to `read` where they lie.
    pub fn run_with<R>(
        &mut self,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R, ModelError> {
        let mut context = self.threads.context().with_seed(self.random.0);
        context.draw(self.random.1);
        let loaded = &mut self.methods[self.selected];
        loaded.steps.interpreter.set_instruction_limit(self.instruction_limit);
        let outcome = loaded.run(&mut self.shared, &mut self.budget, &mut context, inputs, observer, read);
        self.random = context.draw(0);
        outcome.map_err(|error| ModelError::new(error, self.details(&error, inputs)))
    }

    fn details(&self, error: &Error, inputs: &[Value<'_, '_>]) -> String {
        let interpreter = &self.methods[self.selected].steps.interpreter;
        if let Some(instruction) = error.instruction().and_then(|index| interpreter.instruction(index)) {
            return format!("in {instruction}");
        }
        let given = inputs.iter().map(|input| input.meta().map_or_else(|| format!("{input:?}"), ToString::to_string));
        format!("expected ({}), got ({})", list(self.method().inputs()), list(given))
    }
}

/// The program whose steps `model` runs: the optimiser's, if there is one.
pub fn executed_program<'m>(model: &'m Model<'_>) -> &'m Program<'m> {
    model.compiled.as_ref().map_or(&model.source.program, |(compiled, _)| &compiled.program)
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Model({})", self.method().name())
    }
}
