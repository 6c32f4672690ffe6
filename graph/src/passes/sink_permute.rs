//! `f(nhwc(a), nhwc(b))` as `nhwc(f(a, b))`, for an elementwise `f`.
//!
//! XNNPACK's images are `[N, H, W, C]`. This puts an add or an activation next to the convolution that can take it in.

use rushlight_runtime::Result;

use super::{Context, each_node, views};
use crate::ir::{Arg, Graph, Op, ValueId};

const TO_NHWC: &[usize] = &[0, 2, 3, 1];
const TO_NCHW: &[usize] = &[0, 3, 1, 2];

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        let call = Some(&graph[node]).filter(|call| call.op.is_elementwise() && call.op != Op::Cast)?;
        let image = |value: ValueId| views::permuted(graph, value).filter(|(_, dims)| **dims == *TO_NHWC);
        let is_number =
            |value: ValueId| graph.static_meta(value).is_some_and(|meta| meta.numel() == 1 && meta.rank() <= 4);
        call.inputs().find_map(image)?;
        call.inputs().all(|input| image(input).is_some() || is_number(input)).then_some(())?;

        let op = call.op;
        let name = call.name;
        let mut args = call.args.clone();
        let result = graph.tensor_type(call.output()?)?.permuted(TO_NCHW).ok()?;
        args.iter_mut().for_each(|arg| arg.map_values(&mut |value| image(value).map_or(value, |(source, _)| source)));
        let moved = graph.insert_call(node, op, name, args, [result.into()].into());
        graph.replace(node, Op::Permute, [graph[moved].output().into(), Arg::from_sizes(TO_NHWC)].into());
        Some(())
    });
    Ok(())
}
