//! The choices that are made when a model is loaded.

#[cfg(feature = "std")]
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::mem::ManuallyDrop;

use super::budget::{Budget, DEFAULT_MEMORY_LIMIT};
use super::compiled::{Compiler, Job, compile};
use super::loaded::Shared;
use super::source::{Opened, Source};
use super::threads::Threads;
use super::{Model, ModelError};
#[cfg(feature = "cuda")]
use crate::cuda::Gpu;
use crate::{Device, Parallel, Registry};
#[cfg(feature = "std")]
use crate::{ModelFile, ThreadPool};

/// Says how to load a [`Model`]. [`Model::builder`] makes one that borrows its program, and
/// [`from_file`](Self::from_file) one that owns it.
///
/// ```
/// # use rushlight::{Model, ModelFile, Program, ThreadPool};
/// let (file, pool) = (ModelFile::open("examples/digits/model.pte")?, ThreadPool::new(2)?);
/// let program = Program::parse(file.as_ref())?;
/// let model = Model::builder(&program, &rushlight::registry()).method("forward").parallel(&pool).build()?;
/// assert_eq!(model.method().inputs().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ModelBuilder<'a, 'p> {
    source: Source<'p>,
    #[cfg(feature = "std")]
    data_files: Vec<Arc<ModelFile>>,
    registry: Registry<'p>,
    method: &'a str,
    optimize: bool,
    compiler: Option<Compiler>,
    threads: Threads<'p>,
    seed: u64,
    memory_limit: usize,
    #[cfg(feature = "cuda")]
    gpu: Option<&'a Gpu>,
}

#[cfg(feature = "std")]
impl ModelBuilder<'_, '_> {
    /// Starts loading a model that keeps its file, and so borrows nothing: it can sit in a struct or move to a thread.
    ///
    /// ```
    /// # use rushlight::{Model, ModelBuilder, ModelFile, ThreadPool};
    /// let file = ModelFile::open("examples/digits/model.pte")?;
    /// let model: Model<'static> = ModelBuilder::from_file(file).thread_pool(ThreadPool::new(2)?).build()?;
    /// let inputs = std::thread::spawn(move || model.method().inputs().len());
    /// assert_eq!(inputs.join().unwrap(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_file(file: impl Into<Arc<ModelFile>>) -> Self {
        Self::new(Source::Owned(file.into()), crate::registry())
    }

    /// Adds a `.ptd` file for the model to keep. These take the place of any that
    /// [`Program::with_data`](crate::Program::with_data) gave.
    pub fn data_file(mut self, file: impl Into<Arc<ModelFile>>) -> Self {
        self.data_files.push(file.into());
        self
    }

    /// [`parallel`](Self::parallel) with a pool that the model keeps.
    pub fn thread_pool(self, pool: impl Into<Arc<ThreadPool>>) -> Self {
        Self { threads: Threads::Owned(pool.into()), ..self }
    }
}

impl<'a, 'p> ModelBuilder<'a, 'p> {
    pub(super) fn new(source: Source<'p>, registry: Registry<'p>) -> Self {
        Self {
            source,
            #[cfg(feature = "std")]
            data_files: Vec::new(),
            registry,
            method: "forward",
            optimize: cfg!(feature = "std"),
            compiler: if cfg!(feature = "std") { Some(compile) } else { None },
            threads: Threads::Caller,
            seed: 0,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            #[cfg(feature = "cuda")]
            gpu: None,
        }
    }

    /// Takes the kernels from `registry`.
    pub fn registry(self, registry: &Registry<'p>) -> Self {
        Self { registry: registry.clone(), ..self }
    }

    /// The most host memory that the model may allocate, in bytes. The default is [`DEFAULT_MEMORY_LIMIT`].
    ///
    /// A file says how much it needs, and one of a kilobyte may ask for a terabyte. Past the limit, loading or running
    /// gives a `memory` error before anything is allocated. The files themselves don't count.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Starts with the method `name` in place of `forward`. [`Model::select`] changes to another.
    pub fn method(self, name: &'a str) -> Self {
        Self { method: name, ..self }
    }

    /// Whether to evaluate constants, pack weights and fuse operators while loading. With `std` that is the default.
    ///
    /// Without that step each instruction runs as the file has it. So it does if the step fails, as when it would pass
    /// the memory limit, and then [`Model::optimizer_error`] says why.
    #[inline]
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, compiler: if optimize { Some(compile) } else { self.compiler }, ..self }
    }

    /// Shares large CPU kernels with the threads of `pool`. Results stay the same.
    pub fn parallel(self, pool: &'p dyn Parallel) -> Self {
        Self { threads: Threads::Borrowed(pool), ..self }
    }

    /// Starts the random operators' sequence from `seed` in place of 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Loads the model onto `gpu`, where its weights, state and tensors then stay. It keeps that GPU's stream open.
    ///
    /// Inputs may be on the host or on that GPU. [`Model::run`] copies the results to the host, and
    /// [`Model::run_with`] lends them where they lie. What has no CUDA kernel
    /// [runs on the host](crate::cuda::host_instructions).
    #[cfg(feature = "cuda")]
    pub fn gpu(self, gpu: &'a Gpu) -> Self {
        Self { gpu: Some(gpu), ..self }
    }

    /// Loads the model. The error names everything that the method needs and the registry or the data files lack.
    pub fn build(self) -> Result<Model<'p>, ModelError> {
        #[cfg(feature = "std")]
        let source = Opened::new(self.source, self.data_files)?;
        #[cfg(not(feature = "std"))]
        let source = Opened::new(self.source)?;
        let mut budget = Budget::new(self.memory_limit);
        #[cfg(feature = "cuda")]
        let device = if self.gpu.is_some() { Device::Cuda } else { Device::Cpu };
        #[cfg(not(feature = "cuda"))]
        let device = Device::Cpu;
        let job = Job { program: &source.program, registry: &self.registry, device, optimize: self.optimize };
        let (compiled, optimizer_error) = match self.compiler.map_or(Ok(None), |compile| compile(&job, &mut budget)) {
            Ok(compiled) => (compiled.map(|(compiled, registry)| (compiled, ManuallyDrop::new(registry))), None),
            Err(error) => (None, Some(error.into())),
        };
        let executed = compiled.as_ref().map_or(*source.program, |(compiled, _)| *compiled.program);
        #[cfg(feature = "cuda")]
        let shared = match self.gpu {
            Some(gpu) => Shared::on_gpu(gpu, &executed)?,
            None => Shared::on_host(&executed, &mut budget)?,
        };
        #[cfg(not(feature = "cuda"))]
        let shared = Shared::on_host(&executed, &mut budget)?;
        let mut model = Model {
            methods: Vec::new(),
            selected: 0,
            shared,
            compiled,
            optimizer_error,
            source,
            registry: ManuallyDrop::new(self.registry),
            threads: self.threads,
            budget,
            instruction_limit: u64::MAX,
            random: (self.seed, 0),
        };
        model.select(self.method)?;
        Ok(model)
    }
}

impl fmt::Debug for ModelBuilder<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModelBuilder({})", self.method)
    }
}
