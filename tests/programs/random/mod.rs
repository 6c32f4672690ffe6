//! Optimised execution of random graphs, held to plain execution.

mod builder;
mod images;
pub mod large;
mod layers;
pub mod pte;
mod sequences;

use std::collections::BTreeMap;
use std::ops::Range;

use builder::Builder;
use rushlight::{Executor, Model, OwnedTensor, Program, ThreadPool};

use crate::optimizer::{run_with_least_scratch, with_executor};
use crate::results::run;

/// How often each fused kernel was called, and how often the file planned its output over its input.
type Tally = BTreeMap<&'static str, usize>;

const OVERLAPS: &str = "overlaps";

fn check(network: fn(u64) -> Builder, seeds: Range<u64>, expected: &[&str]) {
    let (pool, mut tally) = (ThreadPool::new(3).unwrap(), Tally::new());
    for seed in seeds {
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| compare(&network(seed), &pool, &mut tally)));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
    assert!(!can_fuse() || expected.iter().all(|name| tally.get(name) >= Some(&5)), "{tally:?}");
}

/// The fused kernels need AVX2 or NEON.
pub fn can_fuse() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx2"),
        _ => cfg!(target_arch = "aarch64"),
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

fn compare(built: &Builder, pool: &ThreadPool, tally: &mut Tally) {
    let reference = Reference::new(built);
    let program = Program::parse(reference.file.bytes()).unwrap();
    let mut model = Model::builder(&program, &rushlight::registry()).parallel(pool).build().unwrap();
    let cramped = with_executor(model.method(), 0, |executor| {
        count_fusions(built, executor, tally);
        run_with_least_scratch(executor, &built.inputs)
    });
    let threaded = run(&mut model, &built.inputs).unwrap();
    for (cramped, threaded) in cramped.unwrap().iter().zip(&threaded) {
        assert!(cramped.tensor().unwrap().bytes() == threaded.bytes(), "threads or scratch changed a bit");
    }
    reference.assert_close(&threaded);
}

fn floats(tensor: &OwnedTensor) -> &[f32] {
    bytemuck::cast_slice(tensor.bytes())
}

fn count_fusions(built: &Builder, executor: &Executor<'_>, tally: &mut Tally) {
    let (calls, places) = (&built.method.calls, built.method.plan());
    let name = |index| Some(executor.instruction(index)?.kernel()?.name());
    let fused = (0..calls.len()).filter_map(|index| name(index)?.strip_prefix("fused::"));
    fused.for_each(|name| *tally.entry(name).or_default() += 1);
    for &(input, [first, last]) in &built.layers {
        let out = calls[last].1.last().unwrap();
        let is_one_call =
            name(last) == Some("fused::convolution.out") && (first..last).all(|index| name(index).is_none());
        *tally.entry(OVERLAPS).or_default() +=
            usize::from(is_one_call && pte::overlap(&places[input.0], &places[*out]));
    }
}

const IN_IMAGES: &[&str] = &["convolution.out", "max_pool2d.out", "formula.out", OVERLAPS];
const IN_SEQUENCES: &[&str] =
    &["packed_product.out", "attention.out", "attention.guarded_out", "formula.out", "formula.small_out"];

#[test]
fn convolutional_networks_agree() {
    check(images::network, 0..200, IN_IMAGES);
}

#[test]
fn transformers_agree() {
    check(sequences::network, 0..200, IN_SEQUENCES);
}

/// Holds one network to plain execution, and to at least `least` calls of a fused kernel.
pub fn check_one(built: &Builder, fused: &str, least: usize) {
    let mut tally = Tally::new();
    compare(built, &ThreadPool::new(2).unwrap(), &mut tally);
    assert!(!can_fuse() || tally[fused] >= least, "{tally:?}");
}

#[test]
#[ignore = "takes minutes unless built for release"]
fn many_more_networks_agree() {
    check(images::network, 200..20_000, IN_IMAGES);
    check(sequences::network, 200..20_000, IN_SEQUENCES);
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
