//! A model of the time that a tiling takes, in cycles of the busiest multiprocessor. It only has to rank them.

use super::tile::Math;
use super::tiling::{Shape, Tiling};
use crate::driver::Card;

/// In cycles. 3xTF32's are fitted to `sweep.rs`'s times on an H200. The others come from that card's rates and latencies.
struct Costs {
    /// Multiplying a tile of K, for each sum.
    multiply: f32,
    /// Loading a row of a tile by the copy engine, by chunks, and by gathering.
    load: [f32; 3],
    /// The same for the L2 cache, which all multiprocessors share.
    cache: f32,
    /// What a tile of K waits, however small: by the copy engine, and otherwise.
    step: [f32; 2],
    /// A load's latency, which the stages divide.
    latency: f32,
    /// For each sum: putting it in shared memory, storing it, and a costly activation.
    stage: f32,
    store: f32,
    activation: f32,
    /// How much longer an epilogue takes for each sum of a warp, since a warp has few under way at once.
    serial: f32,
    /// Starting and ending a block, and more if no other fits beside it.
    block: f32,
    alone: f32,
    /// Split-K: its barriers, each block that is read, and each sum.
    split: [f32; 3],
}

impl Costs {
    fn of(math: Math) -> Self {
        let wgmma = Self {
            multiply: 0.03,
            load: [1.2, 1.8, 11.0],
            cache: 0.6,
            step: [40.0, 120.0],
            latency: 250.0,
            stage: 0.02,
            store: 0.04,
            activation: 0.08,
            serial: 3.0,
            block: 1200.0,
            alone: 1000.0,
            split: [800.0, 40.0, 0.2],
        };
        match math {
            Math::Wgmma => wgmma,
            Math::Mma => Self { multiply: 0.06, step: [120.0, 180.0], ..wgmma },
            Math::Tf32x3 => Self {
                multiply: 0.19,
                load: [2.9, 2.2, 5.6],
                cache: 0.94,
                step: [110.0, 210.0],
                latency: 180.0,
                stage: 0.028,
                store: 0.21,
                activation: 0.08,
                serial: 1.1,
                block: 760.0,
                alone: 670.0,
                split: [520.0, 81.0, 0.073],
            },
            Math::Fma => Self { multiply: 0.36, load: [2.5, 3.0, 7.0], step: [200.0, 260.0], ..wgmma },
        }
    }
}

pub fn cycles(tiling: &Tiling, shape: &Shape, card: &Card) -> f32 {
    let costs = Costs::of(tiling.math);
    let tile = tiling.tile;
    let k_tiles = shape.k_tiles.div_ceil(tiling.splits);
    // Large clusters leave a few multiprocessors over.
    let usable =
        if tiling.splits > 2 { card.multiprocessors - card.multiprocessors / 12 } else { card.multiprocessors };
    let blocks = tiling.blocks(shape).div_ceil(usable);
    let resident = (card.shared_bytes / tile.shared_bytes(k_tiles)).min(tile.resident);
    let waves = blocks.div_ceil(resident);

    let sums = (tile.m * tile.n) as f32;
    let rows = (tile.m + tile.n) as f32;
    let k_tiles = k_tiles as f32;
    let splits = tiling.splits as f32;
    let load = if shape.gathers { costs.load[2] } else { costs.load[usize::from(!tiling.uses_tma)] };
    let finish = costs.store + if shape.has_costly_activation { costs.activation } else { 0.0 };
    let [split_fixed, split_each, split_sum] = if tiling.splits > 1 { costs.split } else { [0.0; 3] };
    let epilogue = sums * (costs.stage + finish / splits + split_sum);

    // Resident blocks take turns at the work, but wait at the same time.
    let work = k_tiles * (sums * costs.multiply).hypot(rows * load) + epilogue;
    let main_loop_wait = k_tiles * (costs.step[usize::from(!tiling.uses_tma)] + costs.latency / tile.stages as f32);
    let epilogue_wait = epilogue * costs.serial / tile.warps() as f32 + split_fixed + split_each * splits;
    let wait = costs.block + if resident == 1 { costs.alone } else { 0.0 } + main_loop_wait + epilogue_wait;
    let traffic = tiling.blocks(shape) as f32 / card.multiprocessors as f32 * k_tiles * rows * costs.cache;
    blocks as f32 * work + waves as f32 * wait + traffic
}
