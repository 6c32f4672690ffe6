//! Strided copies, under every operator that only moves data.

use bytemuck::cast;
use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::ops::{BACKWARDS, Loop, Transfer};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, IS_SMALL_TARGET, Result};

use crate::parts::fill_rows;
use crate::simd::{Isa, LINE, prefetch, vectorize, with_isa};

/// Copies the two innermost loops, from `source` at an offset to the start of `target`.
type CopyPlane = fn(source: &[u8], from: usize, target: &mut [u8], rows: Loop<2>, columns: Loop<2>);

/// Copies elements of `dtype` from `source` to `target` as `transfer` says.
pub(crate) fn transfer<const D: u32>(
    threads: Threads<'_>,
    dtype: DType,
    source: &[u8],
    transfer: &Transfer,
    target: &mut [u8],
) -> Result<()> {
    let plane = match_width!(D, dtype, W, Ok(copy_plane::<W> as CopyPlane))?;
    share(threads, Copier { source, width: dtype.size(), plane }, transfer, target);
    Ok(())
}

/// Writes the `rows` runs of `columns` floats that start `source` as the columns of `target`, whose rows are `stride` apart.
pub(crate) fn transpose_floats(source: &[f32], [rows, columns]: [usize; 2], target: &mut [f32], stride: usize) {
    let (outer, inner) = (Loop { size: columns, strides: [stride, 1] }, Loop { size: rows, strides: [1, columns] });
    copy_plane::<4>(bytemuck::cast_slice(source), 0, bytemuck::cast_slice_mut(target), outer, inner);
}

#[derive(Clone, Copy)]
struct Copier<'a> {
    source: &'a [u8],
    width: usize,
    plane: CopyPlane,
}

/// The outermost loop has the target's largest stride, so its turns write ranges that don't interleave.
fn share(threads: Threads<'_>, copier: Copier<'_>, transfer: &Transfer, target: &mut [u8]) {
    let count = transfer.count();
    let [to, from] = transfer.start;
    if count == 0 {
        return;
    }
    let outermost = transfer.loops.first().copied().unwrap_or_default();
    let target = target.get_mut(to * copier.width..).debug_unwrap();
    let row_bytes = outermost.strides[0] * copier.width;
    let reach = target.len().min(row_bytes.saturating_mul(outermost.size));
    let target = target.get_mut(..reach).debug_unwrap();
    fill_rows(threads, (count * copier.width).saturating_mul(2), target, row_bytes, &|first, part| {
        let mut loops = transfer.loops;
        loops.iter_mut().take(1).for_each(|outermost| outermost.size = part.len().div_ceil(row_bytes.max(1)));
        // A transposition goes in tiles, of the loop that reads neighbours by the one that writes them.
        if let [outer @ .., rows, columns] = &mut loops[..]
            && !matches!(columns.strides[1], 0 | 1 | BACKWARDS)
            && let Some(reads_neighbours) = outer.iter_mut().rev().find(|each| each.strides[1] == 1)
            && rows.strides[1] != 1
        {
            core::mem::swap(reads_neighbours, rows);
        }
        copier.copy(outermost.advanced([0, from], first)[1], &loops, part);
    });
}

impl Copier<'_> {
    fn copy(self, from: usize, loops: &[Loop<2>], target: &mut [u8]) {
        match *loops {
            [] => (self.plane)(self.source, from, target, Loop::default(), Loop::default()),
            [columns] => (self.plane)(self.source, from, target, Loop::default(), columns),
            [rows, columns] => (self.plane)(self.source, from, target, rows, columns),
            [outer, ref inner @ ..] => {
                for [to, from] in (0..outer.size).map(|turn| outer.advanced([0, from], turn)) {
                    self.copy(from, inner, target.get_mut(to * self.width..).debug_unwrap());
                }
            }
        }
    }
}

fn copy_plane<const W: usize>(source: &[u8], from: usize, target: &mut [u8], rows: Loop<2>, columns: Loop<2>) {
    /// Under this, a row is too short to repay a call or a vector loop.
    const SHORT: usize = 8;
    let source = source.as_chunks::<W>().0;
    let target = target.as_chunks_mut::<W>().0;
    match (columns.strides, rows.strides) {
        ([1, plane_len], [pixel_len @ 2..=4, 1])
            if !IS_SMALL_TARGET && matches!(W, 1 | 4) && columns.size == pixel_len =>
        {
            let interleave = [interleave::<W, 2>, interleave::<W, 3>, interleave::<W, 4>][pixel_len - 2];
            interleave(source, from, plane_len, &mut target[..rows.size * pixel_len]);
        }
        _ if columns.size < SHORT && rows.size > 1 => copy_elements(source, from, target, rows, columns),
        ([1, 1], _) => each_row(source, from, target, rows, columns, |source, row| row.copy_from_slice(source)),
        ([1, 0 | BACKWARDS], _) if !IS_SMALL_TARGET => vectorize(
            #[inline(always)]
            || {
                each_row(
                    source,
                    from,
                    target,
                    rows,
                    columns,
                    #[inline(always)]
                    |source, row| match source {
                        [element] => row.fill(*element),
                        _ => row.iter_mut().zip(source.iter().rev()).for_each(|(to, from)| *to = *from),
                    },
                )
            },
        ),
        ([1, _], [_, 1]) if !IS_SMALL_TARGET && W == 4 && rows.size >= TILE => {
            let source = bytemuck::cast_slice(source);
            let target = bytemuck::cast_slice_mut(target);
            with_isa!(isa => transpose(isa, source, from, target, rows, columns));
        }
        _ => copy_elements(source, from, target, rows, columns),
    }
}

/// Makes pixels of `N` planes, as when an image becomes channels-last.
fn interleave<const W: usize, const N: usize>(
    source: &[[u8; W]],
    from: usize,
    plane_stride: usize,
    target: &mut [[u8; W]],
) {
    let pixels = target.as_chunks_mut::<N>().0;
    let planes: [_; N] =
        core::array::from_fn(|plane| &source[from.wrapping_add(plane.wrapping_mul(plane_stride))..][..pixels.len()]);
    vectorize(
        #[inline(always)]
        move || {
            let planes = planes.map(|plane| &plane[..pixels.len()]);
            for index in 0..pixels.len() {
                for plane in 0..N {
                    pixels[index][plane] = planes[plane][index];
                }
            }
        },
    );
}

/// Calls `copy` with the source's span for each row, whose stride is 1, 0 or -1, and the target's row.
#[inline(always)]
fn each_row<T>(
    source: &[T],
    from: usize,
    target: &mut [T],
    rows: Loop<2>,
    columns: Loop<2>,
    copy: impl Fn(&[T], &mut [T]),
) {
    let len = columns.size;
    let stride = columns.strides[1];
    for row in 0..rows.size {
        let [to, from] = rows.advanced([0, from], row);
        let first = if stride == BACKWARDS { from.wrapping_sub(len - 1) } else { from };
        let span = source.get(first..).and_then(|rest| rest.get(..if stride == 0 { 1 } else { len }));
        if let (Some(span), Some(row)) = (span, target.get_mut(to..).and_then(|rest| rest.get_mut(..len))) {
            copy(span, row);
        }
    }
}

/// Any strides, in blocks that stay in the cache, with the longer side of each innermost.
#[inline(never)]
fn copy_elements<T: Copy>(source: &[T], from: usize, target: &mut [T], rows: Loop<2>, columns: Loop<2>) {
    const BLOCK: usize = 64;
    let (banded, along) = if columns.size < rows.size.min(BLOCK / 4) { (columns, rows) } else { (rows, columns) };
    for (band, first) in
        (0..banded.size.div_ceil(BLOCK)).flat_map(|band| (0..along.size).step_by(BLOCK).map(move |first| (band, first)))
    {
        let corner = along.advanced([0, from], first);
        for line in band * BLOCK..banded.size.min((band + 1) * BLOCK) {
            let start = banded.advanced(corner, line);
            for [to, from] in (0..BLOCK.min(along.size - first)).map(|turn| along.advanced(start, turn)) {
                if let (Some(to), Some(from)) = (target.get_mut(to), source.get(from)) {
                    *to = *from;
                }
            }
        }
    }
}

const TILE: usize = 8;

/// Both loops are at least a tile long. The last tile of each steps back to overlap the one before.
#[inline(always)]
fn transpose(isa: impl Isa, source: &[[u8; 4]], from: usize, target: &mut [[u8; 4]], rows: Loop<2>, columns: Loop<2>) {
    // Two tiles use up the source's cache lines, and a band of columns keeps its pages in the TLB.
    const BAND: usize = 32 * TILE;
    for band in (0..columns.size).step_by(BAND) {
        for pair in (0..rows.size).step_by(2 * TILE) {
            for column in (band..columns.size.min(band + BAND)).step_by(TILE) {
                for row in (pair..rows.size.min(pair + 2 * TILE)).step_by(TILE) {
                    let corner = rows.advanced([0, from], row.min(rows.size - TILE));
                    let corner = columns.advanced(corner, column.min(columns.size - TILE));
                    let mut tile = [[0; TILE]; TILE];
                    for (turn, line) in tile.iter_mut().enumerate() {
                        let start = columns.advanced(corner, turn)[1];
                        let Some(read) =
                            source.get(start..start.wrapping_add(TILE)).and_then(<[_]>::first_chunk::<TILE>)
                        else {
                            return;
                        };
                        // The hardware does not follow reads down columns.
                        prefetch(read, LINE);
                        *line = cast(*read);
                    }
                    for (turn, line) in isa.transpose(tile).into_iter().enumerate() {
                        if let Some(to) =
                            target.get_mut(rows.advanced(corner, turn)[0]..).and_then(<[_]>::first_chunk_mut::<TILE>)
                        {
                            *to = cast(line);
                        }
                    }
                }
            }
        }
    }
}
