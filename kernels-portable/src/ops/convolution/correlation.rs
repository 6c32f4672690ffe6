//! The one form that convolution, transposed convolution and their gradients all take.

use rushlight_runtime::Meta;
use rushlight_runtime::internal::ops::convolution::Slide;
use rushlight_runtime::internal::prelude::*;

/// A tensor's sizes and strides as five dims: two leading ones, then depth, height and width.
#[derive(Clone, Copy)]
pub(crate) struct Volume {
    pub sizes: [usize; 5],
    pub strides: [usize; 5],
}

impl Volume {
    pub(crate) fn new(meta: &Meta) -> Self {
        let mut volume = Self { sizes: [1; 5], strides: [0; 5] };
        for (dim, (&size, &stride)) in meta.shape().iter().zip(meta.strides().iter()).enumerate() {
            let slot = if dim < 2 { dim } else { dim + 5 - meta.rank() };
            (volume.sizes[slot], volume.strides[slot]) = (size, stride);
        }
        volume
    }
}

/// Output `o` sums tap `t` times the input at `origin + o * step + t * tap_step`, where there is one.
///
/// `origin` and `tap_step` may be negative, so positions are computed with wrapping.
#[derive(Clone, Copy, Default)]
pub(crate) struct Axis {
    pub size: usize,
    pub outputs: usize,
    pub taps: usize,
    pub origin: usize,
    pub step: usize,
    pub tap_step: usize,
    pub input_stride: usize,
    pub weight_stride: usize,
    pub out_stride: usize,
}

impl Axis {
    #[inline(always)]
    pub(crate) fn position(&self, output: usize, tap: usize) -> usize {
        self.origin.wrapping_add(output.wrapping_mul(self.step)).wrapping_add(tap.wrapping_mul(self.tap_step))
    }

    /// Narrows a transposed convolution to the outputs at `phase` past a multiple of the stride. The same taps reach
    /// all of those, so no zeros are multiplied. Returns the first tap.
    fn narrow_to_phase(&mut self, slide: Slide, phase: usize) -> usize {
        let (mut common, mut rest) = (slide.stride, slide.dilation);
        while rest > 0 {
            (common, rest) = (rest, common % rest);
        }
        let period = slide.stride / common;
        let reached = |tap: usize| (phase + slide.padding) as isize - (tap * slide.dilation) as isize;
        let lands = |&tap: &usize| reached(tap).unsigned_abs().is_multiple_of(slide.stride);
        let first = (0..self.taps.min(period)).find(lands);
        let distance = first.map_or(0, reached);
        let origin = distance.unsigned_abs() / slide.stride;
        *self = Self {
            outputs: (self.outputs - phase).div_ceil(slide.stride),
            taps: first.map_or(0, |first| (self.taps - first).div_ceil(period)),
            origin: if distance < 0 { origin.wrapping_neg() } else { origin },
            step: 1,
            tap_step: (slide.dilation / common).wrapping_neg(),
            // A stride that saturates is never taken.
            weight_stride: self.weight_stride.saturating_mul(period),
            out_stride: self.out_stride.saturating_mul(slide.stride),
            ..*self
        };
        first.unwrap_or(0)
    }
}

/// For each image, group and filter, a sum over channels and taps at every output position.
#[derive(Clone, Copy)]
pub(crate) struct Correlation {
    pub images: usize,
    pub groups: usize,
    /// In each group.
    pub filters: usize,
    pub channels: usize,
    pub axes: [Axis; 3],
    /// By image, group and channel.
    pub input_strides: [usize; 3],
    /// By group, filter and channel.
    pub weight_strides: [usize; 3],
    /// By image, group and filter.
    pub out_strides: [usize; 3],
    pub weight_start: usize,
    pub out_start: usize,
}

impl Correlation {
    /// The convolution of `input` into `out`.
    pub(crate) fn forward([input, weight, out]: [Volume; 3], slides: &[Slide; 3], groups: usize) -> Self {
        let (channels, filters) = (input.sizes[1] / groups, out.sizes[1] / groups);
        Self {
            images: out.sizes[0],
            groups,
            filters,
            channels,
            axes: core::array::from_fn(|axis| Axis {
                size: input.sizes[axis + 2],
                outputs: out.sizes[axis + 2],
                taps: weight.sizes[axis + 2],
                origin: slides[axis].padding.wrapping_neg(),
                step: slides[axis].stride,
                tap_step: slides[axis].dilation,
                input_stride: input.strides[axis + 2],
                weight_stride: weight.strides[axis + 2],
                out_stride: out.strides[axis + 2],
            }),
            input_strides: [input.strides[0], channels * input.strides[1], input.strides[1]],
            weight_strides: [weight.sizes[0] / groups * weight.strides[0], weight.strides[0], weight.strides[1]],
            out_strides: [out.strides[0], filters * out.strides[1], out.strides[1]],
            weight_start: 0,
            out_start: 0,
        }
    }

    /// Calls `visit` with each phase of the transposed convolution of `input` into `out`, which is not empty.
    pub(crate) fn transposed(volumes: [Volume; 3], slides: &[Slide; 3], groups: usize, visit: &mut dyn FnMut(&Self)) {
        let mut whole = Self::forward(volumes, slides, groups);
        whole.weight_strides.swap(1, 2);
        let counts: [usize; 3] = core::array::from_fn(|axis| slides[axis].stride.min(whole.axes[axis].outputs));
        for index in 0..counts.iter().product() {
            let mut part = whole;
            for (axis, phase) in unravel(index, counts).into_iter().enumerate() {
                part.weight_start +=
                    part.axes[axis].narrow_to_phase(slides[axis], phase) * whole.axes[axis].weight_stride;
                part.out_start += phase * whole.axes[axis].out_stride;
            }
            visit(&part);
        }
    }

    /// The gradient of this convolution's weight: its input correlated with its output's gradient, over the images.
    pub(crate) fn of_weight_gradient(&self) -> Self {
        let ([image, input_group, channel], [out_image, out_group, out_filter]) =
            (self.input_strides, self.out_strides);
        let [weight_group, weight_filter, weight_channel] = self.weight_strides;
        Self {
            images: self.channels,
            channels: self.images,
            axes: self.axes.map(|axis| Axis {
                outputs: axis.taps,
                taps: axis.outputs,
                step: axis.tap_step,
                tap_step: axis.step,
                weight_stride: axis.out_stride,
                out_stride: axis.weight_stride,
                ..axis
            }),
            input_strides: [channel, input_group, image],
            weight_strides: [out_group, out_filter, out_image],
            out_strides: [weight_channel, weight_group, weight_filter],
            ..*self
        }
    }

    #[inline]
    pub(crate) fn outputs(&self) -> [usize; 3] {
        [self.axes[0].outputs, self.axes[1].outputs, self.axes[2].outputs]
    }

    #[inline]
    pub(crate) fn window(&self) -> [usize; 3] {
        [self.axes[0].taps, self.axes[1].taps, self.axes[2].taps]
    }

    pub(crate) fn pixels(&self) -> usize {
        self.outputs().iter().product()
    }

    pub(crate) fn taps(&self) -> usize {
        self.window().iter().product()
    }

    /// The distance between output pixels, by each axis's `stride`, if it is the same from every one to the next.
    pub(crate) fn pixel_stride(&self, stride: fn(&Axis) -> usize) -> Option<usize> {
        let mut moving = self.axes.iter().rev().filter(|axis| axis.outputs > 1).peekable();
        let first = moving.peek().map_or(1, |axis| stride(axis));
        moving.try_fold(first, |next, axis| (stride(axis) == next).then(|| next.saturating_mul(axis.outputs)))?;
        Some(first)
    }
}

/// The coordinates of the element at `index` of a row-major box.
#[inline]
pub(crate) fn unravel(index: usize, [_, height, width]: [usize; 3]) -> [usize; 3] {
    let (row, x) = crate::parts::div_rem(index, width);
    let (z, y) = crate::parts::div_rem(row, height);
    [z, y, x]
}
