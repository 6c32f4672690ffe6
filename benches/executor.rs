//! What the executor adds to its kernels' own time, and how long a program takes to load.
//!
//! `RUSHLIGHT_MODEL=model.pte` names the program to load, in place of the small one in the repository.

use divan::counter::ItemsCount;
use divan::{Bencher, black_box};
use rushlight::{Context, Model, ModelFile, Program, Tensor, TensorMut, Value};

fn main() {
    divan::main();
}

fn load_plainly(file: &ModelFile) -> Model<'_> {
    Model::builder(&Program::parse(file.as_ref()).unwrap(), &rushlight::registry()).optimize(false).build().unwrap()
}

fn model_path() -> String {
    std::env::var("RUSHLIGHT_MODEL").unwrap_or("examples/digits/model.pte".into())
}

/// `chain` multiplies and flips two elements, a hundred times each.
const INSTRUCTIONS: usize = 200;

#[divan::bench(sample_size = 100)]
fn chain_as_a_program(bencher: Bencher<'_, '_>) {
    let file = ModelFile::open("tests/programs/data/chain/model.pte").unwrap();
    let (mut model, input) = (load_plainly(&file), Tensor::new(&[1.0f32, -1.0], &[2]).unwrap());
    assert_eq!(model.method().instruction_count(), INSTRUCTIONS);
    let inputs = [(&input).into(), (&input).into()];
    bencher.counter(ItemsCount::new(INSTRUCTIONS)).bench_local(|| model.run_with(&inputs, None, |_| ()).unwrap());
}

/// The same boxed calls on operands that are made once: the difference is the executor's.
#[divan::bench(sample_size = 100)]
fn chain_as_bare_calls(bencher: Bencher<'_, '_>) {
    let [mul, flip] = ["aten::mul.out", "aten::flip.out"].map(|name| *rushlight::registry().find(name).next().unwrap());
    let (input, mut memory) = (Tensor::new(&[1.0f32, -1.0], &[2]).unwrap(), [[0.0f32; 2]; 2]);
    let [mut product, mut flipped] = memory.each_mut().map(|memory| TensorMut::new(memory, &[2]).unwrap());
    let mul_args = &mut [(&input).into(), (&input).into(), (&mut product).into()];
    let flip_args = &mut [(&input).into(), Value::Ints(&[0]), (&mut flipped).into()];
    let context = &mut Context::new();
    bencher.counter(ItemsCount::new(INSTRUCTIONS)).bench_local(|| {
        for _ in 0..INSTRUCTIONS / 2 {
            black_box(&mul).call(context, mul_args).unwrap();
            black_box(&flip).call(context, flip_args).unwrap();
        }
    });
}

#[allow(unsafe_code)]
fn map(path: impl AsRef<std::path::Path>) -> std::io::Result<ModelFile> {
    // SAFETY: nothing rewrites the model while it is being timed.
    unsafe { ModelFile::map(path) }
}

/// From the path to a model that is ready to run.
#[divan::bench]
fn open_and_load(bencher: Bencher<'_, '_>) {
    let path = model_path();
    bencher.bench(|| drop(load_plainly(&map(&path).unwrap())));
}

#[divan::bench(sample_count = 5)]
fn open_and_optimize(bencher: Bencher<'_, '_>) {
    let path = model_path();
    bencher.bench(|| drop(Model::load(&map(&path).unwrap()).unwrap()));
}
