//! `fused::rms_norm.out`

use rushlight_runtime::internal::ops::fused::FusedRmsNorm;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::math::Group;
use crate::parts::fill_rows;
use crate::simd::{Simd, for_each_piece, sqrt, with_simd};

pub fn rms_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedRmsNorm<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let input = plan.input.elements::<f32>();
    let len = plan.row_len;
    let weight = plan.weight.map(|weight| weight.elements::<f32>());
    fill_rows(context.threads(), out.nbytes(), out.elements_mut::<f32>(), len, &|first, out| {
        let rows = input[first * len..].chunks_exact(len);
        with_simd!(simd => for (row, out) in rows.zip(out.chunks_exact_mut(len)) {
            normalize(simd, row, weight, plan.eps, out);
        });
    });
    Ok(())
}

#[inline(always)]
fn normalize<S: Simd>(simd: S, row: &[f32], weight: Option<&[f32]>, eps: f32, out: &mut [f32]) {
    /// The elements that are summed apart from the rest of their row, so that rounding errors don't pile up.
    const BLOCK: usize = 1024;
    let mut total = 0.0;
    for block in row.chunks(BLOCK) {
        let mut sums = Group::splat(simd, 0.0);
        for_each_piece!(Group::<S>::LEN, block.len(), |first, count| {
            let values = Group::read(simd, &block[first..][..count]);
            sums = values.fma(values, sums);
        });
        total += sums.reduce_add();
    }
    let factor = Group::splat(simd, 1.0 / sqrt(total / row.len() as f32 + eps));
    for_each_piece!(Group::<S>::LEN, row.len(), |first, count| {
        let mut values = Group::read(simd, &row[first..][..count]) * factor;
        if let Some(weight) = weight {
            values = values * Group::read(simd, &weight[first..][..count]);
        }
        values.write(&mut out[first..][..count]);
    });
}
