//! The input under each output pixel as an operand of a GEMM. It is gathered a block at a time, never whole.

use core::ops::Range;

use rushlight_runtime::internal::Step;
use rushlight_runtime::internal::prelude::*;

use super::correlation::{Axis, Correlation, unravel};
use crate::cast::Reader;
use crate::gemm::{GemmElement, KSteps, Matrix, MatrixA, MatrixB, PACKED_NR};
use crate::parts::div_rem;
use crate::simd::vectorize;

/// The im2col of one group of one image.
///
/// As A, a window is a row that runs through the channels fastest. As B, it is a column that runs
/// through the taps fastest.
pub(crate) struct Im2col<'a, T> {
    pub correlation: &'a Correlation,
    pub input: Reader<'a, T>,
    pub start: usize,
}

impl<T: GemmElement> MatrixA<T> for Im2col<'_, T> {
    fn read(&self, pixel: usize, first: usize, mut values: &mut [T]) {
        let Correlation { ref axes, channels, input_strides: [.., channel_stride], .. } = *self.correlation;
        let output = unravel(pixel, self.correlation.outputs());
        let taps = self.correlation.window();
        let (tap, mut channel) = div_rem(first, channels);
        let mut tap = unravel(tap, taps);
        let x = &axes[2];
        let taps_adjoin = x.tap_step == 1 && x.input_stride == channels * channel_stride;
        // Whole windows that touch no padding, as in a network's first layer, are a short run for each row of taps.
        let is_clear = |(axis, output): (&Axis, usize)| {
            axis.position(output, 0).max(axis.position(output, axis.taps - 1)) < axis.size
        };
        if let Some(data) = self.input.native().filter(|_| taps_adjoin && channel_stride == 1 && taps[0] == 1)
            && values.len() == taps[1] * taps[2] * channels
            && axes.iter().zip(output).all(is_clear)
        {
            let corner: usize =
                axes.iter().zip(output).map(|(axis, output)| axis.position(output, 0) * axis.input_stride).sum();
            let mut at = self.start + corner;
            let step = axes[1].tap_step.wrapping_mul(axes[1].input_stride);
            while let Some(run) = values.split_off_mut(..taps[2] * channels) {
                run.copy_from_slice(&data[at..at + run.len()]);
                at = at.wrapping_add(step);
            }
        }
        while !values.is_empty() {
            let along = |axis: usize| axes[axis].position(output[axis], tap[axis]);
            let at = [along(0), along(1), along(2)];
            let is_inside = at[0] < axes[0].size && at[1] < axes[1].size && at[2] < x.size;
            let span = if is_inside && taps_adjoin { (x.taps - tap[2]).min(x.size - at[2]) } else { 1 };
            let run = values.split_off_mut(..values.len().min(span * channels - channel)).debug_unwrap();
            if is_inside {
                let offset: usize = at.iter().zip(axes).map(|(at, axis)| at * axis.input_stride).sum();
                let start = self.start + offset + channel * channel_stride;
                match self.input.native() {
                    Some(data) if channel_stride == 1 => run.copy_from_slice(&data[start..start + run.len()]),
                    _ => self.input.read(start, channel_stride, run),
                }
            } else {
                run.fill(T::ZERO);
            }
            (channel, tap[2]) = (0, tap[2] + span);
            carry(&mut tap, taps);
        }
    }
}

impl<T: GemmElement> MatrixB<T> for Im2col<'_, T> {
    fn pack(&self, pixels: Range<usize>, rows: Range<usize>, panels: &mut [[T; PACKED_NR]]) {
        for (first, panel) in pixels.clone().step_by(PACKED_NR).zip(panels.chunks_exact_mut(rows.len())) {
            let lanes = Lanes::new(self.correlation, self.start, first..pixels.end.min(first + PACKED_NR));
            match self.input.native() {
                Some(data) if const { size_of::<T>() == 4 } => vectorize(
                    #[inline(always)]
                    || {
                        self.fill(
                            &lanes,
                            rows.start,
                            panel,
                            #[inline(always)]
                            |shift, inside, row| lanes.load(data, shift, inside, row),
                        )
                    },
                ),
                _ => self.fill(&lanes, rows.start, panel, |shift, inside, row| {
                    lanes.convert(&self.input, shift, inside, row)
                }),
            }
        }
    }
}

impl<'a, T: GemmElement> Im2col<'a, T> {
    /// The input itself, if each window is one pixel and they are evenly spaced.
    pub(crate) fn as_matrix(&self) -> Option<Matrix<'a, T>> {
        let inside = |axis: &Axis| axis.taps == 1 && axis.origin == 0 && axis.position(axis.outputs - 1, 0) < axis.size;
        self.correlation.axes.iter().all(inside).then_some(())?;
        let line_stride = self.correlation.pixel_stride(|axis| axis.step.saturating_mul(axis.input_stride))?;
        let k_steps =
            KSteps::new(&[Step { size: self.correlation.channels, stride: self.correlation.input_strides[2] }]);
        Some(Matrix { data: self.input, start: self.start, line_stride, k_steps })
    }

    /// Calls `load` on each row of `panel`, with its distance from the first row and the lanes that are in the input.
    #[inline(always)]
    fn fill(
        &self,
        lanes: &Lanes,
        first: usize,
        panel: &mut [[T; PACKED_NR]],
        load: impl Fn(usize, u32, &mut [T; PACKED_NR]),
    ) {
        let Correlation { ref axes, input_strides: [.., channel_stride], .. } = *self.correlation;
        let taps = self.correlation.window();
        let count = self.correlation.taps();
        let (mut channel, tap) = div_rem(first, count);
        let mut tap = unravel(tap, taps);
        let mut outer = 0;
        for row in 0..count.min(panel.len()) {
            if row == 0 || tap[2] == 0 {
                outer = lanes.used & lanes.inside(0, &axes[0], tap[0]) & lanes.inside(1, &axes[1], tap[1]);
            }
            let inside = outer & lanes.inside(2, &axes[2], tap[2]);
            let mut shift = channel * channel_stride;
            for (axis, tap) in axes.iter().zip(tap) {
                shift = shift.wrapping_add(tap.wrapping_mul(axis.tap_step).wrapping_mul(axis.input_stride));
            }
            // The same tap of the next channel has the same lanes inside.
            let mut row = row;
            while let Some(values) = panel.get_mut(row) {
                load(shift, inside, values);
                (shift, row) = (shift.wrapping_add(channel_stride), row + count);
            }
            tap[2] += 1;
            channel += usize::from(carry(&mut tap, taps));
        }
    }
}

/// Carries coordinates that have reached the end of a row. Returns whether they wrapped round to the start.
#[inline(always)]
fn carry(at: &mut [usize; 3], sizes: [usize; 3]) -> bool {
    for axis in (0..3).rev() {
        if at[axis] < sizes[axis] {
            return false;
        }
        at[axis] = 0;
        if axis > 0 {
            at[axis - 1] += 1;
        }
    }
    true
}

/// Where the pixels of a panel have their first tap.
struct Lanes {
    positions: [[usize; PACKED_NR]; 3],
    offsets: [usize; PACKED_NR],
    /// For each half, the distance between its offsets, or 0 if that varies.
    steps: [usize; 2],
    /// A bit for each lane that has a pixel.
    used: u32,
}

impl Lanes {
    fn new(correlation: &Correlation, start: usize, pixels: Range<usize>) -> Self {
        let axes = &correlation.axes;
        let outputs = correlation.outputs();
        let mut lanes = Self {
            positions: [[0; PACKED_NR]; 3],
            offsets: [start; PACKED_NR],
            steps: [0; 2],
            used: (1 << pixels.len()) - 1,
        };
        let mut output = unravel(pixels.start, outputs);
        let step = axes[2].step.wrapping_mul(axes[2].input_stride);
        for lane in 0..pixels.len() {
            for (index, axis) in axes.iter().enumerate() {
                let position = axis.position(output[index], 0);
                lanes.positions[index][lane] = position;
                lanes.offsets[lane] = lanes.offsets[lane].wrapping_add(position.wrapping_mul(axis.input_stride));
            }
            output[2] += 1;
            carry(&mut output, outputs);
        }
        for lane in pixels.len().max(1)..PACKED_NR {
            lanes.offsets[lane] = lanes.offsets[lane - 1].wrapping_add(step);
        }
        for (half, offsets) in lanes.steps.iter_mut().zip(lanes.offsets.as_chunks::<8>().0) {
            *half = if offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) { step } else { 0 };
        }
        lanes
    }

    /// A bit for each lane whose `tap` along an axis is not in the padding.
    #[inline(always)]
    fn inside(&self, index: usize, axis: &Axis, tap: usize) -> u32 {
        let shift = tap.wrapping_mul(axis.tap_step);
        let mut bits = 0;
        for lane in 0..PACKED_NR {
            bits |= u32::from(self.positions[index][lane].wrapping_add(shift) < axis.size) << lane;
        }
        bits
    }

    /// Loads whole vectors where the lanes are evenly spaced, and then clears those in the padding.
    #[inline(always)]
    fn load<T: GemmElement>(&self, data: &[T], shift: usize, inside: u32, row: &mut [T; PACKED_NR]) {
        for (half, target) in row.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let rest = data.get(self.offsets[half * 8].wrapping_add(shift)..).unwrap_or_default();
            let bits = inside >> (half * 8) & 0xff;
            let mut keep = |values: [T; 8]| {
                for lane in 0..8 {
                    target[lane] = if bits & 1 << lane != 0 { values[lane] } else { T::ZERO };
                }
            };
            match (self.steps[half], rest.first_chunk::<8>(), rest.first_chunk::<16>()) {
                (1, Some(&values), _) => keep(values),
                (2, _, Some(pairs)) => keep(core::array::from_fn(|lane| pairs[2 * lane])),
                _ if bits == 0 => *target = [T::ZERO; 8],
                _ => {
                    for (lane, (target, offset)) in target.iter_mut().zip(&self.offsets[half * 8..]).enumerate() {
                        *target = if bits & 1 << lane != 0 { data[offset.wrapping_add(shift)] } else { T::ZERO };
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn convert<T: GemmElement>(&self, input: &Reader<'_, T>, shift: usize, inside: u32, row: &mut [T; PACKED_NR]) {
        for (half, target) in row.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let bits = inside >> (half * 8) & 0xff;
            let offsets = &self.offsets[half * 8..];
            if bits == 0xff && self.steps[half] > 0 {
                input.read(offsets[0].wrapping_add(shift), self.steps[half], target);
                continue;
            }
            for (lane, (target, offset)) in target.iter_mut().zip(offsets).enumerate() {
                *target = if bits & 1 << lane != 0 { input.get(offset.wrapping_add(shift)) } else { T::ZERO };
            }
        }
    }
}
