//! Repeats the host's cases of the nine core operators, with the least scratch and with plenty, and some whose sizes
//! overflow 32 bits. `tests/operators/firmware.rs` writes them.

#![no_std]
#![no_main]

use core::array;

use rushlight::{Context, DType, Device, ErrorKind, Kernel, Meta, Registry, Result, Tensor, TensorMut, Value};
use rushlight_cortex_m::finish;
use rushlight_cortex_m_checks::{Aligned, Stored};

static KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/core.rs"));
static CASES: &[Case] = include!(env!("RUSHLIGHT_CORE_CASES"));

const MOST_ARGUMENTS: usize = 6;
const MOST_BYTES: usize = 32 * 1024;

struct Case {
    line: &'static str,
    operator: &'static str,
    inputs: &'static [Input],
    outputs: &'static [Output],
    outcome: Result<&'static [Stored], ErrorKind>,
}

enum Input {
    None,
    Bool(bool),
    Int(i64),
    Ints(&'static [i64]),
    Tensor(Stored),
}

struct Output {
    dtype: Option<DType>,
    dim_order: &'static [u8],
    capacity: Option<usize>,
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut wrong = 0;
    for (case, is_frugal) in CASES.iter().flat_map(|case| [(case, true), (case, false)]) {
        match (matches(case, is_frugal), case.outcome) {
            (Ok(true), _) => continue,
            (Err(error), Err(kind)) if error.kind() == kind => continue,
            (got, _) => defmt::error!("{=str}: {}", case.line, got),
        }
        wrong += 1;
    }
    defmt::println!("{=usize} cases of the core operators, {=usize} wrong", CASES.len(), wrong);
    finish(Ok(wrong == 0))
}

fn matches(case: &Case, is_frugal: bool) -> Result<bool> {
    let mut registry = Registry::new();
    registry.add_table(KERNELS)?;
    let kernel = registry.resolve(case.operator, &[])?;

    let mut asked = [const { None }; 2];
    for (out, spec) in asked.iter_mut().zip(case.outputs) {
        let placeholder = match spec.dtype {
            Some(dtype) => TensorMut::placeholder_like(Meta::new(dtype, &[0])?),
            None => TensorMut::placeholder(Device::Cpu),
        };
        *out = Some(placeholder);
    }
    let need = with_arguments(case, &mut asked, |args| kernel.requirements(&mut Context::new(), args))?.scratch();

    let mut memory = [const { Aligned([0xA5; MOST_BYTES]) }; 2];
    let mut outs = [const { None }; 2];
    for (((out, memory), asked), spec) in outs.iter_mut().zip(&mut memory).zip(asked.iter().flatten()).zip(case.outputs)
    {
        let bytes = &mut memory.0[..spec.capacity.map_or(MOST_BYTES, |capacity| capacity * asked.dtype().size())];
        let bounded = TensorMut::from_bytes(Meta::new(asked.dtype(), &[0])?, bytes)?.into_bounded();
        *out = Some(bounded.with_dim_order(spec.dim_order)?);
    }
    let scratch = &mut [0xA5; MOST_BYTES][..if is_frugal { need.minimum() } else { MOST_BYTES }];
    with_arguments(case, &mut outs, |args| kernel.call(&mut Context::new().with_scratch(scratch), args))?;

    let is_same = |(got, want): (&TensorMut<'_>, &Stored)| {
        want.tensor().is_ok_and(|want| **got == *want && got.bytes() == want.bytes())
    };
    Ok(case.outcome.is_ok_and(|wanted| outs.iter().flatten().zip(wanted).all(is_same)))
}

fn with_arguments<R>(
    case: &Case,
    outs: &mut [Option<TensorMut<'_>>],
    call: impl FnOnce(&mut [Value<'_, '_>]) -> Result<R>,
) -> Result<R> {
    let tensors: [Option<Tensor<'_>>; MOST_ARGUMENTS] = array::from_fn(|position| match case.inputs.get(position)? {
        Input::Tensor(stored) => stored.tensor().ok(),
        _ => None,
    });
    let mut outs = outs.iter_mut().flatten();
    let mut args: [_; MOST_ARGUMENTS] = array::from_fn(|position| match case.inputs.get(position) {
        Some(Input::None) => Value::None,
        Some(&Input::Bool(value)) => value.into(),
        Some(&Input::Int(value)) => value.into(),
        Some(&Input::Ints(items)) => items.into(),
        Some(Input::Tensor(_)) => tensors[position].as_ref().into(),
        None => outs.next().into(),
    });
    call(&mut args[..case.inputs.len() + case.outputs.len()])
}
