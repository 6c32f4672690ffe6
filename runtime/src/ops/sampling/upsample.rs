//! The `upsample` operators, which shrink images too.

use super::{Filter, Resample};
use crate::ops::{Planes, image_size, require_rank, to_positive};
use crate::{Error, Meta, Result, Tensor, TensorMut};

/// The output's height and width, and any factors that the caller gave for them.
type Target = ([usize; 2], [Option<f64>; 2]);

fn target(input: &Meta, output_size: Option<&[i64]>, scale_factors: Option<&[f64]>) -> Result<Target> {
    let [height, width] = four_dim_size("input", input)?;
    match (output_size, scale_factors) {
        (Some(size), None) => Ok((given_size(size)?, [None; 2])),
        (None, Some(&[tall, wide])) => {
            let scaled = |size: usize, factor: f64| to_positive("scale_factors", (size as f64 * factor) as i64);
            Ok(([scaled(height, tall)?, scaled(width, wide)?], [Some(tall), Some(wide)]))
        }
        (None, Some(factors)) => Err(Error::invalid("scale_factors", "has {} items, but needs 2").with(factors.len())),
        _ => Err(Error::invalid("output_size", "or `scale_factors` must be given, and not both")),
    }
}

fn four_dim_size(name: &'static str, input: &Meta) -> Result<[usize; 2]> {
    require_rank(name, input, 4..=4).and_then(|()| image_size(name, input))
}

fn given_size(size: &[i64]) -> Result<[usize; 2]> {
    let (&[height, width] | &[height @ width]) = size else {
        return Err(Error::invalid("output_size", "has {} items, but needs 2").with(size.len()));
    };
    Ok([to_positive("output_size", height)?, to_positive("output_size", width)?])
}

/// The input's positions for each of the output's, along the height and the width.
fn scales(planes: &Planes<'_>, factors: [Option<f64>; 2], aligns_corners: bool) -> [f64; 2] {
    [0, 1].map(|dim| match (planes.input_size[dim] as f64, planes.out_size[dim] as f64, factors[dim]) {
        (_, ..=1.0, _) if aligns_corners => 0.0,
        (size, out_size, _) if aligns_corners => (size - 1.0) / (out_size - 1.0),
        (.., Some(factor)) if factor > 0.0 => 1.0 / factor,
        (size, out_size, _) => size / out_size,
    })
}

pub struct Nearest<'a> {
    pub planes: Planes<'a>,
    pub scales: [f32; 2],
}

impl Nearest<'_> {
    /// The input position that output position `at` copies, along `dim`: 0 for the height, 1 for the width.
    #[inline]
    pub fn source(&self, dim: usize, at: usize) -> usize {
        match (self.planes.input_size[dim & 1], self.planes.out_size[dim & 1]) {
            (size, out_size) if out_size == size => at,
            (size, out_size) if out_size == 2 * size => at / 2,
            (size, _) => ((at as f32 * self.scales[dim & 1]) as usize).min(size - 1),
        }
    }
}

pub fn upsample_nearest2d_vec_out<'a>(
    input: &'a Tensor<'a>,
    output_size: Option<&[i64]>,
    scale_factors: Option<&[f64]>,
    out: &mut TensorMut<'_>,
) -> Result<Nearest<'a>> {
    let (out_size, factors) = target(input, output_size, scale_factors)?;
    let planes = Planes::prepare(input, out_size, out)?;
    Ok(Nearest { planes, scales: scales(&planes, factors, false).map(|scale| scale as f32) })
}

pub fn upsample_bilinear2d_vec_out<'a>(
    input: &'a Tensor<'a>,
    output_size: Option<&[i64]>,
    aligns_corners: bool,
    scale_factors: Option<&[f64]>,
    out: &mut TensorMut<'_>,
) -> Result<Resample<'a>> {
    let (out_size, factors) = target(input, output_size, scale_factors)?;
    let planes = Planes::prepare(input, out_size, out)?;
    let filters = scales(&planes, factors, aligns_corners).map(|scale| Filter::Linear { scale, aligns_corners });
    Ok(Resample { planes, filters, divisor: None })
}

pub fn antialiased<'a, const CUBIC: bool>(
    input: &'a Tensor<'a>,
    output_size: &[i64],
    aligns_corners: bool,
    scales_h: Option<f64>,
    scales_w: Option<f64>,
    out: &mut TensorMut<'_>,
) -> Result<Resample<'a>> {
    four_dim_size("self", input)?;
    let planes = Planes::prepare(input, given_size(output_size)?, out)?;
    let filters =
        scales(&planes, [scales_h, scales_w], aligns_corners).map(|scale| Filter::Antialiased { scale, cubic: CUBIC });
    Ok(Resample { planes, filters, divisor: None })
}
