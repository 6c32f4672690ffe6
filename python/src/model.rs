//! Loading and running programs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyTuple;
use rushlight::internal::prelude::*;
use rushlight::{
    DEFAULT_MEMORY_LIMIT, Instruction, Method, ModelBuilder, ModelFile, Observer, OwnedTensor, ParamRole, Port,
    Program, ThreadPool,
};

use crate::calls::{Exclusive, guarded};
use crate::device::{Cuda, shared_pool};
use crate::error::{FileError, LimitError, OrRaise, ProgramError};
use crate::lent::Lent;
use crate::results::Framework;
use crate::values::{Held, Views};

#[derive(FromPyObject)]
enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

impl Source {
    /// A file is read and not mapped, since exporting again would change it under the model.
    fn read(&self) -> PyResult<ModelFile> {
        match self {
            Self::Bytes(bytes) => ModelFile::copy_of(bytes).map_err(|error| LimitError::new_err(error.to_string())),
            Self::Path(path) => {
                ModelFile::open(path).map_err(|error| FileError::new_err(format!("{}: {error}", path.display())))
            }
        }
    }
}

/// `rushlight._settings.Settings`
#[derive(FromPyObject)]
pub struct Settings {
    program: Source,
    data: Vec<Source>,
    gpu: Option<usize>,
    threads: Option<usize>,
    optimize: bool,
    seed: u64,
    memory_limit: Option<usize>,
    tf32: bool,
}

impl Settings {
    /// The model, with `forward` selected if it has one, and its GPU.
    pub fn load(&self) -> PyResult<(rushlight::Model<'static>, Option<Cuda>)> {
        let file = Arc::new(self.program.read()?);
        let program = Program::parse(ModelFile::as_ref(&file)).or_raise()?;
        let first = program.method_names().min_by_key(|&name| name != "forward");
        let first = first.ok_or_else(|| ProgramError::new_err("the program has no methods"))?;
        let pool = match self.threads {
            Some(threads) => Arc::new(ThreadPool::new(threads).or_raise()?),
            None => shared_pool().or_raise()?.clone(),
        };
        let cuda = self.gpu.map(|ordinal| Cuda::open(ordinal, self.tf32)).transpose().or_raise()?;
        let mut builder = ModelBuilder::from_file(file.clone())
            .method(first)
            .thread_pool(pool)
            .optimize(self.optimize)
            .seed(self.seed)
            .memory_limit(self.memory_limit.unwrap_or(DEFAULT_MEMORY_LIMIT));
        for data in &self.data {
            builder = builder.data_file(data.read()?);
        }
        if let Some(cuda) = &cuda {
            builder = builder.gpu(&cuda.gpu);
        }
        Ok((builder.build().or_raise()?, cuda))
    }
}

/// Its description, its dtype and shape if it is a tensor, and whether that shape is only a bound.
type PortRow = (String, Option<&'static str>, Option<Vec<usize>>, bool);
/// Its name, inputs, outputs and number of instructions.
type MethodRow = (String, Vec<PortRow>, Vec<PortRow>, usize);
/// Its index, operator, description, seconds and results.
type StepRow<T> = (usize, &'static str, String, f64, Vec<T>);

#[pyclass(frozen, module = "rushlight._native")]
pub struct Model {
    model: Exclusive<rushlight::Model<'static>>,
    cuda: Option<Cuda>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, settings: &Bound<'_, PyAny>) -> PyResult<Self> {
        guarded(|| {
            let settings: Settings = settings.extract()?;
            let (model, cuda) = py.detach(|| settings.load())?;
            Ok(Self { model: Exclusive::new(model), cuda })
        })
    }

    fn run(&self, method: &str, inputs: &Bound<'_, PyTuple>, empty: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let empty = empty.as_unbound();
        let cuda = self.cuda.as_ref();
        self.run_with(method, inputs, None, |outputs| {
            Python::attach(|py| Framework { empty: empty.bind(py), cuda }.outputs(&outputs).map(Bound::unbind))
        })
    }

    /// Runs a method and times each kernel. With `empty`, a model on the CPU also copies each one's results.
    fn observe<'py>(
        &self,
        method: &str,
        inputs: &Bound<'py, PyTuple>,
        empty: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Vec<StepRow<Bound<'py, PyAny>>>> {
        let mut log = Log { keeps_results: empty.is_some(), started: Instant::now(), steps: Vec::new() };
        self.run_with(method, inputs, Some(&mut log), |_| Ok(()))?;
        let row = |(index, operator, description, seconds, results): StepRow<rushlight::Result<OwnedTensor>>| {
            let mut arrays = Vec::new();
            for (result, empty) in results.into_iter().zip(empty.into_iter().cycle()) {
                arrays.push(Framework { empty, cuda: None }.copy_of(&result.or_raise()?.as_tensor())?);
            }
            Ok((index, operator, description, seconds, arrays))
        };
        guarded(|| log.steps.into_iter().map(row).collect())
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        guarded(|| self.model.with(py, |model| model.reset().or_raise()))
    }

    fn methods(&self, py: Python<'_>) -> PyResult<Vec<MethodRow>> {
        let port = |port: Port<'_>| {
            let (dtype, shape) = port.meta().map(|meta| (meta.dtype().name(), meta.shape().to_vec())).unzip();
            (port.to_string(), dtype, shape, port.is_dynamic())
        };
        let row = |method: Method<'_>| {
            let inputs = method.inputs().map(port).collect();
            let outputs = method.outputs().map(port).collect();
            (method.name().to_owned(), inputs, outputs, method.instruction_count())
        };
        guarded(|| {
            self.model.with(py, |model| model.program().methods().map(|each| each.map(row).or_raise()).collect())
        })
    }

    fn optimizer_error(&self, py: Python<'_>) -> PyResult<Option<String>> {
        guarded(|| self.model.with(py, |model| Ok(model.optimizer_error().map(ToString::to_string))))
    }
}

impl Model {
    fn run_with<R: Send>(
        &self,
        method: &str,
        inputs: &Bound<'_, PyTuple>,
        log: Option<&mut Log>,
        read: impl FnOnce(rushlight::Outputs<'_>) -> PyResult<R> + Send,
    ) -> PyResult<R> {
        guarded(|| {
            let lend = |array: &Bound<'_, PyAny>| Lent::input(array, self.cuda.as_ref());
            let held = inputs.iter().map(|input| Held::new(&input, &lend)).collect::<PyResult<Vec<_>>>()?;
            let views = held.iter().map(Held::views).collect::<Result<Vec<_>, _>>().or_raise()?;
            let values: Vec<_> = views.iter().map(Views::value).collect();
            self.model.with(inputs.py(), |model| {
                let observer = log.map(|log| log as &mut dyn Observer);
                model.select(method).or_raise()?.run_with(&values, observer, read).or_raise()?
            })
        })
    }
}

struct Log {
    keeps_results: bool,
    started: Instant,
    steps: Vec<StepRow<rushlight::Result<OwnedTensor>>>,
}

impl Observer for Log {
    fn before(&mut self, _: &Instruction<'_>) {
        self.started = Instant::now();
    }

    fn after(&mut self, instruction: &Instruction<'_>) {
        let (seconds, Some(kernel)) = (self.started.elapsed().as_secs_f64(), instruction.kernel()) else { return };
        let is_kept = |role| self.keeps_results && matches!(role, ParamRole::Output | ParamRole::InPlace);
        let results = instruction.values().filter(|(param, _)| is_kept(param.role()));
        let results = results.map(|(_, tensor)| OwnedTensor::copy_of(&tensor)).collect();
        self.steps.push((instruction.index(), kernel.name(), instruction.to_string(), seconds, results));
    }
}

/// Everything that a program's methods need and we lack.
#[pyfunction]
pub fn missing(program: PyBackedBytes) -> PyResult<Vec<String>> {
    guarded(|| {
        let file = Source::Bytes(program).read()?;
        let registry = rushlight::registry();
        let mut missing = Vec::new();
        for method in Program::parse(file.as_ref()).or_raise()?.methods() {
            missing.extend(rushlight::missing(&method.or_raise()?, &registry).or_raise()?);
        }
        Ok(missing)
    })
}
