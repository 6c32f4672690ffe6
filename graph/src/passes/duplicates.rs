//! Computing once what the layers of a language model each work out again: positions, and slices of masks and tables.

use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;
use alloc::format;
use alloc::string::String;

use rushlight_runtime::Result;

use super::{Context, fold, simplify};
use crate::ir::{Graph, NodeId, Op, Type};

/// The operators that no pass tells apart, but that are functions of their arguments alone.
const PURE: [&str; 3] = ["aten::_local_scalar_dense", "aten::arange.start_out", "aten::scalar_tensor.out"];

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    let mut firsts = BTreeMap::<String, NodeId>::new();
    simplify::replace_with_equals(graph, |graph, node| match firsts.entry(key(graph, node)?) {
        Entry::Occupied(first) if graph.contains(*first.get()) => Some(graph[*first.get()].outputs.clone()),
        entry => {
            entry.insert_entry(node);
            None
        }
    });
    Ok(())
}

/// Text that is the same for nodes that give the same result.
fn key(graph: &Graph<'_>, id: NodeId) -> Option<String> {
    use Op::*;
    let node = &graph[id];
    let is_cheap = matches!(node.op, Add | Cast | Reshape | Select | Slice | SymAdd | SymSize | Where);
    let is_pure = node.op == Other && PURE.contains(&node.name);
    if !is_cheap && !is_pure {
        return None;
    }
    let mut key = format!("{} {}", node.block, fold::recipe(graph, id));
    if let Type::Tensor(result) = &graph[node.output()?] {
        key += &format!(" {} {}", result.meta, result.is_static());
    }
    Some(key)
}
