//! Queries, keys or values, as rows of float32.

use rushlight_runtime::internal::ops::fused::HeadStrides;
use rushlight_runtime::internal::ops::llama::RowQuantization;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Meta, Result, Tensor};

use crate::cast::Reader;
use crate::gemm::View;
use crate::simd::{LINE, prefetch};

pub(super) struct Operand<'a> {
    elements: Elements<'a>,
    /// A row is a token.
    strides: HeadStrides,
    bytes: &'a [u8],
    width: usize,
}

enum Elements<'a> {
    /// Float32 with contiguous rows, which are read where they lie.
    InPlace(&'a [f32]),
    Converted(Reader<'a, f32>),
    /// These too have contiguous rows.
    Quantized {
        elements: &'a [i8],
        zero_points: &'a [i8],
        scales: &'a [f32],
        strides: HeadStrides,
    },
}

impl<'a> Operand<'a> {
    pub fn new<const D: u32>(
        tensor: &Tensor<'a>,
        quantization: Option<RowQuantization<'a>>,
        is_head_major: bool,
    ) -> Result<Self> {
        let strides_of = |meta: &Meta| {
            let strides = HeadStrides::of(meta);
            if is_head_major { strides } else { HeadStrides { head: strides.row, row: strides.head, ..strides } }
        };
        let strides = strides_of(tensor);
        let elements = match quantization {
            Some(RowQuantization { zero_points, scales }) => Elements::Quantized {
                elements: tensor.elements(),
                zero_points: zero_points.elements(),
                scales: scales.elements(),
                strides: strides_of(scales),
            },
            None => {
                let reader = Reader::new::<D>(tensor)?;
                reader.native().filter(|_| strides.column <= 1).map_or(Elements::Converted(reader), Elements::InPlace)
            }
        };
        Ok(Self { elements, strides, bytes: tensor.bytes(), width: tensor.dtype().size() })
    }

    #[inline(always)]
    fn start(&self, batch: usize, head: usize, token: usize) -> usize {
        self.strides.offset(batch, head) + token * self.strides.row
    }

    #[inline(always)]
    pub fn read(&self, batch: usize, head: usize, token: usize, row: &mut [f32]) {
        let start = self.start(batch, head, token);
        match self.elements {
            Elements::InPlace(elements) => row.copy_from_slice(&elements[start..][..row.len()]),
            Elements::Converted(reader) => reader.read(start, self.strides.column, row),
            Elements::Quantized { elements, zero_points, scales, strides } => {
                let at = strides.offset(batch, head) + token * strides.row;
                let zero_point = i32::from(zero_points[at]);
                let scale = scales[at];
                for (to, &from) in row.iter_mut().zip(&elements[start..]) {
                    *to = (i32::from(from) - zero_point) as f32 * scale;
                }
            }
        }
    }

    /// The rows of `len` from `first` on: as many as `buffer` holds, though it is used only if they need converting.
    #[inline(always)]
    pub fn rows<'b>(&'b self, [batch, head, first]: [usize; 3], len: usize, buffer: &'b mut [f32]) -> View<'b, f32> {
        if let Elements::InPlace(elements) = self.elements {
            return View::row_major(&elements[self.start(batch, head, first)..], self.strides.row);
        }
        for (token, row) in (first..).zip(buffer.chunks_exact_mut(len)) {
            self.read(batch, head, token, row);
        }
        View::row_major(buffer, len)
    }

    /// Starts loading a row of `len`, which may be past the last.
    #[inline(always)]
    pub fn prefetch(&self, batch: usize, head: usize, token: usize, len: usize) {
        let start = self.start(batch, head, token) * self.width;
        let mut offset = 0;
        while offset < len * self.width {
            prefetch(self.bytes, start + offset);
            offset += LINE;
        }
    }
}
