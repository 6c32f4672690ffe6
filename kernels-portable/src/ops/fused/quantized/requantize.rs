//! From int32 sums to int8.

use rushlight_runtime::internal::ops::fused::{Requantization, ZeroPoints};
use rushlight_runtime::internal::prelude::*;

use crate::gemm::Sums;
use crate::microkernels::Grid;
use crate::simd::{Integers, Simd, for_each_piece, with_simd};

/// The epilogue of one group's filters.
pub(super) struct Requantize<'a> {
    weight_sums: &'a [i32],
    scales: &'a [f32],
    bias: &'a [f32],
    zero_points: ZeroPoints,
}

impl<'a> Requantize<'a> {
    pub(super) fn new(plan: &Requantization<'a>, first_filter: usize, weight_sums: &'a [i32]) -> Self {
        let [scales, bias] = [plan.scales, plan.bias].map(|list| &list.elements()[first_filter..]);
        Self { weight_sums, scales, bias, zero_points: plan.zero_points }
    }

    pub(super) fn write(&self, sums: &Sums<'_>, mut out: Grid<'_, i8>) {
        with_simd!(simd => self.write_with(simd, sums, &mut out));
    }

    #[inline(always)]
    fn write_with<S: Integers>(&self, simd: S, sums: &Sums<'_>, out: &mut Grid<'_, i8>) {
        let (values, stride) = (sums.values, sums.stride);
        let paired = out.columns() - out.columns() % (2 * S::LANES);
        for first in (0..paired).step_by(2 * S::LANES) {
            let (low, high) =
                (self.columns(simd, sums, first, S::LANES), self.columns(simd, sums, first + S::LANES, S::LANES));
            let mut out = out.part(0..usize::MAX, first..first + 2 * S::LANES);
            for row in 0..out.rows() {
                let (left, right) = values[row * stride + first..][..2 * S::LANES].split_at(S::LANES);
                simd.write_two_i8(out.row(row), [low.scale(simd, left), high.scale(simd, right)]);
            }
        }
        for_each_piece!(S::LANES, out.columns() - paired, |first, count| {
            let first = paired + first;
            let columns = self.columns(simd, sums, first, count);
            let mut out = out.part(0..usize::MAX, first..first + count);
            for row in 0..out.rows() {
                let scaled = columns.scale(simd, &values[row * stride + first..][..S::LANES]);
                simd.write_i8(&mut out.row(row)[..count], scaled);
            }
        });
    }

    #[inline(always)]
    fn columns<S: Integers>(&self, simd: S, sums: &Sums<'_>, first: usize, count: usize) -> Columns<S> {
        let ZeroPoints { input, out, bounds } = self.zero_points;
        let filter = sums.column + first;
        let zero_point = simd.splat_i32(i32::from(input) + sums.a_offset);
        Columns {
            offset: simd.mul_i32(simd.read_i32(&self.weight_sums[filter..][..S::LANES]), zero_point),
            scale: simd.read(&self.scales[filter..][..count]),
            bias: simd.add(simd.read(&self.bias[filter..][..count]), simd.splat(out.into())),
            bounds: bounds.map(f32::from),
        }
    }
}

/// What is done to a vector of columns.
struct Columns<S: Simd> {
    /// What the input's zero point adds to a sum.
    offset: S::Vector,
    scale: S::Vector,
    bias: S::Vector,
    bounds: [f32; 2],
}

impl<S: Integers> Columns<S> {
    #[inline(always)]
    fn scale(&self, simd: S, sums: &[i32]) -> S::Vector {
        let sum = simd.i32_to_float(simd.sub_i32(simd.read_i32(sums), self.offset));
        Simd::clamp(simd, simd.fma(sum, self.scale, self.bias), self.bounds)
    }
}

/// One output, from its scaled sum.
pub(super) fn round(scaled: f32, zero_points: ZeroPoints) -> i8 {
    let [least, most] = zero_points.bounds;
    (libm::roundevenf(scaled + f32::from(zero_points.out)) as i8).clamp(least, most)
}
