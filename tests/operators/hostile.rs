//! Any operator, given absurd arguments, returns an error or a result: it neither panics nor hangs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use rushlight_cli::arguments::Call;
use rushlight_cli::engine::{Engine, Settings};

use crate::harness::*;
use crate::snapshots::{call_on, families};

const INTS: [i64; 12] = [0, 1, -1, 2, -2, 3, 7, 1 << 31, (1 << 31) - 1, 1 << 62, i64::MAX, i64::MIN];
const FLOATS: [f64; 8] = [0.0, -1.0, 0.5, 1e-300, 1e300, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn spoil_tensor(rng: &mut Rng, original: &mut OwnedTensor) {
    let mut dtype = original.dtype();
    let mut shape = original.shape().to_vec();
    let dim = rng.usize(..shape.len().max(1));
    match (rng.usize(..8), shape.is_empty()) {
        (0, _) => dtype = pick(rng, &DTypeSet::ALL.iter().collect::<Vec<_>>()),
        (1, _) => shape.insert(dim, rng.usize(..3)),
        (2, false) => drop(shape.remove(dim)),
        (3 | 4, false) => shape[dim] = rng.usize(..4),
        // Empty, but huge in another dim.
        (5, false) => {
            shape[dim] = 1 << (usize::BITS / 8 * 5);
            let other = rng.usize(..shape.len());
            shape[other] = 0;
        }
        _ => {}
    }
    if Meta::new(dtype, &shape).is_ok_and(|meta| meta.numel() < 4096) {
        let values = if rng.bool() { noise(rng, dtype, &shape) } else { tensor(dtype, &shape, |_| rng.i64(-1..3)) };
        *original = if values.is_empty() { values } else { in_order(&values, &random_dim_order(rng, shape.len())) };
    }
}

fn spoil(rng: &mut Rng, argument: &mut Argument) {
    match argument {
        Argument::Scalar(Scalar::Bool(flag)) => *flag = !*flag,
        Argument::Scalar(Scalar::Float(number)) => *number = pick(rng, &FLOATS),
        Argument::Scalar(_) | Argument::None => *argument = int(pick(rng, &INTS)),
        Argument::Ints(items) if rng.usize(..4) == 0 => items.resize(rng.usize(..5), pick(rng, &INTS)),
        Argument::Ints(items) => {
            items.iter_mut().for_each(|item| *item = if rng.bool() { pick(rng, &INTS) } else { *item })
        }
        Argument::Floats(items) => items.iter_mut().for_each(|item| *item = pick(rng, &FLOATS)),
        Argument::Tensor(tensor) => spoil_tensor(rng, tensor),
        Argument::Tensors(list) => list.iter_mut().flatten().for_each(|tensor| spoil_tensor(rng, tensor)),
        Argument::Out(spec) if rng.bool() => spec.dtype = Some(pick(rng, &DTypeSet::ALL.iter().collect::<Vec<_>>())),
        Argument::Out(spec) => {
            let rank = rng.usize(..5);
            spec.dim_order = Some(random_dim_order(rng, rank));
        }
        _ => {}
    }
}

fn describe(call: &Call) -> String {
    let describe = |argument: &Argument| match argument {
        Argument::Scalar(number) => format!("{number:?}"),
        Argument::Ints(items) => format!("{items:?}"),
        Argument::Tensor(tensor) => tensor.to_string(),
        Argument::Tensors(list) => format!("{list:?}"),
        Argument::Out(spec) => format!("{spec:?}"),
        _ => "_".into(),
    };
    format!("{}({})", call.schema.name(), call.arguments.iter().map(describe).collect::<Vec<_>>().join(", "))
}

/// Each case, spoilt in many ways. `HOSTILE_ROUNDS` makes them more.
fn for_each_spoilt_call(mut visit: impl FnMut(&Call)) {
    let rounds = std::env::var("HOSTILE_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap());
    for line in families().values().flat_map(|cases| cases.lines()) {
        let rng = &mut Rng::with_seed(line.bytes().map(u64::from).sum());
        for mut call in (0..rounds).map_while(|_| call_on(line)) {
            for _ in 0..rng.usize(1..4) {
                let position = rng.usize(..call.arguments.len());
                spoil(rng, &mut call.arguments[position]);
            }
            // A huge result is refused rather than made.
            for argument in &mut call.arguments {
                if let Argument::Out(spec) = argument {
                    spec.capacity = Some(4096);
                }
            }
            visit(&call);
        }
    }
}

fn engine(device: Device) -> Engine {
    Engine::new(Settings { device, minimum_scratch: true, ..Settings::default() }).unwrap()
}

#[test]
fn spoilt_calls_never_panic() {
    let engine = engine(Device::Cpu);
    let mut panics = Vec::new();
    let mut results = 0;
    for_each_spoilt_call(|call| match catch_unwind(AssertUnwindSafe(|| engine.run(call))) {
        Ok(outcome) => results += usize::from(outcome.is_ok()),
        Err(_) => panics.push(describe(call)),
    });
    assert!(panics.is_empty(), "{} panics: {panics:#?}", panics.len());
    assert!(results > 1000, "only {results} calls got past their checks");
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_answers_spoilt_calls_as_the_cpu_does() {
    let [cpu, gpu] = [Device::Cpu, Device::Cuda].map(engine);
    let mut differences = Vec::new();
    // Floats may differ by rounding, so only integers are compared.
    let summary = |engine: &Engine, call: &Call| match catch_unwind(AssertUnwindSafe(|| engine.run(call))) {
        Ok(Ok(outputs)) => {
            let exact = |tensor: &OwnedTensor| tensor.dtype().is_integer().then(|| tensor.bytes().to_vec());
            let tensors = outputs.iter().flat_map(|output| &output.tensors);
            format!("{:?}", tensors.map(|tensor| (**tensor, exact(tensor))).collect::<Vec<_>>())
        }
        Ok(Err(error)) => format!("{:?}", error.downcast_ref::<rushlight::Error>().map(rushlight::Error::kind)),
        Err(_) => "a panic".into(),
    };
    for_each_spoilt_call(|call| {
        if gpu.registry().find(call.schema.name()).any(|kernel| kernel.device() == Device::Cuda) {
            let [want, got] = [&cpu, &gpu].map(|engine| summary(engine, call));
            differences.extend((got != want).then(|| format!("{}: {got:.200}, not {want:.200}", describe(call))));
        }
    });
    assert!(differences.is_empty(), "{} differences: {differences:#?}", differences.len());
}
