//! `llama::fast_hadamard_transform.out`

use rushlight_runtime::internal::ops::llama::{Hadamard, WILLIAMSON, WILLIAMSON_ORDER};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use crate::cast::Reader;
use crate::ops::fused::staging::Order;
use crate::parts::fill_rows;
use crate::simd::{Simd, for_each_piece, sqrt, with_simd};

pub fn hadamard<const D: u32>(context: &mut Context<'_>, plan: &Hadamard<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let Hadamard { input, row_len, block } = *plan;
    let input = Reader::<f32>::new::<D>(input)?;
    let threads = context.threads();
    let scale = 1.0 / sqrt(block as f32);
    Order::Contiguous.write(threads, out, context.scratch(), &mut |out, _| {
        fill_rows(threads, 4 * size_of_val(out), out, row_len, &|first, out| {
            with_simd!(simd => for (index, row) in (first..).zip(out.chunks_exact_mut(row_len)) {
                input.read(index * row_len, 1, row);
                for block in row.chunks_exact_mut(block) {
                    transform(block, scale);
                }
                if block != row_len {
                    mix_blocks(simd, row, block);
                }
            });
        });
        Ok(())
    })
}

pub fn hadamard_scratch(_: &Context<'_>, plan: &Hadamard<'_>) -> ScratchSize {
    ScratchSize::exactly(Order::Contiguous.staging_bytes(plan.input))
}

#[inline(always)]
fn transform(block: &mut [f32], scale: f32) {
    const UNROLLED: usize = 8;
    let mut distance = 1;
    if block.len() >= UNROLLED {
        // The first stages pair near neighbours, and become shuffles only if their distances are constants.
        for run in block.as_chunks_mut::<UNROLLED>().0 {
            butterflies(run, 1);
            butterflies(run, 2);
            butterflies(run, 4);
        }
        distance = UNROLLED;
    }
    while distance < block.len() {
        butterflies(block, distance);
        distance *= 2;
    }
    for element in block {
        *element *= scale;
    }
}

#[inline(always)]
fn butterflies(values: &mut [f32], distance: usize) {
    for run in values.chunks_exact_mut(2 * distance) {
        let (low, high) = run.split_at_mut(distance);
        for (a, b) in low.iter_mut().zip(high) {
            (*a, *b) = (*a + *b, *a - *b);
        }
    }
}

#[inline(always)]
fn mix_blocks<S: Simd>(simd: S, row: &mut [f32], block: usize) {
    for_each_piece!(S::LANES, block, |first, count| {
        let mut terms = [simd.splat(0.0); WILLIAMSON_ORDER];
        for (index, term) in terms.iter_mut().enumerate() {
            *term = simd.read(&row[index * block + first..][..count]);
        }
        for (index, signs) in WILLIAMSON.iter().enumerate() {
            let mut sum = simd.splat(0.0);
            for (&sign, &term) in signs.iter().zip(&terms) {
                sum = simd.fma(simd.splat(sign), term, sum);
            }
            simd.write(&mut row[index * block + first..][..count], sum);
        }
    });
}
