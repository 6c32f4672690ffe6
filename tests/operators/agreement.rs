//! The GPU beside the CPU, at the sizes where its kernels change their ways.

use fastrand::Rng;
use rushlight_cli::arguments::Call;
use rushlight_cli::engine::{Engine, Settings};

use crate::harness::*;
use crate::samples::{floats, ints, sample, scalar, tolerance};

/// Sums of quarters are exact in float32 at these sizes, so few roundings are left.
#[track_caller]
fn agree<'a>(gpu: &Bench, operator: &str, args: impl IntoIterator<Item = (&'a str, Argument)>) {
    let cpu = Engine::new(Settings { threads: 0, ..Settings::default() }).unwrap();
    let schema = cpu.registry().schema(operator).unwrap();
    let call = Call::bind(schema, args, &OutSpec::default(), |_, argument| Ok(argument)).unwrap();
    let wanted = cpu.run(&call).unwrap();
    for ((label, got), want) in gpu.call(&call).unwrap().iter().zip(wanted.iter().flat_map(|output| &output.tensors)) {
        assert_eq!(**got, **want);
        assert_close(got, &floats(want), 4.0 * tolerance(got.dtype()), &format!("`{label}` of {operator}, {}", **got));
    }
}

fn source() -> (Bench, impl FnMut(DType, &[usize]) -> Argument) {
    let mut rng = Rng::with_seed(1);
    (Bench::new(Device::Cuda), move |dtype, shape: &[usize]| Argument::Tensor(sample(&mut rng, dtype, shape)))
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_products_through_cublas() {
    let (gpu, mut any) = source();
    for dtype in [DType::F32, DType::F64, DType::F16, DType::BF16] {
        let factors = [("mat1", any(dtype, &[3, 8200])), ("mat2", any(dtype, &[8200, 260]))];
        let numbers = [("self", any(dtype, &[260])), ("beta", scalar(0.5)), ("alpha", scalar(0.25))];
        agree(&gpu, "aten::addmm.out", factors.into_iter().chain(numbers));
    }
    for _ in 0..6 {
        agree(
            &gpu,
            "aten::bmm.out",
            [("self", any(DType::F32, &[40, 5, 900])), ("mat2", any(DType::F32, &[40, 900, 7]))],
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_convolutions_in_large_tiles_and_in_parts() {
    let (gpu, mut any) = source();
    let cases: [(&[usize], &[usize], bool); 3] = [
        (&[2, 2, 210, 200], &[130, 2, 2, 2], false),
        (&[1, 130, 9, 9], &[70, 130, 3, 3], false),
        (&[1, 70, 6, 5], &[70, 20, 3, 3], true),
    ];
    for (input, weight, transposed) in cases {
        let tensors = [("input", any(DType::F32, input)), ("weight", any(DType::F32, weight))];
        let bias = ("bias", any(DType::F32, &[weight[usize::from(transposed)]]));
        let lists =
            [("stride", ints(&[2])), ("padding", ints(&[1])), ("dilation", ints(&[1])), ("output_padding", ints(&[0]))];
        let rest = [bias, ("transposed", scalar(transposed)), ("groups", int(1))];
        agree(&gpu, "aten::convolution.out", tensors.into_iter().chain(lists).chain(rest));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_slices_on_both_sides_of_what_a_block_holds() {
    let (gpu, mut any) = source();
    for (dtype, len) in
        [(DType::F32, 256), (DType::F16, 257), (DType::BF16, 8192), (DType::F32, 8193), (DType::F64, 70_001)]
    {
        for (shape, dim) in [([3, len], 1), ([len, 5], 0)] {
            let mut along = |more: Vec<_>| [("self", any(dtype, &shape)), ("dim", int(dim))].into_iter().chain(more);
            agree(&gpu, "aten::_log_softmax.out", along(vec![("half_to_float", scalar(false))]));
            agree(&gpu, "aten::cumsum.out", along(vec![]));
            agree(&gpu, "aten::logcumsumexp.out", along(vec![]));
            agree(&gpu, "aten::median.dim_values", along(vec![]));
            agree(&gpu, "aten::kthvalue.values", along(vec![("k", int(len / 20))]));
            agree(&gpu, "aten::max.dim_max", along(vec![]));
            agree(&gpu, "aten::sort.values_stable", along(vec![("stable", scalar(true))]));
            agree(&gpu, "aten::topk.values", along(vec![("k", int(len / 20))]));
        }
        let tensors = [("input", any(dtype, &[3, len])), ("weight", any(dtype, &[len])), ("bias", any(dtype, &[len]))];
        let numbers = [("normalized_shape", ints(&[len])), ("eps", scalar(1e-5))];
        agree(&gpu, "aten::native_layer_norm.out", tensors.into_iter().chain(numbers));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_transposes_of_every_tile_shape() {
    let (gpu, mut any) = source();
    for dtype in [DType::U8, DType::F16, DType::F32, DType::I64] {
        for shape in [[2, 130, 200], [3, 3, 3000], [2, 1500, 2], [5, 17, 700]] {
            agree(&gpu, "aten::permute_copy.out", [("self", any(dtype, &shape)), ("dims", ints(&[0, 2, 1]))]);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_pools_of_large_volumes() {
    let gpu = Bench::new(Device::Cuda);
    let rng = &mut Rng::with_seed(1);
    for dtype in [DType::F32, DType::F16] {
        let volume = in_order(&sample(rng, dtype, &[2, 3, 11, 20, 23]), &[0, 1, 2, 3, 4]);
        let with = |name, sizes: &[usize]| [("self", arg(&volume)), (name, ints(sizes))];
        agree(&gpu, "aten::avg_pool3d.out", with("kernel_size", &[2, 3, 4]));
        agree(&gpu, "aten::max_pool3d_with_indices.out", with("kernel_size", &[2, 3, 4]));
        agree(&gpu, "aten::_adaptive_avg_pool3d.out", with("output_size", &[4, 7, 30]));
        agree(&gpu, "aten::adaptive_max_pool3d.out", with("output_size", &[4, 7, 30]));
    }
}
