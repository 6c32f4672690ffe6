//! Loading and running the exported programs of the repository's `tests/programs/data`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use rushlight::{DType, Meta, OwnedTensor, f16};
use rushlight_c::*;
use serde::Deserialize;

use crate::caller::*;

const DATA: &str = "../tests/programs/data";

#[derive(Deserialize)]
struct Manifest {
    samples: BTreeMap<String, String>,
    rtol: f64,
    atol: f64,
    data: Option<String>,
    must_refuse: Option<String>,
}

pub struct Fixture {
    folder: PathBuf,
    manifest: Manifest,
    /// The `.pte` file, then any `.ptd` file.
    files: Vec<rushlight_file>,
    _bytes: Vec<OwnedTensor>,
}

fn aligned(len: usize) -> OwnedTensor {
    let mut bytes = OwnedTensor::zeros(Meta::new(DType::U8, &[len]).unwrap()).unwrap();
    bytes.bytes_mut().fill(0xA5);
    bytes
}

/// All zeros stand for the default.
fn dim_order(tensor: &rushlight_tensor) -> Vec<u8> {
    let stated = &tensor.dim_order[..tensor.rank as usize];
    if stated.iter().all(|&dim| dim == 0) { (0..tensor.rank as u8).collect() } else { stated.to_vec() }
}

fn numbers(tensor: &OwnedTensor) -> Vec<f64> {
    match tensor.dtype() {
        DType::F32 => tensor.data::<f32>().unwrap().iter().map(|&value| value.into()).collect(),
        DType::F16 => tensor.data::<f16>().unwrap().iter().map(|&value| value.into()).collect(),
        DType::I64 => tensor.data::<i64>().unwrap().iter().map(|&value| value as f64).collect(),
        _ => tensor.bytes().iter().map(|&byte| byte.into()).collect(),
    }
}

impl Fixture {
    pub fn named(name: &str) -> Self {
        let folder = PathBuf::from(DATA).join(name);
        let read = |file: &str| std::fs::read(folder.join(file)).unwrap();
        let manifest: Manifest = serde_json::from_slice(&read("manifest.json")).unwrap();
        let names = ["model.pte"].into_iter().chain(manifest.data.as_deref());
        let bytes: Vec<_> = names.map(read).map(|file| OwnedTensor::new(&file, &[file.len()]).unwrap()).collect();
        let files =
            bytes.iter().map(|file| rushlight_file { data: file.bytes().as_ptr().cast(), bytes: file.nbytes() });
        Self { files: files.collect(), _bytes: bytes, folder, manifest }
    }

    pub fn program(&self) -> rushlight_program {
        let (data_files, data_file_count) = (self.files[1..].as_ptr(), self.files.len() - 1);
        rushlight_program { file: self.files[0], data_files, data_file_count, ..blank() }
    }

    fn tensors(&self, sample: &str, stem: &str) -> Vec<OwnedTensor> {
        let paths = (0..).map(|position| self.folder.join(sample).join(format!("{stem}{position}.npy")));
        let read = |path: PathBuf| rushlight_cli::formats::files::read(path.to_str().unwrap()).unwrap();
        paths.take_while(|path| path.exists()).map(read).collect()
    }

    /// Runs a sample, and compares its outputs with PyTorch's.
    pub fn check(&self, sample: &str, loaded: &mut Loaded) {
        let (mut inputs, mut outputs) = (loaded.ports(false), loaded.ports(true));
        for (tensor, given) in inputs.tensors.iter().zip(self.tensors(sample, "input")) {
            let tensor = unsafe { &mut **tensor };
            tensor.shape = padded(given.shape());
            let given = OwnedTensor::reordered(&given.as_tensor(), &dim_order(tensor)).unwrap();
            unsafe { std::ptr::copy(given.bytes().as_ptr(), tensor.data.cast(), given.nbytes().min(tensor.capacity)) };
        }
        loaded.run(&mut inputs, &mut outputs).unwrap();
        for (position, expected) in self.tensors(sample, "output").iter().enumerate() {
            let (value, tensor) = (outputs.values[position], unsafe { &*outputs.tensors[position] });
            let got = match value.kind {
                RUSHLIGHT_VALUE_TENSOR => {
                    assert_eq!(shape(tensor), expected.shape(), "{:?} {sample}", self.folder);
                    let bytes = outputs.memory[position].bytes();
                    numbers(
                        &OwnedTensor::copy_of(
                            &rushlight::Tensor::from_bytes(*expected.as_tensor().meta(), bytes).unwrap(),
                        )
                        .unwrap(),
                    )
                }
                RUSHLIGHT_VALUE_FLOAT => vec![unsafe { value.r#as.real }],
                _ => vec![unsafe { value.r#as.integer } as f64],
            };
            let is_close =
                |(got, want): (&f64, f64)| (got - want).abs() <= self.manifest.atol + self.manifest.rtol * want.abs();
            assert!(got.iter().zip(numbers(expected)).all(is_close), "{:?} {sample} output{position}", self.folder);
        }
    }
}

/// A value for each port, as the method describes it, with memory for the tensors.
struct Ports {
    values: Vec<rushlight_value>,
    tensors: Vec<*mut rushlight_tensor>,
    memory: Vec<OwnedTensor>,
    _storage: Vec<rushlight_tensor>,
}

pub struct Loaded {
    method: *mut rushlight_method,
    memory: rushlight_memory,
    scratch: Vec<u8>,
    storage: Vec<OwnedTensor>,
}

impl Loaded {
    /// In exactly the memory that the library asks for.
    pub fn in_own_memory(program: &rushlight_program) -> Result<Self, Failure> {
        Self::after(program, None)
    }

    /// The same, with a copy of the arena that `earlier` has run in.
    fn after(program: &rushlight_program, earlier: Option<&Self>) -> Result<Self, Failure> {
        let (mut memory, mut method): (rushlight_memory, _) = (blank(), null_mut());
        attempt(|error| unsafe { rushlight_program_slot_bytes(program, &mut memory.slot_bytes, error) })?;
        let mut slots = aligned(memory.slot_bytes + 1);
        memory.slots = slots.bytes_mut()[1..].as_mut_ptr().cast();
        attempt(|error| unsafe { rushlight_program_measure(program, &mut memory, error) })?;
        let mut arena = aligned(memory.arena_bytes);
        if let Some(Self { storage, .. }) = earlier {
            arena.bytes_mut().iter_mut().zip(storage[1].bytes()).for_each(|(byte, left)| *byte = *left);
            memory.keep_state = 1;
        }
        memory.arena = arena.bytes_mut().as_mut_ptr().cast();
        attempt(|error| unsafe { rushlight_method_load(program, &memory, &mut method, error) })?;
        Ok(Self::new(method, memory, vec![slots, arena]))
    }

    fn on_the_heap(program: &rushlight_program) -> Result<Self, Failure> {
        let mut method = null_mut();
        attempt(|error| unsafe { rushlight_method_create(program, null(), &mut method, error) })?;
        Ok(Self::new(method, blank(), Vec::new()))
    }

    fn new(method: *mut rushlight_method, memory: rushlight_memory, storage: Vec<OwnedTensor>) -> Self {
        let mut needs: rushlight_requirements = blank();
        attempt(|error| unsafe { rushlight_method_requirements(method, null(), &mut needs, error) }).unwrap();
        Self { method, memory, scratch: vec![0xA5; needs.minimum_scratch], storage }
    }

    fn ports(&self, are_outputs: bool) -> Ports {
        let count = if are_outputs { rushlight_method_output_count } else { rushlight_method_input_count };
        let describe = if are_outputs { rushlight_method_output } else { rushlight_method_input };
        let count = unsafe { count(self.method) };
        let (mut storage, mut values, mut memory) =
            (vec![blank::<rushlight_tensor>(); count], vec![NONE; count], Vec::new());
        let tensors: Vec<_> = storage.iter_mut().map(std::ptr::from_mut).collect();
        for (index, &tensor) in tensors.iter().enumerate() {
            attempt(|error| unsafe { describe(self.method, index, &mut values[index], tensor, error) }).unwrap();
            memory.push(aligned(unsafe { (*tensor).capacity }));
            unsafe { (*tensor).data = memory[index].bytes_mut().as_mut_ptr().cast() };
        }
        Ports { values, tensors, memory, _storage: storage }
    }

    fn run(&mut self, inputs: &mut Ports, outputs: &mut Ports) -> Result<(), Failure> {
        let (context, inputs, outputs) = (&mut with_scratch(&mut self.scratch, 0), &inputs.values, &mut outputs.values);
        attempt(|error| unsafe {
            rushlight_method_run(
                self.method,
                context,
                inputs.as_ptr(),
                inputs.len(),
                outputs.as_mut_ptr(),
                outputs.len(),
                error,
            )
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        unsafe { rushlight_method_destroy(self.method) };
    }
}

#[test]
fn every_program_gives_pytorchs_outputs_however_it_is_loaded() {
    for entry in std::fs::read_dir(DATA).unwrap() {
        let fixture = Fixture::named(entry.unwrap().file_name().to_str().unwrap());
        let names: Vec<_> = fixture.manifest.samples.values().map(|name| CString::new(&**name).unwrap()).collect();
        let program = |name: &CString| rushlight_program { method: name.as_ptr(), ..fixture.program() };
        if let Some(reason) = &fixture.manifest.must_refuse {
            for load in [Loaded::in_own_memory, Loaded::on_the_heap] {
                assert!(load(&program(&names[0])).err().unwrap().message.contains(reason), "{:?}", fixture.folder);
            }
            continue;
        }
        for no_optimize in [0, 1] {
            let mut loaded = Loaded::on_the_heap(&rushlight_program { no_optimize, ..program(&names[0]) }).unwrap();
            for (sample, name) in fixture.manifest.samples.keys().zip(&names) {
                attempt(|error| unsafe { rushlight_method_select(loaded.method, name.as_ptr(), error) }).unwrap();
                fixture.check(sample, &mut loaded);
            }
        }
        if fixture.folder.ends_with("unbounded_scratch") {
            continue;
        }
        let mut loaded = Loaded::in_own_memory(&program(&names[0])).unwrap();
        for (turn, sample) in fixture.manifest.samples.keys().enumerate() {
            if turn > 0 && names[turn] != names[turn - 1] {
                loaded = Loaded::after(&program(&names[turn]), Some(&loaded)).unwrap();
            }
            fixture.check(sample, &mut loaded);
        }
    }
}

#[test]
fn state_persists_until_it_is_reset() {
    let fixture = Fixture::named("kv_cache");
    for load in [Loaded::in_own_memory, Loaded::on_the_heap] {
        let loaded = &mut load(&fixture.program()).unwrap();
        for _ in 0..2 {
            fixture.manifest.samples.keys().for_each(|sample| fixture.check(sample, loaded));
            attempt(|error| unsafe { rushlight_method_reset(loaded.method, error) }).unwrap();
        }
    }
}

#[test]
fn methods_are_listed_and_what_is_missing_is_named() {
    let fixture = Fixture::named("external_weights");
    let (program, mut name) = (fixture.program(), [0u8; 16]);
    let mut name_at = |index| {
        attempt(|error| unsafe { rushlight_program_method_name(&program, index, name.as_mut_ptr().cast(), 16, error) })
    };
    assert!(name_at(0).is_ok() && name_at(1).is_err());
    assert_eq!(CStr::from_bytes_until_nul(&name), Ok(c"forward"));
    for load in [Loaded::in_own_memory, Loaded::on_the_heap] {
        let failure = load(&rushlight_program { data_file_count: 0, ..program }).err().unwrap();
        assert!(failure.status == RUSHLIGHT_ERROR_OPERATOR_MISSING && failure.message.contains("external tensor"));
        assert!(
            load(&rushlight_program { method: c"nope".as_ptr(), ..program }).err().unwrap().message.contains("nope")
        );
        let cut = rushlight_program { file: rushlight_file { bytes: 100, ..program.file }, ..program };
        assert_eq!(load(&cut).err().unwrap().status, RUSHLIGHT_ERROR_PROGRAM);
    }
}

#[test]
fn memory_that_is_short_misaligned_or_shared_is_refused() {
    let fixture = Fixture::named("digits");
    let loaded = Loaded::in_own_memory(&fixture.program()).unwrap();
    let (memory, other) = (loaded.memory, &mut aligned(loaded.memory.slot_bytes + loaded.memory.arena_bytes));
    let memory = rushlight_memory { slots: other.bytes_mut().as_mut_ptr().cast(), ..memory };
    let load = |memory: rushlight_memory| {
        let failure =
            attempt(|error| unsafe { rushlight_method_load(&fixture.program(), &memory, &mut null_mut(), error) });
        failure.map_err(|failure| (failure.status, failure.needed)).unwrap_err()
    };
    let (slot_bytes, arena_bytes) = (memory.slot_bytes, memory.arena_bytes);
    assert_eq!(load(rushlight_memory { slot_bytes: slot_bytes - 1, ..memory }), (RUSHLIGHT_ERROR_MEMORY, slot_bytes));
    assert_eq!(
        load(rushlight_memory { arena_bytes: arena_bytes - 1, ..memory }),
        (RUSHLIGHT_ERROR_MEMORY, arena_bytes)
    );
    let misaligned =
        rushlight_memory { slots: loaded.memory.slots, arena: memory.slots.wrapping_byte_add(4), ..memory };
    for bad in [rushlight_memory { arena: memory.slots, ..memory }, rushlight_memory { arena: null_mut(), ..memory }] {
        assert_eq!(load(bad), (RUSHLIGHT_ERROR_INVALID_ARGUMENT, 0));
    }
    // This overwrites the first method's slots, so that method must not be destroyed.
    let loaded = &mut { loaded };
    loaded.method = null_mut();
    assert_eq!(load(misaligned), (RUSHLIGHT_ERROR_INVALID_ARGUMENT, 0));
}

#[test]
fn a_bad_run_is_refused_and_the_next_works() {
    type Case = (fn(&mut Ports, &mut Ports, &rushlight_memory), &'static str);
    let cases: &[Case] = &[
        (|inputs, _, _| inputs.values.clear(), "`inputs` has 0 values, but the method has 1"),
        (|inputs, _, _| unsafe { (*inputs.tensors[0]).dtype = RUSHLIGHT_DTYPE_INT32 }, "`input0` is int32"),
        (|_, outputs, _| unsafe { (*outputs.tensors[0]).dtype = RUSHLIGHT_DTYPE_INT32 }, "`outputs` is int32"),
        (|_, outputs, _| outputs.values[0] = int(1), "`outputs` needs a tensor"),
        (|inputs, outputs, _| unsafe { (*outputs.tensors[0]).data = (*inputs.tensors[0]).data }, "overlaps an input"),
        (|inputs, _, memory| unsafe { (*inputs.tensors[0]).data = memory.arena }, "`arena` overlaps an input"),
    ];
    let fixture = Fixture::named("digits");
    let loaded = &mut Loaded::in_own_memory(&fixture.program()).unwrap();
    for (spoil, reason) in cases {
        let (inputs, outputs) = (&mut loaded.ports(false), &mut loaded.ports(true));
        spoil(inputs, outputs, &loaded.memory);
        let failure = loaded.run(inputs, outputs).unwrap_err();
        assert!(failure.message.contains(reason), "{failure:?} lacks {reason:?}");
    }
    fixture.check("sample0", loaded);

    for load in [Loaded::in_own_memory, Loaded::on_the_heap] {
        let limited = &mut load(&rushlight_program { instruction_limit: 2, ..fixture.program() }).unwrap();
        let (inputs, outputs) = (&mut limited.ports(false), &mut limited.ports(true));
        assert_eq!(limited.run(inputs, outputs).unwrap_err().status, RUSHLIGHT_ERROR_LIMIT);
    }
}

#[test]
fn a_run_may_not_write_over_its_own_values_or_files() {
    let fixture = Fixture::named("external_weights");
    for load in [Loaded::in_own_memory, Loaded::on_the_heap] {
        let loaded = &mut load(&fixture.program()).unwrap();
        for file in &fixture.files {
            let inputs = &mut loaded.ports(false);
            let outputs = &mut loaded.ports(true);
            unsafe { (*outputs.tensors[0]).data = file.data.cast_mut() };
            assert_eq!(loaded.run(inputs, outputs).unwrap_err().message, "`outputs` overlaps an input");
        }
        let mut ports = loaded.ports(false);
        let values = ports.values.as_mut_ptr();
        let failure =
            attempt(|error| unsafe { rushlight_method_run(loaded.method, null_mut(), values, 1, values, 1, error) });
        assert_eq!(failure.unwrap_err().message, "`outputs` overlaps an input");
        fixture.check("sample0", loaded);
    }
}

#[test]
fn loading_may_not_write_over_the_program_or_its_own_result() {
    let fixture = Fixture::named("digits");
    let program = fixture.program();
    let name = program.file.data.cast_mut().cast();
    let failure = attempt(|error| unsafe { rushlight_program_method_name(&program, 0, name, 16, error) });
    assert_eq!(failure.unwrap_err().message, "`name` overlaps an input");

    let loaded = &mut Loaded::in_own_memory(&program).unwrap();
    let memory = loaded.memory;
    let failure = attempt(|error| unsafe { rushlight_method_load(&program, &memory, memory.arena.cast(), error) });
    assert_eq!(failure.unwrap_err().message, "`method` overlaps other memory that is written");
    fixture.check("sample0", loaded);
}

#[test]
fn a_program_past_its_memory_limit_is_refused() {
    let fixture = Fixture::named("digits");
    let failure = Loaded::on_the_heap(&rushlight_program { memory_limit: 1000, ..fixture.program() }).err().unwrap();
    assert!(failure.message.contains("the memory limit is 1000"), "{}", failure.message);
}
