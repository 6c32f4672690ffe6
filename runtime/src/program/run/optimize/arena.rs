//! A new memory plan for a rewritten method.

use super::super::pool::Pool;
use super::Graph;
use super::gaps::Gaps;
use super::survey::{span, visit};
use crate::program::file::{Damaged, Place, Slot, to_index};
use crate::{ParamRole, Result};

/// Tensors start on cache lines, if the arena does.
const ALIGNMENT: usize = 64;

/// The arena at one point in a run.
struct Layout<'a> {
    gaps: Gaps<'a>,
    homes: &'a mut [Home],
    /// `None` once the arena has outgrown the address space.
    peak: Option<usize>,
}

#[derive(Clone, Copy)]
enum Home {
    None,
    Held(usize),
    Left(usize),
}

pub(super) fn bytes_for(values: usize) -> usize {
    Gaps::bytes_for(values).saturating_add(Pool::bytes_for::<Home>(values))
}

impl Graph<'_> {
    /// Gives each stable tensor the first gap that is free from its writer to its last reader. Returns the arena's size.
    pub(super) fn plan_arena(&mut self, mut pool: Pool<'_>) -> Result<usize> {
        self.survey();
        // The unstable tensors stay where the file put them.
        let values = 0..self.executor.plan.values.len();
        let kept = values.clone().filter(|&value| !self.is_stable(value));
        let floor = kept.filter_map(|value| span(&self.executor, value)).fold(0, |floor, span| floor.max(span.end));
        let gaps = Gaps::new(floor.checked_next_multiple_of(ALIGNMENT).ok_or(Damaged)?, values.end, &mut pool)?;
        let layout = &mut Layout { gaps, homes: pool.fill(values.end, || Home::None)?, peak: Some(floor) };

        let inputs = || self.executor.plan.inputs.iter().copied().map(to_index);
        inputs().for_each(|input| self.allocate(layout, input));
        for node in self.nodes() {
            visit(&self.executor, node, &mut |value, role| {
                if role != ParamRole::Input {
                    self.allocate(layout, value);
                }
            });
            visit(&self.executor, node, &mut |value, _| self.release(layout, self.owner(value), node));
            if node == 0 {
                inputs().for_each(|input| self.release(layout, input, node));
            }
        }
        for (value, home) in layout.homes.iter().enumerate() {
            if let (Home::Held(offset) | Home::Left(offset), Some(tensor)) =
                (home, self.executor.values.tensor_mut(value))
            {
                tensor.place = Place::Arena(*offset);
            }
        }
        values.for_each(|value| self.place_view(value));
        Ok(layout.peak.ok_or(Damaged)?)
    }

    /// If `value` is a view of a stable tensor, points it at where that and its sizes are now.
    pub(super) fn place_view(&mut self, value: usize) {
        let owner = self.owner(value);
        let (Some(mut view), Some(tensor), true) =
            (self.stable_tensor(value), self.stable_tensor(owner), owner != value)
        else {
            return;
        };
        let mut sized = value;
        while self.facts[sized].shares_sizes && self.effort.spend(1) {
            sized = self.facts[sized].source;
        }
        view.sizes_at = self.executor.values.tensor(sized).map_or(view.sizes_at, |sized| sized.sizes_at);
        (view.place, view.is_alias) = (tensor.place, true);
        self.executor.values.set(value, Slot::Tensor(view));
    }

    /// The bytes that a tensor takes from the arena, if it is for this plan to place.
    fn padded_room(&self, value: usize) -> Option<usize> {
        let tensor = self.stable_tensor(value).filter(|_| self.is_in_arena(value) && self.owner(value) == value)?;
        Some(tensor.room.next_multiple_of(ALIGNMENT))
    }

    fn allocate(&self, layout: &mut Layout<'_>, value: usize) {
        if let (Some(home @ Home::None), Some(len), Ok(tensor)) =
            (layout.homes.get_mut(value), self.padded_room(value), self.executor.values.tensor(value))
        {
            let offset = layout.gaps.take(len, &self.effort);
            layout.peak = layout.peak.zip(offset).map(|(peak, offset)| peak.max(offset + tensor.room));
            *home = offset.map_or(Home::None, Home::Held);
        }
    }

    /// Frees a tensor's memory, if nothing after `node` reads it.
    fn release(&self, layout: &mut Layout<'_>, value: usize, node: usize) {
        if let Some(&Home::Held(offset)) = layout.homes.get(value)
            && self.facts[value].last_reader <= node
            && let Some(len @ 1..) = self.padded_room(value)
        {
            layout.homes[value] = Home::Left(offset);
            layout.gaps.free(offset..offset + len, &self.effort);
        }
    }
}
