//! Finding the static views of tensors that are not contiguous.
//!
//! A static view has no instruction: it is a second tensor at its source's place. The exporter gives it the default dim
//! order whatever the source's is, so a view of a channels-last tensor would read the elements shuffled. Such a view
//! is linked to its source here, and each call then gets the source's elements in logical order, in scratch.
//!
//! Values are numbered as they are defined, and nothing else is planned at a place while a tensor there has views to
//! come. So a view's source is the latest earlier value at its place, or that one's own source.

use super::pool::Pool;
use super::step::Step;
use super::values::{Values, reshaped};
use crate::fault::Fault;
use crate::program::file::{Place, Plan, Slot, to_index};
use crate::{IS_SMALL_TARGET, ParamRole};

/// Marks the tensors that the steps define.
#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn mark_defined(plan: &Plan<'_>, steps: &[Step<'_>], values: &mut Values<'_>) {
    let mut has_loop = false;
    for (index, step) in steps.iter().enumerate() {
        match *step {
            Step::Call { kernel, args } => {
                for (param, arg) in kernel.schema().params().iter().zip(args) {
                    if matches!(param.role(), ParamRole::Output | ParamRole::View) {
                        match values.get(to_index(*arg)) {
                            Ok(&Slot::Tensors(items)) => mark(values, items, true),
                            _ => mark(values, core::slice::from_ref(arg), true),
                        }
                    }
                }
            }
            Step::Move { to, .. } => mark(values, &[to.to_le_bytes()], true),
            Step::JumpFalse { destination, .. } => has_loop |= destination as usize <= index,
            Step::Nothing => {}
        }
    }
    // A loop's results are only ever updated in place, so they would pass for views of what lay there before.
    if has_loop {
        mark(values, plan.outputs, false);
    }
}

fn mark(values: &mut Values<'_>, indices: &[[u8; 4]], has_shape: bool) {
    for &index in indices {
        if let Some(tensor) = values.tensor_mut(to_index(index)) {
            tensor.is_defined |= has_shape || !tensor.is_dynamic;
        }
    }
}

#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn link_static_views(plan: &Plan<'_>, values: &mut Values<'_>, mut pool: Pool<'_>) -> Result<(), Fault> {
    // Weights and state come before the inputs, and two weights with equal bytes share a place without being views.
    let first_view = plan.inputs.first().map_or(0, |&index| to_index(index));
    let count = values.slots.len();
    let is_shuffled = |slot: &Slot<'_>| matches!(slot, Slot::Tensor(tensor) if !tensor.has_default_order());
    if plan.has_exact_views() || !values.slots.iter().any(is_shuffled) {
        return Ok(());
    }
    if IS_SMALL_TARGET {
        for view in first_view..count {
            if let Some(earlier) = (0..view).rfind(|&earlier| address(values, earlier) == address(values, view)) {
                link(values, earlier, view);
            }
        }
        return Ok(());
    }
    let sorted = pool.fill(count, || 0u32)?;
    sorted.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
    sorted.sort_unstable_by_key(|&index| (address(values, index as usize), index));
    for pair in sorted.windows(2) {
        let (earlier, view) = (pair[0] as usize, pair[1] as usize);
        if view >= first_view && address(values, earlier) == address(values, view) {
            link(values, earlier, view);
        }
    }
    Ok(())
}

/// What tensors share only if they start at the same byte: whether it is in the arena, and where.
fn address(values: &Values<'_>, index: usize) -> Option<(bool, usize)> {
    match values.view().tensor(index).filter(|tensor| tensor.room > 0)?.place {
        Place::Arena(offset) => Some((true, offset)),
        Place::Constant(bytes) => Some((false, bytes.as_ptr().addr())),
        _ => None,
    }
}

fn link(values: &mut Values<'_>, earlier: usize, view: usize) {
    let Some(source) = values.view().tensor(earlier).filter(|source| !source.is_dynamic) else { return };
    let (viewed, room, dtype) = (reshaped(earlier, source), source.room, source.dtype);
    if address(values, view).is_some()
        && let Some(view) = values.tensor_mut(view)
        && !(view.is_defined || view.is_dynamic)
        && view.has_default_order()
        && (view.room, view.dtype) == (room, dtype)
    {
        view.viewed = viewed;
    }
}
