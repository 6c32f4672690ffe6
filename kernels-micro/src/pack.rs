//! Packing weights at build time.
//!
//! Packed int8 weights are a block for each few output channels, in the order that a micro-kernel reads it: the int32
//! biases, the int8 weights, and then the two words of each channel's scale, the first words before the second.

use crate::{Convolution, Depthwise, FloatConvolution, FloatDepthwise, Isa, Scale};

/// A layer's filters, however they are stored.
pub struct Filters<'a> {
    /// A weight, by its output channel and its place along K, where input channels move fastest.
    pub weight: &'a dyn Fn(usize, usize) -> i8,
    /// By output channel.
    pub biases: &'a [i32],
    /// By output channel.
    pub scales: &'a [Scale],
}

impl Filters<'_> {
    /// Appends the biases of `channels`, then `weights`, then the scales. `None` fills a block up.
    fn block(
        &self,
        isa: Isa,
        channels: impl Iterator<Item = Option<usize>> + Clone,
        bias: impl Fn(usize) -> i32,
        weights: impl Iterator<Item = i8>,
        packed: &mut impl Extend<u8>,
    ) {
        packed.extend(channels.clone().flat_map(|channel| channel.map_or(0, &bias).to_le_bytes()));
        packed.extend(weights.map(|weight| weight as u8));
        let words = |channel: usize| match (isa, self.scales[channel]) {
            (Isa::Portable, scale) => [scale.multiplier, scale.shift],
            (Isa::Dsp, scale) => scale.for_dsp(),
            (Isa::Helium, scale) => scale.for_helium(),
        };
        for word in 0..2 {
            packed.extend(channels.clone().flat_map(|channel| channel.map_or(0, |it| words(it)[word]).to_le_bytes()));
        }
    }
}

/// Appends the weights of `layer`. The input's zero point is folded into the biases.
pub fn convolution(layer: &Convolution, isa: Isa, filters: &Filters<'_>, packed: &mut impl Extend<u8>) {
    let tile = isa.tile();
    let filter_len = layer.k();
    let group_channels = layer.channels / layer.groups;
    let bias = |channel: usize| {
        let sum = (0..filter_len).fold(0i32, |sum, k| sum.wrapping_add((filters.weight)(channel, k).into()));
        filters.biases[channel].wrapping_sub(sum.wrapping_mul(layer.input_zero_point.into()))
    };
    for group in 0..layer.groups {
        for first in (0..group_channels).step_by(tile.nr) {
            let channel = move |n: usize| (first + n < group_channels).then_some(group * group_channels + first + n);
            let weight = |index: usize| {
                let (step, within) = (index / (tile.nr * tile.kr), index % (tile.nr * tile.kr));
                let (n, k) = match isa {
                    Isa::Portable => (within % tile.nr, within / tile.nr),
                    // `sxtb16` pairs a word's even bytes, or its odd ones.
                    Isa::Dsp => (within % 2, [0, 2, 1, 3][within / 2]),
                    Isa::Helium => (within / tile.kr, within % tile.kr),
                };
                let k = step * tile.kr + k;
                channel(n).filter(|_| k < filter_len).map_or(0, |channel| (filters.weight)(channel, k))
            };
            let weights = (0..tile.nr * filter_len.next_multiple_of(tile.kr)).map(weight);
            filters.block(isa, (0..tile.nr).map(channel), bias, weights, packed);
        }
    }
}

/// Appends the weights of `layer`, which has at least [`Isa::lanes`] channels. The last block overlaps the one before.
pub fn depthwise(layer: &Depthwise, isa: Isa, filters: &Filters<'_>, packed: &mut impl Extend<u8>) {
    let lanes = isa.lanes();
    let channels = layer.window.channels;
    for first in (0..channels).step_by(lanes).map(|first| first.min(channels - lanes)) {
        // Helium keeps the even channels' sums in one vector, and the odd ones' in another.
        let lane = move |index: usize| if isa == Isa::Helium { index % 4 * 2 + index / 4 } else { index };
        let weight = |index: usize| (filters.weight)(first + index % lanes, index / lanes);
        let weights = (0..lanes * layer.window.taps()).map(weight);
        let order = (0..lanes).map(|index| Some(first + lane(index)));
        filters.block(isa, order, |channel| filters.biases[channel], weights, packed);
    }
}

/// Appends a block for each few output channels: their biases, and then their weights side by side.
///
/// `weight` is as in [`Filters`].
pub fn float_convolution(
    layer: &FloatConvolution,
    weight: &dyn Fn(usize, usize) -> f32,
    biases: &[f32],
    packed: &mut impl Extend<u8>,
) {
    let filters = layer.channels / layer.groups;
    for group in 0..layer.groups {
        for first in (0..filters).step_by(FloatConvolution::LANES) {
            let lanes = (first..first + FloatConvolution::LANES).map(|n| (n < filters).then_some(group * filters + n));
            packed.extend(lanes.clone().flat_map(|channel| channel.map_or(0.0, |it| biases[it]).to_le_bytes()));
            for k in 0..layer.k() {
                packed.extend(lanes.clone().flat_map(|channel| channel.map_or(0.0, |it| weight(it, k)).to_le_bytes()));
            }
        }
    }
}

/// Appends the biases, and then each tap's weights.
pub fn float_depthwise(
    layer: &FloatDepthwise,
    weight: &dyn Fn(usize, usize) -> f32,
    biases: &[f32],
    packed: &mut impl Extend<u8>,
) {
    packed.extend(biases.iter().flat_map(|bias| bias.to_le_bytes()));
    for tap in 0..layer.window.taps() {
        packed.extend((0..layer.window.channels).flat_map(|channel| weight(channel, tap).to_le_bytes()));
    }
}
