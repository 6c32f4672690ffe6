//! Where everything lies: in the weights, or in the arena, which is the temporaries, the state and the numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use rushlight::Scalar;
use rushlight::internal::graph::ir::{Graph, NodeId, Op, Type, ValueId, Variable, VariableId};
use rushlight::internal::graph::memory::{Home, MemoryPlan};

use crate::{Error, Result};

/// Of the arena and the weights, and of each tensor in the arena.
const ALIGNMENT: usize = 16;

/// A number is an `i64` or an `f64`.
const NUMBER_BYTES: usize = 8;

/// The most that a 32-bit target can have in one object.
const MOST_BYTES: usize = i32::MAX as usize;

#[derive(Clone, Debug)]
pub enum Place {
    Arena(Range<usize>),
    Weights(Range<usize>),
}

impl Place {
    pub fn range(&self) -> Range<usize> {
        let (Self::Arena(range) | Self::Weights(range)) = self;
        range.clone()
    }
}

pub struct Places<'g, 'p> {
    pub graph: &'g Graph<'p>,
    pub plan: MemoryPlan,
    pub weights: Vec<u8>,
    /// The state that the program's methods share, which is laid out alike in each.
    pub shared_state: Range<usize>,
    /// Those that some node loads or stores.
    pub variables: BTreeMap<VariableId, Range<usize>>,
    numbers: BTreeMap<ValueId, Range<usize>>,
    /// The offsets of constants' data among the weights, by its address and length.
    constants: BTreeMap<(usize, usize), usize>,
    drawn: Option<usize>,
    arena_bytes: usize,
}

impl<'g, 'p> Places<'g, 'p> {
    pub fn new(graph: &'g Graph<'p>, scratch: &BTreeMap<NodeId, usize>, shared_bytes: usize) -> Result<Self> {
        let plan = MemoryPlan::with_scratch(graph, ALIGNMENT, scratch)?;
        let mut places = Self {
            graph,
            arena_bytes: plan.arena_bytes,
            plan,
            weights: Vec::new(),
            shared_state: 0..0,
            variables: BTreeMap::new(),
            numbers: BTreeMap::new(),
            constants: BTreeMap::new(),
            drawn: None,
        };
        places.shared_state = places.reserve(shared_bytes)?;
        let nodes = graph.nodes();
        let results = nodes.iter().flat_map(|&node| graph[node].outputs.iter().copied());
        for value in graph.inputs.iter().filter_map(|input| input.value()).chain(results) {
            if graph.meta(value).is_none() {
                let range = places.reserve(NUMBER_BYTES)?;
                places.numbers.insert(value, range);
            }
        }
        for node in nodes {
            if let Op::Load(variable) | Op::Store(variable) = graph[node].op
                && !places.variables.contains_key(&variable)
            {
                let range = places.place(&graph.variables[variable.0])?;
                places.variables.insert(variable, range);
            }
        }
        Ok(places)
    }

    fn place(&mut self, variable: &Variable<'_>) -> Result<Range<usize>> {
        let len = bytes_of(&variable.ty);
        let Some(offset) = variable.shared_at else { return self.reserve(len) };
        if offset.saturating_add(len) > self.shared_state.len() {
            return Err(Error::new("has a buffer that runs past the end of its shared state"));
        }
        let start = self.shared_state.start + offset;
        Ok(start..start + len)
    }

    /// Bytes of the arena that nothing else ever uses.
    pub fn reserve(&mut self, len: usize) -> Result<Range<usize>> {
        let start = self.arena_bytes();
        self.arena_bytes = start.saturating_add(len);
        if self.arena_bytes > MOST_BYTES {
            return Err(Error::new(format!("needs an arena of over {MOST_BYTES} bytes")));
        }
        Ok(start..self.arena_bytes)
    }

    /// The offset of the `u64` that counts the random numbers drawn, so that each call goes on with the sequence.
    pub fn drawn(&mut self) -> Result<usize> {
        let offset = match self.drawn {
            Some(offset) => offset,
            None => self.reserve(size_of::<u64>())?.start,
        };
        Ok(*self.drawn.insert(offset))
    }

    pub fn arena_bytes(&self) -> usize {
        self.arena_bytes.next_multiple_of(ALIGNMENT)
    }

    /// Appends to the weights.
    pub fn store(&mut self, bytes: &[u8]) -> Result<Range<usize>> {
        let start = self.weights.len().next_multiple_of(NUMBER_BYTES);
        if start.saturating_add(bytes.len()) > MOST_BYTES {
            return Err(Error::new(format!("has over {MOST_BYTES} bytes of weights")));
        }
        self.weights.resize(start, 0);
        self.weights.extend_from_slice(bytes);
        Ok(start..self.weights.len())
    }

    /// Where a tensor or a number is. A constant joins the weights when it is first asked for.
    pub fn of(&mut self, value: ValueId) -> Result<Place> {
        let len = bytes_of(&self.graph[value]);
        let from = |start: usize| start..start + len;
        Ok(match self.plan.home(value) {
            Some(Home::Arena(offset)) => Place::Arena(from(offset)),
            Some(Home::Variable(variable, offset)) => Place::Arena(from(self.variables[&variable].start + offset)),
            Some(Home::Constant(whole, offset)) => {
                let bytes = self.graph.data(whole).map_or(&[][..], |data| data.bytes());
                let key = (bytes.as_ptr().addr(), bytes.len());
                if !self.constants.contains_key(&key) {
                    let start = self.store(bytes)?.start;
                    self.constants.insert(key, start);
                }
                Place::Weights(from(self.constants[&key] + offset))
            }
            None => Place::Arena(
                self.numbers.get(&value).ok_or_else(|| Error::new("reads a value that nothing writes"))?.clone(),
            ),
        })
    }
}

fn bytes_of(ty: &Type) -> usize {
    if let Type::Tensor(tensor) = ty { tensor.meta.nbytes() } else { NUMBER_BYTES }
}

/// How a number lies in memory. A bool is an `i64`.
pub fn number_bytes(number: Scalar) -> [u8; NUMBER_BYTES] {
    if let Scalar::Float(float) = number { float.to_le_bytes() } else { number.to_i64().to_le_bytes() }
}

/// The type that [`number_bytes`] are of.
pub fn number_type(number: Scalar) -> &'static str {
    if matches!(number, Scalar::Float(_)) { "f64" } else { "i64" }
}

/// An expression for some of the weights.
pub fn weights(range: &Range<usize>) -> String {
    format!("WEIGHTS.bytes::<{}, {}>()", range.start, range.len())
}

/// The parts of the arena that one layer borrows at once. What it reads may overlap, and is then one part.
pub struct Borrows {
    parts: Vec<Range<usize>>,
}

impl Borrows {
    pub fn new<'a>(places: impl IntoIterator<Item = &'a Place>) -> Self {
        let in_arena = places.into_iter().filter(|place| matches!(place, Place::Arena(range) if !range.is_empty()));
        let mut ranges: Vec<_> = in_arena.map(Place::range).collect();
        ranges.sort_by_key(|range| range.start);
        let mut parts: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match parts.last_mut() {
                Some(last) if range.start < last.end => last.end = last.end.max(range.end),
                _ => parts.push(range),
            }
        }
        Self { parts }
    }

    /// The statements that take the parts. `convert` goes between a result and its `?`.
    pub fn take(&self, convert: &str) -> String {
        let mut source = String::from("let rest = &mut memory.0.as_mut_slice();\n");
        let mut position = 0;
        for (index, part) in self.parts.iter().enumerate() {
            source += &format!("let part{index} = take(rest, {}, {}){convert}?;\n", part.start - position, part.len());
            position = part.end;
        }
        source
    }

    pub fn read(&self, place: &Place) -> String {
        if let Place::Weights(range) = place { weights(range) } else { format!("&{}", self.slice(place.range())) }
    }

    pub fn write(&self, place: &Place) -> String {
        format!("&mut {}", self.slice(place.range()))
    }

    fn slice(&self, range: Range<usize>) -> String {
        match self.parts.iter().enumerate().find(|(_, part)| !range.is_empty() && part.contains(&range.start)) {
            Some((index, part)) if *part == range => format!("*part{index}"),
            Some((index, part)) => format!("part{index}[{}..{}]", range.start - part.start, range.end - part.start),
            None => "[]".into(),
        }
    }
}
