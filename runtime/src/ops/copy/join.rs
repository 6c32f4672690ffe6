//! `cat` and `stack`

use super::CopyView;
use crate::internal::prelude::*;
use crate::ops::{Window, cast_target, promote_types, require_rank, require_same_shape, wrap_dim};
use crate::{Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

pub struct Join<'a> {
    tensors: &'a [Tensor<'a>],
    dim: usize,
    /// Whether `dim` is new.
    stacks: bool,
    out: Window,
}

impl<'a> Join<'a> {
    /// The copy of each tensor into its place. Its dtype may differ from the output's.
    pub fn pieces(&self) -> impl Iterator<Item = CopyView<'a>> {
        let tensors = self.tensors.iter().filter(|tensor| !tensor.is_empty());
        tensors.scan(0, |position, input| {
            let start = *position;
            let len = if self.stacks { 1 } else { input.size(self.dim) };
            *position += len;
            let place =
                if self.stacks { self.out.selected(self.dim, start) } else { self.out.sliced(self.dim, start, len, 1) };
            Some(CopyView { input, transfer: place.filled_from(&Window::of(input)) })
        })
    }

    fn new(
        tensors: &'a [Tensor<'a>],
        dim: usize,
        stacks: bool,
        shape: &[usize],
        out: &mut TensorMut<'_>,
    ) -> Result<Self> {
        let common = tensors.iter().map(|tensor| tensor.dtype()).fold(crate::DType::Bool, promote_types);
        out.prepare(cast_target(out, common)?, shape)?;
        Ok(Self { tensors, dim, stacks, out: Window::of(out) })
    }
}

pub fn cat_out<'a>(tensors: &'a [Tensor<'a>], dim: i64, out: &mut TensorMut<'_>) -> Result<Join<'a>> {
    first(tensors)?;
    // For old code's sake, PyTorch lets a tensor of shape `[0]` join any others.
    let counted = || tensors.iter().filter(|tensor| tensor.shape() != [0]);
    let Some(model) = counted().next() else { return Join::new(tensors, 0, false, &[0], out) };
    require_rank("tensors", model, 1..=MAX_RANK)?;
    let dim = wrap_dim("dim", dim, model.rank())?;
    let mut total = 0usize;
    for tensor in counted() {
        require_same_shape("tensors", tensor.shape(), &model.sizes().replaced(dim, tensor.size(dim)))?;
        total = total.saturating_add(tensor.size(dim));
    }
    Join::new(tensors, dim, false, &model.sizes().replaced(dim, total), out)
}

pub fn stack_out<'a>(tensors: &'a [Tensor<'a>], dim: i64, out: &mut TensorMut<'_>) -> Result<Join<'a>> {
    let model = first(tensors)?;
    let dim = wrap_dim("dim", dim, model.rank() + 1)?;
    tensors.iter().try_for_each(|tensor| require_same_shape("tensors", tensor.shape(), model.shape()))?;
    Join::new(tensors, dim, true, &model.sizes().inserted(dim, tensors.len())?, out)
}

fn first<'t>(tensors: &'t [Tensor<'_>]) -> Result<&'t Meta> {
    tensors.first().map(Tensor::meta).ok_or_else(|| Error::invalid("tensors", "must not be empty"))
}
