//! What rules may ask about a method. Nodes and values go by their indices.

use super::super::pool::Pool;
use super::super::{Executor, Step};
use super::MOST_ARGUMENTS;
use super::effort::Effort;
use super::readers::Read;
use super::survey::{Facts, visit};
use super::writes::Writes;
use crate::program::file::{Place, Plan, Slot, TensorSlot, to_index};
use crate::tensor::Dims;
use crate::{Kernel, Meta, Method, ParamRole, Result, Scalar, Tensor};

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
    pub(super) reads: &'m mut [Read<'m>],
    pub(super) read_count: usize,
    /// Whether no node has changed since the last survey.
    pub(super) is_surveyed: bool,
    pub(super) effort: Effort,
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

    /// The tensors that the file's calls name, and those that rules' calls may.
    pub(super) fn most_reads(method: &Method<'_>) -> usize {
        method.footprint.tensor_operands.saturating_add(method.instruction_count().saturating_mul(MOST_ARGUMENTS))
    }

    pub(super) fn new(
        method: &Method<'_>,
        mut executor: Executor<'m>,
        mut pool: Pool<'m>,
        constants: Option<&'m mut [u8]>,
    ) -> Result<Self> {
        let (count, stored) = (Self::most_values(&executor.plan), &*executor.values.slots);
        let next_value = stored.len() + 1;
        let items = (stored.len() + executor.steps.len()).saturating_add(method.footprint.tensor_operands);
        executor.values.slots =
            pool.collect((0..count).map(|index| Ok(stored.get(index).copied().unwrap_or(Slot::None))))?;
        let facts = pool.collect((0..count).map(|index| Ok(Facts::new(index))))?;
        let reads = pool.fill(Self::most_reads(method), Read::default)?;
        let (writes, effort) = (Writes::new(&executor, pool.reborrow())?, Effort::for_items(items));
        let mut graph = Self {
            executor,
            pool: Pool::new(&mut []),
            facts,
            reads,
            read_count: 0,
            is_surveyed: false,
            effort,
            constants,
            constant_bytes: 0,
            next_value,
        };
        graph.find_stable_values(writes);
        graph.pool = pool;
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
        let Some(Step::Call { kernel, args, .. }) = self.executor.steps.get(node) else { return outputs };
        // No long list is read through, as this is asked once for each of its tensors.
        let written = kernel.schema().params().iter().zip(*args).filter(|(param, _)| param.role() == ParamRole::Output);
        let mut items = written.flat_map(|(_, arg)| match self.executor.values.get(to_index(*arg)) {
            Ok(Slot::Tensors(items)) => *items,
            _ => core::slice::from_ref(arg),
        });
        items.all(|&item| outputs.push(to_index(item)).is_ok());
        outputs
    }

    /// The tensor whose memory `value` is a view of: itself, as a rule.
    pub(super) fn owner(&self, value: usize) -> usize {
        let mut owner = value;
        // A view's source was written before it, so the chain ends, unless the file is damaged.
        while self.effort.spend(1)
            && let Some(facts) = self.facts.get(owner).filter(|facts| facts.source != owner)
        {
            owner = facts.source;
        }
        owner
    }

    pub(super) fn is_stable(&self, value: usize) -> bool {
        [value, self.owner(value)].iter().all(|&value| self.facts.get(value).is_some_and(|facts| facts.is_stable))
            && self.effort.spend(0)
    }

    pub(super) fn is_in_arena(&self, value: usize) -> bool {
        self.stable_tensor(value).is_some_and(|tensor| matches!(tensor.place, Place::Arena(_)))
    }

    pub(super) fn stable_tensor(&self, value: usize) -> Option<TensorSlot<'m>> {
        self.executor.values.tensor(value).ok().copied().filter(|_| self.is_stable(value))
    }
}
