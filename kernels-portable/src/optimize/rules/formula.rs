//! Chains of elementwise operators, as a kernel of their own or as the last stage of another.

use rushlight_runtime::Result;
use rushlight_runtime::internal::{Dims, Graph};

use super::links::Link;
use crate::optimize::kernels::{FORMULA, MOST_INPUTS, Operation, SLOTS, Step};

/// How many nodes past its last link a chain looks for the next.
const REACH: usize = 16;

pub(in crate::optimize) fn fuse_formulas(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        let Some(first) = Link::find(graph, node) else { continue };
        let start = Formula::default().with(first, MOST_INPUTS);
        let longer = start.and_then(|start| start.longest(graph, node, MOST_INPUTS, |_| true));
        let Some(formula) = longer.or(start.filter(|_| first.operation.is_curve())) else { continue };
        let ([first, second, third], last) =
            ([0, 1, 2].map(|index| formula.inputs.get(index).copied().unwrap_or(graph.none())), formula.last());
        let steps = formula.take_over(graph)?;
        graph.replace(last.node, &FORMULA, &[first, second, third, steps, last.out])?;
    }
    Ok(())
}

/// Nodes whose results all have one shape. Only the last result is read elsewhere.
#[derive(Clone, Copy, Default)]
pub(super) struct Formula {
    inputs: Dims<usize>,
    links: Dims<Link>,
}

impl Formula {
    /// The longest function of `value` alone that follows `node`, if it is all that reads the memory of `owner`.
    pub(super) fn after(graph: &Graph<'_>, node: usize, owner: usize, value: usize) -> Option<Self> {
        let start = Self { inputs: [value].into_iter().collect(), ..Self::default() };
        start.longest(graph, node, 1, |formula| graph.is_seen_only_by(owner, |reader, _| formula.has(reader)))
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

    /// Adds one or more of the nodes after `node`.
    fn longest(
        mut self,
        graph: &Graph<'_>,
        mut node: usize,
        most_inputs: usize,
        accepts: impl Fn(&Self) -> bool,
    ) -> Option<Self> {
        let seed = self.links.first().map(|link| link.out).or(self.inputs.first().copied())?;
        let (meta, mut best) = (graph.meta(seed)?, None);
        loop {
            let is_own = |value| value == seed || self.links.iter().any(|link| link.out == value);
            let follows = |link: &Link| {
                link.operands().any(is_own) && graph.meta(link.out).is_some_and(|out| out.shape() == meta.shape())
            };
            let next = (node + 1..node + REACH).find_map(|node| Link::find(graph, node).filter(follows));
            let Some(longer) = next.and_then(|link| self.with(link, most_inputs)) else { return best };
            (self, node) = (longer, longer.last().node);
            let is_inner = |link: &Link| graph.is_read_only_by(link.out, |reader| self.has(reader));
            if self.links.iter().rev().skip(1).all(is_inner) && self.compile(&mut |_| {}) <= SLOTS && accepts(&self) {
                best = Some(self);
            }
        }
    }

    fn with(mut self, link: Link, most_inputs: usize) -> Option<Self> {
        for value in link.operands() {
            if !self.inputs.contains(&value) && self.links.iter().all(|link| link.out != value) {
                self.inputs.push(value).ok()?;
            }
        }
        self.links.push(link).ok()?;
        (self.inputs.len() <= most_inputs).then_some(self)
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
