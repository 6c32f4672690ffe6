//! A new memory plan for a rewritten method.

use super::Graph;
use super::survey::{span, visit};
use crate::program::file::{Damaged, Place, Slot, to_index};
use crate::{ParamRole, Result};

/// Tensors start on cache lines, if the arena does.
const ALIGNMENT: usize = 64;

/// The tensors that hold memory at one point in a run, in the order of their offsets.
struct Live<'a> {
    values: &'a mut [usize],
    len: usize,
    /// Everything before this is left to the unstable tensors, which stay where the file put them.
    floor: usize,
    peak: usize,
}

impl Graph<'_> {
    /// Gives each stable tensor the first gap that is free from its writer to its last reader. Returns the arena's size.
    pub(super) fn plan_arena(&mut self) -> Result<usize> {
        self.survey();
        let kept = (0..self.facts.len()).filter(|&value| !self.is_stable(value));
        let floor = kept.filter_map(|value| span(&self.executor, value)).fold(0, |floor, span| floor.max(span.end));
        let values = self.pool.fill(self.facts.len(), || 0)?;
        let mut live = Live { values, len: 0, floor, peak: floor };
        for &input in self.executor.plan.inputs {
            self.allocate(&mut live, to_index(input))?;
        }
        for node in self.nodes() {
            // The outputs wait at the far end of the list, which has a place for every value.
            let mut waiting = live.values.len();
            visit(&self.executor, node, &mut |value, role| {
                if role != ParamRole::Input && self.is_in_arena(value) && waiting > live.len {
                    waiting -= 1;
                    live.values[waiting] = value;
                }
            });
            for position in waiting..live.values.len() {
                let value = live.values[position];
                self.allocate(&mut live, value)?;
            }
            for position in 0..core::mem::take(&mut live.len) {
                live.values[live.len] = live.values[position];
                live.len += usize::from(self.facts[live.values[position]].last_reader > node);
            }
        }
        self.place_views();
        Ok(live.peak)
    }

    /// Points every view of a stable tensor at where that is now.
    pub(super) fn place_views(&mut self) {
        for value in 0..self.facts.len() {
            if self.facts[value].source != value
                && let (Some(mut view), Some(owner)) =
                    (self.stable_tensor(value), self.stable_tensor(self.owner(value)))
            {
                (view.place, view.is_alias) = (owner.place, true);
                self.executor.values.set(value, Slot::Tensor(view));
            }
        }
    }

    fn allocate(&mut self, live: &mut Live<'_>, value: usize) -> Result<()> {
        let Some(tensor) = self.stable_tensor(value).filter(|_| self.is_in_arena(value) && self.owner(value) == value)
        else {
            return Ok(());
        };
        let align = |offset: usize| offset.checked_next_multiple_of(ALIGNMENT).ok_or(Damaged);
        let (mut offset, mut position) = (align(live.floor)?, 0);
        while let Some(next) = live.values[..live.len].get(position).and_then(|&next| span(&self.executor, next))
            && next.start < offset.saturating_add(tensor.room)
        {
            (offset, position) = (align(next.end)?.max(offset), position + 1);
        }
        live.peak = live.peak.max(offset.checked_add(tensor.room).ok_or(Damaged)?);
        let moved = live.values.get_mut(position..=live.len).ok_or(Damaged)?;
        moved.rotate_right(1);
        (moved[0], live.len) = (value, live.len + 1);
        self.executor.values.set(value, Slot::Tensor(tensor.at(Place::Arena(offset))));
        Ok(())
    }
}
