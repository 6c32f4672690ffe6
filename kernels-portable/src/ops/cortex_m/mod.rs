//! The `cortex_m` operators. They need no scratch, and round as their Python definitions do.

mod convolution;
mod depthwise;
mod elementwise;
mod pixels;
mod pooling;
mod softmax;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, IS_SMALL_TARGET};

pub use convolution::*;
pub use depthwise::*;
pub use elementwise::*;
pub use pooling::*;
pub use softmax::*;

/// Without an operating system these kernels stay on one thread, which saves 2 KB of flash.
const USES_THREADS: bool = !IS_SMALL_TARGET;

/// [`crate::parts::fill_rows`], where threads are used.
#[inline(always)]
fn fill_rows<T: Send>(
    context: &Context<'_>,
    cost: usize,
    out: &mut [T],
    row_len: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) {
    if USES_THREADS { crate::parts::fill_rows(context.threads(), cost, out, row_len, &fill) } else { fill(0, out) }
}
