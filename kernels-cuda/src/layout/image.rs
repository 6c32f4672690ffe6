//! Images and filters of two spatial dims, whose offsets and coordinates fit in 31 bits.

use rushlight_runtime::Meta;
use rushlight_runtime::internal::prelude::*;

use super::walk::Divisor;
use crate::compiler::{Mirror, fields};

/// Sizes and coordinates stay under this, which leaves room in 31 bits for a tile that overhangs them.
pub const LIMIT: usize = (1 << 31) - (1 << 16);

/// The sizes and strides of `[outer, channel, y, x]`.
#[derive(Clone, Copy)]
pub struct Dims {
    pub sizes: [usize; 4],
    pub strides: [usize; 4],
}

impl Dims {
    /// A matrix has rows of one pixel, and a tensor of three dims has one row of pixels.
    pub fn of(meta: &Meta) -> Self {
        let dims = match meta.rank() {
            2 => [Some(0), Some(1), None, None],
            3 => [Some(0), Some(1), None, Some(2)],
            _ => [0, 1, 2, 3].map(Some),
        };
        let strides = meta.strides();
        Self {
            sizes: dims.map(|dim| dim.map_or(1, |dim| meta.size(dim))),
            strides: dims.map(|dim| dim.map_or(0, |dim| strides[dim])),
        }
    }

    pub fn row_major(rows: usize, columns: usize) -> Self {
        Self { sizes: [rows, columns, 1, 1], strides: [columns, 1, 0, 0] }
    }

    pub fn is_channels_last(&self) -> bool {
        let [_, channels, height, width] = self.sizes;
        let wanted = [height * width * channels, 1, width * channels, channels];
        (0..4).all(|dim| self.sizes[dim] == 1 || self.strides[dim] == wanted[dim])
    }
}

/// A tensor by its strides.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Image {
    pub data: usize,
    outer: u32,
    channel: u32,
    y: u32,
    x: u32,
}

impl Mirror for Image {
    fields!(data, outer, channel, y, x);
}

impl Image {
    /// The tensor has fewer than [`LIMIT`] elements.
    pub fn new(data: usize, dims: &Dims) -> Self {
        // Kernels step through a channels-last image by `x` or `outer` alone, even where that dim has size 1.
        let [_, channels, height, width] = dims.sizes;
        let strides = if dims.is_channels_last() {
            [height * width * channels, 1, width * channels, channels]
        } else {
            dims.strides
        };
        let [outer, channel, y, x] = strides.map(|stride| stride as u32);
        Self { data, outer, channel, y, x }
    }
}

/// How a window moves along one dim of an image.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub size: usize,
    pub out_size: usize,
    pub taps: usize,
    pub stride: usize,
    /// Before the image.
    pub padding: usize,
    pub dilation: usize,
    pub is_transposed: bool,
}

impl Geometry {
    /// Along a dim that the tensors lack.
    pub const POINT: Self =
        Self { size: 1, out_size: 1, taps: 1, stride: 1, padding: 0, dilation: 1, is_transposed: false };

    /// Whether every coordinate is under [`LIMIT`].
    pub fn fits(&self) -> bool {
        let pixel_span = self.out_size.saturating_mul(self.stride);
        let tap_span = self.taps.saturating_mul(self.dilation);
        pixel_span.saturating_add(tap_span).saturating_add(self.padding) < LIMIT
    }

    /// Whether each output position reads the same input position, and no other.
    pub fn is_pointwise(&self) -> bool {
        self.taps == 1 && self.stride == 1 && self.padding == 0 && self.size == self.out_size
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Slide {
    size: u32,
    origin: i32,
    pixel_step: i32,
    tap_step: i32,
    out_size: Divisor,
    taps: Divisor,
    spread: Divisor,
}

impl Mirror for Slide {
    fields!(size, origin, pixel_step, tap_step, out_size, taps, spread);
}

impl Slide {
    fn new(along: &Geometry) -> Self {
        let [stride, padding, dilation] = [along.stride, along.padding, along.dilation].map(|number| number as i32);
        let forward = Self {
            size: along.size as u32,
            origin: -padding,
            pixel_step: stride,
            tap_step: dilation,
            out_size: Divisor::new(along.out_size),
            taps: Divisor::new(along.taps),
            spread: Divisor::ONE,
        };
        if along.is_transposed {
            Self { origin: padding, pixel_step: 1, tap_step: -dilation, spread: Divisor::new(along.stride), ..forward }
        } else {
            forward
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Window {
    y: Slide,
    x: Slide,
}

impl Mirror for Window {
    fields!(y, x);
}

impl Window {
    /// Both must [fit](Geometry::fits).
    pub fn new([y, x]: &[Geometry; 2]) -> Self {
        Self { y: Slide::new(y), x: Slide::new(x) }
    }
}
