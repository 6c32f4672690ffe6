//! How often each slice is repeated, and the errors that kernels find in those counts.

use crate::ops::{INDEX_DTYPES, require_dtype, require_rank};
use crate::{Error, Result, Tensor};

#[derive(Clone, Copy, Debug)]
pub enum Counts<'a> {
    /// An int32 or int64 count for each slice.
    Each(&'a Tensor<'a>),
    /// A tensor of one int32 or int64 count, for every slice.
    Shared(&'a Tensor<'a>),
    /// The same count for every slice, already checked against the total.
    Fixed(usize),
}

impl<'a> Counts<'a> {
    pub(super) fn new(repeats: &'a Tensor<'a>, slices: usize) -> Result<Self> {
        require_dtype("repeats", repeats, INDEX_DTYPES)?;
        require_rank("repeats", repeats, 0..=1)?;
        match repeats.numel() {
            1 => Ok(Self::Shared(repeats)),
            counts if counts == slices => Ok(Self::Each(repeats)),
            counts => {
                Err(Error::invalid("repeats", "has {} counts, but there are {} slices").with(counts).with(slices))
            }
        }
    }
}

/// The first count that is negative. It outranks the other errors in the counts.
pub fn negative_count(count: i64) -> Error {
    Error::invalid("repeats", "must not be negative, but has {}").with(count)
}

/// The counts add up past `i64::MAX`, or past what this machine can address.
pub fn total_overflows() -> Error {
    Error::invalid("repeats", "adds up to more than a tensor can hold")
}

/// The counts add up to `total`, where `output_size` or the gradient's length says `expected`.
pub fn wrong_total(total: usize, expected: usize) -> Error {
    Error::invalid("repeats", "adds up to {}, but the repeated length is given as {}").with(total).with(expected)
}
