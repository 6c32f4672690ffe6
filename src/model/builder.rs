//! The choices that are made when a model is loaded.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use super::error::list;
use super::loaded::Loaded;
use super::{Model, ModelError, context};
use crate::buffer::Buffer;
#[cfg(feature = "cuda")]
use crate::cuda::Gpu;
use crate::{ErrorKind, Method, Parallel, Program, Registry};

/// Says how to load a [`Model`]. [`Model::builder`] makes one.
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
    program: Program<'p>,
    registry: &'a Registry<'p>,
    method: &'a str,
    optimize: bool,
    pool: Option<&'p dyn Parallel>,
    seed: u64,
    #[cfg(feature = "cuda")]
    gpu: Option<&'a Gpu>,
}

impl<'a, 'p> ModelBuilder<'a, 'p> {
    pub(super) fn new(program: &Program<'p>, registry: &'a Registry<'p>) -> Self {
        Self {
            program: *program,
            registry,
            method: "forward",
            optimize: true,
            pool: None,
            seed: 0,
            #[cfg(feature = "cuda")]
            gpu: None,
        }
    }

    /// Loads the method `name` in place of `forward`.
    pub fn method(self, name: &'a str) -> Self {
        Self { method: name, ..self }
    }

    /// Whether to evaluate constants, pack weights and fuse operators while loading. With `std` that is the default.
    ///
    /// Without that step, or if it runs out of memory or meets an error, each instruction runs as the file has it.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// Shares large CPU kernels with the threads of `pool`. Results stay the same.
    pub fn parallel(self, pool: &'p dyn Parallel) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// Starts the random operators' sequence from `seed` in place of 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Loads the method onto `gpu`, where its weights, state and tensors then stay.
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
        let method = self.program.method(self.method).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => {
                ModelError::new(error, format!("`{}` is not among {}", self.method, list(self.program.method_names())))
            }
            _ => error.into(),
        })?;
        let mut loaded = self.load(&method)?;
        let need = loaded.with(|executor| executor.scratch_size(&mut context(self.pool)))?;
        let scratch = Buffer::zeroed(need.preferred()).or_else(|_| Buffer::zeroed(need.minimum()))?;
        Ok(Model { method, loaded, scratch, pool: self.pool, random: (self.seed, 0) })
    }

    fn load(&self, method: &Method<'p>) -> Result<Loaded<'p>, ModelError> {
        #[cfg(feature = "cuda")]
        if let Some(gpu) = self.gpu {
            let mut loaded = self.load_on_host(method)?;
            loaded.move_to(gpu, self.registry)?;
            return Ok(loaded);
        }
        self.load_on_host(method)
    }

    fn load_on_host(&self, method: &Method<'p>) -> Result<Loaded<'p>, ModelError> {
        Loaded::new(method, self.registry).map_err(|error| {
            let mut missing = Vec::new();
            method.missing(self.registry, |item| missing.push(item));
            ModelError::new(error, list(missing))
        })
    }
}

impl fmt::Debug for ModelBuilder<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModelBuilder({})", self.method)
    }
}
