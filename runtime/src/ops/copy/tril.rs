//! `tril`

use crate::ops::require_rank;
use crate::{MAX_RANK, Result, Tensor, TensorMut};

pub struct Tril<'a> {
    pub input: &'a Tensor<'a>,
    pub rows: usize,
    pub columns: usize,
    pub diagonal: i64,
}

impl Tril<'_> {
    /// How many elements of a matrix's `row` are kept.
    pub fn kept_in(&self, row: usize) -> usize {
        self.diagonal.saturating_add(row as i64 + 1).clamp(0, self.columns as i64) as usize
    }
}

pub fn tril_out<'a>(input: &'a Tensor<'a>, diagonal: i64, out: &mut TensorMut<'_>) -> Result<Tril<'a>> {
    require_rank("self", input, 2..=MAX_RANK)?;
    out.prepare(input.dtype(), input.shape())?;
    Ok(Tril { input, rows: input.size(input.rank() - 2), columns: input.size(input.rank() - 1), diagonal })
}
