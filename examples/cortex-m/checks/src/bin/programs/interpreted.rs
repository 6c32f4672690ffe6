//! Each program from its own generated table, in exactly its generated buffer sizes.

use core::array;
use core::mem::MaybeUninit;

use rushlight::internal::relayout;
use rushlight::{Context, DType, Executor, Kernel, Method, Port, Program, Registry, Result, Tensor, TensorMut, Value};
use rushlight_cortex_m_checks::{Aligned, Stored};

use crate::{Sample, Tolerance, element};

pub static FIXTURES: &[Fixture] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

const MOST_PORTS: usize = 8;
const MOST_BYTES: usize = 512 * 1024;

pub struct Fixture {
    pub name: &'static str,
    program: &'static [u8],
    kernels: &'static [Kernel],
    data: &'static [&'static [u8]],
    /// The arena, the slots and the scratch.
    sizes: [usize; 3],
    tolerance: Tolerance,
    /// They are run in order. A method is loaded again only after another has run.
    samples: &'static [Sample],
}

pub fn check(fixture: &Fixture) -> Result<bool> {
    let [arena_bytes, slot_bytes, scratch_bytes] = fixture.sizes;
    let arena = &mut Aligned([0xA5; MOST_BYTES]).0[..arena_bytes];
    let slots = &mut [MaybeUninit::uninit(); MOST_BYTES][..slot_bytes];
    let scratch = &mut [0xA5; MOST_BYTES][..scratch_bytes];
    let context = &mut Context::new().with_scratch(scratch);
    let mut registry = Registry::new();
    registry.add_table(fixture.kernels)?;

    let program = Program::parse(fixture.program)?.with_data(fixture.data)?;
    let mut largest = [0; 3];
    let mut matching = 0;
    for name in program.method_names() {
        let method = program.method(name)?;
        let needs =
            [method.arena_bytes(), method.slot_bytes(), method.scratch_size(&registry, context, slots)?.minimum()];
        largest = array::from_fn(|kind| needs[kind].max(largest[kind]));
    }
    for (turn, samples) in fixture.samples.chunk_by(|a, b| a.method == b.method).enumerate() {
        let method = program.method(samples[0].method)?;
        let load = if turn == 0 { Method::load } else { Method::load_keeping_state };
        let mut executor = load(&method, &registry, arena, slots)?;
        for sample in samples {
            matching += usize::from(run(fixture, &method, &mut executor, context, sample)?);
        }
    }
    // The build's host transforms several lines at once, and so asks for more scratch than the target needs.
    if fixture.kernels.iter().any(|kernel| kernel.name() == "aten::_fft_r2c.out") {
        largest[2] = largest[2].max(scratch_bytes);
    }
    defmt::assert_eq!(largest, fixture.sizes, "{=str}", fixture.name);
    Ok(matching == fixture.samples.len())
}

fn run(
    fixture: &Fixture,
    method: &Method<'_>,
    executor: &mut Executor<'_>,
    context: &mut Context<'_>,
    sample: &Sample,
) -> Result<bool> {
    let mut tensors: [_; MOST_PORTS] = array::from_fn(|position| sample.inputs.get(position)?.tensor().ok());
    // An unplanned input is read where it lies, so it must be in the method's dim order.
    let mut copies = [const { Aligned([0; 4096]) }; MOST_PORTS];
    for ((tensor, port), copy) in tensors.iter_mut().zip(method.inputs()).zip(&mut copies) {
        if let (Some(given), Some(wanted)) = (tensor, port.meta().filter(|_| port.is_unplanned())) {
            relayout(given, given.bytes(), wanted.dim_order(), &mut copy.0[..given.nbytes()]);
            *given = Tensor::from_bytes(given.meta().with_dim_order(wanted.dim_order())?, &copy.0)?;
        }
    }
    let inputs = tensors.each_ref().map(|tensor| Value::from(tensor.as_ref()));

    let mut memory = [const { Aligned([0xA5; 4096]) }; MOST_PORTS];
    let mut unplanned = [(); MOST_PORTS].map(|()| TensorMut::bounded::<u8>(&mut []));
    let mut count = 0;
    for (meta, memory) in method.outputs().filter(Port::is_unplanned).filter_map(|port| port.meta()).zip(&mut memory) {
        unplanned[count] = TensorMut::from_bytes(meta, &mut memory.0)?.into_bounded();
        count += 1;
    }

    let outputs = executor.run(context, &inputs[..sample.inputs.len()], &mut unplanned[..count])?;
    let mut matches = outputs.len() == sample.outputs.len();
    for (position, want) in sample.outputs.iter().enumerate() {
        let want = want.tensor()?;
        if let Some(number) = outputs.scalar(position) {
            matches &= number.to_f64() == element(&want, 0)?;
            continue;
        }
        matches &= fixture.tolerance.allows(&outputs.tensor(position)?, &want)?;
    }
    Ok(matches)
}
