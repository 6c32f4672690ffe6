//! The arithmetic and the tiles that the implicit GEMM is built with.

use rushlight_runtime::DType;

use crate::compiler::Arg;
use crate::driver::Card;

/// A tile's extent in K.
pub const ROW_BYTES: usize = 128;
pub const STAGING_PAD: usize = 8;
/// The largest cluster that every card with clusters allows.
pub const MAX_SPLITS: usize = 8;

/// `multiply.cuh` describes these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Math {
    Fma,
    Mma,
    Tf32x3,
    Wgmma,
}

impl Math {
    pub fn choose(dtype: DType, card: &Card, allows_tf32: bool) -> Self {
        let is_turing = card.architecture < 80;
        match dtype {
            DType::F32 if allows_tf32 && !is_turing => Self::Mma,
            // Only these cards multiply TF32 eight times as fast as float32.
            DType::F32 if matches!(card.architecture, 80 | 90 | 100) => Self::Tf32x3,
            DType::F32 => Self::Fma,
            DType::BF16 if is_turing => Self::Fma,
            _ if card.architecture == 90 => Self::Wgmma,
            _ => Self::Mma,
        }
    }

    pub fn arg(self) -> Arg {
        Arg::Name(match self {
            Self::Fma => "Math::Fma",
            Self::Mma => "Math::Mma",
            Self::Tf32x3 => "Math::Tf32x3",
            Self::Wgmma => "Math::Wgmma",
        })
    }

    /// The tiles that fit on `card`, smallest first.
    pub fn tiles(self, card: &Card) -> impl Iterator<Item = Tile> {
        let tiles = match self {
            Self::Fma | Self::Tf32x3 => FLOAT32_TILES,
            Self::Mma => MMA_TILES,
            Self::Wgmma => WGMMA_TILES,
        };
        // Without asynchronous copies, more stages hide nothing.
        let most_stages = if card.architecture < 80 { 2 } else { usize::MAX };
        let tiles = tiles.iter().map(move |&tile| Tile { stages: tile.stages.min(most_stages), ..tile });
        tiles.filter(|tile| tile.shared_bytes(tile.stages) <= card.shared_bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    pub m: usize,
    pub n: usize,
    pub row_warps: usize,
    pub column_warps: usize,
    /// The tiles of K in shared memory.
    pub stages: usize,
    /// The blocks that a multiprocessor has registers for.
    pub resident: usize,
}

const fn tile([m, n]: [usize; 2], [row_warps, column_warps]: [usize; 2], stages: usize, resident: usize) -> Tile {
    Tile { m, n, row_warps, column_warps, stages, resident }
}

const FLOAT32_TILES: &[Tile] = &[
    tile([32, 32], [2, 2], 4, 4),
    tile([64, 32], [2, 2], 4, 4),
    tile([64, 32], [4, 2], 4, 3),
    tile([64, 64], [2, 2], 4, 2),
    tile([64, 64], [2, 4], 4, 2),
    tile([128, 64], [4, 2], 4, 1),
];

const MMA_TILES: &[Tile] = &[
    tile([32, 32], [2, 2], 6, 4),
    tile([64, 32], [2, 2], 6, 3),
    tile([64, 64], [2, 2], 3, 3),
    tile([128, 64], [4, 2], 3, 2),
    tile([128, 128], [2, 4], 3, 2),
];

const WGMMA_TILES: &[Tile] = &[
    tile([64, 32], [4, 1], 8, 4),
    tile([64, 64], [4, 1], 3, 4),
    tile([64, 64], [4, 1], 6, 4),
    tile([64, 96], [4, 1], 5, 3),
    tile([64, 128], [4, 1], 3, 3),
    tile([64, 128], [4, 1], 4, 3),
    tile([128, 64], [8, 1], 3, 3),
    tile([128, 64], [8, 1], 4, 2),
    tile([128, 96], [8, 1], 4, 2),
    tile([128, 96], [8, 1], 6, 1),
    tile([128, 128], [8, 1], 3, 2),
    tile([128, 128], [8, 1], 6, 1),
    tile([128, 160], [8, 1], 5, 1),
    tile([128, 192], [8, 1], 5, 1),
    tile([128, 256], [8, 1], 4, 1),
    tile([192, 128], [12, 1], 5, 1),
    tile([192, 192], [12, 1], 4, 1),
    tile([256, 128], [16, 1], 4, 1),
];

impl Tile {
    pub fn warps(&self) -> usize {
        self.row_warps * self.column_warps
    }

    /// For a block with this much of K. The epilogue reuses the stages' memory.
    pub fn shared_bytes(&self, k_tiles: usize) -> usize {
        let stages = self.stages.min(k_tiles) * (self.m + self.n) * ROW_BYTES;
        let staging = (self.m + 1) * (self.n + STAGING_PAD) * size_of::<f32>();
        stages.max(staging)
    }
}
