//! Which dims are reduced, and the walks that follow from that.

use crate::ops::wrap_dim;
use crate::tensor::{Shape, Walk};
use crate::{DType, Error, Meta, Result, Tensor};

/// The slice for an output's `i`-th element is at `kept(out).offset(i)` plus each offset of `reduced()`.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub input: &'a Tensor<'a>,
    /// What the elements are cast to before they are combined.
    pub dtype: DType,
    /// A bit for each reduced dim.
    dims: u32,
    keepdim: bool,
}

impl<'a> Reduction<'a> {
    /// Over every dim.
    pub(super) fn whole(input: &'a Tensor<'a>, keepdim: bool) -> Self {
        Self { input, dtype: input.dtype(), dims: u32::MAX, keepdim }
    }

    /// Over exactly `dims`.
    pub(super) fn listed(input: &'a Tensor<'a>, dims: &[i64], keepdim: bool) -> Result<Self> {
        let mut plan = Self { dims: 0, ..Self::whole(input, keepdim) };
        for &dim in dims {
            let dim = wrap_dim("dim", dim, input.rank())?;
            if plan.reduces(dim) {
                return Err(Error::invalid("dim", "names dim {} twice").with(dim));
            }
            plan.dims |= 1 << dim;
        }
        Ok(plan)
    }

    /// Over `dims`, where none or an empty list means every dim.
    pub(super) fn new(input: &'a Tensor<'a>, dims: Option<&[i64]>, keepdim: bool) -> Result<Self> {
        match dims {
            None | Some([]) => Ok(Self::whole(input, keepdim)),
            Some(dims) => Self::listed(input, dims, keepdim),
        }
    }

    pub(super) fn cast_to(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// The shape of the results.
    pub(super) fn shape(&self) -> Shape {
        let dims = (0..self.input.rank()).filter(|&dim| self.keepdim || !self.reduces(dim));
        dims.map(|dim| if self.reduces(dim) { 1 } else { self.input.size(dim) }).collect()
    }

    /// The elements in each slice.
    pub fn count(&self) -> usize {
        self.reduced_dims().map(|dim| self.input.size(dim)).product()
    }

    /// Where each slice starts in the input, in the memory order of `out`.
    #[inline(never)]
    pub fn kept(&self, out: &Meta) -> Walk {
        let sources: Shape = (0..self.input.rank()).filter(|&dim| self.keepdim || !self.reduces(dim)).collect();
        let dims = out.dim_order().iter().filter_map(|&dim| sources.get(usize::from(dim)).copied());
        Walk::over(self.input, dims.filter(|&dim| !self.reduces(dim)))
    }

    /// Over a slice, in the order that it lies in memory.
    pub fn reduced(&self) -> Walk {
        Walk::over(self.input, self.input.dim_order().iter().copied().map(usize::from).filter(|&dim| self.reduces(dim)))
    }

    /// Over a slice in row-major order, for results that are positions in it.
    pub fn reduced_in_order(&self) -> Walk {
        Walk::over(self.input, self.reduced_dims())
    }

    pub(super) fn reduced_dims(&self) -> impl Iterator<Item = usize> {
        (0..self.input.rank()).filter(|&dim| self.reduces(dim))
    }

    fn reduces(&self, dim: usize) -> bool {
        self.dims >> dim & 1 != 0
    }
}
