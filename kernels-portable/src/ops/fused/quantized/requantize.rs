//! From int32 sums to int8.

use rushlight_runtime::internal::ops::fused::{Requantization, ZeroPoints};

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
        let ZeroPoints { input, out: out_zero_point, bounds } = self.zero_points;
        let (zero_point, bounds) = (simd.splat_i32(i32::from(input) + sums.a_offset), bounds.map(f32::from));
        let (values, stride) = (sums.values, sums.stride);
        for_each_piece!(S::LANES, out.columns(), |first, count| {
            let filter = sums.column + first;
            let offset = simd.mul_i32(simd.read_i32(&self.weight_sums[filter..][..S::LANES]), zero_point);
            let scale = simd.read(&self.scales[filter..][..count]);
            let bias = simd.add(simd.read(&self.bias[filter..][..count]), simd.splat(out_zero_point.into()));
            let mut out = out.part(0..usize::MAX, first..first + count);
            for row in 0..out.rows() {
                let sum = simd.sub_i32(simd.read_i32(&values[row * stride + first..][..S::LANES]), offset);
                let scaled = Simd::clamp(simd, simd.fma(simd.i32_to_float(sum), scale, bias), bounds);
                simd.write_i8(&mut out.row(row)[..count], scaled);
            }
        });
    }
}

/// One output, from its scaled sum.
pub(super) fn round(scaled: f32, zero_points: ZeroPoints) -> i8 {
    let [least, most] = zero_points.bounds;
    (libm::roundevenf(scaled + f32::from(zero_points.out)) as i8).clamp(least, most)
}
