//! Elementwise operators in one kernel.

use rushlight_runtime::Result;
use rushlight_runtime::internal::patterns::{floats, name, remove_unread};
use rushlight_runtime::internal::{Dims, Graph};

use super::formula::Formula;
use super::links::Link;
use crate::optimize::kernels::{FORMULA, FORMULA_INPUTS, Piece, SMALL_FORMULA, SMALL_FORMULA_INPUTS};

/// The most elements of a small formula. It has no threads, and no other dim order.
const SMALL: usize = 8192;

/// Shorter rows are quicker to copy out of their tensor than to compute one by one.
const SHORTEST_ROW: usize = 32;

pub(in crate::optimize) fn fuse_elementwise(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes().rev() {
        let Some(last) = Link::find(graph, node) else { continue };
        let is_worth = |formula: &Formula| formula.links.len() > 1 || last.operation.is_curve();
        let small = Formula::before(graph, last, |formula| Pieces::find(graph, formula).is_some()).filter(is_worth);
        if let Some((formula, pieces)) = small.and_then(|formula| Some((formula, Pieces::find(graph, &formula)?))) {
            let mut args = [graph.none(); SMALL_FORMULA_INPUTS + 3];
            args[..pieces.operands.len()].copy_from_slice(&pieces.operands);
            args[SMALL_FORMULA_INPUTS..].copy_from_slice(&[pieces.store(graph)?, formula.take_over(graph)?, last.out]);
            graph.replace(node, &SMALL_FORMULA, &args)?;
        } else if let Some(formula) =
            Formula::before(graph, last, |formula| formula.inputs.len() <= FORMULA_INPUTS).filter(is_worth)
        {
            let [first, second, third] = [0, 1, 2].map(|at| formula.inputs.get(at).copied().unwrap_or(graph.none()));
            let steps = formula.take_over(graph)?;
            graph.replace(node, &FORMULA, &[first, second, third, steps, last.out])?;
        }
    }
    remove_unread(graph);
    Ok(())
}

/// A small formula's inputs, as rows of `len` elements in other tensors.
struct Pieces {
    len: usize,
    operands: Dims<usize>,
    pieces: Dims<Piece>,
}

impl Pieces {
    fn find(graph: &Graph<'_>, formula: &Formula) -> Option<Self> {
        let numel = |value| {
            floats(graph, value).filter(|meta| graph.is_static(value) && meta.is_contiguous()).map(|meta| meta.numel())
        };
        let total = numel(formula.last().out).filter(|&total| total <= SMALL)?;
        let mut found = Self { len: total, operands: Dims::new(), pieces: Dims::new() };
        let is_whole = |&input: &usize| numel(input) == Some(total);
        (formula.inputs.len() <= SMALL_FORMULA_INPUTS && formula.inputs.iter().all(is_whole)).then_some(())?;
        let slices = || formula.inputs.iter().map(|&input| (input, Slice::find(graph, input)));
        let lens = slices().filter_map(|(_, slice)| Some(slice?.len)).filter(|&len| len >= SHORTEST_ROW);
        found.len = lens.min().unwrap_or(total);
        for (input, slice) in slices() {
            let (operand, start, stride) = match slice {
                Some(slice) if slice.len == total => (slice.source, slice.start, found.len),
                Some(slice) if slice.len == found.len => (slice.source, slice.start, slice.stride),
                _ => (input, 0, found.len),
            };
            if !found.operands.contains(&operand) {
                found.operands.push(operand).ok()?;
            }
            let index = found.operands.iter().position(|&other| other == operand)?;
            found.pieces.push([index as u32, start.try_into().ok()?, stride.try_into().ok()?]).ok()?;
        }
        Some(found)
    }

    fn store(&self, graph: &mut Graph<'_>) -> Result<usize> {
        let pieces = self.pieces.as_flattened();
        graph.add_constant(1 + pieces.len(), |words| {
            let all = [self.len as u32].into_iter().chain(pieces.iter().copied());
            words.iter_mut().zip(all).for_each(|(word, bits)| *word = f32::from_bits(bits));
            Ok(())
        })
    }
}

/// Runs of `len` elements of `source`, `stride` apart from `start` on.
#[derive(Clone, Copy)]
struct Slice {
    source: usize,
    start: usize,
    len: usize,
    stride: usize,
}

impl Slice {
    fn find(graph: &Graph<'_>, value: usize) -> Option<Self> {
        let (node, int) = (graph.producer(value)?, |value| Some(graph.scalar(value)?.to_i64()));
        let ([source, second, third], part) = (graph.args(node)?, floats(graph, value)?);
        let whole = floats(graph, source).filter(|whole| graph.is_static(source) && whole.is_contiguous())?;
        let wrap = |index: i64, size: usize| usize::try_from(if index < 0 { index + size as i64 } else { index }).ok();
        let (dim, first) = match name(graph, node) {
            "aten::slice_copy.Tensor_out" => {
                let dim = wrap(int(second)?, whole.rank())?;
                graph.args(node).filter(|&[_, _, _, _, step]| int(step) == Some(1))?;
                (dim, if graph.is_none(third) { 0 } else { wrap(int(third)?, whole.size(dim))? })
            }
            "aten::split_copy.Tensor_out" | "aten::split_with_sizes_copy.out" => {
                let (dim, outs) = (wrap(int(third)?, whole.rank())?, graph.outputs(node));
                let earlier = &outs[..outs.iter().position(|&out| out == value)?];
                (dim, earlier.iter().map(|&out| Some(graph.meta(out)?.size(dim))).sum::<Option<usize>>()?)
            }
            _ => return None,
        };
        let inner: usize = whole.shape().get(dim + 1..)?.iter().product();
        let fits = *whole.sizes().replaced(dim, part.size(dim)) == *part.shape()
            && first.checked_add(part.size(dim))? <= whole.size(dim);
        fits.then(|| Self {
            source,
            start: first * inner,
            len: part.size(dim) * inner,
            stride: whole.size(dim) * inner,
        })
    }
}
