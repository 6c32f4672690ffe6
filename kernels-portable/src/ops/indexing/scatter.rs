//! `gather`, the `scatter`s and `index_add`.

use rushlight_runtime::internal::ops::indexing::{Accumulate, Gather, Picks, Scatter, Source, Update};
use rushlight_runtime::internal::ops::{Loop, Nest, index_out_of_range};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Element, IS_SMALL_TARGET, Result, ScratchSize, Tensor, TensorMut};

use super::moves::{self, BLOCK, Mover, Pair};
use crate::cast::scalar_bytes;
use crate::ops::copy;
use crate::parts::try_fill_nest;
use crate::simd::{AHEAD, LINE, prefetch};

type GatherLine = fn(&Gather<'_>, [usize; 3], Loop<3>, &mut [u8]) -> Result<()>;

pub fn gather<const D: u32>(context: &mut Context<'_>, plan: &Gather<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let dtype = out.dtype();
    let threads = context.threads().for_cost(out.numel().saturating_mul(16));
    let gather_line = match_width!(D, dtype, W, Ok(gather_line::<W> as GatherLine))?;
    try_fill_nest(threads, &plan.picks.nest, out, &|nest, target| match nest.loops.last() {
        Some(Loop { size: 8.., strides: [1, 1, _] }) if plan.picks.index.dtype() == DType::I64 => {
            nest.try_lines(&mut |start, line| gather_line(plan, start, line, target))
        }
        _ => pair_up(&plan.picks, nest, false, &mut Mover::assigning::<D>(dtype, plan.input.bytes(), target)?),
    })
}

/// The usual case in one pass: a line of neighbours in the output, by neighbours in an int64 index.
fn gather_line<const W: usize>(
    plan: &Gather<'_>,
    [to, index, mut from]: [usize; 3],
    line: Loop<3>,
    target: &mut [u8],
) -> Result<()> {
    let Picks { size, stride, .. } = plan.picks;
    let source = plan.input.elements::<[u8; W]>();
    let target = &mut target.as_chunks_mut::<W>().0[to..][..line.size];
    let picks = &plan.picks.index.elements::<i64>()[index..][..line.size];
    let is_stray = |pick: i64| pick as u64 >= size as u64;
    if !IS_SMALL_TARGET && stride == 1 && line.strides[2] == 0 && size > 0 {
        // Picks jump about one row, where the processor can't foresee them, so the next row is fetched meanwhile.
        let row = &source[from..][..size];
        let mut next = size * W;
        for (elements, picks) in target.chunks_mut(LINE / 8).zip(picks.chunks(LINE / 8)) {
            prefetch(picks, AHEAD);
            prefetch(row, next);
            next += LINE / 8 * W;
            for (element, &pick) in elements.iter_mut().zip(picks) {
                if is_stray(pick) {
                    return Err(index_out_of_range("index", pick, size));
                }
                *element = row[pick as usize];
            }
        }
        return Ok(());
    }
    for (element, &pick) in target.iter_mut().zip(picks) {
        if is_stray(pick) {
            return Err(index_out_of_range("index", pick, size));
        }
        *element = source[from + pick as usize * stride];
        from += line.strides[2];
    }
    Ok(())
}

pub fn accumulate_scratch(_: &Context<'_>, plan: &Accumulate<'_>) -> ScratchSize {
    moves::update_scratch(Update::ADD, plan.source.dtype(), plan.numel)
}

/// The gradient of max pooling.
pub fn accumulate<const D: u32>(
    context: &mut Context<'_>,
    plan: &Accumulate<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    out.bytes_mut().fill(0);
    let add = &mut |mover: &mut Mover<'_>| pair_up(&plan.picks, &plan.picks.nest, true, mover);
    moves::update::<D>(context, Update::ADD, plan.source.bytes(), out, add)
        .map_err(|error| error.in_argument("indices"))
}

pub fn scatter_scratch(_: &Context<'_>, plan: &Scatter<'_>) -> ScratchSize {
    moves::update_scratch(plan.update, plan.base.input.dtype(), plan.base.input.numel())
}

pub fn scatter<const D: u32>(context: &mut Context<'_>, plan: &Scatter<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    copy::view::<D>(context, &plan.base, out)?;
    let value;
    let source = match plan.source {
        Source::Tensor(tensor) => tensor.bytes(),
        Source::Value(scalar) => {
            value = scalar_bytes::<D>(scalar, out.dtype())?;
            &value
        }
    };
    moves::update::<D>(context, plan.update, source, out, &mut |mover| {
        pair_up(&plan.picks, &plan.picks.nest, true, mover)
    })
}

/// Moves each element of `nest` to the place that its index names if `scatters`, and otherwise from it.
pub(super) fn pair_up(picks: &Picks<'_>, nest: &Nest<3>, scatters: bool, mover: &mut Mover<'_>) -> Result<()> {
    let orient = |plain: usize, indexed: usize| if scatters { [indexed, plain] } else { [plain, indexed] };
    // Where the index stays the same along the innermost loop, whole runs move together.
    let (nest, run) = match nest.split_inner() {
        (outer, Loop { size, strides: [plain, 0, indexed] }) => (outer, Loop { size, strides: orient(plain, indexed) }),
        _ => (*nest, Loop::default()),
    };
    let mut pairs = [[0; 2]; BLOCK];
    let mut filled = 0;
    nest.try_lines(&mut |mut start, line| {
        let mut left = line.size;
        while left > 0 {
            let block = &mut pairs[filled..BLOCK.min(filled + left)];
            let strides = orient(line.strides[0], line.strides[2]);
            let positions = Loop { size: block.len(), strides };
            block
                .iter_mut()
                .enumerate()
                .for_each(|(turn, pair)| *pair = positions.advanced(orient(start[0], start[2]), turn));
            let dim = Dim { name: "index", size: picks.size, stride: picks.stride, wraps: false };
            dim.add_offsets(picks.index, [start[1], line.strides[1]], block, usize::from(!scatters))?;
            (start, left, filled) = (line.advanced(start, block.len()), left - block.len(), filled + block.len());
            if filled == BLOCK {
                mover.apply(&pairs, run);
                filled = 0;
            }
        }
        Ok(())
    })?;
    mover.apply(&pairs[..filled], run);
    Ok(())
}

/// A dim that the argument `name` indexes.
pub(super) struct Dim {
    pub name: &'static str,
    pub size: usize,
    pub stride: usize,
    /// Whether negative indices count from the end.
    pub wraps: bool,
}

impl Dim {
    /// Adds to one `side` of each pair the offset that the next element of `index`, by start and stride, names.
    pub(super) fn add_offsets(
        &self,
        index: &Tensor<'_>,
        line: [usize; 2],
        pairs: &mut [Pair],
        side: usize,
    ) -> Result<()> {
        match index.dtype() {
            DType::I32 => self.add_offsets_of::<i32>(index.elements(), line, pairs, side),
            _ => self.add_offsets_of::<i64>(index.elements(), line, pairs, side),
        }
    }

    fn add_offsets_of<I: Element + Into<i64>>(
        &self,
        index: &[I],
        [start, stride]: [usize; 2],
        pairs: &mut [Pair],
        side: usize,
    ) -> Result<()> {
        let from_end = if self.wraps { self.size as i64 } else { 0 };
        for (turn, pair) in pairs.iter_mut().enumerate() {
            let given = index.get(start + turn * stride).map_or(0, |&each| each.into());
            let position = given + (from_end & given >> 63);
            if position as u64 >= self.size as u64 {
                return Err(index_out_of_range(self.name, given, self.size));
            }
            pair[side & 1] += position as usize * self.stride;
        }
        Ok(())
    }
}
