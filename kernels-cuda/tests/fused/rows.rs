//! Max pooling and layer norm, whose fast kernels need aligned rows of channels.

use rushlight_kernels_cuda::{Gpu, typed as ops};
use rushlight_runtime::Meta;
use rushlight_runtime::internal::ops::fused::ElementwiseOp;

use crate::array::{DTYPES, Expected, Maker, indices};
use crate::elementwise::apply;

#[test]
#[ignore = "needs a GPU"]
fn max_pool_passes_nans_on_and_ignores_the_padding() {
    let gpu = Gpu::open(0).unwrap();
    for dtype in DTYPES {
        for (taps, order) in [([3, 3], &[0, 2, 3, 1][..]), ([2, 5], &[0, 2, 3, 1]), ([3, 3], &[])] {
            let mut maker = Maker::new(&gpu, dtype);
            let input =
                maker.edited(&[2, 16, 9, 10], order, |at, value| if at % 97 == 0 { f64::NAN } else { value - 2.0 });
            let shape = [2, 16, (11 - taps[0]) / 2 + 1, (12 - taps[1]) / 2 + 1];
            let kernel = taps.map(|count| count as i64);
            maker.check(
                &format!("{taps:?} {order:?}"),
                (&shape, order),
                |context, out| {
                    ops::fused_max_pool2d_out(context, &input.tensor(), &kernel, &[2, 2], &[1, 1], &[1, 1], false, out)
                },
                |index| {
                    let read = |tap: Vec<usize>| {
                        let [y, x] = [0, 1].map(|dim| (2 * index[2 + dim] + tap[dim]).wrapping_sub(1));
                        (y < 9 && x < 10).then(|| input.get(&[index[0], index[1], y, x]))
                    };
                    let value = indices(&taps).filter_map(read).reduce(|a, b| apply(ElementwiseOp::Max, a, b)).unwrap();
                    Expected { value, tolerance: 0.0 }
                },
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn layer_norm_of_rows_far_from_zero() {
    let gpu = Gpu::open(0).unwrap();
    for dtype in DTYPES {
        for (rows, len, is_affine) in [(7, 768, true), (33, 136, false)] {
            let mut maker = Maker::new(&gpu, dtype);
            let input = maker.edited(&[rows, len], &[], |_, value| value + 30.0);
            let [weight, bias] = [(); 2].map(|()| is_affine.then(|| maker.random(&[len], &[])));
            let moments = |row: usize| {
                let values = || (0..len).map(|column| input.get(&[row, column]));
                let mean = values().sum::<f64>() / len as f64;
                (mean, values().map(|value| (value - mean).powi(2)).sum::<f64>() / len as f64)
            };
            let moments: Vec<_> = (0..rows).map(moments).collect();
            maker.check(
                &format!("{rows} x {len}"),
                (&[rows, len], &[]),
                |context, out| {
                    let meta = Meta::new(dtype, &[rows, 1])?;
                    // A call's outputs share one lifetime, which this closure can't name.
                    let statistic = || Box::leak(Box::new(gpu.allocate(meta.nbytes())?)).tensor_mut(meta);
                    let (mean, rstd) = (&mut statistic()?, &mut statistic()?);
                    let [weight, bias] = [&weight, &bias].map(|array| array.as_ref().map(|array| array.tensor()));
                    let input = input.tensor();
                    let shape = [len as i64];
                    ops::native_layer_norm_out(
                        context,
                        &input,
                        &shape,
                        weight.as_ref(),
                        bias.as_ref(),
                        1e-5,
                        out,
                        mean,
                        rstd,
                    )
                },
                |index| {
                    let (mean, variance) = moments[index[0]];
                    let normal = (input.get(index) - mean) / (variance + 1e-5).sqrt();
                    let scaled = normal * weight.as_ref().map_or(1.0, |weight| weight.get(index));
                    Expected { value: scaled + bias.as_ref().map_or(0.0, |bias| bias.get(index)), tolerance: 2e-6 }
                },
            );
        }
    }
}
