//! Choosing a tile and a split of K, by a model of their time. Timing them instead would make a result's bits depend on
//! the run, and would compile every candidate.

use rushlight_runtime::DType;

use super::cost::cycles;
use super::tile::{MAX_SPLITS, Math, Tile};
use crate::driver::Card;

/// All that the choice depends on.
pub struct Shape {
    pub dtype: DType,
    pub groups: usize,
    pub m: usize,
    pub n: usize,
    pub k_tiles: usize,
    /// Whether an operand is loaded an element at a time.
    pub gathers: bool,
    pub suits_tma: bool,
    pub has_costly_activation: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub math: Math,
    pub tile: Tile,
    /// The blocks of a cluster, which share K.
    pub splits: usize,
    pub uses_tma: bool,
}

impl Tiling {
    pub fn choose(shape: &Shape, math: Math, card: &Card) -> Self {
        let timed = Self::candidates(shape, math, card).map(|tiling| (cycles(&tiling, shape, card), tiling));
        let best = timed.min_by(|(first, _), (second, _)| first.total_cmp(second));
        best.expect("every card has room for the smallest tile").1
    }

    pub fn candidates(shape: &Shape, math: Math, card: &Card) -> impl Iterator<Item = Self> {
        let most_splits = if card.has_clusters() { MAX_SPLITS } else { 1 };
        let splits = [1, 2, 3, 4, 6, 8].into_iter().filter(move |&splits| splits <= most_splits);
        let all = math
            .tiles(card)
            .flat_map(move |tile| splits.clone().map(move |splits| Self { math, tile, splits, uses_tma: false }));
        let has_tma = card.architecture == 90 && shape.suits_tma;
        let all =
            all.flat_map(move |tiling| [Some(tiling), has_tma.then_some(Self { uses_tma: true, ..tiling })]).flatten();
        all.filter(|tiling| tiling.splits == 1 || tiling.is_worth_splitting(shape, card))
    }

    /// Whether every block has some of K, and there are still only a few for each multiprocessor.
    fn is_worth_splitting(&self, shape: &Shape, card: &Card) -> bool {
        let last_start = (self.splits - 1) * shape.k_tiles.div_ceil(self.splits);
        last_start < shape.k_tiles && self.blocks(shape) <= 4 * card.multiprocessors
    }

    /// The copy engine is driven by a warp of its own.
    pub fn threads(&self) -> usize {
        32 * (self.tile.warps() + usize::from(self.uses_tma))
    }

    pub fn blocks(&self, shape: &Shape) -> usize {
        shape.groups * shape.m.div_ceil(self.tile.m) * shape.n.div_ceil(self.tile.n) * self.splits
    }
}
