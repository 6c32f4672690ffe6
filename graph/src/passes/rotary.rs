//! The rotary position embedding, as `fused::rotary`.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::Result;

use super::{Context, each_node, views};
use crate::ir::pattern::{call, number, var};
use crate::ir::{Arg, Dim, Graph, NodeId, Op, ValueId, params, wrap_dim};

/// The rank of the queries and keys.
const RANK: usize = 4;

/// What a match found.
struct Rotation {
    input: ValueId,
    cos: ValueId,
    sin: ValueId,
    interleaved: bool,
    /// Those whose errors the fused call raises.
    nodes: Vec<NodeId>,
}

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        let rotation = match graph[node].op {
            _ if !context.fuses(graph, Op::FusedRotary, node) => None,
            Op::Add => of_halves(graph, node),
            Op::Cat => of_neighbours(graph, node),
            _ => None,
        };
        fuse(graph, node, rotation?)
    });
    Ok(())
}

fn fuse(graph: &mut Graph<'_>, node: NodeId, rotation: Rotation) -> Option<()> {
    let Rotation { input, cos, sin, interleaved, nodes } = rotation;
    let output = graph[node].output()?;
    let width = *graph.dims(cos)?.last()?;
    let is_table = |table| graph.dims(table).is_some_and(|dims| dims.len() <= RANK && dims.last() == Some(&width));
    let has_one_dtype = [input, cos, sin].iter().all(|&value| graph.dtype(value) == graph.dtype(output));
    // The fused call does not broadcast along a row, so there no size may ever be 1.
    let never_broadcasts = width.as_fixed()? > 1 && graph.dims(input)?[RANK - 1].over(width).is_some();
    if !is_table(cos) || !is_table(sin) || !has_one_dtype || !never_broadcasts {
        return None;
    }
    graph.take_over_errors(node, nodes);
    graph.replace(node, Op::FusedRotary, vec![input.into(), cos.into(), sin.into(), Arg::from_bool(interleaved)]);
    Some(())
}

/// The last size of a tensor of [`RANK`] dims, if that is known and even.
fn row_len(graph: &Graph<'_>, value: ValueId) -> Option<usize> {
    let dims = graph.dims(value).filter(|dims| dims.len() == RANK)?;
    dims[RANK - 1].as_fixed().filter(|&len| len > 0 && len.is_multiple_of(2))
}

/// transformers' spelling: `x * cos + cat(-x[..., half:], x[..., :half]) * sin`.
fn of_halves(graph: &Graph<'_>, node: NodeId) -> Option<Rotation> {
    let pattern = call(Op::Cat, []).named("rotated") * var("sin") + call(Op::Mul, [var("a"), var("b")]);
    let found = pattern.find(graph, node).filter(|found| found.is_closed(graph))?;
    let [negated, low] = joined(graph, found.value("rotated")?)?;
    let high = graph[graph.made_by(negated, Op::Neg)?].input(0)?;
    let (input, low_range) = sliced(graph, low)?;
    let len = row_len(graph, input)?;
    if low_range != [0, len / 2] || sliced(graph, high)? != (input, [len / 2, len]) {
        return None;
    }
    let cos = other_factor([found.value("a")?, found.value("b")?], input)?;
    Some(Rotation { input, cos, sin: found.value("sin")?, interleaved: false, nodes: found.nodes })
}

/// Meta's spelling: `stack(a * cos - b * sin, a * sin + b * cos)`, where `a, b = pairs.unbind(-1)`.
fn of_neighbours(graph: &Graph<'_>, node: NodeId) -> Option<Rotation> {
    let product = |left, right| call(Op::Mul, [var(left), var(right)]);
    let [first, second] = joined(graph, graph[node].output()?)?.map(|part| {
        let value = views::reshaped(graph, part).filter(|&value| has_one_more_dim(graph, part, value))?;
        graph.producer(value).filter(|&it| graph[it].block == graph[node].block)
    });
    let first = call(Op::Sub, [product("a", "cos"), product("b", "sin"), number(1.0)]).find(graph, first?)?;
    let second = (product("a", "sin") + product("b", "cos")).find(graph, second?)?;
    let agree = ["a", "b", "cos", "sin"].iter().all(|name| first.arg(name) == second.arg(name));

    let [a, b] = ["a", "b"].map(|name| {
        let value = first.value(name)?;
        sliced(graph, views::reshaped(graph, value).filter(|&part| has_one_more_dim(graph, part, value))?)
    });
    let (input, _) = a?;
    let is_pairs = graph.dims(input).is_some_and(|dims| dims.len() == RANK + 1 && dims[RANK] == Dim::fixed(2));
    if !agree || !is_pairs || [a?, b?] != [(input, [0, 1]), (input, [1, 2])] {
        return None;
    }
    let (cos, sin) = (first.value("cos")?, first.value("sin")?);
    Some(Rotation { input, cos, sin, interleaved: true, nodes: [first.nodes, second.nodes].concat() })
}

/// Whether `longer` has the sizes of `value`, and then a 1.
fn has_one_more_dim(graph: &Graph<'_>, longer: ValueId, value: ValueId) -> bool {
    let dims = graph.dims(longer).zip(graph.dims(value));
    dims.is_some_and(|(longer, dims)| longer.split_last() == Some((&Dim::ONE, &dims[..])))
}

fn other_factor([a, b]: [ValueId; 2], known: ValueId) -> Option<ValueId> {
    if a == known { Some(b) } else { (b == known).then_some(a) }
}

/// The two tensors that `value` joins along its last dim.
fn joined(graph: &Graph<'_>, value: ValueId) -> Option<[ValueId; 2]> {
    let cat = &graph[graph.made_by(value, Op::Cat)?];
    let rank = graph.meta(value)?.rank();
    let parts: Vec<ValueId> = cat.arg(0).values().collect();
    parts.try_into().ok().filter(|_| cat.arg(1).int().and_then(|dim| wrap_dim(dim, rank)) == rank.checked_sub(1))
}

/// The tensor that `value` is a slice of along the last dim, and the slice's start and end.
fn sliced(graph: &Graph<'_>, value: ValueId) -> Option<(ValueId, [usize; 2])> {
    let slice = &graph[graph.made_by(value, Op::Slice)?];
    let dims = graph.dims(value)?;
    if wrap_dim(slice.arg(params::slice::DIM).int()?, dims.len())? + 1 != dims.len()
        || !slice.arg(params::slice::STEP).is(1.0)
    {
        return None;
    }
    let start = if *slice.arg(params::slice::START) == Arg::None {
        0
    } else {
        usize::try_from(slice.arg(params::slice::START).int()?).ok()?
    };
    Some((slice.input(0)?, [start, start.checked_add(dims.last()?.as_fixed()?)?]))
}
