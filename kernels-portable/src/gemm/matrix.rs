//! An operand that is a tensor of any dtype and strides.

use core::ops::Range;

use rushlight_runtime::internal::Step;
use rushlight_runtime::internal::prelude::*;

use super::{GemmElement, MatrixA, MatrixB, PACKED_NR, View};
use crate::cast::Reader;
use crate::parts::div_rem;

/// Where the elements along K lie: up to four nested steps, the fastest first.
#[derive(Clone, Copy)]
pub(crate) struct KSteps([Step; 4]);

impl KSteps {
    /// Merges the steps that follow on from each other.
    pub(crate) fn new(fastest_first: &[Step]) -> Self {
        let mut steps = [Step { size: 1, stride: 1 }; 4];
        let mut len = 0;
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

    fn offset(&self, mut k: usize) -> usize {
        self.0.iter().fold(0, |offset, step| {
            let index;
            (k, index) = div_rem(k, step.size);
            offset + index * step.stride
        })
    }
}

/// Lines along K: the rows of A, or the columns of B.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    pub data: Reader<'a, T>,
    pub start: usize,
    pub line_stride: usize,
    pub k_steps: KSteps,
}

impl<T: GemmElement> MatrixA<T> for Matrix<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        let data = self.data.native()?.get(self.start..)?;
        Some(View { data, row_stride: self.line_stride, column_stride: self.k_steps.stride()? })
    }

    fn read(&self, line: usize, mut first: usize, mut values: &mut [T]) {
        let inner = self.k_steps.0[0];
        while !values.is_empty() {
            let len = values.len().min(inner.size - div_rem(first, inner.size).1);
            let run = values.split_off_mut(..len).debug_unwrap();
            self.data.read(self.start + line * self.line_stride + self.k_steps.offset(first), inner.stride, run);
            first += len;
        }
    }
}

impl<T: GemmElement> MatrixB<T> for Matrix<'_, T> {
    fn view(&self) -> Option<View<'_, T>> {
        MatrixA::view(self).map(View::transposed)
    }

    fn pack(&self, columns: Range<usize>, rows: Range<usize>, panels: &mut [[T; PACKED_NR]]) {
        let k = rows.len();
        if const { cfg!(any(x86_simd, neon)) }
            && let Some(view) = MatrixB::view(self)
        {
            let source = view.from(rows.start, columns.start);
            return (T::config().pack)(source, k, columns.len(), panels.as_flattened_mut(), k * PACKED_NR);
        }
        for (first, panel) in columns.clone().step_by(PACKED_NR).zip(panels.chunks_exact_mut(k)) {
            let width = PACKED_NR.min(columns.end - first);
            if width < PACKED_NR {
                panel.fill([T::ZERO; PACKED_NR]);
            }
            if self.line_stride == 1 {
                for (row, target) in rows.clone().zip(panel) {
                    self.data.read(self.start + first + self.k_steps.offset(row), 1, &mut target[..width]);
                }
                continue;
            }
            for (row, targets) in rows.clone().step_by(PACKED_NR).zip(panel.chunks_mut(PACKED_NR)) {
                let mut values = [T::ZERO; PACKED_NR];
                for column in 0..width {
                    self.read(first + column, row, &mut values[..targets.len()]);
                    targets.iter_mut().zip(values).for_each(|(target, value)| target[column] = value);
                }
            }
        }
    }
}
