//! Indexing one dim by a constant list, as `index_select`, which copies whole rows and keeps an image channels-last.
//!
//! Exporters write reflection and replication padding in this way.

use rushlight_runtime::Result;
use rushlight_runtime::internal::prelude::*;

use super::{Context, each_node};
use crate::ir::{Arg, Graph, Op};

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        let call = &graph[node];
        let (Op::Other, "aten::index.Tensor_out", Arg::Tensors(indices)) = (call.op, call.name, call.arg(1)) else {
            return None;
        };
        let mut given = indices.iter().enumerate().filter_map(|(dim, index)| Some((dim, (*index)?)));
        let (dim, index) = given.next().filter(|_| given.next().is_none())?;
        let input = call.input(0)?;
        let (source, result) = (graph.static_meta(input)?, graph.static_meta(call.output()?)?);
        let list = graph.constant(index).filter(|list| list.rank() == 1)?;

        // Unlike `index`, `index_select` refuses a negative index.
        let mut shape = source.sizes();
        let size = core::mem::replace(shape.get_mut(dim)?, list.numel());
        let is_in_range = list.data::<i64>().ok()?.iter().all(|&at| usize::try_from(at).is_ok_and(|at| at < size));
        if is_in_range
            && indices.len() <= source.rank()
            && result.shape() == &shape[..]
            && result.dtype() == source.dtype()
        {
            graph.replace(node, Op::IndexSelect, [input.into(), Arg::from_int(dim as i64), index.into()].into());
        }
        Some(())
    });
    Ok(())
}
