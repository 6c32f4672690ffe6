//! Writing blocks.

use bytemuck::{Pod, cast_slice};
use rushlight_runtime::{DType, Result};

use crate::cast::{Cast, Converter, converter, converter_out_of, elements_mut};

/// The way from computed values to an output's elements. It holds no data, so threads can share it.
#[derive(Clone, Copy)]
pub(crate) struct Sink {
    pub(super) convert: Option<Converter>,
    pub(super) value_width: usize,
    width: usize,
}

impl Sink {
    /// From `T`s to elements of `dtype`.
    pub(crate) fn new<const D: u32, T: Cast>(dtype: DType) -> Result<Self> {
        Ok(Self { convert: converter_out_of::<D, T>(dtype)?, value_width: size_of::<T>(), width: dtype.size() })
    }

    /// From elements of `value_dtype` to elements of `dtype`.
    pub(crate) fn between<const D: u32>(value_dtype: DType, dtype: DType) -> Result<Self> {
        Ok(Self { convert: converter::<D>(value_dtype, dtype)?, value_width: value_dtype.size(), width: dtype.size() })
    }

    /// The bytes in one element of the output.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub(crate) fn is_direct(&self) -> bool {
        self.convert.is_none()
    }

    /// Has `compute` make the `len` values from element `start` of `out` on: in place, or else in `buffer`.
    #[inline(always)]
    pub(crate) fn produce<T: Pod>(
        &self,
        out: &mut [u8],
        start: usize,
        len: usize,
        buffer: &mut [T],
        compute: impl FnOnce(&mut [T]),
    ) {
        let out = &mut out[start * self.width..][..len * self.width];
        compute(if self.is_direct() { elements_mut(out) } else { &mut buffer[..len] });
        if let Some(convert) = self.convert {
            convert(cast_slice(&buffer[..len]), out);
        }
    }

    /// Stores `value(item)` for each of `items`, from element `start` of `out` on.
    #[inline(always)]
    pub(crate) fn store<S, T: Pod>(&self, out: &mut [u8], start: usize, items: &[S], value: impl Fn(&S) -> T) {
        const PIECE: usize = 16;
        let mut buffer = [T::zeroed(); PIECE];
        for (piece, items) in items.chunks(PIECE).enumerate() {
            self.produce(out, start + piece * PIECE, items.len(), &mut buffer, |values| {
                values.iter_mut().zip(items).for_each(|(slot, item)| *slot = value(item));
            });
        }
    }
}
