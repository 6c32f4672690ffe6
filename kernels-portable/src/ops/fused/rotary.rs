//! `fused::rotary.out`

use rushlight_runtime::internal::ops::fused::{FusedRotary, HeadStrides};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::parts::{div_rem, fill_rows};
use crate::simd::{Simd, for_each_piece, with_simd};

pub fn rotary<const D: u32>(context: &mut Context<'_>, plan: &FusedRotary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let len = plan.row_len;
    let (outer, inner) = (out.size(1), out.size(2));
    let [input, cos, sin] = [plan.input, plan.cos, plan.sin].map(|it| (it.elements::<f32>(), HeadStrides::of(it)));
    fill_rows(context.threads(), out.nbytes(), out.elements_mut::<f32>(), len, &|first, out| {
        with_simd!(simd => for (index, out) in (first..).zip(out.chunks_exact_mut(len)) {
            let (matrix, row) = div_rem(index, inner);
            let (batch, head) = div_rem(matrix, outer);
            let start = |strides: HeadStrides| strides.offset(batch, head) + row * strides.row;
            let (input, cos, sin) = (&input.0[start(input.1)..], &cos.0[start(cos.1)..], &sin.0[start(sin.1)..]);
            if plan.interleaved {
                rotate_neighbours(input, cos, sin, out);
            } else {
                rotate_halves(simd, input, cos, sin, out);
            }
        });
    });
    Ok(())
}

#[inline(always)]
fn rotate_neighbours(input: &[f32], cos: &[f32], sin: &[f32], out: &mut [f32]) {
    let pairs = input.as_chunks::<2>().0;
    let out = out.as_chunks_mut::<2>().0;
    let (pairs, cos, sin) = (&pairs[..out.len()], &cos[..out.len()], &sin[..out.len()]);
    for index in 0..out.len() {
        let [a, b] = pairs[index];
        out[index] = [a * cos[index] - b * sin[index], b * cos[index] + a * sin[index]];
    }
}

#[inline(always)]
fn rotate_halves<S: Simd>(simd: S, input: &[f32], cos: &[f32], sin: &[f32], out: &mut [f32]) {
    let half = out.len() / 2;
    for_each_piece!(S::LANES, half, |first, count| {
        let low = first..first + count;
        let high = half + first..half + first + count;
        let (a, b) = (simd.read(&input[low.clone()]), simd.read(&input[high.clone()]));
        let (a_cos, b_sin) = (simd.mul(a, simd.read(&cos[low.clone()])), simd.mul(b, simd.read(&sin[low.clone()])));
        let (b_cos, a_sin) = (simd.mul(b, simd.read(&cos[high.clone()])), simd.mul(a, simd.read(&sin[high.clone()])));
        simd.write(&mut out[low], simd.sub(a_cos, b_sin));
        simd.write(&mut out[high], simd.add(b_cos, a_sin));
    });
}
