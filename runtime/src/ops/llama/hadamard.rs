//! `llama::fast_hadamard_transform.out`

use crate::ops::require_rank;
use crate::{Error, MAX_RANK, Result, Tensor, TensorMut};

/// The order of the one Hadamard matrix that is used besides those of the powers of two.
pub const WILLIAMSON_ORDER: usize = 28;

/// Williamson's construction, from four circulant matrices of order 7.
pub const WILLIAMSON: [[f32; WILLIAMSON_ORDER]; WILLIAMSON_ORDER] = {
    const FIRST_ROWS: [&[u8; 7]; 4] = [b"+------", b"++----+", b"+-+--+-", b"+--++--"];
    const BLOCK_SIGNS: [&[u8; 4]; 4] = [b"++++", b"-+-+", b"-++-", b"--++"];
    let mut matrix = [[0.0; WILLIAMSON_ORDER]; WILLIAMSON_ORDER];
    let mut at = 0;
    while at < WILLIAMSON_ORDER * WILLIAMSON_ORDER {
        let (row, column) = (at / WILLIAMSON_ORDER, at % WILLIAMSON_ORDER);
        let sign = FIRST_ROWS[(row / 7) ^ (column / 7)][(column + 7 - row % 7) % 7];
        matrix[row][column] = if sign == BLOCK_SIGNS[row / 7][column / 7] { 1.0 } else { -1.0 };
        at += 1;
    }
    matrix
};

/// Transforms each run of `block` elements, and scales it by `1 / sqrt(block)`. If a row is [`WILLIAMSON_ORDER`]
/// blocks, they are then mixed by that matrix, with no further scaling.
pub struct Hadamard<'a> {
    pub input: &'a Tensor<'a>,
    pub row_len: usize,
    /// A power of two, unless the input is empty.
    pub block: usize,
}

pub fn fast_hadamard_transform<'a>(mat: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Hadamard<'a>> {
    require_rank("mat", mat, 1..=MAX_RANK)?;
    let row_len = mat.size(mat.rank() - 1);
    let block = if row_len.is_multiple_of(WILLIAMSON_ORDER) { row_len / WILLIAMSON_ORDER } else { row_len };
    if !block.is_power_of_two() && !mat.is_empty() {
        let error = Error::invalid("mat", "has size {} in its last dim, but must have a power of two, or 28 times one");
        return Err(error.with(row_len));
    }
    out.prepare(mat.dtype(), mat.shape())?;
    Ok(Hadamard { input: mat, row_len, block })
}
