//! Elementwise nodes that can be computed together.

use rushlight_runtime::Result;
use rushlight_runtime::internal::{Dims, Graph};

use super::links::Link;
use crate::optimize::kernels::{Operation, SLOTS, Step};

/// How many nodes past its last link a formula looks for the next.
const REACH: usize = 16;

/// Nodes, in order, whose results are all of one size. Only the last result is read elsewhere.
#[derive(Clone, Copy, Default)]
pub(super) struct Formula {
    pub inputs: Dims<usize>,
    pub links: Dims<Link>,
}

impl Formula {
    /// The longest function of `value` alone that follows `node`, if it is all that reads the memory of `owner`.
    pub(super) fn after(graph: &Graph<'_>, mut node: usize, owner: usize, value: usize) -> Option<Self> {
        let (mut formula, mut best) = (Self::default(), None);
        loop {
            let is_own = |operand| operand == value || formula.makes(operand);
            let follows = |link: &Link| link.operands().all(is_own) && has_size_of(graph, link.out, value);
            let next = (node + 1..node + REACH).find_map(|node| Link::find(graph, node).filter(follows));
            let Some(longer) = next.and_then(|link| formula.with(link)) else { return best };
            (formula, node) = (longer, longer.last().node);
            let is_closed = formula.links.iter().rev().skip(1).all(|link| formula.is_inner(graph, link.out));
            if is_closed && formula.fits() && graph.is_seen_only_by(owner, |reader, _| formula.has(reader)) {
                best = Some(formula);
            }
        }
    }

    /// `last`, and as many of the nodes that serve only it as the kernel `accepts`.
    pub(super) fn before(graph: &Graph<'_>, last: Link, accepts: impl Fn(&Self) -> bool) -> Option<Self> {
        let longer = |formula: &Self| {
            let inner = formula
                .inputs
                .iter()
                .filter(|&&input| has_size_of(graph, input, last.out) && formula.is_inner(graph, input));
            let mut links = inner.filter_map(|&input| Link::find(graph, graph.producer(input)?));
            links.find_map(|link| formula.with(link).filter(|longer| longer.fits() && accepts(longer)))
        };
        core::iter::successors(Self::default().with(last).filter(&accepts), longer).last()
    }

    pub(super) fn last(&self) -> Link {
        self.links.last().copied().unwrap_or_default()
    }

    /// Removes the nodes, and returns a constant that holds their steps.
    pub(super) fn take_over(&self, graph: &mut Graph<'_>) -> Result<usize> {
        self.links.iter().for_each(|link| graph.remove(link.node));
        let mut count = 0;
        self.compile(&mut |_| count += 1);
        graph.add_constant(count * size_of::<Step>() / 4, |words| {
            let mut places = bytemuck::cast_slice_mut::<f32, u32>(words).as_chunks_mut().0.iter_mut();
            self.compile(&mut |step| places.next().into_iter().for_each(|place| *place = step));
            Ok(())
        })
    }

    fn with(mut self, link: Link) -> Option<Self> {
        self.links = self.links.inserted(self.links.partition_point(|other| other.node < link.node), link).ok()?;
        self.inputs = Dims::new();
        for value in { self.links }.iter().flat_map(Link::operands) {
            if !self.inputs.contains(&value) && !self.makes(value) {
                self.inputs.push(value).ok()?;
            }
        }
        Some(self)
    }

    fn makes(&self, value: usize) -> bool {
        self.links.iter().any(|link| link.out == value)
    }

    fn is_inner(&self, graph: &Graph<'_>, value: usize) -> bool {
        graph.is_read_only_by(value, |reader| self.has(reader))
    }

    fn fits(&self) -> bool {
        self.compile(&mut |_| {}) <= SLOTS
    }

    fn has(&self, node: usize) -> bool {
        self.links.iter().any(|link| link.node == node)
    }

    /// Calls `emit` with each step, and returns how many slots they use.
    fn compile(&self, emit: &mut dyn FnMut(Step)) -> usize {
        let (mut slots, mut held) = (self.inputs, self.inputs.first().copied());
        for (index, &link) in self.links.iter().enumerate() {
            let slot = |value| slots.iter().position(|&kept| kept == value);
            let link = if link.right == held { link.swapped() } else { link };
            if Some(link.left) != held {
                emit(Operation::Load.step(slot(link.left), [0.0; 2]));
            }
            for _ in 0..=usize::from(link.is_twice) {
                emit(link.operation.step(link.right.and_then(slot), link.numbers));
            }
            // The next link finds one of its operands in the accumulator.
            let later = self.links[index + 1..].iter().enumerate();
            let mut reads = later.map(|(gap, next)| (gap, next.operands().filter(|&value| value == link.out).count()));
            if reads.any(|(gap, count)| count > usize::from(gap == 0)) {
                emit(Operation::Keep.step(Some(slots.len()), [0.0; 2]));
                if slots.push(link.out).is_err() {
                    return usize::MAX;
                }
            }
            held = Some(link.out);
        }
        slots.len()
    }
}

fn has_size_of(graph: &Graph<'_>, value: usize, other: usize) -> bool {
    graph.meta(value).zip(graph.meta(other)).is_some_and(|(meta, other)| meta.numel() == other.numel())
}
