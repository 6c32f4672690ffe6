//! Sharing GEMMs among threads, and finding them a workspace.

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Context, DType, ScratchSize};

use super::blocking::Part;
use super::{Gemm, GemmElement, PACKED_NR, View, threads_for};
use crate::cast::elements_mut;
use crate::microkernels::Grid;
use crate::simd::LINE;
use crate::stream::with_stack;

/// The most rows and columns of results that wait in scratch to be converted.
const STAGE: usize = 240;

/// Scratch smaller than this is no better than the stack.
const LEAST_SCRATCH: usize = 2048;

/// Lends the GEMM with an index to a function.
type Gemms<'a, T> = &'a (dyn Fn(usize, &mut dyn FnMut(&Gemm<'_, T>)) + Sync);

/// Takes part of a row of results, with the index of its GEMM, its row and its first column.
type Store<'a, T> = &'a mut dyn FnMut([usize; 3], &mut [T]);

/// GEMMs of one shape.
pub(crate) struct Batch<'a, T> {
    pub count: usize,
    /// M, N and K.
    pub shape: [usize; 3],
    pub gemms: Gemms<'a, T>,
}

/// What `count` GEMMs of `shape` can use. None is needed, since small blocks fit on the stack.
pub(crate) fn scratch(
    context: &Context<'_>,
    dtype: DType,
    count: usize,
    shape: [usize; 3],
    is_staged: bool,
) -> ScratchSize {
    let width = match dtype {
        DType::F16 | DType::BF16 | DType::F32 => 4,
        DType::Complex128 => 16,
        _ => 8,
    };
    let [rows, columns, k] = shape;
    let (mr, l2_len) =
        if width == 4 { (f32::config().mr, f32::config().l2_len) } else { (f64::config().mr, f64::config().l2_len) };
    let packed = (columns.min(l2_len).next_multiple_of(PACKED_NR) + mr).saturating_mul(k).min(l2_len);
    let workspaces = (packed * width + LINE).saturating_mul(threads_for(context.threads(), count, shape).count());
    let stage = if is_staged { rows.min(STAGE) * columns.min(STAGE) * width } else { 0 };
    ScratchSize::new(0, workspaces.saturating_add(stage + LINE))
}

impl<T: GemmElement> Batch<'_, T> {
    /// Computes the GEMMs into `out`, which they tile in row-major order.
    pub(crate) fn multiply(&self, threads: Threads<'_>, scratch: Scratch<'_>, out: Grid<'_, T>) {
        let [rows, columns, _] = self.shape;
        let mut out = Some(out);
        with_workspace(scratch, &mut |scratch| {
            let threads = threads_for(threads, self.count, self.shape);
            let blocks = out.take().into_iter().flat_map(|out| out.blocks(rows, columns));
            self.share(
                threads,
                scratch,
                &mut blocks.enumerate().map(|(index, (_, out))| (index, [0, 0], out)),
                self.count,
            );
        });
    }

    /// Computes the GEMMs a block at a time, for results that need converting, scaling or scattering.
    pub(crate) fn multiply_staged(&self, context: &mut Context<'_>, store: Store<'_, T>) {
        let threads = context.threads();
        let [rows, columns, k] = self.shape;
        if rows == 0 || columns == 0 {
            return;
        }
        with_workspace(context.scratch(), &mut |mut scratch| {
            let room = (scratch.room_for::<T>() / 2).max(1);
            let width = columns.min(STAGE).min((room.isqrt() / PACKED_NR * PACKED_NR).max(PACKED_NR));
            let height = rows.min(STAGE).min(room / width).max(1);
            let Ok(stage) = scratch.take::<T>(height * width) else { return };
            let threads = threads_for(threads, 1, [height, width, k]);
            for index in 0..self.count {
                for row in (0..rows).step_by(height) {
                    for column in (0..columns).step_by(width) {
                        let width = width.min(columns - column);
                        let stage = &mut stage[..height.min(rows - row) * width];
                        let block = (index, [row, column], Grid::new(stage, width));
                        self.share(threads, scratch.reborrow(), &mut core::iter::once(block), 1);
                        for (i, values) in stage.chunks_exact_mut(width).enumerate() {
                            store([index, row + i, column], values);
                        }
                    }
                }
            }
        });
    }

    /// Computes `count` blocks, each given by its GEMM's index and its first row and column there.
    fn share<'o>(
        &self,
        threads: Threads<'_>,
        scratch: Scratch<'_>,
        blocks: &mut (dyn Iterator<Item = (usize, [usize; 2], Grid<'o, T>)> + Send),
        count: usize,
    ) {
        let threads = threads.at_most(scratch.remaining() / LEAST_SCRATCH);
        let pieces =
            if count.is_multiple_of(threads.count()) || count >= 4 * threads.count() { 1 } else { threads.count() };
        let parts = blocks.flat_map(|(index, [top, side], out)| {
            let rows = out.rows();
            let columns = out.columns();
            // Cutting the longer side repeats the least packing.
            let (height, width) = if rows > columns {
                (rows.div_ceil(pieces).next_multiple_of(T::config().mr), columns)
            } else {
                (rows, columns.div_ceil(pieces).next_multiple_of(PACKED_NR))
            };
            out.blocks(height, width).map(move |([row, column], out)| (index, [top + row, side + column], out))
        });
        let workspaces = scratch.split(threads.count()).map(|mut scratch| {
            let _ = scratch.take_aligned(0, LINE);
            let bytes = scratch.into_bytes();
            let whole = bytes.len() / size_of::<T>() * size_of::<T>();
            elements_mut::<T>(&mut bytes[..whole])
        });
        threads.for_each_with(workspaces, parts, |workspace, (index, origin, mut out)| {
            (self.gemms)(index, &mut |gemm| {
                let zero = [T::ZERO];
                let init = gemm.init.unwrap_or(View { data: &zero, row_stride: 0, column_stride: 0 });
                Part { a: gemm.a, b: gemm.b, init, shape: self.shape, origin }.compute(out.reborrow(), workspace);
            });
        });
    }
}

fn with_workspace(scratch: Scratch<'_>, body: &mut dyn FnMut(Scratch<'_>)) {
    match scratch.remaining() {
        LEAST_SCRATCH.. => body(scratch),
        // A caller who gave the preferred size has a GEMM this small.
        given => with_stack(if given == 0 { usize::MAX } else { 0 }, &mut |stack| body(Scratch::new(stack))),
    }
}
