//! A convolution's weights, scaled by its batch norm and laid out for the method that suits it.

use rushlight_runtime::internal::glue;
use rushlight_runtime::internal::ops::convolution::Convolution;
use rushlight_runtime::{Result, Tensor};

use super::winograd;
use crate::gemm::{PANEL, Packed};
use crate::ops::convolution::{Depthwise, Volume};

const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::optimize) enum Method {
    /// For each group, panels of filters by tap and then by channel.
    Product,
    /// Every filter's weight, for each tap.
    Depthwise,
    /// Panels of filters by channel, for each point of a transformed tile.
    Winograd,
    /// As for a product, for each phase of the stride in turn.
    Transposed,
}

impl Method {
    /// Winograd's method takes the memory that it adds out of `spare`.
    pub(in crate::optimize) fn choose(plan: &Convolution<'_>, spare: &mut usize) -> Option<Self> {
        let (filters, channels) = (plan.weight.size(0), plan.weight.size(1));
        if plan.transposed {
            let is_plain = plan.groups == 1 && plan.slides.iter().all(|slide| slide.dilation == 1);
            return (is_plain && !plan.weight.is_empty()).then_some(Self::Transposed);
        }
        if Depthwise::suits(plan) && filters >= 8 {
            return Some(Self::Depthwise);
        }
        let is_dense = plan.groups == 1
            && plan.weight.shape()[2..] == [3, 3]
            && plan.slides.iter().all(|slide| slide.stride == 1 && slide.dilation == 1);
        // With fewer channels the transforms cost more than they save, and with fewer pixels the larger weights do.
        let is_large = [filters, channels].iter().all(|&count| count >= 16 && count.is_multiple_of(8))
            && plan.out_shape[2..].iter().all(|&size| size >= 11);
        let growth = |method| Filters::new(method, plan).len().saturating_sub(plan.weight.numel());
        if is_dense
            && is_large
            && let Some(rest) = spare.checked_sub(growth(Self::Winograd).saturating_mul(4))
        {
            *spare = rest;
            return Some(Self::Winograd);
        }
        // Small groups would leave most of each panel to padding.
        (!plan.weight.is_empty() && (plan.groups == 1 || filters / plan.groups >= 4)).then_some(Self::Product)
    }

    pub(super) fn from_code(code: i64) -> Result<Self> {
        let methods = [Self::Product, Self::Depthwise, Self::Winograd, Self::Transposed];
        methods.into_iter().find(|&method| method as i64 == code).ok_or_else(glue::mismatch)
    }
}

/// The layout of one constant: a panel's width for the bounds, then the biases, then the weights.
#[derive(Clone, Copy)]
pub(in crate::optimize) struct Filters {
    pub(in crate::optimize) method: Method,
    groups: usize,
    count: usize,
    /// The weights of each filter, once packed.
    terms: usize,
    /// Down and across, the taps and how far apart those of one phase are.
    taps: [[usize; 2]; 2],
}

/// The parts of the constant.
pub(super) struct Parts<'a> {
    pub bounds: Option<[f32; 2]>,
    pub bias: &'a [f32],
    pub weights: &'a [f32],
}

impl Filters {
    pub(in crate::optimize) fn new(method: Method, plan: &Convolution<'_>) -> Self {
        let (count, sizes) = (plan.out_shape[1], Volume::new(plan.weight).sizes);
        let terms = match method {
            Method::Winograd => sizes[1].saturating_mul(winograd::POINTS),
            _ => plan.weight.numel() / count.max(1),
        };
        let taps = [1, 2].map(|axis| [sizes[axis + 2], if plan.transposed { plan.slides[axis].stride } else { 1 }]);
        Self { method, groups: if method == Method::Product { plan.groups } else { 1 }, count, terms, taps }
    }

    /// For the phase that has the tap at `[y, x]`: where its weights start, and its taps down and across.
    pub(super) fn phase(self, at: [usize; 2]) -> (usize, [usize; 2]) {
        let [[above, height], [before, width]] = [0, 1].map(|axis| {
            let ([taps, period], first) = (self.taps[axis], at[axis] % self.taps[axis][1]);
            [first * (taps / period) + first.min(taps % period), (taps - first).div_ceil(period)]
        });
        let [[rows, _], [columns, _]] = self.taps;
        ((above * columns + height * before) * (self.group_len() / (rows * columns)), [height, width])
    }

    pub(in crate::optimize) fn len(self) -> usize {
        self.group_len().saturating_mul(self.groups).saturating_add(self.weights_start())
    }

    /// The floats of one group's weights.
    pub(super) fn group_len(self) -> usize {
        Packed::<f32>::len(self.count / self.groups, self.terms)
    }

    fn weights_start(self) -> usize {
        PANEL + self.count.next_multiple_of(PANEL)
    }

    pub(super) fn parts(self, packed: &[f32]) -> Result<Parts<'_>> {
        let &[low, high, ..] = packed.get(..self.len()).ok_or_else(glue::mismatch)? else {
            return Err(glue::mismatch());
        };
        let (header, weights) = packed.split_at(self.weights_start());
        Ok(Parts { bounds: Some([low, high]).filter(|&bounds| bounds != UNBOUNDED), bias: &header[PANEL..], weights })
    }

    /// `affine` gives a filter's scale and bias.
    pub(in crate::optimize) fn pack(
        self,
        weight: &Tensor<'_>,
        affine: &dyn Fn(usize) -> (f32, f32),
        bounds: [f32; 2],
        packed: &mut [f32],
    ) -> Result<()> {
        let (Volume { mut sizes, mut strides }, data) = (Volume::new(weight), weight.data::<f32>()?);
        if self.method == Method::Transposed {
            sizes.swap(0, 1);
            strides.swap(0, 1);
        }
        let [filters, channels, _, height, width] = sizes;
        let taps = || (0..height).flat_map(move |y| (0..width).map(move |x| [y, x]));
        packed.fill(0.0);
        packed[..2].copy_from_slice(&bounds);
        let (header, weights) = packed.split_at_mut(self.weights_start());
        for (filter, bias) in header[PANEL..][..filters].iter_mut().enumerate() {
            let scale;
            (scale, *bias) = affine(filter);
            let (group, column) = (filter / (filters / self.groups), filter % (filters / self.groups));
            let place = |term: usize, depth: usize| (column / PANEL * depth + term) * PANEL + column % PANEL;
            let value = |channel: usize, y: usize, x: usize| {
                scale * data[filter * strides[0] + channel * strides[1] + y * strides[3] + x * strides[4]]
            };
            match self.method {
                Method::Winograd => {
                    for channel in 0..channels {
                        let points = winograd::transform_filter(|y, x| value(channel, y, x));
                        for (point, value) in points.into_iter().enumerate() {
                            weights[point * Packed::<f32>::len(filters, channels) + place(channel, channels)] = value;
                        }
                    }
                }
                Method::Depthwise => {
                    taps().for_each(|[y, x]| weights[(y * width + x) * filters + filter] = value(0, y, x))
                }
                Method::Product | Method::Transposed => {
                    for [y, x] in taps() {
                        let (start, [down, across]) = self.phase([y, x]);
                        let (panels, tap) = (
                            &mut weights[group * self.group_len() + start..],
                            y / self.taps[0][1] * across + x / self.taps[1][1],
                        );
                        for channel in 0..channels {
                            panels[place(tap * channels + channel, down * across * channels)] = value(channel, y, x);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
