//! A convolution with a constant weight, and the zeros that its input is padded with, as `fused::convolution`.

use alloc::vec;

use rushlight_runtime::Result;
use rushlight_runtime::internal::Dims;

use super::{Context, each_node};
use crate::ir::{Arg, Graph, NodeId, Op, ValueId, params};

/// The positions of the arguments of `fused::convolution`.
pub const INPUT: usize = 0;
pub const WEIGHT: usize = 1;
pub const BIAS: usize = 4;
pub const TRANSPOSED: usize = 9;
pub const GROUPS: usize = 11;
pub const RESIDUAL: usize = 12;

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    each_node(graph, |graph, node| {
        (graph[node].op == Op::Convolution && context.fuses(graph, Op::FusedConvolution, node)).then_some(())?;
        fuse(graph, node)
    });
    Ok(())
}

fn fuse(graph: &mut Graph<'_>, node: NodeId) -> Option<()> {
    let [input, weight, bias, stride, padding, dilation, transposed, output_padding, groups] =
        graph[node].args.clone().try_into().ok()?;
    let filters = *graph.constant(weight.value()?).filter(|it| matches!(it.rank(), 3 | 4) && !it.is_empty())?.meta();
    let padded = Padded::find(graph, input.value()?, &padding.ints()?).filter(|_| transposed.is(0.0));
    let (input, padding, padding_after) = match padded {
        Some(padded) if padded.before == padded.after => {
            (padded.input.into(), Arg::from_ints(&padded.before), Arg::Ints(vec![]))
        }
        Some(padded) => (padded.input.into(), Arg::from_ints(&padded.before), Arg::from_ints(&padded.after)),
        None => (input, padding, Arg::Ints(vec![])),
    };
    let weight_size = Arg::from_sizes(filters.shape());
    let packing = Arg::from_int(0);
    let mut args = vec![input, weight, weight_size, packing, bias];
    args.extend([stride, padding, padding_after, dilation, transposed, output_padding, groups]);
    args.extend([Arg::None, Arg::Ints(vec![]), Arg::Floats(vec![])]);
    graph.replace(node, Op::FusedConvolution, args);
    Some(())
}

/// An image, and all the zeros before and after each of its spatial dims.
pub struct Padded {
    pub input: ValueId,
    pub before: Dims<i64>,
    pub after: Dims<i64>,
}

impl Padded {
    /// The `Pad` with zeros that computes `image`, together with a convolution's own `padding`.
    pub fn find(graph: &Graph<'_>, image: ValueId, padding: &[i64]) -> Option<Self> {
        let pad = &graph[graph.made_by(image, Op::Pad).filter(|&pad| graph[pad].arg(params::pad::VALUE).is(0.0))?];
        let input = pad.input(0)?;
        let amounts = pad.arg(params::pad::PAD).ints()?;
        let axes = graph.meta(input).filter(|meta| !meta.is_empty())?.rank() - 2;
        let is_spatial = amounts.iter().skip(2 * axes).all(|&amount| amount == 0);
        if !is_spatial || amounts.iter().any(|&amount| amount < 0) {
            return None;
        }
        // The amounts are in pairs, from the last dim on.
        let side = |side: usize| {
            let total = |axis: usize| {
                let own = padding.get(axis).or(padding.first())?;
                own.checked_add(amounts.get(2 * (axes - 1 - axis) + side).copied().unwrap_or(0))
            };
            (0..axes).map(total).collect::<Option<Dims<i64>>>()
        };
        Some(Self { input, before: side(0)?, after: side(1)? })
    }
}
