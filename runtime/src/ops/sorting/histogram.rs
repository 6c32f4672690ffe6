//! `histc`

use crate::ops::to_positive;
use crate::{Error, Result, Scalar, Tensor, TensorMut};

/// Counts the elements in each of `bins` equal parts of a range. The last part includes its end.
pub struct Histogram<'a> {
    pub input: &'a Tensor<'a>,
    pub bins: usize,
    /// If the ends are equal, the range is that of the data, and failing that it reaches 1 to either side.
    pub range: [f64; 2],
}

pub fn histc_out<'a>(
    input: &'a Tensor<'a>,
    bins: i64,
    min: Scalar,
    max: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Histogram<'a>> {
    let bins = to_positive("bins", bins)?;
    let range = [min.to_f64(), max.to_f64()];
    if range[0] != range[1] {
        require_range("min", range)?;
    }
    out.prepare(input.dtype(), &[bins])?;
    Ok(Histogram { input, bins, range })
}

/// Refuses a range that cannot be cut into bins.
pub fn require_range(name: &'static str, [least, most]: [f64; 2]) -> Result<()> {
    if least.is_finite() && most.is_finite() && least <= most {
        return Ok(());
    }
    Err(Error::invalid(name, "gives a range from {float} to {float}, which must be finite and rise")
        .with(least)
        .with(most))
}
