//! A factor that is a tensor of any dtype and strides.

use core::ops::Range;

use rushlight_runtime::internal::Step;

use super::{Factor, Left, PANEL, Right, View};
use crate::cast::Reader;
use crate::parts::div_rem;
use crate::simd::{Isa, prefetch, wide};

/// Where a line's terms lie: up to four nested steps, the fastest first.
#[derive(Clone, Copy)]
pub(crate) struct Depth([Step; 4]);

impl Depth {
    /// Merges the steps that follow on from each other.
    pub(crate) fn new(fastest_first: &[Step]) -> Self {
        let (mut steps, mut len) = ([Step { size: 1, stride: 1 }; 4], 0);
        for step in fastest_first.iter().filter(|step| step.size > 1) {
            match steps[..len].last_mut() {
                Some(last) if last.size.checked_mul(last.stride) == Some(step.stride) => last.size *= step.size,
                _ => (steps[len], len) = (*step, len + 1),
            }
        }
        Self(steps)
    }

    fn stride(&self) -> Option<usize> {
        (self.0[1].size == 1).then_some(self.0[0].stride)
    }

    fn offset(&self, mut term: usize) -> usize {
        self.0.iter().fold(0, |offset, step| {
            let index;
            (term, index) = div_rem(term, step.size);
            offset + index * step.stride
        })
    }
}

/// Lines of terms: the rows of a left factor, or the columns of a right one.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    pub data: Reader<'a, T>,
    pub start: usize,
    pub line_stride: usize,
    pub depth: Depth,
}

impl<T: Factor> Left<T> for Matrix<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        let data = self.data.native()?.get(self.start..)?;
        Some(View { data, down: self.line_stride, across: self.depth.stride()? })
    }

    fn read(&self, line: usize, mut first: usize, mut values: &mut [T]) {
        let inner = self.depth.0[0];
        while !values.is_empty() {
            let len = values.len().min(inner.size - div_rem(first, inner.size).1);
            let run = values.split_off_mut(..len).unwrap_or_default();
            self.data.read(self.start + line * self.line_stride + self.depth.offset(first), inner.stride, run);
            first += len;
        }
    }
}

impl<T: Factor> Right<T> for Matrix<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        Left::view(self)
    }

    fn pack(&self, columns: Range<usize>, terms: Range<usize>, panels: &mut [[T; PANEL]]) {
        let (depth, mut done) = (terms.len(), 0);
        if let Some(view) = Left::view(self).map(|view| view.from(columns.start, terms.start))
            && let Ok(data) = bytemuck::try_cast_slice::<T, u32>(view.data)
            && size_of::<T>() == 4
        {
            let whole = bytemuck::cast_slice_mut::<T, u32>(panels[..columns.len() / PANEL * depth].as_flattened_mut());
            if pack_words(View { data, down: view.down, across: view.across }, depth, whole.as_chunks_mut().0) {
                done = columns.len() / PANEL;
            }
        }
        for (first, panel) in columns.clone().step_by(PANEL).zip(panels.chunks_exact_mut(depth)).skip(done) {
            let width = PANEL.min(columns.end - first);
            if width < PANEL {
                panel.fill([T::ZERO; PANEL]);
            }
            if self.line_stride == 1 {
                for (term, row) in terms.clone().zip(panel) {
                    self.data.read(self.start + first + self.depth.offset(term), 1, &mut row[..width]);
                }
                continue;
            }
            for (term, rows) in terms.clone().step_by(PANEL).zip(panel.chunks_mut(PANEL)) {
                let mut values = [T::ZERO; PANEL];
                for column in 0..width {
                    self.read(first + column, term, &mut values[..rows.len()]);
                    rows.iter_mut().zip(values).for_each(|(row, value)| row[column] = value);
                }
            }
        }
    }
}

/// Packs whole panels with vectors, if the processor has them and the columns or the terms are adjacent.
fn pack_words(view: View<'_, u32>, depth: usize, panels: &mut [[u32; PANEL]]) -> bool {
    let Some(isa) = wide().filter(|_| view.down == 1 || view.across == 1) else { return false };
    isa.run(
        #[inline(always)]
        |isa| match view.down {
            1 => copy_panels(view, depth, panels),
            _ => {
                for (index, panel) in panels.chunks_exact_mut(depth).enumerate() {
                    transpose_panel(isa, view.from(index * PANEL, 0), panel);
                }
            }
        },
    );
    true
}

/// Takes a few terms across all the panels at a time, so that memory is read in a few long runs.
#[inline(always)]
fn copy_panels(view: View<'_, u32>, depth: usize, panels: &mut [[u32; PANEL]]) {
    const TERMS: usize = 8;
    for first in (0..depth).step_by(TERMS) {
        for (index, panel) in panels.chunks_exact_mut(depth).enumerate() {
            for (term, row) in (first..).zip(&mut panel[first..depth.min(first + TERMS)]) {
                let source = &view.data[term * view.across + index * PANEL..][..PANEL];
                prefetch(source, view.across.wrapping_mul(TERMS * 4));
                row.copy_from_slice(source);
            }
        }
    }
}

#[inline(always)]
fn transpose_panel(isa: impl Isa, view: View<'_, u32>, panel: &mut [[u32; PANEL]]) {
    let (groups, rest) = panel.as_chunks_mut::<8>();
    for half in [0, 8] {
        for (group, rows) in groups.iter_mut().enumerate() {
            let mut tile = [[0; 8]; 8];
            for (column, line) in tile.iter_mut().enumerate() {
                let source = &view.data[(half + column) * view.down + group * 8..][..8];
                prefetch(source, view.down.wrapping_mul(8 * 4));
                line.copy_from_slice(source);
            }
            for (row, line) in rows.iter_mut().zip(&isa.transpose(tile)) {
                row[half..half + 8].copy_from_slice(line);
            }
        }
    }
    for (term, row) in (groups.len() * 8..).zip(rest) {
        for (column, value) in row.iter_mut().enumerate() {
            *value = view.get(column, term);
        }
    }
}
