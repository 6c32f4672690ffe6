//! The layouts in which the graph compiler stores weights for the CPU's fused kernels.

use bytemuck::try_cast_slice_mut;
use rushlight_runtime::internal::ops::convolution::Slide;
use rushlight_runtime::internal::ops::fused::{FusedConvolution, PACKED_ALIGNMENT, Weight};
use rushlight_runtime::internal::ops::{require_dtype, require_same_shape};
use rushlight_runtime::{DType, DTypeSet, Error, Meta, Result, Tensor};

use super::convolution::winograd;
use super::match_weight;
use crate::gemm::{PACKED_NR, View, packed_len};
use crate::microkernels::depthwise::MIN_CHANNELS;
use crate::microkernels::gemm::{GemmWeight, float_config};
use crate::ops::convolution::{Depthwise, Volume};

/// How a weight is packed. Equal ones give the same bytes for the same weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Packing {
    pub(super) algorithm: Algorithm,
    /// The discriminant of the weight's [`DType`], which packing keeps.
    dtype: u8,
    groups: usize,
    /// In each group.
    filters: usize,
    channels: usize,
    /// By height and width.
    taps: [usize; 2],
    /// How far apart the taps are that one phase of a transposed convolution uses. Otherwise 1.
    periods: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Algorithm {
    /// For each group, panels of filters, with K by tap and then by channel.
    Gemm = 1,
    /// A header whose first byte says whether the values suit Winograd's method, then as for a GEMM.
    Gemm3x3,
    /// Every channel's weight, for each tap.
    Depthwise,
    /// As for a GEMM, for the taps of each phase in turn.
    Transposed,
}

const WEIGHT_DTYPES: [DType; 3] = [DType::F32, DType::F16, DType::BF16];

impl Packing {
    /// For an `[N, K]` weight that multiplies up to `rows` rows, unless it is better left as it is.
    pub fn for_linear(weight: &Meta, rows: usize) -> Option<Self> {
        let &[n, k] = weight.shape() else { return None };
        Self::for_gemm(weight.dtype(), n, k).filter(|_| rows > 0)
    }

    /// For the weight of this call, unless it is better left as it is. The size of the input plays no part.
    pub fn for_convolution(plan: &FusedConvolution<'_>) -> Option<Self> {
        let (shape, groups) = (&plan.weight.shape, plan.groups);
        let [_, y, x] = plan.slides;
        // The padding is written out in scratch.
        if y.padding.max(x.padding).max(y.dilation).max(x.dilation) >= 1 << 16 {
            return None;
        }
        let taps = if shape.len() == 4 { [shape[2], shape[3]] } else { [1, shape[2]] };
        let (filters, channels) =
            if plan.transposed { (shape[1], shape[0] / groups) } else { (shape[0] / groups, shape[1]) };
        let is_dense = [y, x].iter().all(|slide| slide.stride == 1 && slide.dilation == 1);
        let algorithm = if plan.transposed {
            Algorithm::Transposed
        } else if Depthwise::suits(shape, &plan.slides, groups) && groups >= MIN_CHANNELS {
            Algorithm::Depthwise
        } else if taps == [3, 3] && is_dense && groups == 1 {
            Algorithm::Gemm3x3
        } else {
            Algorithm::Gemm
        };
        let periods = if plan.transposed { [y, x].map(tap_period) } else { [1, 1] };
        Self { algorithm, dtype: plan.input.dtype() as u8, groups, filters, channels, taps, periods }.if_worthwhile()
    }

    pub(super) fn for_gemm(dtype: DType, n: usize, k: usize) -> Option<Self> {
        let (taps, periods) = ([1, 1], [1, 1]);
        Self { algorithm: Algorithm::Gemm, dtype: dtype as u8, groups: 1, filters: n, channels: k, taps, periods }
            .if_worthwhile()
    }

    /// The `packing` argument. It names the algorithm, the dtype, and the config's panel width and `kr`.
    pub fn id(&self) -> i64 {
        let kr = float_config::<f32>().kr as u8;
        u32::from_le_bytes([self.algorithm as u8, self.dtype, PACKED_NR as u8, kr]).into()
    }

    /// The length of the packed weight.
    pub fn bytes(&self) -> usize {
        let len = match self.algorithm {
            Algorithm::Depthwise => self.numel(),
            _ => packed_len(self.k(), self.filters).saturating_mul(self.groups),
        };
        len.saturating_mul(self.element_bytes()).saturating_add(self.header_bytes())
    }

    /// Fills `packed`, which has [`bytes`](Self::bytes) zeros, from a weight in any dim order.
    pub fn pack(&self, weight: &Tensor<'_>, packed: &mut [u8]) -> Result<()> {
        require_dtype("weight", weight, DTypeSet::of(self.weight_dtype().as_slice()))?;
        // As group and filter, channel, depth, height and width.
        let mut volume = Volume::new(weight);
        let outer = if self.algorithm == Algorithm::Transposed {
            [self.channels, self.filters]
        } else {
            [self.filters, self.channels]
        };
        require_same_shape(
            "weight",
            &volume.sizes,
            &[self.groups * outer[0], outer[1], 1, self.taps[0], self.taps[1]],
        )?;
        let group_stride = outer[0] * volume.strides[0];
        if self.algorithm == Algorithm::Transposed {
            volume.strides.swap(0, 1);
        }
        if packed.len() != self.bytes() {
            return Err(wrong_length(packed.len(), self.bytes()));
        }

        let (header, body) = packed.split_at_mut(self.header_bytes());
        match_weight!(weight.dtype(), W, {
            let body = try_cast_slice_mut::<u8, W>(body).map_err(|_| misaligned())?;
            let source = Filters { data: weight.data::<W>()?, group_stride, strides: volume.strides };
            match self.algorithm {
                Algorithm::Depthwise => self.pack_depthwise(&source, body),
                _ => self.pack_panels(&source, body),
            }
            if self.algorithm == Algorithm::Gemm3x3 {
                header[0] = winograd::suits_weights(body, self.channels).into();
            }
            Ok(())
        })
    }

    /// For the phase that has the tap at `[y, x]`: where its panels start, and its taps by height and width.
    pub(super) fn phase(&self, tap: [usize; 2]) -> (usize, [usize; 2]) {
        let [[above, height], [before, width]] = [0, 1].map(|axis| {
            let (taps, period) = (self.taps[axis], self.periods[axis]);
            let first = tap[axis] % period;
            [first * (taps / period) + first.min(taps % period), (taps - first).div_ceil(period)]
        });
        let earlier_taps = above * self.taps[1] + height * before;
        (packed_len(earlier_taps * self.channels, self.filters) * self.groups, [height, width])
    }

    fn pack_panels<W: GemmWeight>(&self, source: &Filters<'_, W>, packed: &mut [W]) {
        // A few panels at a time, so that all the taps find their filters in the cache.
        const FILTERS: usize = 2 * PACKED_NR;
        let pack = float_config::<W>().pack;
        let filters_at_once = if self.taps == [1, 1] { self.filters } else { FILTERS };
        for group in 0..self.groups {
            for first in (0..self.filters).step_by(filters_at_once) {
                for (y, x) in self.each_tap() {
                    let (phase_start, [height, width]) = self.phase([y, x]);
                    let k = height * width * self.channels;
                    let tap = y / self.periods[0] * width + x / self.periods[1];
                    let start =
                        phase_start + group * packed_len(k, self.filters) + first * k + tap * self.channels * PACKED_NR;
                    let count = filters_at_once.min(self.filters - first);
                    pack(
                        source.tap(group, y, x).from(0, first),
                        self.channels,
                        count,
                        &mut packed[start..],
                        k * PACKED_NR,
                    );
                }
            }
        }
    }

    fn pack_depthwise<W: GemmWeight>(&self, source: &Filters<'_, W>, packed: &mut [W]) {
        for ((y, x), targets) in self.each_tap().zip(packed.chunks_exact_mut(self.groups)) {
            for (group, target) in targets.iter_mut().enumerate() {
                *target = source.tap(group, y, x).get(0, 0);
            }
        }
    }

    fn each_tap(&self) -> impl Iterator<Item = (usize, usize)> {
        let [height, width] = self.taps;
        (0..height).flat_map(move |y| (0..width).map(move |x| (y, x)))
    }

    /// Padding to whole panels may add a sixteenth, or whatever is too little to notice.
    fn if_worthwhile(self) -> Option<Self> {
        const NEGLIGIBLE_BYTES: usize = 256 << 10;
        self.weight_dtype()?;
        let unpacked_bytes = self.numel().saturating_mul(self.element_bytes());
        let growth = self.bytes().saturating_sub(unpacked_bytes);
        (unpacked_bytes > 0 && growth <= NEGLIGIBLE_BYTES.max(unpacked_bytes / 16)).then_some(self)
    }

    fn weight_dtype(&self) -> Option<DType> {
        WEIGHT_DTYPES.into_iter().find(|&dtype| dtype as u8 == self.dtype)
    }

    fn element_bytes(&self) -> usize {
        if self.dtype == DType::F32 as u8 { 4 } else { 2 }
    }

    fn header_bytes(&self) -> usize {
        if self.algorithm == Algorithm::Gemm3x3 { PACKED_ALIGNMENT } else { 0 }
    }

    fn k(&self) -> usize {
        self.taps[0] * self.taps[1] * self.channels
    }

    fn numel(&self) -> usize {
        self.groups * self.filters * self.k()
    }
}

pub(super) struct PackedWeight<'a> {
    pub packing: Packing,
    pub header: &'a [u8],
    pub body: &'a [u8],
}

/// Requires that `weight` is what the call's own `packing` would have made.
pub(super) fn open<'a>(packing: Option<Packing>, weight: &Weight<'a>) -> Result<PackedWeight<'a>> {
    let Some(packing) = packing.filter(|packing| packing.id() == weight.packing) else {
        return Err(
            Error::invalid("packing", "is {}, which is no layout of this weight on the CPU").with(weight.packing)
        );
    };
    let bytes = weight.tensor.bytes();
    if bytes.len() != packing.bytes() {
        return Err(wrong_length(bytes.len(), packing.bytes()));
    }
    if !bytes.as_ptr().addr().is_multiple_of(packing.element_bytes()) {
        return Err(misaligned());
    }
    let (header, body) = bytes.split_at(packing.header_bytes());
    Ok(PackedWeight { packing, header, body })
}

pub(super) fn wrong_length(len: usize, wanted: usize) -> Error {
    Error::invalid("weight", "has {} packed bytes, but must have {}").with(len).with(wanted)
}

pub(super) fn misaligned() -> Error {
    Error::invalid("weight", "is packed, and must be aligned to {} bytes").with(PACKED_ALIGNMENT)
}

/// The taps that land on the same outputs of a transposed convolution are this far apart.
fn tap_period(slide: Slide) -> usize {
    let (mut common, mut rest) = (slide.stride, slide.dilation);
    while rest > 0 {
        (common, rest) = (rest, common % rest);
    }
    slide.stride / common
}

/// A weight as it is given.
struct Filters<'a, W> {
    data: &'a [W],
    group_stride: usize,
    /// By filter, channel, depth, height and width.
    strides: [usize; 5],
}

impl<W> Filters<'_, W> {
    /// A group's channels by its filters.
    fn tap(&self, group: usize, y: usize, x: usize) -> View<'_, W> {
        let start = group * self.group_stride + y * self.strides[3] + x * self.strides[4];
        View { data: &self.data[start..], row_stride: self.strides[1], column_stride: self.strides[0] }
    }
}
