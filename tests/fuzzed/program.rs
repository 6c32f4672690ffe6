//! Any bytes as a `.pte` file, perhaps with a `.ptd` file after it: described, loaded, and run.

use std::mem::MaybeUninit;

use rushlight::{Context, Executor, Method, Output, OwnedTensor, Port, Program, Registry, Result, Value};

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
    }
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
    let (mut arena, mut slots) = (memory(method.arena_bytes())?, slots(method.slot_bytes())?);
    run(method, &mut method.load(registry, arena.bytes_mut(), &mut slots)?)
}

/// Twice, since the first run may leave state behind, or stop half way.
fn run(method: &Method<'_>, executor: &mut Executor<'_>) -> Result<()> {
    let tensor = |port: Port<'_>| port.meta().map(|meta| memory(meta.nbytes()).and_then(|_| OwnedTensor::zeros(meta)));
    let tensors = method.inputs().take(64).map(|port| tensor(port).transpose()).collect::<Result<Vec<_>>>();
    let unplanned = method.outputs().take(64).filter(Port::is_unplanned).filter_map(tensor).collect::<Result<Vec<_>>>();
    let (mut tensors, mut unplanned) = (tensors?, unplanned?);
    let mut scratch = memory(executor.scratch_size(&mut Context::new())?.minimum())?;
    executor.set_instruction_limit(300);
    for fill in [0, 1] {
        for tensor in tensors.iter_mut().flatten() {
            let width = tensor.dtype().size();
            tensor.bytes_mut().iter_mut().step_by(width).for_each(|byte| *byte = fill);
        }
        let views: Vec<_> = tensors.iter().map(|tensor| tensor.as_ref().map(OwnedTensor::as_tensor)).collect();
        let value = |(view, port): (_, Port<'_>)| port.scalar().map_or(Value::from(Option::as_ref(view)), Value::from);
        let inputs: Vec<_> = views.iter().zip(method.inputs()).map(value).collect();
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
