//! GEMM micro-kernels, and the config that chooses one for this processor.
//!
//! Every sum starts at its initial value and takes its products in the order of K, so the way that a GEMM is cut into
//! blocks can't change a bit of the result.

mod block;
mod pack;
mod plain;
#[cfg(test)]
mod tests;
#[cfg(any(x86_simd, neon))]
pub(super) mod tiles;

pub(crate) use block::{Block, Panels, Prefetch, RowStarts, Rows, View};
pub(super) use pack::pack_panels;
pub(crate) use plain::plain_config;

use super::Grid;
use crate::simd::Widen;

/// The columns in a panel of packed B: a cache line of float32. A tile spans one panel or several, so every float
/// config reads the same layout.
pub(crate) const PACKED_NR: usize = 16;

/// Computes a block into C.
pub(crate) type Microkernel<A, B, Accumulator, C> = fn(&Block<'_, A, B, Accumulator>, Grid<'_, C>);

/// Packs `k` rows of `n` columns of B, with zeros after the last column, into panels that are `panel_stride` apart.
pub(crate) type Pack<B> = fn(b: View<'_, B>, k: usize, n: usize, packed: &mut [B], panel_stride: usize);

/// A micro-kernel, and how to feed it.
#[derive(Clone, Copy)]
pub(crate) struct GemmConfig<A, B, Accumulator, C> {
    /// The rows in a tile.
    pub mr: usize,
    /// The columns in a tile: a multiple of [`PACKED_NR`].
    pub nr: usize,
    /// The consecutive elements along K that packing keeps together.
    pub kr: usize,
    /// The most of K in one block.
    pub kc: usize,
    /// The elements of a block that can stay in the second-level cache while the other operand streams past.
    pub l2_len: usize,
    pub pack: Pack<B>,
    pub kernel: Microkernel<A, B, Accumulator, C>,
}

/// For float32 activations, and weights that are widened as they are loaded.
pub(crate) type FloatConfig<W> = GemmConfig<f32, W, f32, f32>;

/// A float that weights are stored in.
pub(crate) trait GemmWeight: Widen {
    fn config() -> FloatConfig<Self>;
}

/// These are not generic, so that the micro-kernels are compiled here, once, and not in each crate that calls one.
macro_rules! gemm_weights {
    ($($type:ty),*) => {$(
        impl GemmWeight for $type {
            #[inline(never)]
            fn config() -> FloatConfig<Self> {
                best_config()
            }
        }
    )*};
}

gemm_weights!(f32, half::f16, half::bf16);

/// The fastest on this processor.
#[inline]
pub(crate) fn float_config<W: GemmWeight>() -> FloatConfig<W> {
    W::config()
}

fn best_config<W: Widen>() -> FloatConfig<W> {
    cfg_select! {
        x86_simd => {
            use super::x86::{avx2_gemm, avx512_gemm};
            avx512_gemm::config().or_else(avx2_gemm::config).unwrap_or_else(plain::float_config)
        }
        neon => super::arm::neon_gemm::config(),
        _ => plain::float_config(),
    }
}
