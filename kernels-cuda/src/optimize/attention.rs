//! Attention in one kernel, which never holds all the scores.

use rushlight_runtime::internal::ops::{require_rank, require_same_shape};
use rushlight_runtime::internal::patterns::{self, AttentionSizes, mask_sizes};
use rushlight_runtime::internal::{Graph, glue};
use rushlight_runtime::{Context, Device, Meta, Param, ParamRole, ParamType, Result, Schema, ScratchSize, Value};

use crate::common::walk::Divisor;
use crate::launch::{Arg, Call, Grid, Kernel, Params, address, out_address};

const KEY_TILE: usize = 64;
/// The least that any card gives a block.
const SHARED_BYTES: usize = 64 << 10;
/// A block takes four times the queries if that still leaves this many blocks.
const ENOUGH_BLOCKS: usize = 128;

#[repr(C)]
pub struct Attention {
    inputs: [usize; 4],
    out: usize,
    sizes: [usize; 4],
    query_tiles: Divisor,
    heads_each_mask: Divisor,
    masks: Divisor,
    mask_strides: [usize; 2],
    is_guarded: u32,
    scale: f32,
}

impl Params for Attention {
    const FILE: &str = "optimize/attention.cu";
    const NAME: &str = "Attention";
    const CONSTANTS: &[(&str, usize)] = &[("KEY_TILE", KEY_TILE)];
    const STARTS_EARLY: bool = true;
}

pub static ATTEND: Kernel<Attention> =
    Kernel::new("attention", || [[1, 2], [4, 4]].map(|numbers| numbers.map(Arg::Number).into()).into());

const PARAMS: &[Param] = &[
    Param::new("queries", ParamType::Tensor),
    Param::new("keys", ParamType::Tensor),
    Param::new("values", ParamType::Tensor),
    Param::new("mask", ParamType::Tensor).optional(),
    Param::new("scale", ParamType::Float),
    Param::new("out", ParamType::Tensor).with_role(ParamRole::Output),
];

pub static PLAIN: rushlight_runtime::Kernel =
    rushlight_runtime::Kernel::new(&Schema::new("fused::attention.out", PARAMS), run::<false>)
        .with_check(check)
        .with_device(Device::Cuda);
pub static GUARDED: rushlight_runtime::Kernel =
    rushlight_runtime::Kernel::new(&Schema::new("fused::attention.guarded_out", PARAMS), run::<true>)
        .with_check(check)
        .with_device(Device::Cuda);

pub fn fuse_attention(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some((patterns::Attention { queries, keys, values, mask, out, is_guarded, .. }, scale)) =
            patterns::Attention::find_scaled(graph, node)
            && let [Some(first), Some(last)] = [queries, values].map(|value| graph.meta(value))
            && shared_bytes(sizes_of(&first, &last), 1) <= SHARED_BYTES
        {
            let scale = graph.add_scalar(f64::from(scale).into())?;
            graph.replace(
                node,
                if is_guarded { &GUARDED } else { &PLAIN },
                &[queries, keys, values, mask, scale, out],
            )?;
        }
    }
    patterns::remove_unread(graph);
    Ok(())
}

fn sizes_of(queries: &Meta, values: &Meta) -> AttentionSizes {
    let [heads, queries, depth] = [0, 1, 2].map(|dim| queries.size(dim));
    AttentionSizes { heads, queries, depth, keys: values.size(1), width: values.size(2) }
}

/// When each thread has `each` queries.
fn shared_bytes(sizes: AttentionSizes, each: usize) -> usize {
    let tiles = KEY_TILE * (sizes.depth + sizes.width.next_multiple_of(16));
    size_of::<f32>() * (tiles + 16 * each * (KEY_TILE + sizes.depth + 1))
}

fn check(_: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    super::require_float32(args)?;
    let [Value::Tensor(queries), Value::Tensor(keys), Value::Tensor(values), mask, _, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let sizes = sizes_of(queries, values);
    require_same_shape("queries", queries.shape(), &[sizes.heads, sizes.queries, sizes.depth])?;
    require_same_shape("keys", keys.shape(), &[sizes.heads, sizes.depth, sizes.keys])?;
    require_same_shape("values", values.shape(), &[sizes.heads, sizes.keys, sizes.width])?;
    mask.meta().map_or(Ok(()), |mask| require_rank("mask", mask, 0..=4))?;
    sizes.check_mask(mask.meta())?;
    out.prepare(queries.dtype(), &sizes.out_shape()).map(|()| ScratchSize::NONE)
}

fn run<const IS_GUARDED: bool>(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [
        Value::Tensor(queries),
        Value::Tensor(keys),
        Value::Tensor(values),
        mask,
        Value::Float(scale),
        Value::Out(out),
    ] = args
    else {
        return Err(glue::mismatch());
    };
    let (call, sizes, mask) = (&mut Call::new(context)?, sizes_of(queries, values), glue::tensor(mask));
    let is_large = sizes.heads * sizes.queries.div_ceil(64) >= ENOUGH_BLOCKS;
    let each = if is_large && shared_bytes(sizes, 4) <= call.card().shared_bytes { 4 } else { 1 };
    let [batch, heads, rows, columns] = mask.map_or([1; 4], |mask| mask_sizes(mask));
    let query_tiles = sizes.queries.div_ceil(16 * each);
    let params = Attention {
        inputs: [address(queries), address(keys), address(values), mask.map_or(0, address)],
        out: out_address(out),
        sizes: [sizes.queries, sizes.depth, sizes.keys, sizes.width],
        query_tiles: Divisor::new(query_tiles),
        heads_each_mask: Divisor::new(if heads == 1 { sizes.heads / batch.max(1) } else { 1 }),
        masks: Divisor::new(batch * heads),
        mask_strides: [rows * columns, if rows == 1 { 0 } else { columns }],
        // With no keys the result is an empty sum.
        is_guarded: (IS_GUARDED || sizes.keys == 0).into(),
        scale: *scale as f32,
    };
    let grid = Grid::of(if out.is_empty() { 0 } else { sizes.heads * query_tiles })
        .with_shared_bytes(shared_bytes(sizes, each));
    call.launch(&ATTEND, [each, sizes.width.div_ceil(16)].map(Arg::Number), grid, &params)
}
