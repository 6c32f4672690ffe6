//! The results of `map` and `scan`. The exporter makes them dynamic, since they grow by a row in each turn.

use rushlight::internal::graph::ir::{Graph, NodeId, Op, TensorType, Type, ValueId, VariableId};

/// Makes static each result that a loop fills to its bound.
pub fn make_stacks_static(graph: &mut Graph<'_>) {
    let nodes = graph.nodes();
    for (position, &node) in nodes.iter().enumerate() {
        let Some(variable) = filled_stack(graph, node, &nodes[position..]) else { continue };
        if let Type::Tensor(tensor) = &mut graph.variables[variable.0].ty {
            *tensor = TensorType::fixed(tensor.meta);
        }
        let loads = nodes.iter().filter(|&&other| graph[other].op == Op::Load(variable));
        let values: Vec<_> = loads.chain([&node]).filter_map(|&other| graph[other].output()).collect();
        values.into_iter().for_each(|value| graph.make_static(value));
    }
}

/// The variable that `node` writes a row of, if the row is as large as can be and the loop has a turn for every row.
fn filled_stack(graph: &Graph<'_>, node: NodeId, rest: &[NodeId]) -> Option<VariableId> {
    (graph[node].name == "executorch_prim::et_copy_index.tensor").then_some(())?;
    let stack = graph[node].input(0)?;
    let Op::Load(variable) = graph[graph.producer(stack)?].op else { return None };
    let (&rows, row_shape) = graph.meta(stack)?.shape().split_first()?;
    let row = graph.static_meta(graph[node].input(1)?)?;
    let jump = rest.iter().find(|&&later| matches!(graph[later].op, Op::JumpFalse(_)))?;
    (row.shape() == row_shape && turns(graph, graph[*jump].input(0)?) == Some(rows)).then_some(variable)
}

/// What a loop's counter is compared with, to give `is_done`.
fn turns(graph: &Graph<'_>, is_done: ValueId) -> Option<usize> {
    let comparison = &graph[graph.producer(is_done)?];
    (comparison.name == "executorch_prim::eq.Scalar").then_some(())?;
    match comparison.input(1).map(|limit| &graph[limit]) {
        Some(Type::Scalar { size, .. }) => (*size)?.as_fixed(),
        _ => comparison.arg(1).int()?.try_into().ok(),
    }
}
