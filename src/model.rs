//! Loading and running a program in three lines, on the heap.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use crate::buffer::Buffer;
use crate::loaded::Loaded;
use crate::{
    Context, Device, Error, ErrorKind, Method, Observer, Optimizer, Outputs, OwnedTensor, Parallel, Program, Registry,
    Scalar, Tensor, Value,
};

/// A failure to load or run a [`Model`]: an [`Error`], with the details that need a heap to tell.
pub struct ModelError {
    error: Error,
    details: String,
}

/// One result of [`Model::run`].
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every output is a tensor")]
pub enum Output {
    /// A tensor, in the default dim order.
    Tensor(OwnedTensor),
    /// A number or a bool.
    Scalar(Scalar),
    /// A string.
    Str(String),
    /// `None`.
    None,
}

/// One method of a program, with all the memory that it needs.
///
/// ```
/// # use rushlight::{Model, ModelFile, Tensor};
/// let file = ModelFile::open("examples/digits/model.pte")?;
/// let mut model = Model::load(&file)?;
/// let outputs = model.run(&[Tensor::new(&[0.0f32; 64], &[1, 1, 8, 8])?])?;
/// assert_eq!(outputs[0].tensor().unwrap().shape(), [1, 10]);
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
        Self::new(&Program::parse(file.as_ref())?, "forward", &crate::registry())
    }

    /// Loads any method, with the kernels of `registry`. With `std`, [`OPTIMIZER`](crate::OPTIMIZER) rewrites it.
    pub fn new(program: &Program<'p>, method: &str, registry: &Registry<'p>) -> Result<Self, ModelError> {
        Self::with_optimizer(program, method, registry, cfg!(feature = "std").then_some(&crate::OPTIMIZER))
    }

    /// [`new`](Self::new) with a choice of optimizer. With none, or if it runs out of memory or meets an error, each
    /// instruction runs as the file has it.
    pub fn with_optimizer(
        program: &Program<'p>,
        method: &str,
        registry: &Registry<'p>,
        optimizer: Option<&Optimizer>,
    ) -> Result<Self, ModelError> {
        let method = program.method(method).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => {
                ModelError::new(error, format!("`{method}` is not among {}", list(program.method_names())))
            }
            _ => error.into(),
        })?;
        let mut missing = Vec::new();
        method.missing(registry, |item| missing.push(item));
        let loaded = Loaded::new(&method, registry, optimizer).or_else(|_| Loaded::new(&method, registry, None));
        let loaded = loaded.map_err(|error| ModelError::new(error, list(missing)))?;
        Self { method, loaded, scratch: Buffer::default(), pool: None, random: (0, 0) }.with_scratch()
    }

    /// Loads a method onto a GPU, where its weights, state and tensors then stay.
    ///
    /// Inputs may be on the host or on that GPU. [`run`](Self::run) copies the results to the host, and
    /// [`run_with`](Self::run_with) lends them where they lie. `optimize` evaluates constants and fuses operators at
    /// load. What has no CUDA kernel [runs on the host](crate::cuda::host_instructions).
    ///
    /// ```no_run
    /// # use rushlight::{Model, ModelFile, Program, Tensor, cuda::Gpu};
    /// let file = ModelFile::open("examples/digits/model.pte")?;
    /// let program = Program::parse(file.as_ref())?;
    /// let mut model = Model::on_gpu(&Gpu::open(0)?, &program, "forward", &rushlight::registry(), true)?;
    /// let outputs = model.run(&[Tensor::new(&[0.0f32; 64], &[1, 1, 8, 8])?])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "cuda")]
    pub fn on_gpu(
        gpu: &crate::cuda::Gpu,
        program: &Program<'p>,
        method: &str,
        registry: &Registry<'p>,
        optimize: bool,
    ) -> Result<Self, ModelError> {
        let optimizer = optimize.then_some(&rushlight_kernels_cuda::internal::OPTIMIZER);
        let mut model = Self::with_optimizer(program, method, registry, optimizer)?;
        model.loaded.move_to(gpu, registry)?;
        model.with_scratch()
    }

    /// Shares large kernels with the threads of `pool`. Results stay the same.
    pub fn with_parallel(self, pool: &'p dyn Parallel) -> Result<Self, ModelError> {
        Self { pool: Some(pool), ..self }.with_scratch()
    }

    /// Restarts the random operators' sequence from `seed`.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { random: (seed, 0), ..self }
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

    fn with_scratch(mut self) -> Result<Self, ModelError> {
        let need = self.loaded.with(|executor| executor.scratch_size(&mut context(self.pool)))?;
        self.scratch = Buffer::zeroed(need.preferred()).or_else(|_| Buffer::zeroed(need.minimum()))?;
        Ok(self)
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

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Model({})", self.method.name())
    }
}

impl Output {
    /// A copy on the host of each of `outputs`.
    pub fn copies(outputs: &Outputs<'_>) -> crate::Result<Vec<Self>> {
        let copy = |position| match (outputs.is_tensor(position), outputs.scalar(position), outputs.str(position)) {
            (true, ..) => Self::copy_tensor(outputs, position).map(Self::Tensor),
            (_, Some(scalar), _) => Ok(Self::Scalar(scalar)),
            (.., text) => Ok(text.map_or(Self::None, |text| Self::Str(text.into()))),
        };
        (0..outputs.len()).map(copy).collect()
    }

    fn copy_tensor(outputs: &Outputs<'_>, position: usize) -> crate::Result<OwnedTensor> {
        let tensor = outputs.tensor(position)?;
        let Some(memory) = outputs.remote_memory() else { return OwnedTensor::contiguous(&tensor) };
        let mut copy = OwnedTensor::zeros(tensor.with_device(Device::Cpu))?;
        memory.read(&tensor, copy.bytes_mut())?;
        if copy.dim_order().is_sorted() { Ok(copy) } else { OwnedTensor::contiguous(&copy.as_tensor()) }
    }

    /// The tensor, if it is one.
    pub fn tensor(&self) -> Option<&OwnedTensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }
}

impl ModelError {
    fn new(error: Error, details: String) -> Self {
        Self { error, details }
    }

    /// The error without its details.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

impl From<Error> for ModelError {
    fn from(error: Error) -> Self {
        Self::new(error, String::new())
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.error, if self.details.is_empty() { "" } else { ": " }, self.details)
    }
}

impl fmt::Debug for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.error.kind())
    }
}

impl core::error::Error for ModelError {}
