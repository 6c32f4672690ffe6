//! `randperm` and `multinomial`

use super::{Draw, Generator};
use crate::internal::prelude::*;
use crate::ops::{integer_range, require_rank, to_positive, to_size};
use crate::{DType, Error, Result, Tensor, TensorMut};

pub fn randperm_out(n: i64, out: &mut TensorMut<'_>) -> Result<Draw> {
    let len = to_size("n", n)?;
    let dtype = out.dtype_or(DType::I64);
    let greatest = match dtype {
        DType::BF16 => 1 << half::bf16::MANTISSA_DIGITS,
        DType::F16 => 1 << half::f16::MANTISSA_DIGITS,
        DType::F32 => 1 << f32::MANTISSA_DIGITS,
        _ => integer_range(dtype).1,
    };
    if n - 1 > greatest {
        return Err(Error::invalid("n", "is {}, but {dtype} counts only to {}").with(n).with(dtype).with(greatest));
    }
    out.prepare(dtype, &[len]).map(|()| Draw)
}

/// Draws `samples` indices into each row of `weights`, with chances in proportion to them.
pub struct Multinomial<'a> {
    pub weights: &'a Tensor<'a>,
    /// The length of a row, at least 1.
    pub categories: usize,
    pub samples: usize,
    /// Whether an index may come again. It is true for a single sample, where it makes no difference.
    pub replaces: bool,
}

pub fn multinomial_out<'a>(
    weights: &'a Tensor<'a>,
    num_samples: i64,
    replacement: bool,
    _: Option<Generator>,
    out: &mut TensorMut<'_>,
) -> Result<Multinomial<'a>> {
    require_rank("self", weights, 1..=2)?;
    let samples = to_positive("num_samples", num_samples)?;
    let last = weights.rank() - 1;
    let categories = weights.size(last);
    if categories == 0 || !replacement && samples > categories {
        let error = Error::invalid("num_samples", "is {}, but there are only {} categories");
        return Err(error.with(samples).with(categories));
    }
    out.prepare(DType::I64, &weights.sizes().replaced(last, samples))?;
    Ok(Multinomial { weights, categories, samples, replaces: replacement || samples == 1 })
}
