//! `index` and `index_put`

use rushlight_runtime::internal::ops::indexing::{Index, IndexGet, IndexPut, Indices, Selection};
use rushlight_runtime::internal::ops::{Loop, Window};
use rushlight_runtime::internal::{Dims, Step, Walk};
use rushlight_runtime::{Context, MAX_RANK, Result, ScratchSize, TensorMut};

use super::masked::count_trues;
use super::moves::{self, BLOCK, Mover, Pair};
use super::scatter::Dim;
use crate::ops::copy;

pub fn index<const D: u32>(_: &mut Context<'_>, plan: &IndexGet<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let selection = plan.indices.select(&count_trues)?;
    out.resize(&selection.shape)?;
    let plain = Window::of(out);
    let dtype = out.dtype();
    pair_up(
        &plan.indices,
        &selection,
        &plain,
        false,
        &mut Mover::assigning::<D>(dtype, plan.input.bytes(), out.bytes_mut())?,
    )
}

pub fn index_put_scratch(_: &Context<'_>, plan: &IndexPut<'_>) -> ScratchSize {
    moves::update_scratch(plan.update, plan.values.dtype(), plan.indices.indexed_numel())
}

pub fn index_put<const D: u32>(context: &mut Context<'_>, plan: &IndexPut<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let selection = plan.indices.select(&count_trues)?;
    let values = plan.values_in(&selection)?;
    plan.base.iter().try_for_each(|base| copy::view::<D>(context, base, out))?;
    moves::update::<D>(context, plan.update, plan.values.bytes(), out, &mut |mover| {
        pair_up(&plan.indices, &selection, &values, true, mover)
    })
}

/// Pairs the elements of `plain` with those selected, which are the target if `puts`.
fn pair_up(
    indices: &Indices<'_>,
    selection: &Selection,
    plain: &Window,
    puts: bool,
    mover: &mut Mover<'_>,
) -> Result<()> {
    let orient = |[plain, indexed]: Pair| if puts { [indexed, plain] } else { [plain, indexed] };
    let (picked, rest) = selection.split(plain);
    if rest.count() == 0 {
        return Ok(());
    }
    // The other dims' innermost loop moves as one run, unless the picks lie closer together.
    let (rest, run) = match rest.split_inner() {
        (outer, line) if line.strides.contains(&1) => (outer, Loop { strides: orient(line.strides), ..line }),
        _ => (rest, Loop::default()),
    };
    let total = selection.picks.iter().product::<usize>();
    let side = usize::from(!puts);
    let (mut picks, mut pairs) = ([[0; 2]; BLOCK], [[0; 2]; BLOCK]);
    let mut cursors: Dims<usize> = core::iter::repeat_n(0, MAX_RANK).collect();
    let positions = walk(&picked);
    for first in (0..total).step_by(BLOCK) {
        let picks = &mut picks[..BLOCK.min(total - first)];
        picks.iter_mut().zip(positions.offsets_from(first)).for_each(|(pair, offset)| *pair = orient([offset, 0]));
        for (index, cursor) in indices.iter().zip(cursors.iter_mut()) {
            match index.is_mask() {
                true => add_trues(&index, cursor, picks, side),
                false => add_indices(&index, selection, first, picks, side)?,
            }
        }
        rest.try_lines(&mut |start, line| {
            for base in (0..line.size).map(|turn| orient(line.advanced(start, turn))) {
                let pairs = &mut pairs[..picks.len()];
                pairs.iter_mut().zip(&*picks).for_each(|(pair, pick)| *pair = [base[0] + pick[0], base[1] + pick[1]]);
                mover.apply(pairs, run);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn walk(window: &Window) -> Walk {
    Walk::new(window.shape.iter().zip(window.strides.iter()).map(|(&size, &stride)| Step { size, stride }))
}

/// Adds the offsets that an integer index names, from its `first` broadcast position on.
fn add_indices(
    index: &Index<'_>,
    selection: &Selection,
    first: usize,
    mut pairs: &mut [Pair],
    side: usize,
) -> Result<()> {
    let size = index.dims.shape.first().copied().unwrap_or(0);
    let dim = Dim { name: "indices", size, stride: index.dims.stride(0), wraps: true };
    let elements = walk(&Window::broadcast(index.tensor, selection.picks));
    let line = elements.steps().last().copied().unwrap_or(Step { size: 1, stride: 0 });
    let mut position = first;
    while !pairs.is_empty() {
        let (piece, later) = pairs.split_at_mut(pairs.len().min(line.size - position % line.size));
        dim.add_offsets(index.tensor, [elements.offset(position), line.stride], piece, side)?;
        (position, pairs) = (position + piece.len(), later);
    }
    Ok(())
}

/// Adds the offsets of a mask's next trues, from `cursor` on. Going round again is how a 1-d index broadcasts.
fn add_trues(mask: &Index<'_>, cursor: &mut usize, pairs: &mut [Pair], side: usize) {
    let flags = mask.tensor.bytes();
    let elements = walk(&mask.dims);
    let next_from = |start: usize| flags.get(start..)?.iter().position(|&flag| flag != 0).map(|ahead| start + ahead);
    let mut only = None;
    for pair in pairs {
        let found = only.or_else(|| next_from(*cursor)).or_else(|| next_from(0)).unwrap_or(0);
        // Searching all of a mask for its one true, again and again, would be quadratic.
        only = (found + 1 == *cursor).then_some(found);
        pair[side & 1] += elements.offset(found);
        *cursor = found + 1;
    }
}
