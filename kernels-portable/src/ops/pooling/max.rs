//! `max_pool2d_with_indices` and `max_pool3d_with_indices`
//!
//! A block of outputs, neighbours in a row or the channels of a pixel, meets each tap of the window in turn. That
//! makes the inner loop a comparison and two selects over arrays, in the order that decides ties as PyTorch does.

use core::hint::select_unpredictable as select;

use rushlight_runtime::internal::ops::pooling::{MaxPool, MaxPool3d, Sliding};
use rushlight_runtime::internal::ops::{Planes, Row, image_strides};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, TensorMut};

use crate::cast::{Reader, Writer};
use crate::number::Real;
use crate::simd::vectorize;

pub(super) const BLOCK: usize = if IS_SMALL_TARGET { 16 } else { 128 };

pub fn max<const D: u32>(
    context: &mut Context<'_>,
    plan: &MaxPool<'_>,
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let strides = [image_strides(out), image_strides(indices)];
    pool::<D, false>(context, &plan.planes, None, &plan.windows, strides, out, indices)
}

pub fn max_3d<const D: u32>(
    context: &mut Context<'_>,
    plan: &MaxPool3d<'_>,
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let [z_window, windows @ ..] = &plan.windows;
    pool::<D, true>(context, &plan.volumes.planes, Some(z_window), windows, [plan.volumes.out_strides; 2], out, indices)
}

#[inline(always)]
fn pool<const D: u32, const IS_3D: bool>(
    context: &Context<'_>,
    planes: &Planes<'_>,
    z_window: Option<&Sliding>,
    windows: &[Sliding; 2],
    strides: [[usize; 4]; 2],
    out: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, out.dtype(), T = { U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64 }, {
        let input = Reader::<T>::new::<D>(planes.input)?;
        let writer = Writer::new::<D>(out.dtype())?;
        let least = least_of(out.dtype());
        MaxPooler::<T, IS_3D> { planes, z_window, windows, input, writer, least, strides }.run(context, out, indices);
        Ok(())
    })
}

/// The result for a window that dilation leaves wholly in the padding.
fn least_of<T: Real>(dtype: DType) -> T {
    match dtype {
        DType::U8 => T::ZERO,
        _ if dtype.is_float() => T::LEAST,
        _ => T::of(i64::MIN >> (64 - 8 * dtype.size())),
    }
}

/// `IS_3D` keeps the loop over the depth out of firmware that has no use for it.
struct MaxPooler<'a, T, const IS_3D: bool> {
    planes: &'a Planes<'a>,
    z_window: Option<&'a Sliding>,
    windows: &'a [Sliding; 2],
    input: Reader<'a, T>,
    writer: Writer<T>,
    least: T,
    /// Of the values and the indices.
    strides: [[usize; 4]; 2],
}

struct Block<T> {
    best: [T; BLOCK],
    indices: [i64; BLOCK],
    buffer: [T; BLOCK],
}

impl<T: Real, const IS_3D: bool> MaxPooler<'_, T, IS_3D> {
    fn run(&self, context: &Context<'_>, out: &mut TensorMut<'_>, indices: &mut TensorMut<'_>) {
        let planes = self.planes;
        let row_len = self.planes.row_len().max(1);
        let threads = context.threads().for_cost(if planes.rows_are_dense {
            8 * planes.input.numel().min(usize::MAX / 8)
        } else {
            0
        });
        let rows = threads.part_len(out.numel() / row_len);
        let parts = out
            .bytes_mut()
            .chunks_mut(rows * row_len * self.writer.width())
            .zip(indices.elements_mut().chunks_mut(rows * row_len));
        threads.for_each(parts.enumerate(), |(part, (values, indices))| self.fill(part * rows, values, indices));
    }

    fn fill(&self, first: usize, values: &mut [u8], indices: &mut [i64]) {
        let (planes, [_, x_window]) = (self.planes, self.windows);
        let row_len = planes.row_len().max(1);
        let lanes = planes.lanes;
        let mut block = Block { best: [T::ZERO; BLOCK], indices: [0; BLOCK], buffer: [T::ZERO; BLOCK] };
        for row in (first..first + indices.len() / row_len).map(|number| planes.row(number)) {
            let mut done = 0;
            while done < row_len {
                // Windows that leap past the input share no taps, so there is no point in taking them together.
                let neighbours = if x_window.stride > x_window.size { 1 } else { row_len - done };
                let len = BLOCK.min(if lanes == 1 { neighbours } else { lanes - done % lanes });
                self.search(&row, done % lanes, done / lanes, len, &mut block);
                let [(value_at, value_step), (index_at, index_step)] = self.strides.map(|strides| {
                    (row.start_in(strides) - first * row_len + done * planes.step_in(strides), planes.step_in(strides))
                });
                self.writer.write(&block.best[..len], values, value_at, value_step);
                match index_step {
                    1 => indices[index_at..][..len].copy_from_slice(&block.indices[..len]),
                    _ => (0..len).for_each(|each| indices[index_at + each * index_step] = block.indices[each]),
                }
                done += len;
            }
        }
    }

    /// Fills the first `len` places of `block`, from a lane of the output pixel at `x` on.
    fn search(&self, row: &Row, lane: usize, x: usize, len: usize, block: &mut Block<T>) {
        let ([y_window, x_window], strides) = (self.windows, self.planes.input_strides);
        let z_window = self.z_window.filter(|_| IS_3D);
        let area = y_window.size * x_window.size;
        let front = z_window.map_or(0, |z_window| first_inside(z_window, z_window.origin(row.z())) * area);
        let top = front + first_inside(y_window, y_window.origin(row.y)) * x_window.size;
        let index_step = if self.planes.lanes == 1 { x_window.stride } else { 0 };
        block.best[..len].fill(self.least);
        for (each, index) in (0..).zip(&mut block.indices[..len]) {
            *index = top + first_inside(x_window, x_window.origin(x) + each * index_step);
        }
        let Some(z_window) = z_window else {
            return self.search_plane(row.plane_in(strides) + lane, 0, [row.y, x], len, block);
        };
        for z in z_window.taps(row.z()).map(|tap| z_window.origin(row.z()) + tap * z_window.dilation) {
            self.search_plane(row.image_in(strides) + z as usize * strides[1], z * area, [row.y, x], len, block);
        }
    }

    /// Has `block` meet the taps in one plane of the input, whose indices start at `first_index`.
    #[inline(always)]
    fn search_plane(&self, plane: usize, first_index: i64, [y, x]: [usize; 2], len: usize, block: &mut Block<T>) {
        let (planes, [y_window, x_window]) = (self.planes, self.windows);
        let [_, _, row_stride, pixel_stride] = planes.input_strides;
        let along_row = planes.lanes == 1;
        let (last_x, index_step) = if along_row { (x + len - 1, x_window.stride) } else { (x, 0) };
        let step = if along_row { (x_window.stride as usize).wrapping_mul(pixel_stride) } else { 1 };
        let rows = y_window.taps(y);
        let columns = x_window.taps(last_x).start..x_window.taps(x).end;
        for input_y in rows.map(|tap| y_window.origin(y) + tap * y_window.dilation) {
            for input_x in columns.clone().map(|tap| x_window.origin(x) + tap * x_window.dilation) {
                let inside = if along_row { steps_inside(x_window, input_x, len) } else { 0..len };
                let input_x = input_x + inside.start as i64 * index_step;
                if inside.is_empty() {
                    continue;
                }
                let start = plane + input_y as usize * row_stride + input_x as usize * pixel_stride;
                let (best, indices) = (&mut block.best[inside.clone()], &mut block.indices[inside.clone()]);
                let index = first_index + input_y * x_window.size + input_x;
                // The usual stride is read in place, where the compiler can turn it into shuffles.
                match self.input.native().and_then(|native| native.get(start..start + 2 * inside.len())) {
                    Some(pairs) if step == 2 && !IS_SMALL_TARGET => {
                        challenge::<T, 2>(pairs, index, index_step, best, indices)
                    }
                    _ => {
                        let taps = self.input.view(start, step, &mut block.buffer[..inside.len()]);
                        challenge::<T, 1>(taps, index, index_step, best, indices);
                    }
                }
            }
        }
    }
}

/// The first tap from `origin` on that is past the leading padding.
#[inline]
fn first_inside(window: &Sliding, origin: i64) -> i64 {
    if origin >= 0 { origin } else { origin.rem_euclid(window.dilation.max(1)) }
}

/// Which of `len` positions, a stride apart from `first` on, are inside the input.
#[inline]
fn steps_inside(window: &Sliding, first: i64, len: usize) -> core::ops::Range<usize> {
    let steps_to = |position: i64| match position - first {
        ..=0 => 0,
        distance if distance > (len as i64 - 1) * window.stride => len,
        distance => (distance as u64).div_ceil(window.stride.max(1) as u64) as usize,
    };
    steps_to(0)..steps_to(window.size)
}

/// Every `STEP`-th of `taps` meets the best so far.
#[inline(never)]
pub(super) fn challenge<T: Real, const STEP: usize>(
    taps: &[T],
    mut index: i64,
    index_step: i64,
    best: &mut [T],
    indices: &mut [i64],
) {
    vectorize(
        #[inline(always)]
        move || {
            for ((taps, best), best_index) in taps.as_chunks::<STEP>().0.iter().zip(best).zip(indices) {
                let tap = taps[0];
                let wins = (tap > *best) | tap.is_nan();
                (*best, *best_index) = (select(wins, tap, *best), select(wins, index, *best_index));
                index = index.wrapping_add(index_step);
            }
        },
    );
}
