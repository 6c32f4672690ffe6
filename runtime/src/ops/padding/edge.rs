//! `reflection_pad` and `replication_pad`, in one to three dims.

use super::{Margin, margins};
use crate::internal::prelude::*;
use crate::ops::{BACKWARDS, Transfer, Window, require_rank};
use crate::tensor::Dims;
use crate::{Error, Result, Tensor, TensorMut};

pub struct EdgePad<'a> {
    pub input: &'a Tensor<'a>,
    pub reflects: bool,
    /// How many of the last dims are padded.
    dims: usize,
    margins: Dims<Margin>,
    out: Window,
}

impl EdgePad<'_> {
    /// A block for each choice of the part before the input, the input or the part after it, along each padded dim.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let blocks = (0..3usize.pow(self.dims as u32)).map(|mut choices| {
            let mut to = self.out;
            let mut from = Window::of(self.input);
            for (dim, margin) in self.margins.iter().enumerate().rev().take(self.dims) {
                (to, from) = match choices % 3 {
                    0 => margin.interior(dim, to, from),
                    1 => self.border(dim, 0..margin.start, to, from),
                    _ => self.border(dim, margin.end..to.shape.get(dim).copied().unwrap_or(0), to, from),
                };
                choices /= 3;
            }
            (to, from)
        });
        blocks.filter(|(to, _)| !to.shape.contains(&0)).map(|(to, from)| to.filled_from(&from))
    }

    /// The position in the input that the output's `position` along `dim` is a copy of.
    #[inline]
    pub fn source(&self, dim: usize, position: usize) -> usize {
        let position = (position as i64).wrapping_sub(self.margins.get(dim).map_or(0, |margin| margin.before));
        let edge = position.clamp(0, self.input.size(dim) as i64 - 1);
        (if self.reflects { edge.wrapping_add(edge.wrapping_sub(position)) } else { edge }) as usize
    }

    /// The positions in a row of the output that hold the input's row, or what is left of it.
    pub fn row_interior(&self) -> core::ops::Range<usize> {
        self.margins.last().map_or(0..0, |margin| margin.start..margin.end)
    }

    fn border(&self, dim: usize, range: core::ops::Range<usize>, to: Window, from: Window) -> (Window, Window) {
        let source = self.source(dim, range.start);
        let step = if self.reflects { BACKWARDS } else { 0 };
        (to.sliced(dim, range.start, range.len(), 1), from.sliced(dim, source, range.len(), step))
    }
}

pub fn reflection_pad<'a, const DIMS: usize>(
    input: &'a Tensor<'a>,
    padding: &[i64],
    out: &mut TensorMut<'_>,
) -> Result<EdgePad<'a>> {
    edge_pad(input, padding, DIMS, true, out)
}

pub fn replication_pad<'a, const DIMS: usize>(
    input: &'a Tensor<'a>,
    padding: &[i64],
    out: &mut TensorMut<'_>,
) -> Result<EdgePad<'a>> {
    edge_pad(input, padding, DIMS, false, out)
}

fn edge_pad<'a>(
    input: &'a Tensor<'a>,
    padding: &[i64],
    dims: usize,
    reflects: bool,
    out: &mut TensorMut<'_>,
) -> Result<EdgePad<'a>> {
    require_rank("self", input, dims + 1..=dims + 2)?;
    // As for any list of a fixed length, one item stands for all.
    let same = [padding.first().copied().unwrap_or(0); 6];
    let padding = if padding.len() == 1 { same.get(..2 * dims).debug_unwrap() } else { padding };
    if padding.len() != 2 * dims {
        return Err(Error::invalid("padding", "has {} items, but needs {}").with(padding.len()).with(2 * dims));
    }
    if input.shape().iter().rev().take(dims + 1).any(|&size| size == 0) {
        return Err(Error::invalid("self", "may be empty only in its batch dim"));
    }
    for (&[before, after], &size) in padding.as_chunks().0.iter().zip(input.shape().iter().rev()) {
        if reflects && before.max(after) >= size as i64 {
            return Err(Error::invalid("padding", "is {}, but must be under the dim's size of {}")
                .with(before.max(after))
                .with(size));
        }
    }
    let (shape, margins) = margins("padding", input, padding)?;
    if shape.iter().rev().take(dims).any(|&size| size == 0) {
        return Err(Error::invalid("padding", "leaves nothing of `self`"));
    }
    out.prepare(input.dtype(), &shape)?;
    Ok(EdgePad { input, reflects, dims, margins, out: Window::of(out) })
}
