//! What a call costs before its kernel has anything to do.

use divan::{Bencher, black_box};
use rushlight::{Context, Tensor, TensorMut, Value};

fn main() {
    divan::main();
}

/// Every name in turn, so that the branch predictor can't learn one search.
#[divan::bench(sample_size = 10_000)]
fn look_up_by_name(bencher: Bencher<'_, '_>) {
    let registry = rushlight::registry();
    let mut names: Vec<String> = rushlight::KERNELS.iter().map(|kernel| kernel.name().to_owned()).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut names);
    let mut names = names.iter().cycle();
    bencher.bench_local(|| registry.resolve(black_box(names.next().unwrap()), &[]).is_ok());
}

fn boxed_call(bencher: Bencher<'_, '_>, name: &str, args: &mut [Value<'_, '_>]) {
    let kernel = *rushlight::registry().resolve(name, args).unwrap();
    let mut scratch = vec![0; kernel.requirements(&mut Context::new(), args).unwrap().scratch().preferred()];
    let mut context = Context::new().with_scratch(&mut scratch);
    bencher.bench_local(|| black_box(&kernel).call(&mut context, black_box(&mut *args)).unwrap());
}

const VALUES: [f32; 4] = [0.0, 2.0, 2.0, 5.0];

#[divan::bench(sample_size = 10_000)]
fn boxed_index_select(bencher: Bencher<'_, '_>) {
    let (input, index) = (Tensor::new(&VALUES, &[2, 2]).unwrap(), Tensor::new(&[1i64, 0], &[2]).unwrap());
    let mut memory = [0.0f32; 4];
    let out = &mut TensorMut::bounded(&mut memory);
    boxed_call(bencher, "aten::index_select.out", &mut [(&input).into(), 0.into(), (&index).into(), out.into()]);
}

#[divan::bench(sample_size = 10_000)]
fn boxed_mode(bencher: Bencher<'_, '_>) {
    let (input, mut values, mut indices) = (Tensor::new(&VALUES, &[4]).unwrap(), [0.0f32], [0i64]);
    let (values, indices) = (&mut TensorMut::bounded(&mut values), &mut TensorMut::bounded(&mut indices));
    boxed_call(
        bencher,
        "aten::mode.values",
        &mut [(&input).into(), 0.into(), false.into(), values.into(), indices.into()],
    );
}

#[divan::bench(sample_size = 10_000)]
fn boxed_nonzero(bencher: Bencher<'_, '_>) {
    let (input, mut memory) = (Tensor::new(&VALUES, &[2, 2]).unwrap(), [0i64; 8]);
    boxed_call(bencher, "aten::nonzero.out", &mut [(&input).into(), (&mut TensorMut::bounded(&mut memory)).into()]);
}

#[divan::bench(sample_size = 10_000)]
fn boxed_repeat(bencher: Bencher<'_, '_>) {
    let (input, mut memory) = (Tensor::new(&VALUES, &[2, 2]).unwrap(), [0.0f32; 8]);
    let out = &mut TensorMut::bounded(&mut memory);
    boxed_call(bencher, "aten::repeat.out", &mut [(&input).into(), Value::Ints(&[2, 1]), out.into()]);
}

#[divan::bench(sample_size = 10_000)]
fn boxed_repeat_interleave(bencher: Bencher<'_, '_>) {
    let (repeats, mut memory) = (Tensor::new(&[2i64, 0, 1], &[3]).unwrap(), [0i64; 3]);
    let out = &mut TensorMut::bounded(&mut memory);
    boxed_call(bencher, "aten::repeat_interleave.Tensor_out", &mut [(&repeats).into(), 3.into(), out.into()]);
}
