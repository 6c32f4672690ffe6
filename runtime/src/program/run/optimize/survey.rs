//! Who writes and reads each value.

use core::ops::Range;

use super::super::{Executor, Step};
use super::Graph;
use crate::ParamRole;
use crate::program::file::{Place, Slot, to_index};

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The tensor that this one is a view of, or else itself.
    pub source: usize,
    pub is_stable: bool,
    pub producer: Option<usize>,
    pub reads: usize,
    /// The last node that needs it, also through a view.
    pub last_reader: usize,
    /// Whether the caller or a view sees it too.
    pub is_shared: bool,
    pub notes: [Option<usize>; 2],
}

impl Facts {
    pub fn new(source: usize) -> Self {
        Self { source, is_stable: true, producer: None, reads: 0, last_reader: 0, is_shared: false, notes: [None; 2] }
    }
}

/// Calls `each` on every value that a node names, with the items of a list in its place.
pub(super) fn visit(executor: &Executor<'_>, node: usize, each: &mut dyn FnMut(usize, ParamRole)) {
    let Some(Step::Call { kernel, args, .. }) = executor.steps.get(node) else { return };
    for (param, &arg) in kernel.schema().params().iter().zip(*args) {
        match executor.values.get(to_index(arg)) {
            Ok(Slot::Tensors(items)) => items.iter().for_each(|&item| each(to_index(item), param.role())),
            Ok(Slot::Ints(items)) => {
                items.iter().for_each(|&item| each(u64::from_le_bytes(item) as usize, param.role()))
            }
            _ => each(to_index(arg), param.role()),
        }
    }
}

impl Graph<'_> {
    /// Finds the views, and what is unstable: numbers that a run sets, tensors that it writes twice or reads unwritten,
    /// and, since the file may link them by their addresses, tensors that overlap those.
    pub(super) fn find_stable_values(&mut self) {
        let (executor, facts) = (&self.executor, &mut *self.facts);
        for &input in executor.plan.inputs {
            note_write(executor, facts, to_index(input), ParamRole::Output, 0);
        }
        for node in 0..executor.steps.len() {
            let mut first = None;
            visit(executor, node, &mut |value, role| {
                let source = *first.get_or_insert(value);
                if role == ParamRole::Input {
                    return note_source(executor, facts, value, node);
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
        }
        for &output in executor.plan.outputs {
            note_source(executor, facts, to_index(output), executor.steps.len());
        }
        for value in 0..self.facts.len() {
            self.facts[self.owner(value)].is_stable &= self.facts[value].is_stable;
        }
        // `is_shared` is free until the first survey.
        for unstable in 0..self.facts.len() {
            let Some(kept) = span(&self.executor, unstable).filter(|_| !self.facts[unstable].is_stable) else {
                continue;
            };
            for (value, facts) in self.facts.iter_mut().enumerate() {
                facts.is_shared |= overlaps(&self.executor, value, &kept);
            }
        }
        for value in 0..self.facts.len() {
            let is_stable = !self.facts[value].is_shared;
            self.facts[value].is_stable &= is_stable;
            self.facts[self.owner(value)].is_stable &= is_stable;
        }
    }

    /// Notes that a node which has been replaced may read its inputs later than any node did before.
    pub(super) fn note_late_reads(&mut self, node: usize) {
        visit(&self.executor, node, &mut |mut value, role| {
            while let Some(facts) =
                self.facts.get_mut(value).filter(|facts| role == ParamRole::Input && facts.last_reader < node)
            {
                (facts.last_reader, value) = (node, facts.source);
            }
        });
    }

    /// Counts the readers and writers again. Edits don't, so call this between rules.
    pub fn survey(&mut self) {
        for facts in self.facts.iter_mut() {
            *facts = Facts { is_stable: facts.is_stable, notes: facts.notes, ..Facts::new(facts.source) };
        }
        for node in self.nodes() {
            visit(&self.executor, node, &mut |value, role| match self.facts.get_mut(value) {
                Some(_) if role == ParamRole::Input => note_read(self.facts, value, node, false),
                Some(facts) => facts.producer = Some(node),
                None => {}
            });
        }
        for &output in self.executor.plan.outputs {
            note_read(self.facts, to_index(output), self.executor.steps.len(), true);
        }
    }
}

fn note_read(facts: &mut [Facts], mut value: usize, node: usize, mut is_shared: bool) {
    for _ in 0..facts.len() {
        let Some(facts) = facts.get_mut(value) else { return };
        (facts.reads, facts.last_reader) = (facts.reads + 1, node);
        facts.is_shared |= is_shared;
        if facts.source == value {
            return;
        }
        (value, is_shared) = (facts.source, true);
    }
}

fn note_write(executor: &Executor<'_>, facts: &mut [Facts], value: usize, role: ParamRole, node: usize) {
    if let Some(facts) = facts.get_mut(value) {
        let is_first = facts.producer.replace(node).is_none() && facts.source == value;
        facts.is_stable &= is_first && role != ParamRole::InPlace && executor.values.tensor(value).is_ok();
    }
}

/// A static view has no instruction. The file only plans it at the address of the tensor that was last written there.
fn note_source(executor: &Executor<'_>, facts: &mut [Facts], value: usize, node: usize) {
    let (Ok(tensor), Some(facts)) = (executor.values.tensor(value), facts.get_mut(value)) else { return };
    if facts.producer.is_some() || matches!(tensor.place, Place::Constant(_)) {
        return;
    }
    let source = span(executor, value).and_then(|read| {
        let written_by = |node| {
            let mut found = None;
            visit(executor, node, &mut |other, role| {
                found = found.or((role != ParamRole::Input && overlaps(executor, other, &read)).then_some(other));
            });
            found
        };
        let mut inputs = executor.plan.inputs.iter().map(|&input| to_index(input));
        let source =
            (0..node).rev().find_map(written_by).or_else(|| inputs.find(|&input| overlaps(executor, input, &read)))?;
        (span(executor, source)? == read).then_some(source)
    });
    match source {
        Some(source) if facts.source == value || facts.source == source => facts.source = source,
        _ => facts.is_stable = false,
    }
}

/// Where a tensor lies in the arena.
pub(super) fn span(executor: &Executor<'_>, value: usize) -> Option<Range<usize>> {
    let &Slot::Tensor(tensor) = executor.values.get(value).ok()? else { return None };
    if let Place::Arena(offset) = tensor.place { Some(offset..offset + tensor.room) } else { None }
}

fn overlaps(executor: &Executor<'_>, value: usize, other: &Range<usize>) -> bool {
    span(executor, value).is_some_and(|span| span.start.max(other.start) < span.end.min(other.end))
}
