//! Who writes and reads each value.

use core::ops::Range;

use super::super::{Executor, Step};
use super::Graph;
use super::effort::Effort;
use crate::ParamRole;
use crate::program::file::{Place, Slot, to_index};

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The tensor that this one is a view of, or else itself.
    pub source: usize,
    /// Whether it has no sizes of its own, since the node that set them is gone, but its source's.
    pub shares_sizes: bool,
    pub is_stable: bool,
    pub producer: Option<usize>,
    pub reads: usize,
    /// The head of its list of [`Read`](super::readers::Read)s.
    pub first_read: usize,
    /// The last node that needs it, also through a view.
    pub last_reader: usize,
    /// Whether the caller or a view sees it too.
    pub is_shared: bool,
    pub notes: [Option<usize>; 2],
}

impl Facts {
    pub fn new(source: usize) -> Self {
        Self {
            source,
            shares_sizes: false,
            is_stable: true,
            producer: None,
            reads: 0,
            first_read: 0,
            last_reader: 0,
            is_shared: false,
            notes: [None; 2],
        }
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
    /// Notes that a node which has been replaced may read its inputs later than any node did before.
    pub(super) fn note_late_reads(&mut self, node: usize) {
        visit(&self.executor, node, &mut |mut value, role| {
            while let Some(facts) =
                self.facts.get_mut(value).filter(|facts| role == ParamRole::Input && facts.last_reader < node)
                && self.effort.spend(1)
            {
                (facts.last_reader, value) = (node, facts.source);
            }
        });
        self.list_reads(node);
    }

    /// Counts the readers and writers again. Edits don't, so call this between rules.
    pub fn survey(&mut self) {
        if core::mem::replace(&mut self.is_surveyed, true) {
            return;
        }
        for facts in self.facts.iter_mut().take(self.next_value) {
            *facts = Facts { producer: None, reads: 0, first_read: 0, last_reader: 0, is_shared: false, ..*facts };
        }
        self.read_count = 0;
        for node in self.nodes() {
            visit(&self.executor, node, &mut |value, role| match self.facts.get_mut(value) {
                Some(_) if role == ParamRole::Input => note_read(self.facts, value, node, false, &self.effort),
                Some(facts) => facts.producer = Some(node),
                None => {}
            });
            self.list_reads(node);
        }
        for &output in self.executor.plan.outputs {
            note_read(self.facts, to_index(output), self.executor.steps.len(), true, &self.effort);
        }
    }
}

fn note_read(facts: &mut [Facts], mut value: usize, node: usize, mut is_shared: bool, effort: &Effort) {
    while effort.spend(1) {
        let Some(facts) = facts.get_mut(value) else { return };
        (facts.reads, facts.last_reader) = (facts.reads + 1, node);
        facts.is_shared |= is_shared;
        if facts.source == value {
            return;
        }
        (value, is_shared) = (facts.source, true);
    }
}

/// Where a tensor lies in the arena.
pub(super) fn span(executor: &Executor<'_>, value: usize) -> Option<Range<usize>> {
    let &Slot::Tensor(tensor) = executor.values.get(value).ok()? else { return None };
    if let Place::Arena(offset) = tensor.place { Some(offset..offset + tensor.room) } else { None }
}
