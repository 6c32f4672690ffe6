//! Each tensor's readers, in a list, since they may be thousands of nodes apart.

use super::super::makes_view;
use super::Graph;
use super::survey::visit;
use crate::{Kernel, ParamRole};

/// One operand of one node, in the list of the tensor whose memory it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Read<'m> {
    /// If the node calls another by now, or none, this read is gone.
    kernel: Option<&'m Kernel>,
    node: u32,
    operand: u32,
    /// A position among the reads, counting from 1, or 0 at the list's end.
    next: usize,
}

impl Graph<'_> {
    /// Adds the tensors that a node reads to the lists.
    pub(super) fn list_reads(&mut self, node: usize) {
        let reads = core::mem::take(&mut self.reads);
        let (first, mut len) = (self.read_count, self.read_count);
        visit(&self.executor, node, &mut |operand, role| {
            if role == ParamRole::Input && self.executor.values.tensor(operand).is_ok() {
                match reads.get_mut(len) {
                    Some(read) => {
                        *read = Read { kernel: self.kernel(node), node: node as u32, operand: operand as u32, next: 0 };
                        len += 1;
                    }
                    None => _ = self.effort.spend(usize::MAX),
                }
            }
        });
        for (read, position) in reads[first..len].iter_mut().zip(first + 1..) {
            read.next = core::mem::replace(&mut self.facts[self.owner(read.operand as usize)].first_read, position);
        }
        (self.reads, self.read_count) = (reads, len);
    }

    /// Whether a value is a stable tensor in the arena, seen only by the nodes that name it, and `accepts` every one
    /// of those that reads it.
    pub fn is_read_only_by(&self, value: usize, accepts: impl Fn(usize) -> bool) -> bool {
        self.facts.get(value).is_some_and(|facts| !facts.is_shared)
            && self.all_reads(value, &mut |node, operand| operand == value && accepts(node))
    }

    /// Whether a value is a stable tensor in the arena that the caller never sees, and `accepts` every node that reads
    /// its memory, in any order, with the tensor that the node names. Nodes that only make a view are not asked about.
    pub fn is_seen_only_by(&self, value: usize, mut accepts: impl FnMut(usize, usize) -> bool) -> bool {
        self.all_reads(value, &mut |node, operand| self.is_view_maker(node, value) || accepts(node, operand))
    }

    fn all_reads(&self, value: usize, accepts: &mut dyn FnMut(usize, usize) -> bool) -> bool {
        let (Some(facts), Some(_)) = (self.facts.get(value), self.producer(value)) else { return false };
        let at = |position: usize| self.reads.get(position.checked_sub(1)?);
        let is_gone = |read: &Read<'_>| {
            self.kernel(read.node as usize).map(core::ptr::from_ref) != read.kernel.map(core::ptr::from_ref)
        };
        self.is_in_arena(value)
            && self.owner(value) == value
            && facts.last_reader < self.nodes().end
            && core::iter::successors(at(facts.first_read), |read| at(read.next)).all(|read| {
                self.effort.spend(1) && (is_gone(read) || accepts(read.node as usize, read.operand as usize))
            })
    }

    fn is_view_maker(&self, node: usize, owner: usize) -> bool {
        let mut found = false;
        if self.kernel(node).is_some_and(|kernel| makes_view(kernel.schema())) {
            visit(&self.executor, node, &mut |view, role| {
                found |= role == ParamRole::View && self.owner(view) == owner
            });
        }
        found
    }
}
