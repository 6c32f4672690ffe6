//! Small slices that cut a last dim into equal chunks, as a recurrent cell's gates do, as one copy and a view for each.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::{Meta, Result};

use super::{Context, each_node, views};
use crate::ir::{Arg, Graph, NodeId, Op, TensorType};

/// Copying more elements takes longer than the calls that this saves.
const MAX_ELEMENTS: usize = 1 << 14;

const MAX_CHUNKS: usize = 8;

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, regroup);
    Ok(())
}

/// `first` is the earliest of the slices, since nodes are visited in order.
fn regroup(graph: &mut Graph<'_>, first: NodeId) -> Option<()> {
    views::sliced(graph, first)?;
    let whole = graph[first].input(0)?;
    let (meta, chunk) = (*graph.static_meta(whole)?, *graph.static_meta(graph[first].output()?)?);
    let last = meta.rank() - 1;
    let len = chunk.size(last);
    let rows = chunk.numel().checked_div(len)?;
    // The chunks of a single row are views already.
    if rows < 2 || meta.numel() > MAX_ELEMENTS {
        return None;
    }

    let mut slices = Vec::new();
    for user in graph.users(whole).take(MAX_CHUNKS + 1) {
        let (dim, start) = views::sliced(graph, user).filter(|_| graph[user].block == graph[first].block)?;
        let is_chunk = dim == last && start % len == 0 && graph.meta(graph[user].output()?)?.size(last) == len;
        slices.push(is_chunk.then_some((user, start / len))?);
    }
    let chunks = slices.len();
    if !(2..=MAX_CHUNKS).contains(&chunks) || chunks * len != meta.size(last) {
        return None;
    }

    let shaped = |shape: &[usize]| Meta::new(meta.dtype(), shape).ok().map(TensorType::fixed);
    let by_row = views::reshape(graph, first, whole, &shaped(&[rows, chunks, len])?)?;
    let by_chunk = views::permute(graph, first, by_row, &[1, 0, 2])?;
    // Joining the permuted dims is what makes the copy.
    let stacked = views::reshape(graph, first, by_chunk, &shaped(&[chunks * rows, len])?)?;
    for (user, index) in slices {
        let part = views::slice(graph, user, stacked, 0, index * rows, (index + 1) * rows)?;
        graph.replace(user, Op::Reshape, vec![part.into(), Arg::from_sizes(chunk.shape())]);
    }
    Some(())
}
