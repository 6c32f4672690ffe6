//! Any bytes as a `.pte` file, perhaps with a `.ptd` file after it: described, loaded, and run.

use std::mem::MaybeUninit;

use rushlight::{
    Context, Executor, Method, Model, Output, OwnedTensor, Port, Program, Registry, Result, Tensor, Value,
};

/// A method that wants more of any kind of memory is left unrun.
const MOST_BYTES: usize = 1 << 17;

pub fn check(bytes: &[u8]) {
    let file = OwnedTensor::new(bytes, &[bytes.len()]).unwrap();
    let is_data = |start: &usize| bytes[*start..].get(4..8) == Some(b"FT01");
    let (pte, ptd) = file.bytes().split_at((16..bytes.len()).step_by(16).find(is_data).unwrap_or(bytes.len()));
    let data = if ptd.is_empty() { &[][..] } else { &[ptd] };
    let Ok(program) = Program::parse(pte).and_then(|program| program.with_data(data)) else { return };
    let registry = rushlight::registry();
    for method in program.method_names().take(3).filter_map(|name| program.method(name).ok()) {
        method.missing(&registry, |missing| drop(missing.to_string()));
        drop(plainly(&method, &registry).map_err(|error| error.to_string()));
        optimised(&program, method.name(), &registry);
    }
}

/// Through the importers, the passes and the emitter.
fn optimised<'p>(program: &Program<'p>, name: &str, registry: &Registry<'p>) {
    let builder = Model::builder(program, registry).method(name).memory_limit(8 * MOST_BYTES);
    let Ok(mut model) = builder.build().map_err(|error| error.to_string()) else { return };
    let Ok(tensors) = zeros(model.method().inputs()) else { return };
    let views: Vec<_> = tensors.iter().map(|tensor| tensor.as_ref().map(OwnedTensor::as_tensor)).collect();
    let inputs: Vec<_> = views.iter().zip(model.method().inputs()).map(|(view, port)| value(view, port)).collect();
    model.set_instruction_limit(300);
    for _ in 0..2 {
        drop(model.run_with(&inputs, None, |_| ()).map_err(|error| error.to_string()));
    }
}

/// Zeros for each port that is a tensor.
fn zeros<'p>(ports: impl Iterator<Item = Port<'p>>) -> Result<Vec<Option<OwnedTensor>>> {
    let tensor = |port: Port<'_>| port.meta().map(|meta| memory(meta.nbytes()).and_then(|_| OwnedTensor::zeros(meta)));
    ports.take(64).map(|port| tensor(port).transpose()).collect()
}

fn value<'v, 'm>(tensor: &'v Option<Tensor<'v>>, port: Port<'_>) -> Value<'v, 'm> {
    port.scalar().map_or(Value::from(tensor.as_ref()), Value::from)
}

fn memory(len: usize) -> Result<OwnedTensor> {
    if len > MOST_BYTES {
        return Err(rushlight::Error::invalid("", "is too large to try"));
    }
    OwnedTensor::zeros(rushlight::Meta::new(rushlight::DType::U8, &[len])?)
}

fn slots(len: usize) -> Result<Vec<MaybeUninit<u8>>> {
    memory(len / 16).map(|_| vec![MaybeUninit::uninit(); len])
}

fn plainly<'p>(method: &Method<'p>, registry: &Registry<'p>) -> Result<()> {
    let mut arena = memory(method.arena_bytes())?;
    let mut slots = slots(method.slot_bytes())?;
    run(method, &mut method.load(registry, arena.bytes_mut(), &mut slots)?)
}

/// Twice, since the first run may leave state behind, or stop half way.
fn run(method: &Method<'_>, executor: &mut Executor<'_>) -> Result<()> {
    let mut tensors = zeros(method.inputs())?;
    let mut unplanned: Vec<_> = zeros(method.outputs().filter(Port::is_unplanned))?.into_iter().flatten().collect();
    let mut scratch = memory(executor.scratch_size(&mut Context::new())?.minimum())?;
    executor.set_instruction_limit(300);
    for fill in [0, 1] {
        for tensor in tensors.iter_mut().flatten() {
            let width = tensor.dtype().size();
            tensor.bytes_mut().iter_mut().step_by(width).for_each(|byte| *byte = fill);
        }
        let views: Vec<_> = tensors.iter().map(|tensor| tensor.as_ref().map(OwnedTensor::as_tensor)).collect();
        let inputs: Vec<_> = views.iter().zip(method.inputs()).map(|(view, port)| value(view, port)).collect();
        let mut outs: Vec<_> = unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
        let outputs = executor.run(&mut Context::new().with_scratch(scratch.bytes_mut()), &inputs, &mut outs);
        if let Err(error) =
            outputs.and_then(|outputs| if outputs.len() <= 64 { Output::copies(&outputs).map(drop) } else { Ok(()) })
        {
            drop(error.instruction().and_then(|index| executor.instruction(index)).map(|failed| failed.to_string()));
        }
    }
    executor.reset()
}
