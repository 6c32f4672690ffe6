//! `grid_sampler_2d` and `grid_sampler_3d`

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
    /// `[N, H, W, 2]`: an x and a y, from -1 to 1 across the image, for each output pixel. A volume's has a z too.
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
    grid_sampler::<4>(input, grid, interpolation_mode, padding_mode, aligns_corners, out)
}

pub fn grid_sampler_3d_out<'a>(
    input: &'a Tensor<'a>,
    grid: &'a Tensor<'a>,
    interpolation_mode: i64,
    padding_mode: i64,
    aligns_corners: bool,
    out: &mut TensorMut<'_>,
) -> Result<GridSample<'a>> {
    grid_sampler::<5>(input, grid, interpolation_mode, padding_mode, aligns_corners, out)
}

fn grid_sampler<'a, const RANK: usize>(
    input: &'a Tensor<'a>,
    grid: &'a Tensor<'a>,
    interpolation_mode: i64,
    padding_mode: i64,
    aligns_corners: bool,
    out: &mut TensorMut<'_>,
) -> Result<GridSample<'a>> {
    require_rank("input", input, RANK..=RANK)?;
    if (2..RANK).any(|dim| input.size(dim) == 0) {
        return Err(Error::invalid("input", "must have at least one pixel"));
    }
    require_dtype("grid", grid, DTypeSet::of(&[input.dtype()]))?;
    let mut grid_shape: [usize; RANK] = core::array::from_fn(|dim| grid.size(dim));
    (grid_shape[0], grid_shape[RANK - 1]) = (input.size(0), RANK - 2);
    require_same_shape("grid", grid.shape(), &grid_shape)?;
    let interpolations = [Interpolation::Bilinear, Interpolation::Nearest, Interpolation::Bicubic];
    let interpolation = mode("interpolation_mode", interpolation_mode, interpolations)?;
    let outside = mode("padding_mode", padding_mode, [Outside::Zeros, Outside::Border, Outside::Reflection])?;
    let shape: [usize; RANK] = core::array::from_fn(|dim| if dim < 2 { input.size(dim) } else { grid.size(dim - 1) });
    out.prepare(input.dtype(), &shape)?;
    Ok(GridSample { input, grid, interpolation, outside, aligns_corners })
}

fn mode<T: Copy>(name: &'static str, number: i64, modes: [T; 3]) -> Result<T> {
    let chosen = usize::try_from(number).ok().and_then(|number| modes.get(number).copied());
    chosen.ok_or_else(|| Error::invalid(name, "is {}, but must be 0, 1 or 2").with(number))
}
