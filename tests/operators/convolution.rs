//! Convolution and its gradients, against loops over every output and tap.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(convolution_takes_any_geometry, convolution_takes_the_layers_of_networks);

/// An ordinary convolution from `wide` to `narrow`. A transposed one runs the other way.
#[derive(Debug)]
struct Geometry {
    wide: Vec<usize>,
    narrow: Vec<usize>,
    weight: Vec<usize>,
    groups: usize,
    /// The stride, padding, dilation and output padding.
    lists: [Vec<usize>; 4],
}

impl Geometry {
    /// Each axis is a size, the taps, a stride, a padding and a dilation.
    fn new([images, groups, channels, filters]: [usize; 4], axes: &[[usize; 5]]) -> Self {
        let mut geometry = Self {
            wide: vec![images, groups * channels],
            narrow: vec![images, groups * filters],
            weight: vec![groups * filters, channels],
            groups,
            lists: Default::default(),
        };
        for &[size, taps, stride, padding, dilation] in axes {
            let slack = size + 2 * padding - (taps - 1) * dilation - 1;
            geometry.wide.push(size);
            geometry.narrow.push(slack / stride + 1);
            geometry.weight.push(taps);
            geometry
                .lists
                .iter_mut()
                .zip([stride, padding, dilation, slack % stride])
                .for_each(|(list, item)| list.push(item));
        }
        geometry
    }

    fn random(rng: &mut Rng) -> Self {
        let dims = rng.usize(1..=3);
        let axis = |_| {
            let (taps, dilation) = (rng.usize(1..=3), rng.usize(1..=2));
            let size = (taps - 1) * dilation + rng.usize(1..=[40, 10, 3][dims - 1]);
            [size, taps, rng.usize(1..=3), rng.usize(0..=2), dilation]
        };
        let axes: Vec<_> = (0..dims).map(axis).collect();
        Self::new([rng.usize(1..=2), rng.usize(1..=3), rng.usize(1..=3), rng.usize(1..=4)], &axes)
    }

    /// Calls `visit` with the row-major positions in `wide`, `weight` and `narrow` of each term.
    fn for_each_term(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let [wide, narrow, taps] =
            [&self.wide, &self.narrow, &self.weight].map(|shape| shape[2..].iter().product::<usize>());
        let [stride, padding, dilation, _] = &self.lists;
        let channels = self.weight[1];
        for (output, tap) in (0..narrow * taps).map(|index| (index / taps, index % taps)) {
            let pixel = (0..stride.len()).try_fold(0, |pixel, axis| {
                let along = |index: usize, shape: &[usize]| index / around(shape, axis + 2).2 % shape[axis + 2];
                let at = along(output, &self.narrow) * stride[axis] + along(tap, &self.weight) * dilation[axis];
                at.checked_sub(padding[axis])
                    .filter(|&at| at < self.wide[axis + 2])
                    .map(|at| pixel * self.wide[axis + 2] + at)
            });
            let Some(pixel) = pixel else { continue };
            for plane in 0..self.narrow[0] * self.narrow[1] {
                let filter = plane % self.narrow[1];
                let first = plane / (self.narrow[1] / self.groups) * channels;
                for channel in 0..channels {
                    visit(
                        (first + channel) * wide + pixel,
                        (filter * channels + channel) * taps + tap,
                        plane * narrow + output,
                    );
                }
            }
        }
    }

    /// For each of the three tensors, the sums of the products of the other two.
    fn contract(&self, tensors: [&OwnedTensor; 3]) -> [Vec<f64>; 3] {
        let [wide, weight, narrow] = tensors.map(floats);
        let mut sums = tensors.map(|tensor| vec![0.0; tensor.numel()]);
        self.for_each_term(|i, j, k| {
            sums[0][i] += weight[j] * narrow[k];
            sums[1][j] += wide[i] * narrow[k];
            sums[2][k] += wide[i] * weight[j];
        });
        sums
    }

    fn args(&self, transposed: bool) -> Vec<(&'static str, Argument)> {
        let lists = ["stride", "padding", "dilation", "output_padding"]
            .into_iter()
            .zip(self.lists.iter().map(|list| ints(list)));
        lists.chain([("transposed", scalar(transposed)), ("groups", int(self.groups))]).collect()
    }

    /// With no `order`, each tensor has one of its own.
    fn check(&self, bench: &Bench, rng: &mut Rng, dtype: DType, transposed: bool, order: Option<&[u8]>) {
        let [wide, weight, narrow] = [&self.wide, &self.weight, &self.narrow].map(|shape| {
            let tensor = sample(rng, dtype, shape);
            order.map_or_else(|| copy(&tensor), |order| in_order(&tensor, order))
        });
        let [to_wide, _, to_narrow] = self.contract([&wide, &weight, &narrow]);
        let (input, out, mut want) = if transposed { (&narrow, &wide, to_wide) } else { (&wide, &narrow, to_narrow) };
        let bias = sample(rng, dtype, &[out.size(1)]);
        let terms = floats(&bias);
        let (_, len, inner) = around(out.shape(), 1);
        want.iter_mut().enumerate().for_each(|(at, sum)| *sum += terms[at / inner % len]);
        let mut args = self.args(transposed);
        args.extend([
            ("input", arg(input)),
            ("weight", arg(&weight)),
            ("bias", arg(&bias)),
            ("out", out_in(out.dim_order())),
        ]);
        let what = format!("{self:?} of {input:?} and {weight:?} into {out:?}");
        assert_close(&bench.run("aten::convolution.out", args)[0], &want, tolerance(dtype), &what);
    }
}

fn convolution_takes_any_geometry(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for dtype in [DType::F32, DType::F16, DType::F32, DType::F64, DType::I64].repeat(24) {
        let geometry = Geometry::random(rng);
        let transposed = rng.bool();
        let rank = geometry.wide.len() as u8;
        let orders: [Vec<u8>; 2] = [(0..rank).collect(), [0].into_iter().chain(2..rank).chain([1]).collect()];
        let order = orders.get(rng.usize(..3)).map(Vec::as_slice);
        geometry.check(bench, rng, dtype, transposed, order);
    }
}

fn convolution_takes_the_layers_of_networks(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    let layers = [
        ([1, 1, 3, 8], [37, 7, 2, 3, 1]),
        ([1, 1, 33, 20], [19, 3, 1, 1, 1]),
        ([2, 1, 40, 17], [7, 1, 1, 0, 1]),
        ([1, 1, 9, 7], [14, 1, 2, 0, 1]),
        ([1, 1, 40, 9], [1, 1, 1, 0, 1]),
        ([2, 19, 1, 1], [35, 3, 1, 1, 1]),
        ([1, 41, 1, 1], [7, 3, 1, 1, 1]),
        ([1, 9, 1, 1], [38, 3, 2, 1, 1]),
        ([1, 8, 1, 2], [13, 5, 2, 2, 2]),
        ([1, 17, 1, 1], [16, 5, 1, 2, 1]),
        ([2, 8, 1, 1], [17, 5, 2, 1, 1]),
        ([1, 12, 1, 1], [9, 7, 1, 3, 1]),
        ([1, 11, 1, 1], [19, 4, 3, 2, 2]),
        ([1, 3, 1, 1], [12, 3, 1, 1, 1]),
        ([1, 1027, 1, 1], [2, 3, 1, 1, 1]),
    ];
    for (counts, axis) in layers {
        for order in [[0, 1, 2, 3], [0, 2, 3, 1]] {
            Geometry::new(counts, &[axis; 2]).check(bench, rng, DType::F32, false, Some(&order));
        }
    }
}

#[test]
fn gradients_take_any_geometry() {
    let bench = Bench::cpu();
    let rng = &mut Rng::with_seed(3);
    for dtype in [DType::F32, DType::F64].repeat(30) {
        let geometry = Geometry::random(rng);
        let transposed = rng.bool();
        let [wide, weight, narrow] =
            [&geometry.wide, &geometry.weight, &geometry.narrow].map(|shape| sample(rng, dtype, shape));
        let [to_wide, to_weight, to_narrow] = geometry.contract([&wide, &weight, &narrow]);
        let (input, gradient, to_input) =
            if transposed { (&narrow, &wide, to_narrow) } else { (&wide, &narrow, to_wide) };
        let values = floats(gradient);
        let (_, len, inner) = around(gradient.shape(), 1);
        let mut to_bias = vec![0.0; len];
        values.iter().enumerate().for_each(|(at, value)| to_bias[at / inner % len] += value);
        let mut args = geometry.args(transposed);
        args.extend([("grad_output", arg(gradient)), ("input", arg(input)), ("weight", arg(&weight))]);
        args.extend([("bias_sizes", Argument::None), ("output_mask", Argument::Bools(vec![true; 3]))]);
        args.extend([("out0", out_in(input.dim_order())), ("out1", out_in(weight.dim_order()))]);
        for (got, want) in bench.run("aten::convolution_backward.out", args).iter().zip([to_input, to_weight, to_bias])
        {
            assert_close(got, &want, tolerance(dtype), &format!("{got:?} of {geometry:?}, transposed: {transposed}"));
        }
    }
}
