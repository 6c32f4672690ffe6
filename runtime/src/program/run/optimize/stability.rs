//! Which values hold one thing for a whole run, and which are views.

use super::super::Executor;
use super::Graph;
use super::survey::{Facts, span, visit};
use super::writes::Writes;
use crate::ParamRole;
use crate::program::file::{Place, to_index};

impl Graph<'_> {
    /// Finds the views, and what is unstable: numbers that a run sets, tensors that it writes twice or reads unwritten,
    /// and, since the file may link them by their addresses, tensors that overlap those.
    pub(super) fn find_stable_values(&mut self, mut writes: Writes<'_>) {
        let (executor, facts) = (&self.executor, &mut *self.facts);
        for &input in executor.plan.inputs {
            note_write(executor, facts, to_index(input), ParamRole::Output, 0);
            writes.add(executor, to_index(input));
        }
        for node in 0..executor.steps.len() {
            let mut first = None;
            visit(executor, node, &mut |value, role| {
                let source = *first.get_or_insert(value);
                if role == ParamRole::Input {
                    return note_source(executor, facts, value, &writes);
                }
                note_write(executor, facts, value, role, node);
                let (Ok(tensor), Some(facts)) = (executor.values.tensor(value), facts.get_mut(value)) else { return };
                facts.is_stable &= !matches!(tensor.place, Place::Constant(_));
                let is_shared = tensor.is_alias
                    || executor.values.tensor(source).is_ok_and(|viewed| viewed.place.is_at(tensor.place));
                if role == ParamRole::View && is_shared {
                    facts.source = source;
                }
            });
            visit(executor, node, &mut |value, role| {
                if role != ParamRole::Input {
                    writes.add(executor, value);
                }
            });
        }
        for &output in executor.plan.outputs {
            note_source(executor, facts, to_index(output), &writes);
        }
        let values = 0..executor.plan.values.len();
        for value in values.clone() {
            self.facts[self.owner(value)].is_stable &= self.facts[value].is_stable;
        }
        writes.clear();
        for unstable in values.clone().filter(|&value| !self.facts[value].is_stable) {
            writes.add(&self.executor, unstable);
        }
        for value in values {
            if writes.last_over(&self.executor, value).is_some() {
                self.facts[value].is_stable = false;
                self.facts[self.owner(value)].is_stable = false;
            }
        }
    }
}

fn note_write(executor: &Executor<'_>, facts: &mut [Facts], value: usize, role: ParamRole, node: usize) {
    if let Some(facts) = facts.get_mut(value) {
        let is_first = facts.producer.replace(node).is_none() && facts.source == value;
        facts.is_stable &= is_first && role != ParamRole::InPlace && executor.values.tensor(value).is_ok();
    }
}

/// A static view has no instruction. The file only plans it at the address of the tensor that was last written there.
fn note_source(executor: &Executor<'_>, facts: &mut [Facts], value: usize, writes: &Writes<'_>) {
    let (Ok(tensor), Some(facts)) = (executor.values.tensor(value), facts.get_mut(value)) else { return };
    if facts.producer.is_some() || matches!(tensor.place, Place::Constant(_)) {
        return;
    }
    match writes.last_over(executor, value).filter(|&source| span(executor, source) == span(executor, value)) {
        Some(source) if facts.source == value || facts.source == source => facts.source = source,
        _ => facts.is_stable = false,
    }
}
