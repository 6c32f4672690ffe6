//! Laying out constant weights as the target's kernels read them. Each is packed once, however often it is used.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;

use rushlight_runtime::{Meta, Result, Tensor};

use super::Context;
use crate::ir::{Arg, Data, Graph, NodeId, Op, ValueId};
use crate::memory::ALIGNMENT;
use crate::{Call, Packing};

/// The positions of these arguments, in every operator that has a packed weight.
const WEIGHT: usize = 1;
const PACKING: usize = 3;

/// In `fused::dynamic_linear`, whose packed weight holds them.
const SCALES: usize = 4;

/// One weight to pack.
struct Job<'p> {
    weight: (Meta, Data<'p>),
    scales: Option<(Meta, Data<'p>)>,
    packing: Box<dyn Packing>,
    packed: Meta,
    nodes: Vec<NodeId>,
}

pub fn run(graph: &mut Graph<'_>, context: &mut Context<'_>) -> Result<()> {
    let mut jobs = Vec::new();
    for (recipe, job) in find_jobs(graph, context)? {
        match context.constants.find(&recipe) {
            Some(data) => assign(graph, &job.nodes, job.packing.id(), job.packed, data),
            None => jobs.push((recipe, job)),
        }
    }
    // A weight and its packed copy are in memory together, so the largest go first, while there is little else.
    jobs.sort_by_key(|(_, job)| Reverse(job.packed.nbytes()));

    // One buffer for all, so that small weights lie in huge pages too.
    let padded = |job: &Job<'_>| job.packed.nbytes().next_multiple_of(ALIGNMENT);
    let mut buffer =
        context.constants.allocate(jobs.iter().map(|(_, job)| padded(job)).fold(0, usize::saturating_add))?;
    let mut done = Vec::new();
    let mut start = 0;
    for (recipe, job) in jobs {
        let range = start..start + job.packed.nbytes();
        start += padded(&job);
        let (meta, data) = job.weight;
        let weight = Tensor::from_bytes(meta, data.bytes())?;
        let packed = &mut buffer.bytes_mut()[range.clone()];
        match &job.scales {
            Some((meta, scales)) => {
                job.packing.pack_with_scales(&weight, &Tensor::from_bytes(*meta, scales.bytes())?, packed)?;
                context.constants.release(scales);
            }
            None => job.packing.pack(&weight, packed)?,
        }
        context.constants.release(&data);
        // A weight that an earlier pass computed is freed with its last use.
        job.nodes.iter().for_each(|&node| graph.set_arg(node, WEIGHT, Arg::None));
        done.push((recipe, job.nodes, job.packing.id(), job.packed, range));
    }

    let buffer = Rc::new(buffer);
    for (recipe, nodes, id, packed, range) in done {
        assign(graph, &nodes, id, packed, context.constants.remember(recipe, buffer.clone(), range));
    }
    Ok(())
}

fn find_jobs<'p>(graph: &Graph<'p>, context: &Context<'_>) -> Result<BTreeMap<String, Job<'p>>> {
    use Op::*;
    let mut jobs = BTreeMap::new();
    let embeddings = graph.nodes().into_iter().filter(|&node| graph[node].op == Embedding);
    let tables: BTreeSet<_> = embeddings.filter_map(|node| address(graph, graph[node].input(0)?)).collect();
    for node in graph.nodes() {
        let op = graph[node].op;
        if matches!(op, FusedLinear | FusedConvolution | QuantizedLinear | QuantizedConvolution | DynamicLinear)
            && let Some(weight) = graph[node].input(WEIGHT)
            && let (Some(&meta), Some(data)) = (graph.meta(weight), graph.data(weight))
            // Packing gains a single row little, and would hold a weight that is tied to an embedding table twice.
            && !(op == FusedLinear && has_one_row(graph, node) && tables.contains(&data.bytes().as_ptr()))
            && let Some(packing) =
                graph.with_placeholders(node, |args| context.target.packing(&Call::new(op, args)?)).flatten()
        {
            let packed = packing.meta()?;
            let scales = graph[node].input(SCALES).filter(|_| op == DynamicLinear);
            let recipe = format!("{packing:?} of {} {:?}", graph.recipe(weight), scales.map(|it| graph.recipe(it)));
            let scales = scales.and_then(|scales| Some((*graph.meta(scales)?, graph.data(scales)?.clone())));
            let job = Job { weight: (meta, data.clone()), scales, packing, packed, nodes: Vec::new() };
            jobs.entry(recipe).or_insert(job).nodes.push(node);
        }
    }
    Ok(jobs)
}

fn address(graph: &Graph<'_>, constant: ValueId) -> Option<*const u8> {
    Some(graph.data(constant)?.bytes().as_ptr())
}

fn has_one_row(graph: &Graph<'_>, linear: NodeId) -> bool {
    let result = graph[linear].output().and_then(|result| graph.meta(result));
    result.is_some_and(|result| result.shape().last() == Some(&result.numel()))
}

fn assign<'p>(graph: &mut Graph<'p>, nodes: &[NodeId], packing: i64, meta: Meta, data: Data<'p>) {
    let packed = graph.add_constant(meta, data);
    for &node in nodes {
        graph.set_arg(node, WEIGHT, packed.into());
        graph.set_arg(node, PACKING, Arg::from_int(packing));
        if graph[node].op == Op::DynamicLinear {
            graph.set_arg(node, SCALES, Arg::None);
        }
    }
}
