//! What plain execution on the CPU makes of a graph, and how far from that each element may be.

use fastrand::Rng;
use rushlight::{Model, OwnedTensor, Program};

use super::builder::{Builder, signed};
use super::pte::{Home, Method, Stored};
use crate::results::run;

/// Any element may be off by this much, and by this share of itself.
const TOLERANCE: f32 = 1e-4;

/// A sum that cancels magnifies rounding errors. Changing the inputs and weights by this share shows by how much, and
/// an element may be further off by a multiple of its own largest change.
const NUDGE: f32 = 1e-6;
const NUDGED_RUNS: usize = 3;
const NUDGES_ALLOWED: f32 = 30.0;

pub struct Reference {
    pub file: OwnedTensor,
    /// The inputs of consecutive calls, so that the second finds the state that the first left.
    pub calls: [Vec<OwnedTensor>; 2],
    /// The outputs of both.
    pub expected: Vec<OwnedTensor>,
    tolerances: Vec<Vec<f32>>,
}

impl Reference {
    pub fn new(Builder { method, inputs, mut rng, .. }: Builder) -> Self {
        let copy = |input| mapped(input, |value| value);
        let awkward = [awkward(&inputs[0], &mut rng)].into_iter().chain(inputs[1..].iter().map(copy)).collect();
        let calls = [inputs, awkward];
        let expected = run_plainly(&method, &calls);

        let least = |output| floats(output).iter().map(|want| TOLERANCE * (1.0 + want.abs())).collect::<Vec<_>>();
        let (least, mut tolerances): (Vec<_>, Vec<_>) = expected.iter().map(|each| (least(each), least(each))).unzip();
        for _ in 0..NUDGED_RUNS {
            let nudged = run_nudged(&method, &calls, &mut rng);
            for (index, tolerances) in tolerances.iter_mut().enumerate() {
                let changes = floats(&expected[index]).iter().zip(floats(&nudged[index])).map(|(a, b)| (a - b).abs());
                for ((tolerance, least), change) in tolerances.iter_mut().zip(&least[index]).zip(changes) {
                    *tolerance = tolerance.max(least + NUDGES_ALLOWED * change);
                }
            }
        }
        Self { file: file(&method), calls, expected, tolerances }
    }

    /// NaNs and infinities must be the same ones.
    pub fn assert_close(&self, outputs: &[OwnedTensor]) {
        assert_eq!(outputs.len(), self.expected.len());
        for (index, (expected, output)) in self.expected.iter().zip(outputs).enumerate() {
            assert_eq!(**expected, **output);
            for (position, (want, got)) in floats(expected).iter().zip(floats(output)).enumerate() {
                let is_close = want.is_finite() && (got - want).abs() <= self.tolerances[index][position];
                let is_same = got == want || got.is_nan() && want.is_nan();
                assert!(
                    is_close || is_same,
                    "element {position} of output {index}, {}, is {got}, not {want}",
                    **output
                );
            }
        }
    }
}

pub fn run_all(model: &mut Model<'_>, calls: &[Vec<OwnedTensor>]) -> Vec<OwnedTensor> {
    calls.iter().flat_map(|inputs| run(model, inputs).unwrap()).collect()
}

/// `input` with a NaN or an infinity, with mostly zeros, or with a few values far larger and smaller than the rest.
fn awkward(input: &OwnedTensor, rng: &mut Rng) -> OwnedTensor {
    let mut values = floats(input).to_vec();
    let anywhere = rng.usize(..values.len());
    match rng.u8(..5) {
        0 => values[anywhere] = f32::NAN,
        1 => values[anywhere] = f32::INFINITY.copysign(signed(rng)),
        2 => values.iter_mut().filter(|_| rng.u8(..100) < 98).for_each(|value| *value = 0.0),
        3 => values[anywhere] = 1e5,
        _ => values.iter_mut().for_each(|value| *value *= 10f32.powi(rng.i32(-6..3))),
    }
    OwnedTensor::new(&values, input.shape()).unwrap()
}

fn run_nudged(method: &Method, calls: &[Vec<OwnedTensor>; 2], rng: &mut Rng) -> Vec<OwnedTensor> {
    let mut nudge = |value: f32| value * (1.0 + NUDGE * signed(rng));
    let mut method = method.clone();
    for value in &mut method.values {
        if let Stored::Tensor(_, Home::Constant(data)) = value {
            data.iter_mut().for_each(|value| *value = nudge(*value));
        }
    }
    run_plainly(&method, &calls.each_ref().map(|inputs| inputs.iter().map(|input| mapped(input, &mut nudge)).collect()))
}

fn run_plainly(method: &Method, calls: &[Vec<OwnedTensor>]) -> Vec<OwnedTensor> {
    let file = file(method);
    let program = Program::parse(file.bytes()).unwrap();
    run_all(&mut Model::builder(&program, &rushlight::registry()).optimize(false).build().unwrap(), calls)
}

pub fn file(method: &Method) -> OwnedTensor {
    let bytes = method.write();
    OwnedTensor::new(&bytes, &[bytes.len()]).unwrap()
}

fn mapped(tensor: &OwnedTensor, change: impl FnMut(f32) -> f32) -> OwnedTensor {
    OwnedTensor::new(&floats(tensor).iter().copied().map(change).collect::<Vec<_>>(), tensor.shape()).unwrap()
}

fn floats(tensor: &OwnedTensor) -> &[f32] {
    bytemuck::cast_slice(tensor.bytes())
}
