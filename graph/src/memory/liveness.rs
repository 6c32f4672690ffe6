//! Making updates in place safe. In the graph they give a new value, but in memory they destroy the old one.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::ParamRole;

use crate::ir::{Graph, NodeId, Op, ValueId};

/// Each tensor that a node updates in place: the position of its argument, its old value and its new one.
pub fn updated_in_place(graph: &Graph<'_>, node: NodeId) -> Vec<(usize, ValueId, ValueId)> {
    let mut outputs = graph[node].outputs.iter().copied();
    let mut args = graph[node].args.iter().enumerate();
    let mut updates = Vec::new();
    for param in graph.schema(node).map_or(&[][..], |schema| schema.params()) {
        match param.role() {
            ParamRole::Input => _ = args.next(),
            ParamRole::InPlace => {
                let Some((position, arg)) = args.next() else { break };
                updates.extend(arg.values().zip(&mut outputs).map(|(old, new)| (position, old, new)));
            }
            _ => _ = outputs.next(),
        }
    }
    updates
}

/// Gives a node a copy of its own to update, wherever something else still needs the old value or a view of it.
pub fn copy_shared_targets(graph: &mut Graph<'_>) {
    let nodes = graph.nodes();
    let mut bases: Vec<Option<ValueId>> = vec![None; graph.value_count()];
    let mut last_use = vec![0; graph.value_count()];
    for (position, &node) in nodes.iter().enumerate() {
        let base = |value: ValueId| bases[value.index()].unwrap_or(value);
        graph[node].inputs().for_each(|input| last_use[base(input).index()] = position);
        if let (true, Some(input), Some(view)) = (graph[node].op.is_view(), graph[node].input(0), graph[node].output())
        {
            bases[view.index()] = Some(base(input));
        }
    }

    let base = |value: ValueId| bases.get(value.index()).copied().flatten().unwrap_or(value);
    for (position, &node) in nodes.iter().enumerate() {
        for (arg, old, _) in updated_in_place(graph, node) {
            let target = base(old);
            // In a loop, a value from an earlier block is needed again by the next turn.
            let block = graph.producer(target).map_or(0, |producer| graph[producer].block);
            let is_private = graph.data(target).is_none()
                && block == graph[node].block
                && last_use[target.index()] == position
                && graph[node].inputs().filter(|&input| base(input) == target).count() == 1;
            if let (false, Some(tensor)) = (is_private, graph.tensor_type(old).cloned()) {
                let mut copy = Some(graph.insert(node, Op::Copy, vec![old.into()], tensor));
                let mut targets = graph[node].args[arg].clone();
                targets.map_values(&mut |value| copy.take_if(|_| value == old).unwrap_or(value));
                graph.set_arg(node, arg, targets);
            }
        }
    }
}
