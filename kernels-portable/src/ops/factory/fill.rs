//! Tensors that hold one value throughout, or none in particular.

use rushlight_runtime::internal::ops::factory::{Empty, Fill};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::cast::scalar_bytes;
use crate::parts::fill_rows;
use crate::simd::vectorize;

pub fn empty<const D: u32>(_: &mut Context<'_>, _: &Empty, _: &mut TensorMut<'_>) -> Result<()> {
    Ok(())
}

pub fn fill<const D: u32>(context: &mut Context<'_>, plan: &Fill, out: &mut TensorMut<'_>) -> Result<()> {
    let element = scalar_bytes::<D>(plan.value, out.dtype())?;
    let width = out.dtype().size();
    // Every width divides the pattern's, so one loop serves them all.
    let pattern: [u8; 32] = core::array::from_fn(|i| element[i & (width - 1) & 15]);
    fill_rows(context.threads(), out.nbytes(), out.bytes_mut(), width, &|_, out| {
        let (whole, rest) = out.as_chunks_mut();
        vectorize(
            #[inline(always)]
            move || whole.fill(pattern),
        );
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
    Ok(())
}
