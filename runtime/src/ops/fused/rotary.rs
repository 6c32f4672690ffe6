//! `fused::rotary.out`, the rotary position embedding.

use super::require_same_dtype;
use crate::internal::prelude::*;
use crate::ops::{broadcast_shapes, require_rank, require_same_shape};
use crate::tensor::Shape;
use crate::{Error, Result, Tensor, TensorMut};

/// Turns pairs `(a, b)` of each row to `(a * cos - b * sin, b * cos + a * sin)`.
///
/// The first three dims of the input count rows, and broadcast with those of the tables.
pub struct FusedRotary<'a> {
    pub input: &'a Tensor<'a>,
    pub cos: &'a Tensor<'a>,
    pub sin: &'a Tensor<'a>,
    /// Even.
    pub row_len: usize,
    /// Whether a pair is the input's fifth dim, and has one cosine and sine. Otherwise it is an element of each half of
    /// the fourth, and has one for each element.
    pub interleaved: bool,
}

pub fn fused_rotary_out<'a>(
    input: &'a Tensor<'a>,
    cos: &'a Tensor<'a>,
    sin: &'a Tensor<'a>,
    interleaved: bool,
    out: &mut TensorMut<'_>,
) -> Result<FusedRotary<'a>> {
    let rank = if interleaved { 5 } else { 4 };
    require_rank("input", input, rank..=rank)?;
    let (width, last) = (input.size(3), input.size(rank - 1));
    if interleaved && last != 2 || !last.is_multiple_of(2) {
        return Err(Error::invalid("input", "has size {} in its last dim, which is not made of pairs").with(last));
    }
    let mut rows = Shape::from_slice(&input.shape()[..3])?;
    for (name, table) in [("cos", cos), ("sin", sin)] {
        require_rank(name, table, 1..=4)?;
        require_same_dtype(name, table, input)?;
        let last = table.rank() - 1;
        require_same_shape(name, table.shape(), &table.sizes().replaced(last, width))?;
        rows = broadcast_shapes(&rows, name, &table.shape()[..last])?;
    }
    let shape: Shape = rows.iter().chain(&input.shape()[3..]).copied().collect();
    out.prepare(input.dtype(), &shape)?;
    Ok(FusedRotary { input, cos, sin, row_len: if interleaved { 2 * width } else { width }, interleaved })
}
