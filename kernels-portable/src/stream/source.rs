//! Reading blocks.

use bytemuck::{Pod, cast_slice_mut};
use half::{bf16, f16};
use rushlight_runtime::internal::Walk;
use rushlight_runtime::{DType, Result, Tensor};

use super::BLOCK;
use super::gather::{Gather, gather, run_at};
use crate::cast::{Cast, Converter, converter, converter_into, elements, elements_mut};

/// Data whose elements are read, along any walk, as values of another dtype.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    bytes: &'a [u8],
    gather: Gather,
    convert: Option<Converter>,
    round: Option<fn(&mut [u8])>,
    dtype: DType,
    value_dtype: DType,
}

impl<'a> Source<'a> {
    /// `tensor` as `T`s.
    pub(crate) fn new<const D: u32, T: Cast>(tensor: &Tensor<'a>) -> Result<Self> {
        Self::from_bytes::<D, T>(tensor.dtype(), tensor.bytes())
    }

    pub(crate) fn from_bytes<const D: u32, T: Cast>(dtype: DType, bytes: &'a [u8]) -> Result<Self> {
        let gather = match_width!(D | 1 << T::DTYPE as u32, dtype, W, Ok(gather::<W> as Gather))?;
        Ok(Self { bytes, gather, convert: converter_into::<D, T>(dtype)?, round: None, dtype, value_dtype: T::DTYPE })
    }

    /// Data of `dtype` as elements of `value_dtype`, for kernels that only move them.
    pub(crate) fn between<const D: u32>(dtype: DType, bytes: &'a [u8], value_dtype: DType) -> Result<Self> {
        let gather = match_width!(D, dtype, W, Ok(gather::<W> as Gather))?;
        Ok(Self { bytes, gather, convert: converter::<D>(dtype, value_dtype)?, round: None, dtype, value_dtype })
    }

    /// The same `f32`s as if they had been cast to `dtype` on the way, where that is a 16-bit float.
    #[inline]
    pub(crate) fn rounded_to<const D: u32>(self, dtype: DType) -> Self {
        if dtype == self.dtype || self.value_dtype != DType::F32 {
            return self;
        }
        Self { round: match_dtype!(D, dtype, H = {F16 => f16, BF16 => bf16}, Ok(round::<H> as _)).ok(), ..self }
    }

    /// The data from element `offset` on.
    #[inline]
    pub(crate) fn skip(self, offset: usize) -> Self {
        Self { bytes: self.bytes.get(offset * self.dtype.size()..).unwrap_or_default(), ..self }
    }

    /// The bytes in one value.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.value_dtype.size()
    }

    /// All the data, if its elements are the values.
    #[inline]
    pub(crate) fn native(&self) -> Option<&'a [u8]> {
        (self.convert.is_none() && self.round.is_none()).then_some(self.bytes)
    }

    /// The `len` values from `position` on, if they lie ready in the data.
    #[inline]
    pub(crate) fn in_place(&self, walk: &Walk, position: usize, len: usize) -> Option<&'a [u8]> {
        self.native()?;
        self.neighbours(walk, position, len)
    }

    /// Fills `buffer` with the values from `position` on, or finds them in place.
    #[inline]
    pub(crate) fn view<'b, T: Pod>(&self, walk: &Walk, position: usize, buffer: &'b mut [T]) -> &'b [T]
    where
        'a: 'b,
    {
        elements(self.view_bytes(walk, position, buffer.len(), cast_slice_mut(buffer)))
    }

    /// [`view`](Self::view) for `len` values whose type is not known.
    #[inline(never)]
    pub(crate) fn view_bytes<'b>(&self, walk: &Walk, position: usize, len: usize, buffer: &'b mut [u8]) -> &'b [u8]
    where
        'a: 'b,
    {
        self.in_place(walk, position, len).unwrap_or_else(|| {
            self.read(walk, position, buffer);
            buffer
        })
    }

    /// Fills `values` with those from `position` on.
    #[inline(never)]
    pub(crate) fn read(&self, walk: &Walk, position: usize, values: &mut [u8]) {
        match (self.convert, self.neighbours(walk, position, values.len() >> self.width().trailing_zeros())) {
            (None, Some(neighbours)) => values.copy_from_slice(neighbours),
            (None, None) => (self.gather)(self.bytes, walk, position, values),
            (Some(convert), Some(neighbours)) => convert(neighbours, values),
            (Some(convert), None) => self.gather_and_convert(convert, walk, position, values),
        }
        if let Some(round) = self.round {
            round(values);
        }
    }

    #[inline]
    fn neighbours(&self, walk: &Walk, position: usize, len: usize) -> Option<&'a [u8]> {
        let run = run_at(walk, position);
        let width = self.dtype.size();
        let dense = run.stride == 1 && run.len >= len || len == 1;
        dense.then(|| &self.bytes[run.offset * width..][..len * width])
    }

    #[inline(never)]
    fn gather_and_convert(&self, convert: Converter, walk: &Walk, position: usize, values: &mut [u8]) {
        let mut staging = [0u64; BLOCK / 32];
        let staging = cast_slice_mut::<_, u8>(&mut staging);
        let width = self.dtype.size();
        let len = staging.len() / width;
        for (piece, values) in values.chunks_mut(len * self.width()).enumerate() {
            let staged = &mut staging[..values.len() / self.width() * width];
            (self.gather)(self.bytes, walk, position + piece * len, staged);
            convert(staged, values);
        }
    }
}

fn round<H: Cast>(values: &mut [u8]) {
    for value in elements_mut::<f32>(values) {
        *value = H::of(*value).to_f32();
    }
}
