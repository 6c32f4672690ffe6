//! Optimised execution of random graphs, held to plain execution.

mod builder;
mod images;
mod layers;
pub mod pte;
mod sequences;

use std::ops::Range;

use builder::Builder;
use rushlight::{Model, OwnedTensor, Program, ThreadPool};

use crate::results::run;

fn check(network: fn(u64) -> Builder, seeds: Range<u64>) {
    let pool = ThreadPool::new(3).unwrap();
    for seed in seeds {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| compare(&network(seed), &pool)));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
}

/// A graph's file, and what plain execution on the CPU makes of it.
struct Reference {
    file: OwnedTensor,
    expected: Vec<OwnedTensor>,
    /// Some graphs magnify rounding errors. A small change to their inputs shows by how much.
    nudged: Vec<OwnedTensor>,
}

impl Reference {
    fn new(built: &Builder) -> Self {
        let bytes = built.method.write();
        let file = OwnedTensor::new(&bytes, &[bytes.len()]).unwrap();
        let program = Program::parse(file.bytes()).unwrap();
        let mut plain = Model::builder(&program, &rushlight::registry()).optimize(false).build().unwrap();
        let nudge = |input: &OwnedTensor| {
            let values = floats(input).iter().zip([1.0 + 1e-6, 1.0 - 1e-6].into_iter().cycle());
            OwnedTensor::new(&values.map(|(value, factor)| value * factor).collect::<Vec<_>>(), input.shape()).unwrap()
        };
        let expected = run(&mut plain, &built.inputs).unwrap();
        let nudged = run(&mut plain, &built.inputs.iter().map(nudge).collect::<Vec<_>>()).unwrap();
        Self { file, expected, nudged }
    }

    fn assert_close(&self, outputs: &[OwnedTensor]) {
        for ((expected, nudged), output) in self.expected.iter().zip(&self.nudged).zip(outputs) {
            assert_eq!(**expected, **output);
            let [want, nudged, got] = [expected, nudged, output].map(floats);
            let allowances =
                want.iter().zip(nudged).map(|(want, nudged)| 1e-4 * want.abs() + 20.0 * (nudged - want).abs());
            let bound = allowances.fold(1e-4, f32::max);
            for (position, (want, got)) in want.iter().zip(got).enumerate() {
                assert!((got - want).abs() <= bound, "element {position} of {} is {got}, not {want}", **output);
            }
        }
    }
}

fn compare(built: &Builder, pool: &ThreadPool) {
    let reference = Reference::new(built);
    let program = Program::parse(reference.file.bytes()).unwrap();
    let mut model = Model::builder(&program, &rushlight::registry()).parallel(pool).build().unwrap();
    reference.assert_close(&run(&mut model, &built.inputs).unwrap());
}

fn floats(tensor: &OwnedTensor) -> &[f32] {
    bytemuck::cast_slice(tensor.bytes())
}

#[test]
fn convolutional_networks_agree() {
    check(images::network, 0..200);
}

#[test]
fn transformers_agree() {
    check(sequences::network, 0..200);
}

#[test]
#[ignore = "takes minutes unless built for release"]
fn many_more_networks_agree() {
    check(images::network, 200..20_000);
    check(sequences::network, 200..20_000);
}

#[test]
#[ignore = "needs a GPU"]
fn networks_agree_on_a_gpu() {
    let (_shared, gpu) = (crate::gpu::CARD.read(), rushlight::cuda::Gpu::open(0).unwrap());
    for built in (0..200).flat_map(|seed| [images::network(seed), sequences::network(seed)]) {
        let reference = Reference::new(&built);
        let program = Program::parse(reference.file.bytes()).unwrap();
        let mut model = Model::builder(&program, &rushlight::registry()).gpu(&gpu).build().unwrap();
        let [queued, recorded, replayed] = [(); 3].map(|()| run(&mut model, &built.inputs).unwrap());
        reference.assert_close(&queued);
        for (queued, later) in queued.iter().cycle().zip(recorded.iter().chain(&replayed)) {
            assert!(queued.bytes() == later.bytes(), "a graph changed a bit");
        }
    }
}
