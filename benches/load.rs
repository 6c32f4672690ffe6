//! How the time and the memory that loading a program takes grow with its size.

#[allow(dead_code)]
#[path = "../tests/programs/random"]
mod random {
    pub mod builder;
    pub mod large;
    mod layers;
    mod pte;
    mod sequences;
}

use divan::Bencher;
use divan::counter::ItemsCount;
use random::builder::Builder;
use random::large;
use rushlight::{Model, OwnedTensor, Program};

#[global_allocator]
static ALLOCATOR: divan::AllocProfiler = divan::AllocProfiler::system();

fn main() {
    divan::main();
}

const INSTRUCTIONS: [usize; 3] = [1_000, 10_000, 100_000];
const NETWORKS: [&str; 4] = ["residual", "transformer", "dynamic_transformer", "recurrent"];

fn build(network: &str, instructions: usize) -> Builder {
    match network {
        "residual" => large::residual(instructions),
        "recurrent" => large::recurrent(instructions),
        _ => large::transformer(instructions, network != "transformer"),
    }
}

fn load(bencher: Bencher<'_, '_>, built: &Builder, optimize: bool) {
    let (bytes, registry) = (built.method.write(), rushlight::registry());
    let file = OwnedTensor::new(&bytes, &[bytes.len()]).unwrap();
    let load = || Model::builder(&Program::parse(file.bytes()).unwrap(), &registry).optimize(optimize).build().unwrap();
    bencher.counter(ItemsCount::new(built.method.calls.len())).bench_local(|| drop(load()));
}

#[divan::bench(consts = INSTRUCTIONS, args = NETWORKS, sample_count = 5, max_time = 3)]
fn plain<const N: usize>(bencher: Bencher<'_, '_>, network: &str) {
    load(bencher, &build(network, N), false);
}

#[divan::bench(consts = INSTRUCTIONS, args = NETWORKS, sample_count = 5, max_time = 3)]
fn optimized<const N: usize>(bencher: Bencher<'_, '_>, network: &str) {
    load(bencher, &build(network, N), true);
}
