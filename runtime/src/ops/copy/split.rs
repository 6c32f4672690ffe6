//! `split_copy`, `split_with_sizes_copy` and `unbind_copy`

use super::slice::existing_dim;
use crate::internal::prelude::*;
use crate::ops::{Transfer, Window, to_size};
use crate::{Error, Meta, Result, Tensor, TensorMut};

/// The outputs are consecutive pieces of `input` along `dim`.
pub struct Split<'a> {
    pub input: &'a Tensor<'a>,
    dim: usize,
}

impl Split<'_> {
    /// The copy of the piece at `position` into `out`. It moves `position` on to the next.
    pub fn transfer(&self, position: &mut usize, out: &Meta) -> Transfer {
        let whole = Window::of(self.input);
        let start = *position;
        let keeps_dim = out.rank() == self.input.rank();
        *position += if keeps_dim { out.size(self.dim) } else { 1 };
        let piece = if keeps_dim {
            whole.sliced(self.dim, start, out.size(self.dim), 1)
        } else {
            whole.selected(self.dim, start)
        };
        Window::of(out).filled_from(&piece)
    }
}

pub fn split_copy_tensor_out<'a>(
    input: &'a Tensor<'a>,
    split_size: i64,
    dim: i64,
    outs: &mut [TensorMut<'_>],
) -> Result<Split<'a>> {
    let (dim, _) = existing_dim(input, dim)?;
    let most = to_size("split_size", split_size.min(isize::MAX as i64))?;
    let size = input.size(dim);
    if most == 0 && size > 0 {
        return Err(Error::invalid("split_size", "may be 0 only for an empty dim, not one of size {}").with(size));
    }
    let shape_of = |piece: usize| input.sizes().replaced(dim, most.min(size - piece * most));
    TensorMut::prepare_list(outs, input.dtype(), size.div_ceil(most.max(1)).max(1), &shape_of)?;
    Ok(Split { input, dim })
}

pub fn split_with_sizes_copy_out<'a>(
    input: &'a Tensor<'a>,
    sizes: &[i64],
    dim: i64,
    outs: &mut [TensorMut<'_>],
) -> Result<Split<'a>> {
    let (dim, _) = existing_dim(input, dim)?;
    let total = sizes
        .iter()
        .try_fold(0usize, |total, &size| to_size("split_sizes", size).map(|size| total.saturating_add(size)))?;
    if total != input.size(dim) {
        return Err(Error::invalid("split_sizes", "adds up to {}, but the dim has size {}")
            .with(total)
            .with(input.size(dim)));
    }
    let shape_of = |piece: usize| input.sizes().replaced(dim, sizes.get(piece).map_or(0, |&size| size as usize));
    TensorMut::prepare_list(outs, input.dtype(), sizes.len(), &shape_of)?;
    Ok(Split { input, dim })
}

pub fn unbind_copy_int_out<'a>(input: &'a Tensor<'a>, dim: i64, outs: &mut [TensorMut<'_>]) -> Result<Split<'a>> {
    let (dim, _) = existing_dim(input, dim)?;
    TensorMut::prepare_list(outs, input.dtype(), input.size(dim), &|_| input.sizes().removed(dim))?;
    Ok(Split { input, dim })
}
