use rushlight_kernels_cuda::{Gpu, typed as ops};
use rushlight_runtime::DType;
use rushlight_runtime::internal::ops::fused::{ElementwiseOp as Op, Operand};

use crate::array::{Array, DTYPES, Expected, Maker, indices};
use crate::elementwise::{apply, steps};

const FIRST: &[u8] = &[];
const LAST: &[u8] = &[0, 2, 3, 1];
const FILTERS_LAST: &[u8] = &[1, 2, 3, 0];

/// Adds up `terms`, allowing each this relative error.
fn sum(terms: impl Iterator<Item = f64>, error: f64) -> Expected {
    let (value, magnitude) = terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
    Expected { value, tolerance: error * magnitude }
}

fn signed<const N: usize>(numbers: [usize; N]) -> [i64; N] {
    numbers.map(|number| number as i64)
}

fn check_linear(maker: &mut Maker<'_>, input: &Array, weight: &Array, error: f64) {
    let [m, k] = [input.shape()[0], input.shape()[1]];
    let n = weight.shape()[0];
    let (bias, residual) = (maker.random(&[n], &[]), maker.random(&[m, n], &[]));
    let steps = steps(&[(Op::LeakyRelu, Operand::Input(0), Operand::Constant(0))]);
    maker.check(
        &format!("{m} x {n} x {k}"),
        (&[m, n], &[]),
        |context, out| {
            let [input, weight, bias, residual] = [input, weight, &bias, &residual].map(Array::tensor);
            ops::fused_linear_out(
                context,
                &input,
                &weight,
                &signed([n, k]),
                0,
                Some(&bias),
                Some(&residual),
                &steps,
                &[0.5],
                out,
            )
        },
        |index| {
            let products = (0..k).map(|at| input.get(&[index[0], at]) * weight.get(&[index[1], at]));
            let total = sum(products.chain([bias.get(index), residual.get(index)]), error);
            Expected { value: apply(Op::LeakyRelu, total.value, 0.5), ..total }
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn linear_takes_any_size_alignment_and_weight_order() {
    let gpu = Gpu::open(0).unwrap();
    let cases: [([usize; 3], &[u8], usize); 8] = [
        ([70, 72, 200], &[], 0),
        ([1, 40, 4104], &[], 0),
        ([2200, 264, 8], &[], 0),
        ([33, 17, 91], &[], 0),
        ([16, 24, 1000], &[1, 0], 0),
        ([16, 24, 64], &[], 1),
        ([5, 8, 0], &[], 0),
        ([0, 8, 8], &[], 0),
    ];
    for dtype in DTYPES {
        for ([m, n, k], order, skip) in cases {
            let mut maker = Maker::new(&gpu, dtype);
            maker.skip = skip;
            let (input, weight) = (maker.random(&[m, k], &[]), maker.random(&[n, k], order));
            check_linear(&mut maker, &input, &weight, 5e-7);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn infinities_and_nans_reach_only_their_own_sums() {
    let gpu = Gpu::open(0).unwrap();
    for dtype in DTYPES {
        let mut maker = Maker::new(&gpu, dtype);
        let greatest = if dtype == DType::F32 { f32::MAX.into() } else { 1.0 };
        let input = maker.edited(&[6, 200], &[], |at, value| match at {
            3 | 603 => f64::INFINITY,
            399 | 604 => f64::NEG_INFINITY,
            400 => f64::NAN,
            800 => greatest,
            _ => value,
        });
        let weight = maker.edited(&[16, 200], &[], |at, value| if at == 203 { 0.0 } else { value / 2.0 });
        check_linear(&mut maker, &input, &weight, 5e-7);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn tf32_rounds_each_operand_to_nearest() {
    let gpu = Gpu::open(0).unwrap().with_tf32(true);
    let mut maker = Maker::new(&gpu, DType::F32);
    // With positive terms, truncation would be off by 7e-4.
    let [input, weight] = [(); 2].map(|()| maker.edited(&[40, 512], &[], |_, value| value.abs()));
    check_linear(&mut maker, &input, &weight, 1e-4);
}

#[derive(Clone, Copy, Debug)]
struct Case {
    input: [usize; 4],
    filters: usize,
    taps: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    extra_padding_after: usize,
    dilation: [usize; 2],
    groups: usize,
    transposed: bool,
    /// Of the input, the weight, the residual and the output.
    orders: [&'static [u8]; 4],
}

const USUAL: Case = Case {
    input: [2, 24, 9, 7],
    filters: 40,
    taps: [3, 3],
    stride: [1, 1],
    padding: [1, 1],
    extra_padding_after: 0,
    dilation: [1, 1],
    groups: 1,
    transposed: false,
    orders: [LAST; 4],
};

impl Case {
    fn out_size(&self, dim: usize) -> usize {
        let size = self.input[2 + dim];
        let span = self.dilation[dim] * (self.taps[dim] - 1) + 1;
        let padding = 2 * self.padding[dim] + self.extra_padding_after;
        if self.transposed {
            (size - 1) * self.stride[dim] + span - padding
        } else {
            (size + padding - span) / self.stride[dim] + 1
        }
    }

    /// The input position that a tap of an output position reads.
    fn source(&self, dim: usize, position: usize, tap: usize) -> Option<usize> {
        let at = if self.transposed {
            let spread = (position + self.padding[dim]).checked_sub(tap * self.dilation[dim])?;
            spread.is_multiple_of(self.stride[dim]).then_some(spread / self.stride[dim])?
        } else {
            (position * self.stride[dim] + tap * self.dilation[dim]).checked_sub(self.padding[dim])?
        };
        (at < self.input[2 + dim]).then_some(at)
    }

    fn check(&self, maker: &mut Maker<'_>) {
        let channels = self.input[1] / self.groups;
        let filters = self.filters / self.groups;
        let [outer, inner] = if self.transposed { [self.input[1], filters] } else { [self.filters, channels] };
        let weight_size = [outer, inner, self.taps[0], self.taps[1]];
        let shape = [self.input[0], self.filters, self.out_size(0), self.out_size(1)];
        let input = maker.random(&self.input, self.orders[0]);
        let weight = maker.random(&weight_size, self.orders[1]);
        let bias = maker.random(&[self.filters], &[]);
        let residual = maker.random(&shape, self.orders[2]);
        let steps = steps(&[
            (Op::Max, Operand::Input(0), Operand::Constant(1)),
            (Op::Min, Operand::Step(0), Operand::Constant(0)),
        ]);
        let [stride, padding, dilation] = [self.stride, self.padding, self.dilation].map(signed);
        let after = padding.map(|before| before + self.extra_padding_after as i64);
        let window = [channels, self.taps[0], self.taps[1]];
        let taps: Vec<_> = indices(&window).collect();
        // Groups of a few filters round their sums once before the residual is added.
        let error = if self.groups > 1 && filters < 4 { crate::array::rounding(maker.dtype).max(5e-7) } else { 5e-7 };
        maker.check(
            &format!("{self:?}"),
            (&shape, self.orders[3]),
            |context, out| {
                let [input, weight, bias, residual] = [&input, &weight, &bias, &residual].map(Array::tensor);
                let size = signed(weight_size);
                let groups = self.groups as i64;
                ops::fused_convolution_out(
                    context,
                    &input,
                    &weight,
                    &size,
                    0,
                    Some(&bias),
                    &stride,
                    &padding,
                    &after,
                    &dilation,
                    self.transposed,
                    &[0, 0],
                    groups,
                    Some(&residual),
                    &steps,
                    &[6.0, -2.0],
                    out,
                )
            },
            |index| {
                let product = |tap: &Vec<usize>| {
                    let channel = index[1] / filters * channels + tap[0];
                    let at = [index[0], channel, self.source(0, index[2], tap[1])?, self.source(1, index[3], tap[2])?];
                    let [outer, inner] =
                        if self.transposed { [channel, index[1] % filters] } else { [index[1], tap[0]] };
                    Some(input.get(&at) * weight.get(&[outer, inner, tap[1], tap[2]]))
                };
                let total =
                    sum(taps.iter().filter_map(product).chain([bias.get(&index[..2]), residual.get(index)]), error);
                Expected { value: total.value.clamp(-2.0, 6.0), ..total }
            },
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn convolution_takes_any_geometry_and_dim_orders() {
    let gpu = Gpu::open(0).unwrap();
    let depthwise = Case { filters: 24, groups: 24, orders: [LAST, FILTERS_LAST, LAST, LAST], ..USUAL };
    let cases = [
        USUAL,
        Case { taps: [1, 1], padding: [0, 0], ..USUAL },
        Case { taps: [1, 1], padding: [0, 0], extra_padding_after: 1, ..USUAL },
        Case { taps: [1, 1], padding: [0, 0], stride: [2, 2], ..USUAL },
        Case { taps: [2, 3], stride: [2, 1], padding: [0, 3], dilation: [3, 2], extra_padding_after: 1, ..USUAL },
        Case { input: [1, 256, 3, 3], filters: 16, ..USUAL },
        Case {
            input: [2, 3, 12, 13],
            taps: [7, 7],
            stride: [2, 2],
            padding: [3, 3],
            orders: [FIRST, LAST, LAST, LAST],
            ..USUAL
        },
        Case {
            input: [3, 64, 13, 11],
            filters: 8,
            taps: [2, 3],
            stride: [3, 2],
            padding: [1, 3],
            dilation: [1, 2],
            extra_padding_after: 1,
            ..USUAL
        },
        Case { input: [3, 128, 9, 10], filters: 8, taps: [1, 1], stride: [2, 2], padding: [0, 0], ..USUAL },
        Case { orders: [FIRST; 4], ..USUAL },
        Case { orders: [LAST, LAST, FIRST, LAST], ..USUAL },
        Case { groups: 3, filters: 48, ..USUAL },
        Case { groups: 3, filters: 48, taps: [1, 1], padding: [0, 0], ..USUAL },
        Case { groups: 6, filters: 30, ..USUAL },
        Case { groups: 24, filters: 48, extra_padding_after: 1, ..USUAL },
        Case { transposed: true, stride: [2, 3], orders: [LAST, FILTERS_LAST, LAST, LAST], ..USUAL },
        Case { transposed: true, groups: 3, filters: 24, dilation: [2, 1], ..USUAL },
        depthwise,
        Case { taps: [5, 5], stride: [2, 2], ..depthwise },
        Case { taps: [1, 4], orders: [FIRST; 4], ..depthwise },
        Case { input: [0, 24, 9, 7], ..USUAL },
    ];
    for dtype in DTYPES {
        cases.iter().for_each(|case| case.check(&mut Maker::new(&gpu, dtype)));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_plain_convolution_of_one_dim_runs_on_tensor_cores_too() {
    let gpu = Gpu::open(0).unwrap();
    let mut maker = Maker::new(&gpu, DType::F16);
    let (input, weight) = (maker.random(&[1, 80, 601], &[]), maker.random(&[8, 80, 3], &[]));
    maker.check(
        "one dim",
        (&[1, 8, 300], &[]),
        |context, out| {
            ops::convolution_out(
                context,
                &input.tensor(),
                &weight.tensor(),
                None,
                &[2],
                &[0],
                &[1],
                false,
                &[0],
                1,
                out,
            )
        },
        |index| {
            let product =
                |at: Vec<usize>| input.get(&[0, at[0], 2 * index[2] + at[1]]) * weight.get(&[index[1], at[0], at[1]]);
            sum(indices(&[80, 3]).map(product), 5e-7)
        },
    );
}
