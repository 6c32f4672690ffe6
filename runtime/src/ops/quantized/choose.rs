//! Choosing a scale and a zero point that cover the data, and zero.

use super::affine::{Bounds, bounds};
use crate::internal::prelude::*;
use crate::{DType, Error, Result, Tensor, TensorMut};

/// One choice for each run of `len` elements.
pub struct Choose<'a> {
    pub input: &'a Tensor<'a>,
    pub len: usize,
    pub bounds: Bounds,
    pub least_scale: f32,
    /// Whether the zero point is fitted to whichever end of the data gives the smaller error, or to the low end.
    pub fits_either_end: bool,
}

impl<'a> Choose<'a> {
    pub(in crate::ops) fn per_tensor(input: &'a Tensor<'a>, range: [i64; 2], eps: f64, dtype: DType) -> Result<Self> {
        let [least, most] = range;
        if least >= most {
            return Err(Error::invalid("quant_max", "is {}, but must be more than `quant_min`").with(most));
        }
        let bounds = bounds(range, dtype)?;
        Self { input, len: input.numel(), bounds, least_scale: eps as f32, fits_either_end: false }.unless_empty()
    }

    pub(in crate::ops) fn per_token(input: &'a Tensor<'a>) -> Result<Self> {
        let len = input.size(input.rank().wrapping_sub(1));
        Self { input, len, bounds: [-128.0, 127.0], least_scale: f32::EPSILON, fits_either_end: true }.unless_empty()
    }

    fn unless_empty(self) -> Result<Self> {
        if self.len == 0 { Err(Error::invalid("input", "has no elements to choose from")) } else { Ok(self) }
    }

    /// The scale and zero point for data from `low` to `high`, which lie on either side of zero.
    pub fn parameters(&self, low: f32, high: f32) -> (f64, i64) {
        let [least, most] = self.bounds.map(|bound| bound as f32);
        let spread = (high - low) / (most - least);
        let scale = if spread < self.least_scale { self.least_scale } else { spread };
        let (low, high) = (low / scale, high / scale);
        let zero_point = match self.fits_either_end {
            true if (least + low) + (most + high) > 0.0 => least - low,
            true => most - high,
            false => least - libm::roundevenf(low),
        };
        (scale.into(), libm::roundevenf(zero_point.max(least).min(most)) as i64)
    }
}

pub fn choose_per_tensor<'a>(
    input: &'a Tensor<'a>,
    least: i64,
    most: i64,
    eps: f64,
    dtype: DType,
    scale: &mut TensorMut<'_>,
    zero_point: &mut TensorMut<'_>,
) -> Result<Choose<'a>> {
    let plan = Choose::per_tensor(input, [least, most], eps, dtype)?;
    prepare(plan, &[1], scale, zero_point)
}

pub fn choose_per_token<'a>(
    input: &'a Tensor<'a>,
    _: DType,
    scales: &mut TensorMut<'_>,
    zero_points: &mut TensorMut<'_>,
) -> Result<Choose<'a>> {
    let last = input.rank().wrapping_sub(1);
    let plan = Choose::per_token(input)?;
    prepare(plan, &input.sizes().replaced(last, 1), scales, zero_points)
}

fn prepare<'a>(
    plan: Choose<'a>,
    shape: &[usize],
    scales: &mut TensorMut<'_>,
    zero_points: &mut TensorMut<'_>,
) -> Result<Choose<'a>> {
    scales.prepare(DType::F64, shape)?;
    zero_points.prepare(DType::I64, shape).map(|()| plan)
}
