//! A chain of elementwise operators in one pass.
//!
//! A formula is a short program for a machine with one accumulator, which is a block of values held in registers.
//! Arithmetic rounds at each step, as the separate calls do.

use bytemuck::{cast, cast_mut};
use rushlight_runtime::Tensor;

use crate::gemm::Then;
use crate::math::Group;
use crate::simd::{Floats, Vector, Wide, wide};

/// The blocks in memory: the inputs, and then results that are kept for later.
pub(in crate::optimize) const SLOTS: usize = 12;

const VECTORS: usize = 8;
const BLOCK: usize = VECTORS * 8;

type Block = [Vector; VECTORS];

/// What a step does to the accumulator. The first eight have an operand: a slot, or else the step's first number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::optimize) enum Operation {
    #[default]
    Load,
    Keep,
    Add,
    Multiply,
    Subtract,
    SubtractFrom,
    Divide,
    DivideInto,
    /// Between the two numbers.
    Clamp,
    /// The first number is the slope.
    LeakyRelu,
    Sigmoid,
    Tanh,
    Gelu,
    TanhGelu,
    Erf,
}

use Operation::*;

impl Operation {
    #[rustfmt::skip]
    const ALL: [Self; 15] = [
        Load, Keep, Add, Multiply, Subtract, SubtractFrom, Divide, DivideInto,
        Clamp, LeakyRelu, Sigmoid, Tanh, Gelu, TanhGelu, Erf,
    ];

    /// Whether a formula of this alone is faster than its operator.
    pub(in crate::optimize) fn is_curve(self) -> bool {
        matches!(self, Sigmoid | Tanh | Gelu | TanhGelu | Erf)
    }

    /// A step, as the words of a constant.
    pub(in crate::optimize) fn step(self, slot: Option<usize>, [first, second]: [f32; 2]) -> Step {
        [self as u32, slot.unwrap_or(SLOTS) as u32, first.to_bits(), second.to_bits()]
    }
}

pub(in crate::optimize) type Step = [u32; 4];

/// The accumulator starts as the first input.
#[derive(Clone, Copy)]
pub(super) struct Formula<'a>(&'a [Step]);

impl<'a> Formula<'a> {
    pub(super) fn new(words: &'a [f32]) -> Self {
        Self(bytemuck::cast_slice::<f32, u32>(words).as_chunks().0)
    }

    /// Lends `body` the formula in `steps`, if there is one, as a function that works in place.
    pub(super) fn in_place<R>(steps: Option<&Tensor<'_>>, body: impl FnOnce(Option<Then<'_, f32>>) -> R) -> R {
        match steps {
            Some(steps) => body(Some(&|values| Formula::new(steps.elements()).evaluate(&[], values))),
            None => body(None),
        }
    }

    /// With no `inputs`, `out` is the one input.
    pub(super) fn evaluate(self, inputs: &[&[f32]], out: &mut [f32]) {
        let Some(isa) = wide() else { return };
        isa.run(
            #[inline(always)]
            |isa| {
                let mut slots = [[isa.splat(0.0); VECTORS]; SLOTS];
                for (first, out) in (0..).step_by(BLOCK).zip(out.chunks_mut(BLOCK)) {
                    for (index, slot) in slots[..inputs.len().max(1)].iter_mut().enumerate() {
                        let values = inputs.get(index).map_or(&*out, |input| &input[first..first + out.len()]);
                        match values.first_chunk::<BLOCK>() {
                            Some(&values) => *slot = cast(values),
                            None => cast_mut::<_, [f32; BLOCK]>(slot)[..values.len()].copy_from_slice(values),
                        }
                    }
                    let results = self.run(isa, &mut slots);
                    match out.first_chunk_mut::<BLOCK>() {
                        Some(out) => *out = cast(results),
                        None => {
                            slots[0] = results;
                            out.copy_from_slice(&cast_mut::<_, [f32; BLOCK]>(&mut slots[0])[..out.len()]);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn run(self, isa: Wide, slots: &mut [Block; SLOTS]) -> Block {
        let mut block = slots[0];
        for &[operation, slot, first, second] in self.0 {
            let (slot, numbers) = (slots.get_mut(slot as usize), [f32::from_bits(first), f32::from_bits(second)]);
            macro_rules! combine {
                (|$own:ident, $other:ident| $result:expr) => {
                    match slot {
                        Some(slot) => {
                            for (vector, &$other) in block.iter_mut().zip(&*slot) {
                                let $own = *vector;
                                *vector = $result;
                            }
                        }
                        None => {
                            for vector in &mut block {
                                let ($own, $other) = (*vector, isa.splat(numbers[0]));
                                *vector = $result;
                            }
                        }
                    }
                };
            }
            match Operation::ALL.get(operation as usize).copied().unwrap_or_default() {
                Load => combine!(|_a, b| b),
                Keep => slot.into_iter().for_each(|slot| *slot = block),
                Add => combine!(|a, b| isa.add(a, b)),
                Multiply => combine!(|a, b| isa.product(a, b)),
                Subtract => combine!(|a, b| isa.difference(a, b)),
                SubtractFrom => combine!(|a, b| isa.difference(b, a)),
                Divide => combine!(|a, b| isa.quotient(a, b)),
                DivideInto => combine!(|a, b| isa.quotient(b, a)),
                Clamp => {
                    for vector in &mut block {
                        *vector = isa.clamp(*vector, numbers);
                    }
                }
                curve => {
                    let mut groups: [[f32; Group::LEN]; BLOCK / Group::LEN] = cast(block);
                    for values in &mut groups {
                        *values = bend(Group::new(isa, *values), curve, numbers[0]).values();
                    }
                    block = cast(groups);
                }
            }
        }
        block
    }
}

#[inline(always)]
fn bend(x: Group, curve: Operation, slope: f32) -> Group {
    match curve {
        Sigmoid => x.sigmoid(),
        Tanh => x.tanh(),
        Gelu => x.gelu(),
        TanhGelu => x.tanh_gelu(),
        Erf => x.erf(),
        _ => x.leaky_relu(slope),
    }
}
