//! `index_select`

use rushlight_runtime::internal::ops::indexing::IndexSelect;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::common::Integers;
use crate::common::gather::{Access, Gather, Slices};
use crate::common::span::MAX_WIDTH;
use crate::gpu::Reporter;
use crate::launch::{Call, Grid, Kernel, Params};

const BOX_BYTES: usize = 16 << 10;
/// The most shared memory that a block gives to its piece of the index.
const TABLE_BYTES: usize = 16 << 10;
/// The most that it gives to a copy of its input.
const STAGE_BYTES: usize = 32 << 10;

#[repr(C)]
pub struct Select {
    index: Integers,
    piece_len: usize,
    reporter: Reporter,
    gather: Gather,
}

impl Params for Select {
    const FILE: &str = "ops/indexing/index_select.cu";
    const NAME: &str = "IndexSelect";
}

pub static DIRECT: Kernel<Select> = Kernel::new("index_select", Access::instances);
pub static STAGED: Kernel<Select> = Kernel::new("index_select_staged", || {
    [1, 2, 4, 8].into_iter().flat_map(|width| [Access::Single.args(width), Access::Rows.args(width)]).collect()
});

pub fn index_select<const D: u32>(
    context: &mut Context<'_>,
    plan: &IndexSelect<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let (mut call, index) = (Call::new(context)?, Integers::new(plan.index));
    if index.len == 0 {
        return Ok(());
    }
    let mut slices = Slices::new(plan.input, &plan.axis, out, index.len);
    if out.is_empty() || slices.in_len == 0 {
        // There is nothing to copy, but the index must still be checked.
        (slices.outer, slices.inner, slices.access) = (0, 1, Access::Single);
    }
    let (width, row_bytes) = (slices.width(), slices.inner * slices.width());
    let slab_bytes = slices.in_len.saturating_mul(row_bytes);
    let piece_len_for =
        |box_bytes: usize, entry: usize| (box_bytes / row_bytes).clamp(1, TABLE_BYTES / entry).min(index.len);
    let mut launch = |kernel, piece_len: usize, gather: Gather, shared_bytes| {
        let grid = Grid::of(gather.blocks()).with_shared_bytes(shared_bytes);
        let params = Select { index, piece_len, reporter: call.reporter(), gather };
        call.launch(kernel, slices.access.args(width), grid, &params)
    };

    let piece_len = piece_len_for(STAGE_BYTES, size_of::<u16>());
    let is_scattered = matches!(slices.access, Access::Single | Access::Rows) && row_bytes < MAX_WIDTH;
    // Staging reads every slab whole, which pays unless the index picks little of it.
    if is_scattered && slices.outer > 1 && slab_bytes <= STAGE_BYTES.min(4 * piece_len * row_bytes) {
        let mut gather = slices.boxes(BOX_BYTES.max(piece_len * row_bytes) / width, index.len.div_ceil(piece_len));
        gather.box_outers = gather.box_outers.min(BOX_BYTES / slab_bytes).max(1);
        let table_bytes = (piece_len * size_of::<u16>()).next_multiple_of(MAX_WIDTH);
        let shared_bytes = table_bytes + gather.box_outers * slab_bytes + MAX_WIDTH;
        return launch(&STAGED, piece_len, gather, shared_bytes);
    }
    let piece_len = piece_len_for(BOX_BYTES, size_of::<u64>());
    launch(
        &DIRECT,
        piece_len,
        slices.boxes(BOX_BYTES / width, index.len.div_ceil(piece_len)),
        piece_len * size_of::<u64>(),
    )
}
