//! A convolution's weights, scaled by its batch norm and laid out for the method that suits it.

use rushlight_runtime::internal::glue;
use rushlight_runtime::internal::ops::convolution::Convolution;
use rushlight_runtime::{Meta, Result, Tensor};

use super::winograd;
use crate::gemm::PANEL;
use crate::ops::convolution::Volume;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::optimize) enum Method {
    /// Panels of filters, by tap and then by channel.
    Product,
    /// Every filter's weight, for each tap.
    Depthwise,
    /// Panels of filters by channel, for each point of a transformed tile.
    Winograd,
}

impl Method {
    /// Winograd's method takes the memory that it adds out of `spare`.
    pub(in crate::optimize) fn choose(plan: &Convolution<'_>, spare: &mut usize) -> Option<Self> {
        let (filters, channels) = (plan.weight.size(0), plan.weight.size(1));
        if plan.groups > 1 {
            return (plan.groups == filters && channels == 1 && filters.is_multiple_of(8)).then_some(Self::Depthwise);
        }
        let is_dense = plan.weight.shape()[2..] == [3, 3]
            && plan.slides.iter().all(|slide| slide.stride == 1 && slide.dilation == 1);
        // With fewer channels the transforms cost more than they save, and with fewer pixels the larger weights do.
        let is_large = [filters, channels].iter().all(|&count| count >= 32 && count.is_multiple_of(8))
            && plan.out_shape[2..].iter().all(|&size| size >= 11);
        match spare.checked_sub(plan.weight.nbytes().saturating_mul(3)) {
            Some(rest) if is_dense && is_large => {
                *spare = rest;
                Some(Self::Winograd)
            }
            _ => (filters >= 8).then_some(Self::Product),
        }
    }
}

/// One constant holds all of this: a panel's width for the bounds, then the biases, then the weights.
pub(in crate::optimize) struct Filters<'a> {
    pub(super) method: Method,
    pub(super) bounds: [f32; 2],
    pub(super) bias: &'a [f32],
    pub(super) weights: &'a [f32],
}

impl<'a> Filters<'a> {
    pub(in crate::optimize) fn len(method: Method, weight: &Meta) -> usize {
        let (filters, terms) = (weight.size(0).next_multiple_of(PANEL), weight.numel() / weight.size(0));
        let terms = if method == Method::Winograd { weight.size(1).saturating_mul(winograd::POINTS) } else { terms };
        filters.saturating_mul(terms + 1).saturating_add(PANEL)
    }

    /// A query has no data, but the length tells Winograd's method from the others.
    pub(super) fn is_winograd(packed: &Meta, weight: &Meta) -> bool {
        packed.numel() != Self::len(Method::Product, weight)
    }

    pub(super) fn read(packed: &Tensor<'a>, plan: &Convolution<'_>) -> Result<Self> {
        let method = match plan.groups {
            1 if Self::is_winograd(packed, plan.weight) => Method::Winograd,
            1 => Method::Product,
            _ => Method::Depthwise,
        };
        let (header, rest) = packed.elements::<f32>().split_first_chunk::<PANEL>().ok_or_else(glue::mismatch)?;
        let (bias, weights) =
            rest.split_at_checked(plan.weight.size(0).next_multiple_of(PANEL)).ok_or_else(glue::mismatch)?;
        Ok(Self { method, bounds: [header[0], header[1]], bias, weights })
    }

    /// `affine` gives a filter's scale and bias.
    pub(in crate::optimize) fn pack(
        method: Method,
        weight: &Tensor<'_>,
        affine: &dyn Fn(usize) -> (f32, f32),
        bounds: [f32; 2],
        packed: &mut [f32],
    ) -> Result<()> {
        let (Volume { sizes: [filters, channels, _, height, width], strides }, data) =
            (Volume::new(weight), weight.data::<f32>()?);
        let (padded, taps) = (filters.next_multiple_of(PANEL), height * width);
        packed.fill(0.0);
        packed[..2].copy_from_slice(&bounds);
        let (biases, weights) = packed[PANEL..].split_at_mut(padded);
        for (filter, bias) in biases[..filters].iter_mut().enumerate() {
            let scale;
            (scale, *bias) = affine(filter);
            let place = |term: usize, depth: usize| (filter / PANEL * depth + term) * PANEL + filter % PANEL;
            for channel in 0..channels {
                let value = |y: usize, x: usize| {
                    scale * data[filter * strides[0] + channel * strides[1] + y * strides[3] + x * strides[4]]
                };
                if method == Method::Winograd {
                    for (point, value) in winograd::transform_filter(value).into_iter().enumerate() {
                        weights[point * padded * channels + place(channel, channels)] = value;
                    }
                    continue;
                }
                for y in 0..height {
                    for (x, tap) in (y * width..).take(width).enumerate() {
                        let at = if method == Method::Product {
                            place(tap * channels + channel, taps * channels)
                        } else {
                            tap * filters + filter
                        };
                        weights[at] = value(y, x);
                    }
                }
            }
        }
        Ok(())
    }
}
