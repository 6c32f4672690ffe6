//! What batch and group norm share: measuring channels, and rescaling them, a tile of channels at a time.

use bytemuck::cast_slice_mut;
use rushlight_runtime::Result;
use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::Slabs;
use rushlight_runtime::internal::ops::normalization::Affine;
use rushlight_runtime::internal::prelude::*;

use crate::cast::Reader;
use crate::number::Float;
use crate::ops::reduction::{AnyReducer, Measure, Moments, Slices};
use crate::parts::fill_rows;
use crate::stream::{Pipe, Route, Sink, Source, carve, with_stack};

/// The operands of an [`Affine`], ready to read.
pub(super) struct ChannelOperands<'a, T> {
    pub(super) source: Source<'a>,
    pub(super) sink: Sink,
    pub(super) weight: Option<Reader<'a, T>>,
    pub(super) bias: Option<Reader<'a, T>>,
    eps: f64,
}

impl<'a, T: Float> ChannelOperands<'a, T> {
    #[inline(never)]
    pub(super) fn new<const D: u32>(affine: &Affine<'a>) -> Result<Self> {
        Ok(Self {
            source: Source::new::<D, T>(affine.input)?,
            sink: Sink::new::<D, T>(affine.input.dtype())?,
            weight: affine.weight.map(Reader::new::<D>).transpose()?,
            bias: affine.bias.map(Reader::new::<D>).transpose()?,
            eps: affine.eps,
        })
    }

    /// The reciprocal of the standard deviation, with `eps` added to the variance.
    pub(super) fn rstd(&self, [count, _, squares]: Moments) -> f64 {
        1.0 / (squares / count + self.eps).square_root()
    }
}

/// Sets `moments` to those of the slices from the `first` on.
#[inline(never)]
pub(super) fn measure<T: Float>(threads: Threads<'_>, slices: &Slices<'_>, first: usize, moments: &mut [Moments]) {
    let cost = (moments.len() * slices.reduced.count()).saturating_mul(2 * size_of::<T>());
    fill_rows(threads, cost, cast_slice_mut::<_, u8>(moments), size_of::<Moments>(), &|part, moments| {
        with_stack(slices.cost(), &mut |stack| {
            slices.reduce(Threads::SERIAL, const { &AnyReducer::of::<T, _, Measure>() }, first + part, moments, stack);
        });
    });
}

/// For each channel of a tile, `out = (x - centre) * scale + shift`.
pub(super) struct Tile<'a, T> {
    first: usize,
    pub(super) centres: &'a mut [T],
    pub(super) scales: &'a mut [T],
    pub(super) shifts: &'a mut [T],
}

impl<'a, T: Float> Tile<'a, T> {
    /// The `len` channels from the `first` on, with their weights as scales and their biases as shifts.
    #[inline(never)]
    pub(super) fn new(operands: &ChannelOperands<'_, T>, first: usize, len: usize, mut stack: &'a mut [u8]) -> Self {
        let [centres, scales, shifts] = [(); 3].map(|()| carve::<T>(&mut stack, len * size_of::<T>()));
        for (reader, values, default) in
            [(&operands.weight, &mut *scales, T::ONE), (&operands.bias, &mut *shifts, T::ZERO)]
        {
            match reader {
                Some(reader) => reader.read(first, 1, values),
                None => values.fill(default),
            }
        }
        Self { first, centres, scales, shifts }
    }

    /// Gives the tile's `i`-th channel its statistics. The shift takes what the centre is too coarse for.
    pub(super) fn set(&mut self, i: usize, mean: f64, rstd: f64) {
        let scale = self.scales[i].to_f64() * rstd;
        (self.centres[i], self.scales[i]) = (T::of(mean), T::of(scale));
        self.shifts[i] = self.shifts[i] - T::of((mean - self.centres[i].to_f64()) * scale);
    }

    /// Writes the tile's channels in `out`, which holds whole slabs from position `origin` on.
    #[inline(never)]
    pub(super) fn apply(
        &self,
        threads: Threads<'_>,
        operands: &ChannelOperands<'_, T>,
        slabs: &Slabs,
        origin: usize,
        out: &mut [u8],
    ) {
        const ROW: usize = 64;
        let route = Route { source: operands.source, walk: &slabs.walk, sink: operands.sink };
        let size = slabs.size();
        let width = operands.sink.width();
        let tile_start = self.first * slabs.inner;
        let tile_len = self.centres.len() * slabs.inner;
        let cost = (out.len() / size * tile_len).saturating_mul(2);
        fill_rows(threads, cost, out, ROW * width, &|row, out| {
            let start = origin + row * ROW;
            let end = origin + row * ROW + out.len() / width;
            with_stack(cost, &mut |stack| {
                let mut pipe = Pipe::<T, T>::new(route, out, start, stack);
                let mut position = start;
                while position < end {
                    let place = (position % size + size - tile_start) % size;
                    if place >= tile_len {
                        position += size - place;
                        continue;
                    }
                    let left = if tile_len == size { end - position } else { (tile_len - place).min(end - position) };
                    let len = left.min(pipe.room());
                    pipe.pass(position, len, &mut |inputs, out| self.rescale(inputs, out, place, slabs.inner));
                    position += len;
                }
            });
        });
    }

    /// A block that starts `place` elements into the tile, and wraps from its last channel to its first.
    fn rescale(&self, mut inputs: &[T], mut out: &mut [T], place: usize, inner: usize) {
        let (mut channel, mut done) = (place / inner, place % inner);
        with_isa_for!(T, isa => while !inputs.is_empty() {
            let len = inputs.len().min(if inner == 1 { self.centres.len() - channel } else { inner - done });
            let run = inputs.split_off(..len).debug_unwrap();
            let results = out.split_off_mut(..len).debug_unwrap();
            if inner == 1 {
                let (centres, scales) = (&self.centres[channel..][..len], &self.scales[channel..][..len]);
                let terms = centres.iter().zip(scales).zip(&self.shifts[channel..][..len]);
                for ((result, &x), ((&centre, &scale), &shift)) in results.iter_mut().zip(run).zip(terms) {
                    *result = (x - centre).times_plus(isa, scale, shift);
                }
                channel = 0;
            } else {
                let (centre, scale, shift) = (self.centres[channel], self.scales[channel], self.shifts[channel]);
                for (result, &x) in results.iter_mut().zip(run) {
                    *result = (x - centre).times_plus(isa, scale, shift);
                }
                (channel, done) = (if channel + 1 == self.centres.len() { 0 } else { channel + 1 }, 0);
            }
        });
    }
}
