//! Optimised execution of random graphs, held to plain execution.

pub mod builder;
mod images;
pub mod language;
mod layers;
pub mod pte;
pub mod reference;
pub mod sequences;

use std::cell::Cell;
use std::ops::Range;

use builder::Builder;
use reference::{Reference, run_all};
use rushlight::cuda::Gpu;
use rushlight::{Model, OwnedTensor, Program, ThreadPool};

use crate::optimizer::with_no_passes;
use crate::results::run;

fn for_each(network: fn(u64) -> Builder, seeds: Range<u64>, check: impl Fn(&Reference, &Program<'_>)) {
    let passes = |&seed: &u64| {
        let attempt = || {
            let reference = Reference::new(network(seed));
            check(&reference, &Program::parse(reference.file.bytes()).unwrap());
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt)).is_ok()
    };
    let failed: Vec<u64> = seeds.filter(|seed| !passes(seed)).take(10).collect();
    assert!(failed.is_empty(), "with the seeds {failed:?}");
}

/// Holds optimised models to the reference. A few networks have nothing to fuse.
fn agree(network: fn(u64) -> Builder, seeds: Range<u64>, place: Place<'_>, then: impl Fn(&Reference, &mut Model<'_>)) {
    let fused = Cell::new(0);
    for_each(network, seeds.clone(), |reference, program| {
        let builder = Model::builder(program, &rushlight::registry());
        let builder = match place {
            Place::Threads(pool) => builder.parallel(pool),
            Place::Gpu(gpu) => builder.gpu(gpu),
        };
        let mut model = builder.build().unwrap();
        assert!(model.optimizer_error().is_none(), "{:?}", model.optimizer_error());
        let is_fused = |(name, _): (&str, &str)| name.starts_with("fused::");
        fused.set(
            fused.get()
                + usize::from(
                    rushlight::internal::executed_program(&model).method("forward").unwrap().operators().any(is_fused),
                ),
        );
        reference.assert_close(&run_all(&mut model, &reference.calls));
        then(reference, &mut model);
    });
    assert!(fused.get() * 100 >= seeds.count() * 95, "only {} networks had anything fused", fused.get());
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Threads(&'a ThreadPool),
    Gpu(&'a Gpu),
}

fn agree_on_threads(network: fn(u64) -> Builder, seeds: Range<u64>) {
    agree(network, seeds, Place::Threads(&ThreadPool::new(3).unwrap()), |_, _| {});
}

#[test]
fn convolutional_networks_agree() {
    agree_on_threads(images::network, 0..120);
}

#[test]
fn transformers_agree() {
    agree_on_threads(sequences::network, 0..120);
}

#[test]
fn norms_and_rotary_embeddings_agree() {
    agree_on_threads(language::network, 0..120);
}

#[test]
fn compiling_with_no_passes_changes_no_bit() {
    for network in [images::network, sequences::network] {
        for_each(network, 0..30, |reference, program| {
            let outputs = with_no_passes(program, "forward", |model| run_all(model, &reference.calls));
            assert!(outputs.iter().map(OwnedTensor::bytes).eq(reference.expected.iter().map(OwnedTensor::bytes)));
        });
    }
}

#[test]
#[ignore = "takes minutes unless built for release"]
fn many_more_networks_agree() {
    agree_on_threads(images::network, 120..10_000);
    agree_on_threads(sequences::network, 120..10_000);
    agree_on_threads(language::network, 120..10_000);
}

#[test]
#[ignore = "needs a GPU"]
fn networks_agree_on_a_gpu() {
    let _shared = crate::gpu::CARD.read();
    let gpu = Gpu::open(0).unwrap();
    for network in [images::network, sequences::network] {
        agree(network, 0..60, Place::Gpu(&gpu), |reference, model| {
            let [queued, recorded, replayed] = [(); 3].map(|()| {
                model.reset().unwrap();
                run(model, &reference.calls[0]).unwrap()
            });
            for (queued, later) in queued.iter().cycle().zip(recorded.iter().chain(&replayed)) {
                assert!(queued.bytes() == later.bytes(), "a graph changed a bit");
            }
        });
    }
}
