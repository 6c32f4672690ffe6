//! The programs in `data/`, and memory to run them in.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};

use rushlight::{Context, DType, Meta, Method, OwnedTensor, Port, Program, Registry, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Manifest {
    /// Each sample's method. They are run in order, on one load of the program.
    pub samples: BTreeMap<String, String>,
    pub rtol: f64,
    pub atol: f64,
    data: Option<String>,
    pub must_refuse: Option<String>,
}

pub struct Fixture {
    pub name: String,
    pub manifest: Manifest,
    pub pte: OwnedTensor,
    pub ptd: Option<OwnedTensor>,
    folder: PathBuf,
}

/// Zeroed bytes, aligned as programs and arenas must be.
pub fn aligned(len: usize) -> OwnedTensor {
    OwnedTensor::zeros(Meta::new(DType::U8, &[len]).unwrap()).unwrap()
}

const DATA: &str = "tests/programs/data";

impl Fixture {
    pub fn named(name: &str) -> Self {
        Self::read(Path::new(DATA).join(name))
    }

    fn read(folder: PathBuf) -> Self {
        let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
        let read =
            |file: &str| std::fs::read(folder.join(file)).unwrap_or_else(|error| panic!("{name}/{file}: {error}"));
        let read_aligned = |file: &str| OwnedTensor::new(&read(file), &[read(file).len()]).unwrap();
        let manifest: Manifest = serde_json::from_slice(&read("manifest.json")).unwrap();
        let pte = read_aligned("model.pte");
        let ptd = manifest.data.as_deref().map(read_aligned);
        Self { name, manifest, pte, ptd, folder }
    }

    pub fn all() -> Vec<Self> {
        Self::all_in(DATA)
    }

    /// Those that are delegated to XNNPACK, which only a `Model` runs.
    pub fn delegated() -> Vec<Self> {
        Self::all_in("tests/programs/xnnpack_data")
    }

    fn all_in(parent: &str) -> Vec<Self> {
        let mut folders: Vec<_> = std::fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path()).collect();
        folders.sort();
        folders.into_iter().map(Self::read).collect()
    }

    pub fn runnable() -> impl Iterator<Item = Self> {
        Self::all().into_iter().filter(|fixture| fixture.manifest.must_refuse.is_none())
    }

    /// Those that can state their memory beforehand.
    pub fn with_bounded_scratch() -> impl Iterator<Item = Self> {
        Self::runnable().filter(|fixture| fixture.name != "unbounded_scratch")
    }

    pub fn with_program<R>(&self, work: impl FnOnce(Program<'_>) -> R) -> R {
        let data: Vec<&[u8]> = self.ptd.iter().map(OwnedTensor::bytes).collect();
        work(Program::parse(self.pte.bytes()).unwrap().with_data(&data).unwrap())
    }

    /// The first sample's method and inputs.
    pub fn first_call(&self) -> (&str, Vec<OwnedTensor>) {
        (&self.manifest.samples["sample0"], self.tensors("sample0", "input"))
    }

    /// A sample's `input`s or `output`s.
    pub fn tensors(&self, sample: &str, stem: &str) -> Vec<OwnedTensor> {
        let paths = (0..).map(|position| self.folder.join(sample).join(format!("{stem}{position}.npy")));
        let read = |path: PathBuf| rushlight_cli::formats::files::read(path.to_str().unwrap()).unwrap();
        paths.take_while(|path| path.exists()).map(read).collect()
    }
}

/// An unplanned input is read where it lies, so an executor needs it in the method's dim order.
pub fn laid_out_for(method: &Method<'_>, inputs: &[OwnedTensor]) -> Vec<OwnedTensor> {
    let lay_out = |(input, port): (&OwnedTensor, Port<'_>)| match port.meta().filter(|_| port.is_unplanned()) {
        Some(meta) => OwnedTensor::reordered(&input.as_tensor(), meta.dim_order()).unwrap(),
        None => OwnedTensor::copy_of(&input.as_tensor()).unwrap(),
    };
    inputs.iter().zip(method.inputs()).map(lay_out).collect()
}

/// Exactly the memory that a method says it needs at the least.
pub struct Memory {
    pub arena: OwnedTensor,
    pub slots: Vec<MaybeUninit<u8>>,
    pub scratch: Vec<u8>,
    pub unplanned: Vec<OwnedTensor>,
}

impl Memory {
    pub fn exactly<'p>(method: &Method<'p>, registry: &Registry<'p>) -> Result<Self> {
        let mut slots = vec![MaybeUninit::uninit(); method.slot_bytes()];
        let scratch = vec![0xA5; method.scratch_size(registry, &mut Context::new(), &mut slots)?.minimum()];
        let unplanned = method.outputs().filter(|port| port.is_unplanned()).filter_map(|port| port.meta());
        let mut arena = aligned(method.arena_bytes());
        arena.bytes_mut().fill(0xA5);
        Ok(Self { arena, slots, scratch, unplanned: unplanned.map(OwnedTensor::zeros).collect::<Result<_>>()? })
    }
}
