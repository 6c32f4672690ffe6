//! The layouts in which the graph compiler stores integer weights for the CPU's kernels.

use bytemuck::{Pod, try_cast_slice, try_cast_slice_mut};
use half::bf16;
use rushlight_runtime::internal::ops::fused::Weight;
use rushlight_runtime::internal::ops::require_same_shape;
use rushlight_runtime::{DType, Error, Meta, Result, Tensor};

use super::super::packing::{misaligned, wrong_length};
use crate::microkernels::depthwise::MIN_CHANNELS;
use crate::microkernels::integer_gemm::{BLOCK, BLOCK_CODES, Format, PACKED_NR};
use crate::microkernels::quantized_depthwise::MAX_TAPS;
#[cfg(x86_simd)]
use crate::microkernels::x86::avx2_excess;
use crate::ops::convolution::Volume;

/// How an integer weight is packed. Equal ones give the same bytes for the same weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerPacking {
    pub(super) algorithm: IntegerAlgorithm,
    groups: usize,
    /// In each group.
    filters: usize,
    channels: usize,
    taps: usize,
}

/// Each starts with lists that have four bytes for each filter, padded to whole panels. With AVX2 and no VNNI, 8-bit
/// panels are followed by a table of their excess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IntegerAlgorithm {
    /// For each group: its filters' sums, then panels, with K by tap and then by channel.
    Gemm = 16,
    /// The filters' sums, then every filter's weight for each tap, all as float32.
    Depthwise,
    /// The filters' sums, their scales, and panels.
    Dynamic8,
    /// The filters' scaled sums as float32, and panels.
    Dynamic4Bf16,
    Dynamic4F32,
}

impl IntegerPacking {
    /// For `fused::quantized_linear` or `quantized_convolution`.
    pub fn for_layer(weight_shape: &[usize], groups: usize) -> Option<Self> {
        let [filters, channels, taps @ ..] = weight_shape else { return None };
        let taps = taps.iter().product();
        let is_depthwise = *channels == 1 && groups > 1 && *filters >= MIN_CHANNELS && taps <= MAX_TAPS;
        Some(match is_depthwise {
            true => Self { algorithm: IntegerAlgorithm::Depthwise, groups: 1, filters: *filters, channels: 1, taps },
            false => Self {
                algorithm: IntegerAlgorithm::Gemm,
                groups,
                filters: filters.checked_div(groups)?,
                channels: *channels,
                taps,
            },
        })
    }

    /// For `fused::dynamic_linear`, unless a block of 4-bit weights would span two scales.
    pub fn for_dynamic(weight: &Meta, [n, k]: [usize; 2], scales: &Meta) -> Option<Self> {
        let groups = scales.size(1);
        let algorithm = match (weight.dtype(), scales.dtype()) {
            (DType::I8, _) => IntegerAlgorithm::Dynamic8,
            _ if groups != 1 && !k.is_multiple_of(groups.saturating_mul(BLOCK)) => return None,
            (_, DType::BF16) => IntegerAlgorithm::Dynamic4Bf16,
            _ => IntegerAlgorithm::Dynamic4F32,
        };
        Some(Self::matrix(algorithm, n, k))
    }

    /// That of a dynamic linear layer whose `packing` argument is `id`.
    pub(super) fn from_id(id: i64, n: usize, k: usize) -> Option<Self> {
        let algorithms = [IntegerAlgorithm::Dynamic8, IntegerAlgorithm::Dynamic4Bf16, IntegerAlgorithm::Dynamic4F32];
        algorithms.into_iter().map(|algorithm| Self::matrix(algorithm, n, k)).find(|packing| packing.id() == id)
    }

    fn matrix(algorithm: IntegerAlgorithm, n: usize, k: usize) -> Self {
        Self { algorithm, groups: 1, filters: n, channels: k, taps: 1 }
    }

    /// The `packing` argument.
    pub fn id(&self) -> i64 {
        self.algorithm as i64
    }

    /// The length of the packed weight.
    pub fn bytes(&self) -> usize {
        self.group_bytes().saturating_mul(self.groups)
    }

    /// Fills `packed`, which has [`bytes`](Self::bytes) zeros, from a weight in any dim order. A dynamic linear layer
    /// has `scales`.
    pub fn pack(&self, weight: &Tensor<'_>, scales: Option<&Tensor<'_>>, packed: &mut [u8]) -> Result<()> {
        if packed.len() != self.bytes() {
            return Err(wrong_length(packed.len(), self.bytes()));
        }
        let Volume { sizes, strides } = Volume::new(weight);
        let columns = if self.format() == Format::Int8 { self.channels } else { self.channels.div_ceil(2) };
        let taps = sizes[2..].iter().product();
        require_same_shape("weight", &[sizes[0], sizes[1], taps], &[self.groups * self.filters, columns, self.taps])?;
        let scales = scales.map(|scales| Scales::new(scales, self.filters)).transpose()?;
        let scales = || scales.as_ref().ok_or_else(|| Error::invalid("scales", "must be given to pack this weight"));

        for (group, packed) in packed.chunks_exact_mut(self.group_bytes()).enumerate() {
            let (header, body) = packed.split_at_mut(self.header_bytes());
            for index in 0..self.filters {
                let bytes = &weight.bytes()[(group * self.filters + index) * strides[0]..];
                let filter = Filter { bytes, index, width: sizes[4], strides };
                match self.algorithm {
                    IntegerAlgorithm::Gemm => cast_mut(header)?[index] = self.pack_int8(&filter, body),
                    IntegerAlgorithm::Depthwise => {
                        cast_mut(header)?[index] = self.pack_depthwise(&filter, cast_mut(body)?)
                    }
                    IntegerAlgorithm::Dynamic8 => {
                        cast_mut(header)?[index] = self.pack_int8(&filter, body);
                        cast_mut(header)?[self.padded_filters() + index] = scales()?.get(index, 0);
                    }
                    IntegerAlgorithm::Dynamic4Bf16 | IntegerAlgorithm::Dynamic4F32 => {
                        cast_mut(header)?[index] = self.pack_int4(&filter, scales()?, body);
                    }
                }
            }
            #[cfg(x86_simd)]
            {
                let (panels, table) = body.split_at_mut(body.len() - self.excess_bytes());
                avx2_excess::split(panels, Format::Int8.padded_k(self.k()), cast_mut(table)?);
            }
        }
        Ok(())
    }

    /// Returns the filter's sum.
    fn pack_int8(&self, filter: &Filter<'_>, panels: &mut [u8]) -> i32 {
        let column = &mut panels[filter.index / PACKED_NR * self.panel_bytes() + filter.index % PACKED_NR * 4..];
        let (mut k, mut sum) = (0, 0);
        for tap in 0..self.taps {
            for &weight in filter.tap(tap).iter().step_by(filter.strides[1].max(1)).take(self.channels) {
                column[k / 4 * 4 * PACKED_NR + k % 4] = weight;
                sum += i32::from(weight.cast_signed());
                k += 1;
            }
        }
        sum
    }

    fn pack_depthwise(&self, filter: &Filter<'_>, weights: &mut [f32]) -> f32 {
        let mut sum = 0.0;
        for (tap, weights) in weights.chunks_exact_mut(self.filters).enumerate() {
            weights[filter.index] = filter.tap(tap)[0].cast_signed().into();
            sum += weights[filter.index];
        }
        sum
    }

    /// Returns the sum of the filter's dequantized weights.
    fn pack_int4(&self, filter: &Filter<'_>, scales: &Scales<'_>, panels: &mut [u8]) -> f32 {
        const ZEROS: u8 = 0x88;
        let column = filter.index % PACKED_NR;
        let format = self.format();
        let panel = &mut panels[filter.index / PACKED_NR * self.panel_bytes()..][..self.panel_bytes()];
        let group_len = self.channels.div_ceil(scales.groups);
        let mut total = 0.0;
        for (first, block) in (0..).step_by(BLOCK).zip(panel.chunks_exact_mut(format.block_bytes())) {
            let mut pairs = [ZEROS; BLOCK / 2];
            let len = BLOCK.min(self.channels - first);
            match (filter.strides[1], filter.bytes[first / 2 * filter.strides[1]..].first_chunk()) {
                (1, Some(whole)) if len == BLOCK => pairs = *whole,
                (stride, _) => {
                    (0..len.div_ceil(2)).for_each(|pair| pairs[pair] = filter.bytes[(first / 2 + pair) * stride]);
                    if len % 2 == 1 {
                        pairs[len / 2] = pairs[len / 2] & 0x0f | ZEROS & 0xf0;
                    }
                }
            }
            for (run, &[a, b, c, d]) in pairs.as_chunks().0.iter().enumerate() {
                let codes = [a & 15 | c << 4, a >> 4 | c & 0xf0, b & 15 | d << 4, b >> 4 | d & 0xf0];
                block[(run * PACKED_NR + column) * 4..][..4].copy_from_slice(&codes);
            }

            let scale = scales.get(filter.index, first / group_len);
            let stored = &mut block[BLOCK_CODES..];
            match format {
                Format::Int4Bf16 => stored.as_chunks_mut().0[column] = bf16::from_f32(scale).to_ne_bytes(),
                _ => stored.as_chunks_mut().0[column] = scale.to_ne_bytes(),
            }
            let codes: i32 = pairs.iter().map(|&pair| i32::from((pair & 15) + (pair >> 4))).sum();
            total += f64::from(codes - 8 * BLOCK as i32) * f64::from(scale);
        }
        total as f32
    }

    pub(super) fn format(&self) -> Format {
        match self.algorithm {
            IntegerAlgorithm::Dynamic4Bf16 => Format::Int4Bf16,
            IntegerAlgorithm::Dynamic4F32 => Format::Int4F32,
            _ => Format::Int8,
        }
    }

    pub(super) fn k(&self) -> usize {
        self.taps * self.channels
    }

    fn padded_filters(&self) -> usize {
        self.filters.div_ceil(PACKED_NR).saturating_mul(PACKED_NR)
    }

    fn panel_bytes(&self) -> usize {
        self.format().panel_bytes(self.format().padded_k(self.k()))
    }

    fn header_bytes(&self) -> usize {
        self.padded_filters().saturating_mul(if self.algorithm == IntegerAlgorithm::Dynamic8 { 8 } else { 4 })
    }

    fn group_bytes(&self) -> usize {
        let body = match self.algorithm {
            IntegerAlgorithm::Depthwise => self.filters.saturating_mul(self.taps * size_of::<f32>()),
            _ => self.filters.div_ceil(PACKED_NR).saturating_mul(self.panel_bytes()),
        };
        body.saturating_add(self.header_bytes()).saturating_add(self.excess_bytes())
    }

    fn excess_bytes(&self) -> usize {
        match self.algorithm {
            #[cfg(x86_simd)]
            IntegerAlgorithm::Gemm | IntegerAlgorithm::Dynamic8 => {
                avx2_excess::table_bytes(self.filters, Format::Int8.padded_k(self.k()))
            }
            _ => 0,
        }
    }
}

fn cast_mut<T: Pod>(bytes: &mut [u8]) -> Result<&mut [T]> {
    try_cast_slice_mut(bytes).map_err(|_| misaligned())
}

/// The `[filters, groups]` scales of a weight.
struct Scales<'a> {
    /// One of these two is empty.
    narrow: &'a [bf16],
    wide: &'a [f32],
    groups: usize,
    strides: [usize; 2],
}

impl<'a> Scales<'a> {
    fn new(scales: &'a Tensor<'_>, filters: usize) -> Result<Self> {
        let groups = scales.size(1).max(1);
        require_same_shape("scales", scales.shape(), &[filters, groups])?;
        let (narrow, wide) =
            if scales.dtype() == DType::BF16 { (scales.data()?, &[][..]) } else { (&[][..], scales.data()?) };
        Ok(Self { narrow, wide, groups, strides: [scales.stride(0), scales.stride(1)] })
    }

    fn get(&self, filter: usize, group: usize) -> f32 {
        let at = filter * self.strides[0] + group * self.strides[1];
        self.narrow.get(at).map_or_else(|| self.wide[at], |scale| scale.to_f32())
    }
}

/// One filter of a weight as it is given.
struct Filter<'a> {
    bytes: &'a [u8],
    /// In its group.
    index: usize,
    width: usize,
    /// By filter, channel, depth, height and width.
    strides: [usize; 5],
}

impl Filter<'_> {
    /// From its first channel on.
    fn tap(&self, tap: usize) -> &[u8] {
        &self.bytes[tap / self.width * self.strides[3] + tap % self.width * self.strides[4]..]
    }
}

/// A weight that is what the call's own packing would have made.
#[derive(Clone, Copy)]
pub(super) struct PackedWeight<'a> {
    pub packing: IntegerPacking,
    bytes: &'a [u8],
}

impl<'a> PackedWeight<'a> {
    pub(super) fn open(packing: Option<IntegerPacking>, weight: &Weight<'a>) -> Result<Self> {
        let Some(packing) = packing.filter(|packing| packing.id() == weight.packing) else {
            let error = Error::invalid("packing", "is {}, which is no layout of this weight on the CPU");
            return Err(error.with(weight.packing));
        };
        let bytes = weight.tensor.bytes();
        if bytes.len() != packing.bytes() {
            return Err(wrong_length(bytes.len(), packing.bytes()));
        }
        try_cast_slice::<u8, i32>(bytes).map_err(|_| misaligned())?;
        Ok(Self { packing, bytes })
    }

    /// A group's first or second list.
    pub(super) fn list<T: Pod>(&self, group: usize, list: usize) -> &'a [T] {
        let len = self.packing.padded_filters();
        &crate::cast::elements(&self.bytes[group * self.packing.group_bytes()..])[list * len..][..len]
    }

    /// What follows a group's lists.
    pub(super) fn body(&self, group: usize) -> &'a [u8] {
        &self.bytes[group * self.packing.group_bytes() + self.packing.header_bytes()..]
    }
}
