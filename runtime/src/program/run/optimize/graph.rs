//! What rules may ask about a method. Nodes and values go by their indices.

use super::super::pool::Pool;
use super::super::{Executor, Step};
use super::survey::{Facts, visit};
use crate::program::file::{Place, Plan, Slot, TensorSlot, to_index};
use crate::tensor::Dims;
use crate::{Kernel, Meta, ParamRole, Result, Scalar, Tensor};

/// The most constants and numbers that rules may add for each node.
const MOST_NEW_VALUES: usize = 4;

/// A method without branches, being rewritten.
///
/// A value is *stable* if it holds one thing for a whole run. Only such values may be read later than the file reads
/// them, or be made in another way, and the edits that could break this refuse the others.
pub struct Graph<'m> {
    pub(super) executor: Executor<'m>,
    pub(super) pool: Pool<'m>,
    pub(super) facts: &'m mut [Facts],
    /// What is left of the buffer for constants, unless only its size is wanted.
    pub(super) constants: Option<&'m mut [u8]>,
    pub(super) constant_bytes: usize,
    /// The index of the next value that a rule makes.
    pub(super) next_value: usize,
}

impl<'m> Graph<'m> {
    /// The file's values, a `None`, and those that rules add.
    pub(super) fn most_values(plan: &Plan<'_>) -> usize {
        plan.values.len().saturating_add(plan.instructions.len().saturating_mul(MOST_NEW_VALUES)).saturating_add(1)
    }

    pub(super) fn new(mut executor: Executor<'m>, mut pool: Pool<'m>, constants: Option<&'m mut [u8]>) -> Result<Self> {
        let (count, stored) = (Self::most_values(&executor.plan), &*executor.values.slots);
        let next_value = stored.len() + 1;
        executor.values.slots =
            pool.collect((0..count).map(|index| Ok(stored.get(index).copied().unwrap_or(Slot::None))))?;
        let facts = pool.collect((0..count).map(|index| Ok(Facts::new(index))))?;
        let mut graph = Self { executor, pool, facts, constants, constant_bytes: 0, next_value };
        graph.find_stable_values();
        graph.survey();
        Ok(graph)
    }

    /// Every node, in the order that they run.
    pub fn nodes(&self) -> core::ops::Range<usize> {
        0..self.executor.steps.len()
    }

    /// The kernel that a node calls, unless it has been removed.
    pub fn kernel(&self, node: usize) -> Option<&'m Kernel> {
        if let Step::Call { kernel, .. } = self.executor.steps.get(node)? { Some(kernel) } else { None }
    }

    /// The first `N` values that a node passes.
    pub fn args<const N: usize>(&self, node: usize) -> Option<[usize; N]> {
        let Step::Call { args, .. } = self.executor.steps.get(node)? else { return None };
        Some(args.first_chunk()?.map(to_index))
    }

    /// A value that is `None`.
    pub fn none(&self) -> usize {
        self.executor.plan.values.len()
    }

    /// Whether a value is `None`.
    pub fn is_none(&self, value: usize) -> bool {
        matches!(self.executor.values.get(value), Ok(Slot::None))
    }

    /// A stable tensor's metadata, with its largest sizes.
    pub fn meta(&self, value: usize) -> Option<Meta> {
        self.stable_tensor(value).map(|tensor| tensor.largest_meta())
    }

    /// Whether a value is a stable tensor whose sizes never change.
    pub fn is_static(&self, value: usize) -> bool {
        self.stable_tensor(value).is_some_and(|tensor| !tensor.is_dynamic)
    }

    /// A tensor that is known at load. It may be a placeholder, so rules must not decide anything by its data.
    pub fn constant(&self, value: usize) -> Option<Tensor<'m>> {
        let meta = self.meta(value).filter(|_| self.is_static(value))?;
        let Place::Constant(bytes) = self.stable_tensor(self.owner(value))?.place else { return None };
        Some(Tensor::from_bytes(meta, bytes).unwrap_or(Tensor::placeholder(meta)))
    }

    /// A number that is known at load.
    pub fn scalar(&self, value: usize) -> Option<Scalar> {
        let &Slot::Scalar(scalar) = self.executor.values.get(value).ok()? else { return None };
        self.is_stable(value).then_some(scalar)
    }

    /// A string.
    pub fn text(&self, value: usize) -> Option<&'m str> {
        if let &Slot::Str(text) = self.executor.values.get(value).ok()? { Some(text) } else { None }
    }

    /// A list of integers that are all known at load.
    pub fn ints(&self, value: usize) -> Option<Dims<i64>> {
        let &Slot::Ints(items) = self.executor.values.get(value).ok()? else { return None };
        let mut list = Dims::new();
        for &item in items {
            list.push(self.scalar(usize::try_from(u64::from_le_bytes(item)).ok()?)?.to_i64()).ok()?;
        }
        Some(list)
    }

    /// The node that writes a stable tensor.
    pub fn producer(&self, value: usize) -> Option<usize> {
        self.facts.get(value).filter(|_| self.is_stable(value))?.producer
    }

    /// The tensor that a stable one is a view of.
    pub fn viewed(&self, value: usize) -> Option<usize> {
        Some(self.facts.get(value)?.source).filter(|&source| source != value && self.is_stable(value))
    }

    /// The node that reads a stable tensor, if nothing else does.
    pub fn sole_reader(&self, value: usize) -> Option<usize> {
        let facts = self.facts.get(value).filter(|_| self.is_stable(value))?;
        (facts.reads == 1 && !facts.is_shared).then_some(facts.last_reader)
    }

    /// Whether nothing reads a stable tensor.
    pub fn is_unread(&self, value: usize) -> bool {
        self.facts.get(value).is_some_and(|facts| facts.reads == 0 && !facts.is_shared) && self.is_stable(value)
    }

    /// Whether a value is a stable tensor in the arena, seen only by the nodes that name it, and `accepts` every one
    /// of those that reads it.
    pub fn is_read_only_by(&self, value: usize, accepts: impl Fn(usize) -> bool) -> bool {
        let (Some(facts), Some(producer)) = (self.facts.get(value), self.producer(value)) else { return false };
        let reads = |node| self.reads_any(node, |operand| operand == value);
        self.is_in_arena(value)
            && !facts.is_shared
            && self.owner(value) == value
            && (producer + 1..=facts.last_reader).all(|node| !reads(node) || accepts(node))
    }

    /// Whether a value is a stable tensor in the arena that the caller never sees, and `accepts` every node that reads
    /// its memory, with the tensor that the node names. Nodes that only make a view are not asked about.
    pub fn is_seen_only_by(&self, value: usize, mut accepts: impl FnMut(usize, usize) -> bool) -> bool {
        let (Some(facts), Some(producer)) = (self.facts.get(value), self.producer(value)) else { return false };
        let mut passes = |node| {
            let (mut makes_view, mut passes) = (false, true);
            visit(&self.executor, node, &mut |operand, role| {
                makes_view |= role == ParamRole::View && self.owner(operand) == value;
            });
            visit(&self.executor, node, &mut |operand, _| {
                passes = passes && (makes_view || self.owner(operand) != value || accepts(node, operand));
            });
            passes
        };
        self.is_in_arena(value)
            && self.owner(value) == value
            && facts.last_reader < self.nodes().end
            && (producer + 1..=facts.last_reader).all(&mut passes)
    }

    /// Whether a stable tensor has its data before `node` runs.
    pub fn is_ready_before(&self, value: usize, node: usize) -> bool {
        let is_ready = |value| self.producer(value).is_none_or(|producer| producer < node);
        self.is_stable(value) && is_ready(value) && is_ready(self.owner(value))
    }

    /// Whether a node reads a value that `matches`.
    pub fn reads_any(&self, node: usize, matches: impl Fn(usize) -> bool) -> bool {
        let mut found = false;
        visit(&self.executor, node, &mut |value, role| found |= role == ParamRole::Input && matches(value));
        found
    }

    /// What [`notes`](Self::notes) holds.
    pub fn noted(&self, value: usize) -> [Option<usize>; 2] {
        self.facts.get(value).map_or([None; 2], |facts| facts.notes)
    }

    /// Two places in which rules may note what they have made from a value.
    pub fn notes(&mut self, value: usize) -> Option<&mut [Option<usize>; 2]> {
        Some(&mut self.facts.get_mut(value)?.notes)
    }

    /// The first value that a node writes.
    pub fn first_output(&self, node: usize) -> Option<usize> {
        self.outputs(node).first().copied()
    }

    /// The first sixteen values that a node writes.
    pub fn outputs(&self, node: usize) -> Dims<usize> {
        let mut outputs = Dims::new();
        visit(&self.executor, node, &mut |value, role| {
            if role == ParamRole::Output {
                outputs.push(value).ok();
            }
        });
        outputs
    }

    /// The tensor whose memory `value` is a view of: itself, as a rule.
    pub(super) fn owner(&self, value: usize) -> usize {
        let mut owner = value;
        // A view's source was written before it, so the chain ends. The bound is for damaged files.
        for _ in 0..self.facts.len() {
            match self.facts.get(owner) {
                Some(facts) if facts.source != owner => owner = facts.source,
                _ => break,
            }
        }
        owner
    }

    pub(super) fn is_stable(&self, value: usize) -> bool {
        [value, self.owner(value)].iter().all(|&value| self.facts.get(value).is_some_and(|facts| facts.is_stable))
    }

    pub(super) fn is_in_arena(&self, value: usize) -> bool {
        self.stable_tensor(value).is_some_and(|tensor| matches!(tensor.place, Place::Arena(_)))
    }

    pub(super) fn stable_tensor(&self, value: usize) -> Option<TensorSlot<'m>> {
        self.executor.values.tensor(value).ok().copied().filter(|_| self.is_stable(value))
    }
}
