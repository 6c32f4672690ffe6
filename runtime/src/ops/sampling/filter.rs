//! Separable filters: which input positions make up an output position, and with what weights.

use crate::DType;
use crate::ops::pooling::Sliding;
use crate::ops::{Planes, Volumes};

/// Each output pixel is a weighted sum along the height of weighted sums along the width, over a divisor.
pub struct Resample<'a> {
    pub planes: Planes<'a>,
    pub filters: [Filter; 2],
    /// In place of the product of the spans' extents.
    pub divisor: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Filter {
    /// An average pool's window. Its weights are 1.
    Window { window: Sliding, counts_padding: bool },
    /// Windows that share out the input evenly. Their weights are 1.
    Adaptive,
    /// The two nearest positions. `scale` is the input's positions for each of the output's.
    Linear { scale: f64, aligns_corners: bool },
    /// A triangle or a cubic, widened when shrinking so that nothing aliases.
    Antialiased { scale: f64, cubic: bool },
}

/// The input positions under one output position.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub first: usize,
    pub len: usize,
    /// Its share of the divisor.
    pub extent: usize,
}

impl Span {
    #[inline]
    fn of_window(window: &Sliding, counts_padding: bool, at: usize) -> Self {
        let origin = window.origin(at);
        let taps = window.taps(at);
        let len = (taps.end - taps.start).max(0);
        let padded = window.kernel.min(window.size + window.padding - origin);
        let extent = if counts_padding { padded } else { len };
        Self { first: (origin + taps.start) as usize, len: len as usize, extent: extent as usize }
    }

    /// Output position `at`'s even share of `size` input positions.
    #[inline]
    pub fn adaptive(size: usize, out_size: usize, at: usize) -> Self {
        // `at` and `out_size` are under 2^31, so taking the whole part first keeps the products within 64 bits.
        let whole = size / out_size.max(1);
        let rest = (size % out_size.max(1)) as u64;
        let first = at * whole + (at as u64 * rest / out_size.max(1) as u64) as usize;
        let end = (at + 1) * whole + ((at as u64 + 1) * rest).div_ceil(out_size.max(1) as u64) as usize;
        Self { first, len: end - first, extent: end - first }
    }
}

/// An average pool of volumes: `resample` serves the sum of the slices under each of the output's.
pub struct Resample3d<'a> {
    pub resample: Resample<'a>,
    pub volumes: Volumes<'a>,
    /// A window, or adaptive.
    pub depth_filter: Filter,
}

impl Resample3d<'_> {
    pub fn depth_span(&self, z: usize) -> Span {
        match self.depth_filter {
            Filter::Window { window, counts_padding } => Span::of_window(&window, counts_padding, z),
            _ => Span::adaptive(self.volumes.input_depth, self.volumes.out_depth, z),
        }
    }
}

fn antialiased_weights(scale: f64, cubic: bool) -> usize {
    (libm::ceil(support(scale, cubic)) as usize).saturating_mul(2).saturating_add(1)
}

impl Resample<'_> {
    /// The most weights that a span along `dim` has, or 0 if they are all 1.
    pub fn most_weights(&self, dim: usize) -> usize {
        let size = self.planes.input_size[dim & 1];
        match self.filters[dim & 1] {
            Filter::Window { .. } | Filter::Adaptive => 0,
            Filter::Linear { .. } => 2,
            // A smaller output has wider spans.
            Filter::Antialiased { .. } if self.planes.input.is_upper_bound() => size,
            Filter::Antialiased { scale, cubic } => antialiased_weights(scale, cubic).min(size),
        }
    }

    /// The weights of all the spans along the width, with room for the most in each.
    pub fn weight_table_len(&self) -> usize {
        let ([_, input_width], [_, width]) = (self.planes.input_size, self.planes.out_size);
        match self.filters[1] {
            // A span has at most `4 * scale + 7` weights, and `width * scale` is at most twice the input's width,
            // unless the caller gave a scale of its own.
            Filter::Antialiased { scale, cubic } if self.planes.input.is_upper_bound() => {
                let at_any_size = input_width.saturating_mul(8).saturating_add(width.saturating_mul(7));
                at_any_size.max(width.saturating_mul(antialiased_weights(scale, cubic).min(input_width)))
            }
            _ => width.saturating_mul(self.most_weights(1)),
        }
    }

    /// The bits after the point in the [fixed-point weights](fixed_point_weight) along `dim`, for uint8.
    ///
    /// PyTorch filters uint8 along the width and then along the height, with int16 weights that have as many such bits as
    /// the greatest allows. Each pass rounds halves up and clamps to uint8.
    pub fn fraction_bits(&self, dim: usize) -> u32 {
        const MOST_BITS: u32 = 22;
        let mut greatest = 0.0;
        for at in 0..self.planes.out_size[dim & 1] {
            self.span(dim, at, &mut |weight| greatest = weight.max(greatest));
        }
        (0..MOST_BITS).find(|&bits| fixed_point_weight(greatest, bits + 1) > i16::MAX.into()).unwrap_or(MOST_BITS)
    }

    /// The span of output position `at` along `dim`: 0 for the height, 1 for the width. Any weights go to `weigh`.
    pub fn span(&self, dim: usize, at: usize, weigh: &mut dyn FnMut(f64)) -> Span {
        let (size, out_size) = (self.planes.input_size[dim & 1], self.planes.out_size[dim & 1]);
        // PyTorch works positions out in float32 unless the data is float64 or uint8, and that decides which pixels are read.
        let is_double = matches!(self.planes.input.dtype(), DType::F64 | DType::U8);
        let round = |value: f64| if is_double { value } else { f64::from(value as f32) };
        match self.filters[dim & 1] {
            Filter::Window { window, counts_padding } => Span::of_window(&window, counts_padding, at),
            Filter::Adaptive => Span::adaptive(size, out_size, at),
            _ if size == out_size => {
                weigh(1.0);
                Span { first: at, len: 1, extent: 1 }
            }
            Filter::Linear { scale, aligns_corners } => {
                let scale = round(scale);
                let at = at as f64;
                let position = round(if aligns_corners { scale * at } else { (scale * (at + 0.5) - 0.5).max(0.0) });
                let first = (position as usize).min(size - 1);
                let share = (position - first as f64).clamp(0.0, 1.0);
                let len = (size - first).min(2);
                if len == 2 {
                    [1.0 - share, share].into_iter().for_each(weigh)
                } else {
                    weigh(1.0)
                }
                Span { first, len, extent: 1 }
            }
            Filter::Antialiased { scale, cubic } => {
                let scale = round(scale);
                let center = round(scale * (at as f64 + 0.5));
                let reach = support(scale, cubic);
                let first = ((center - reach + 0.5) as usize).min(size);
                let len = ((center + reach + 0.5) as usize).min(size).saturating_sub(first).min(self.most_weights(dim));
                let weight = |position: usize| kernel((position as f64 - center + 0.5) / scale.max(1.0), cubic);
                let total: f64 = (first..first + len).map(weight).sum();
                (first..first + len)
                    .for_each(|position| weigh(weight(position) / if total == 0.0 { 1.0 } else { total }));
                Span { first, len, extent: 1 }
            }
        }
    }
}

/// `weight` with `bits` after the point. Halves round away from zero.
pub fn fixed_point_weight(weight: f64, bits: u32) -> i32 {
    let scaled = weight * f64::from(1u32 << bits);
    (scaled + 0.5f64.copysign(scaled)) as i32
}

fn support(scale: f64, cubic: bool) -> f64 {
    scale.max(1.0) * if cubic { 2.0 } else { 1.0 }
}

fn kernel(distance: f64, cubic: bool) -> f64 {
    if cubic { cubic_weight(distance, -0.5) } else { (1.0 - distance.abs()).max(0.0) }
}

/// Keys's cubic convolution kernel, whose slope at distance 1 is `slope`.
#[inline]
pub fn cubic_weight(distance: f64, slope: f64) -> f64 {
    match distance.abs() {
        near @ ..1.0 => ((slope + 2.0) * near - (slope + 3.0)) * near * near + 1.0,
        2.0.. => 0.0,
        far => (((far - 5.0) * far + 8.0) * far - 4.0) * slope,
    }
}
