//! Giving each tensor a buffer. Views and updates in place share one, and so does a `Load` with its variable.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Error, ErrorKind, Result};

use super::arena::{self, Request};
use super::updated_in_place;
use crate::ir::{Graph, NodeId, Op, Type, ValueId, VariableId};

/// A smaller input is copied all the same: that takes microseconds, and leaves it aligned and in the cache.
const LARGE_INPUT: usize = 1 << 20;

/// Where a tensor's first byte is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// At this offset among the temporaries.
    Arena(usize),
    /// At this offset in a variable.
    Variable(VariableId, usize),
    /// At this offset in a constant.
    Constant(ValueId, usize),
}

/// Where all of a method's tensors live.
pub struct MemoryPlan {
    /// The size of the arena of temporaries.
    pub arena_bytes: usize,
    scratch: BTreeMap<NodeId, usize>,
    members: Vec<Option<Member>>,
    /// Of each buffer. An input that is read where the caller has it has none.
    homes: Vec<Option<Home>>,
    buffers: Vec<Buffer>,
}

#[derive(Clone, Copy)]
struct Member {
    buffer: usize,
    offset: usize,
    /// The value that it is, but for updates in place.
    origin: ValueId,
}

struct Buffer {
    /// The first value in it.
    first: ValueId,
    len: usize,
    /// The positions of the nodes that write it first and use it last.
    start: usize,
    end: usize,
    last_update: Option<usize>,
    /// Whether anything but a kernel uses it: a view, a `Store` or the `Return`.
    is_aliased: bool,
}

impl MemoryPlan {
    /// The plan for a host or a GPU, whose scratch lies apart from the arena.
    ///
    /// A large input that only kernels read has no home: it stays in the caller's memory.
    pub fn new(graph: &Graph<'_>) -> Result<Self> {
        Self::leaving_out(graph, arena::ALIGNMENT, &BTreeMap::new(), |buffer| {
            let is_input = || graph.inputs.iter().any(|input| input.value() == Some(buffer.first));
            let is_only_read = buffer.last_update.is_none() && !buffer.is_aliased;
            let is_contiguous = graph.meta(buffer.first).is_some_and(|meta| meta.is_contiguous());
            buffer.len >= LARGE_INPUT && is_only_read && is_contiguous && is_input()
        })
    }

    /// A plan whose buffers start at multiples of `alignment`, with so many bytes of `scratch` for each node's own use.
    pub fn with_scratch(graph: &Graph<'_>, alignment: usize, scratch: &BTreeMap<NodeId, usize>) -> Result<Self> {
        Self::leaving_out(graph, alignment, scratch, |_| false)
    }

    fn leaving_out(
        graph: &Graph<'_>,
        alignment: usize,
        scratch: &BTreeMap<NodeId, usize>,
        is_left_out: impl Fn(&Buffer) -> bool,
    ) -> Result<Self> {
        let nodes = graph.nodes();
        let members = vec![None; graph.value_count()];
        let mut plan = Self { arena_bytes: 0, scratch: BTreeMap::new(), members, homes: vec![], buffers: vec![] };
        for input in graph.inputs.iter().filter_map(|input| input.value()) {
            plan.add_buffer(graph, input, 0);
        }
        for (position, &node) in nodes.iter().enumerate() {
            plan.add_node(graph, node, position);
        }

        let stores = stores(graph, &nodes);
        let loops = loops(graph, &nodes);
        let mut requests = Vec::new();
        for buffer in &plan.buffers {
            if is_left_out(buffer) {
                plan.homes.push(None);
                continue;
            }
            let is_local = graph[nodes[buffer.start]].block == graph[nodes[buffer.end]].block;
            let home = match graph.producer(buffer.first).map(|node| graph[node].op) {
                None if graph.data(buffer.first).is_some() => Home::Constant(buffer.first, 0),
                Some(Op::Load(variable)) if is_local && plan.can_stay(graph, buffer, variable, &nodes, &stores) => {
                    Home::Variable(variable, 0)
                }
                _ => {
                    // An input is written before the first node, which may be a loop's.
                    let is_input = graph.producer(buffer.first).is_none();
                    let life = buffer.start..=buffer.end;
                    requests.push(Request {
                        len: buffer.len,
                        life: if is_local && !is_input { life } else { widened(life, &loops) },
                        alignment,
                    });
                    Home::Arena(0)
                }
            };
            plan.homes.push(Some(home));
        }
        let tensors = requests.len();
        let with_scratch = || nodes.iter().enumerate().filter(|(_, node)| scratch.contains_key(node));
        requests.extend(with_scratch().map(|(at, node)| Request { len: scratch[node], life: at..=at, alignment }));

        let too_large =
            || Error::new(ErrorKind::Limit, "", "the method's tensors need more memory than can be addressed");
        let (offsets, arena_bytes) = arena::place(&requests).ok_or_else(too_large)?;
        plan.scratch = with_scratch().map(|(_, &node)| node).zip(offsets[tensors..].iter().copied()).collect();
        let temporaries = plan.homes.iter_mut().flatten().filter(|home| matches!(home, Home::Arena(_)));
        temporaries.zip(offsets).for_each(|(home, offset)| *home = Home::Arena(offset));
        Ok(Self { arena_bytes, ..plan })
    }

    /// The offset of a node's scratch among the temporaries.
    pub fn scratch(&self, node: NodeId) -> Option<usize> {
        self.scratch.get(&node).copied()
    }

    /// Where a tensor lives.
    pub fn home(&self, value: ValueId) -> Option<Home> {
        let member = self.members[value.index()]?;
        Some(match self.homes[member.buffer]? {
            Home::Arena(offset) => Home::Arena(offset + member.offset),
            Home::Variable(variable, _) => Home::Variable(variable, member.offset),
            Home::Constant(constant, _) => Home::Constant(constant, member.offset),
        })
    }

    /// The value that updates in place have made `value` from, or else itself.
    pub fn origin(&self, value: ValueId) -> ValueId {
        self.members[value.index()].map_or(value, |member| member.origin)
    }

    /// Whether `value` already lies in `variable` as that has it, so that storing it takes no copy.
    pub fn is_stored(&self, graph: &Graph<'_>, value: ValueId, variable: VariableId) -> bool {
        self.home(value) == Some(Home::Variable(variable, 0)) && self.is_whole(graph, value)
    }

    /// Whether a value is all of its buffer, as the first value there lays it out.
    fn is_whole(&self, graph: &Graph<'_>, value: ValueId) -> bool {
        let Some(member) = self.members[value.index()] else { return false };
        let first = self.buffers[member.buffer].first;
        let is_same_view =
            graph.static_meta(value).zip(graph.static_meta(first)).is_some_and(|(a, b)| a.same_layout(b));
        member.origin == first || is_same_view && member.offset == 0
    }

    fn add_buffer(&mut self, graph: &Graph<'_>, first: ValueId, start: usize) {
        if let Some(meta) = graph.meta(first) {
            self.members[first.index()] = Some(Member { buffer: self.buffers.len(), offset: 0, origin: first });
            self.buffers.push(Buffer {
                first,
                len: meta.nbytes(),
                start,
                end: start,
                last_update: None,
                is_aliased: false,
            });
        }
    }

    fn add_node(&mut self, graph: &Graph<'_>, node: NodeId, position: usize) {
        for input in graph[node].inputs() {
            if self.members[input.index()].is_none() {
                self.add_buffer(graph, input, position);
            }
            if let Some(member) = self.members[input.index()] {
                let buffer = &mut self.buffers[member.buffer];
                let op = graph[node].op;
                buffer.end = position;
                buffer.is_aliased |= op.is_view() || matches!(op, Op::Store(_) | Op::Return);
            }
        }
        for (_, old, new) in updated_in_place(graph, node) {
            self.members[new.index()] = self.members[old.index()];
            if let Some(member) = self.members[old.index()] {
                self.buffers[member.buffer].last_update = Some(position);
            }
        }
        if graph[node].op.is_view()
            && let Some(source) = graph[node].input(0).and_then(|input| self.members[input.index()])
            && let Some(view) = graph[node].output()
        {
            let offset = source.offset + if let Op::View(offset) = graph[node].op { offset } else { 0 };
            self.members[view.index()] = Some(Member { offset, origin: view, ..source });
            // A view's upper bound may be looser than its source's.
            let len = &mut self.buffers[source.buffer].len;
            *len = (*len).max(offset.saturating_add(graph.meta(view).map_or(0, |meta| meta.nbytes())));
        }
        for &output in &graph[node].outputs {
            if self.members[output.index()].is_none() {
                self.add_buffer(graph, output, position);
            }
        }
    }

    /// Whether what a `Load` gives can stay in its variable: nothing else is stored there while it is needed, and
    /// whatever updates it is stored back.
    fn can_stay(
        &self,
        graph: &Graph<'_>,
        buffer: &Buffer,
        variable: VariableId,
        nodes: &[NodeId],
        stores: &Stores,
    ) -> bool {
        let block = graph[nodes[buffer.start]].block;
        let stores = stores.get(&(variable, block)).map_or(&[][..], Vec::as_slice);
        let mut unsaved = buffer.last_update;
        for &position in stores.iter().filter(|&&position| (buffer.start..=buffer.end).contains(&position)) {
            let stored = graph[nodes[position]].input(0).filter(|&value| self.is_whole(graph, value));
            let first = stored.and_then(|value| self.members[value.index()]).map(|it| self.buffers[it.buffer].first);
            if first != Some(buffer.first) {
                return false;
            }
            unsaved = unsaved.filter(|&update| update > position);
        }
        let fits =
            matches!(&graph.variables[variable.0].ty, Type::Tensor(tensor) if tensor.meta.nbytes() >= buffer.len);
        fits && unsaved.is_none()
    }
}

/// The positions of the `Store`s of each variable in each basic block.
type Stores = BTreeMap<(VariableId, u32), Vec<usize>>;

fn stores(graph: &Graph<'_>, nodes: &[NodeId]) -> Stores {
    let mut stores = Stores::new();
    for (position, &node) in nodes.iter().enumerate() {
        if let Op::Store(variable) = graph[node].op {
            stores.entry((variable, graph[node].block)).or_default().push(position);
        }
    }
    stores
}

/// The positions that each outermost loop spans, in order.
fn loops(graph: &Graph<'_>, nodes: &[NodeId]) -> Vec<RangeInclusive<usize>> {
    let mut labels = BTreeMap::new();
    let mut loops: Vec<RangeInclusive<usize>> = Vec::new();
    for (position, &node) in nodes.iter().enumerate() {
        match graph[node].op {
            Op::Label(label) => _ = labels.insert(label, position),
            Op::JumpFalse(label) => {
                let Some(mut start) = labels.get(&label).copied() else { continue };
                while let Some(inner) = loops.pop_if(|inner| *inner.end() >= start) {
                    start = start.min(*inner.start());
                }
                loops.push(start..=position);
            }
            _ => {}
        }
    }
    loops
}

/// What outlives its basic block lasts through every turn of the loops that it starts or ends in.
fn widened(life: RangeInclusive<usize>, loops: &[RangeInclusive<usize>]) -> RangeInclusive<usize> {
    let around = |position: usize| {
        let found = loops.get(loops.partition_point(|each| *each.end() < position));
        found.filter(|each| each.contains(&position)).cloned().unwrap_or(position..=position)
    };
    *around(*life.start()).start()..=*around(*life.end()).end()
}
