//! `grid_sampler_2d`

use crate::ops::{require_dtype, require_rank, require_same_shape};
use crate::{DTypeSet, Error, Result, Tensor, TensorMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Bilinear,
    Nearest,
    Bicubic,
}

/// What lies outside the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    Zeros,
    Border,
    Reflection,
}

pub struct GridSample<'a> {
    pub input: &'a Tensor<'a>,
    /// `[N, H, W, 2]`: an x and a y, from -1 to 1 across the image, for each output pixel.
    pub grid: &'a Tensor<'a>,
    pub interpolation: Interpolation,
    pub outside: Outside,
    pub aligns_corners: bool,
}

pub fn grid_sampler_2d_out<'a>(
    input: &'a Tensor<'a>,
    grid: &'a Tensor<'a>,
    interpolation_mode: i64,
    padding_mode: i64,
    aligns_corners: bool,
    out: &mut TensorMut<'_>,
) -> Result<GridSample<'a>> {
    require_rank("input", input, 4..=4)?;
    if input.size(2) == 0 || input.size(3) == 0 {
        return Err(Error::invalid("input", "must have at least one pixel"));
    }
    require_dtype("grid", grid, DTypeSet::of(&[input.dtype()]))?;
    require_same_shape("grid", grid.shape(), &[input.size(0), grid.size(1), grid.size(2), 2])?;
    let interpolations = [Interpolation::Bilinear, Interpolation::Nearest, Interpolation::Bicubic];
    let interpolation = mode("interpolation_mode", interpolation_mode, interpolations)?;
    let outside = mode("padding_mode", padding_mode, [Outside::Zeros, Outside::Border, Outside::Reflection])?;
    out.prepare(input.dtype(), &[input.size(0), input.size(1), grid.size(1), grid.size(2)])?;
    Ok(GridSample { input, grid, interpolation, outside, aligns_corners })
}

fn mode<T: Copy>(name: &'static str, number: i64, modes: [T; 3]) -> Result<T> {
    let chosen = usize::try_from(number).ok().and_then(|number| modes.get(number).copied());
    chosen.ok_or_else(|| Error::invalid(name, "is {}, but must be 0, 1 or 2").with(number))
}
