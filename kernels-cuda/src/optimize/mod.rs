//! The load-time step for a GPU: each rule, with the fused kernel that it calls.

mod attention;
mod convolution;
mod matrix;

#[cfg(test)]
pub use attention::ATTEND;
use rushlight_runtime::internal::{Graph, patterns};
use rushlight_runtime::{Kernel, Optimizer, Result};

/// Evaluates constants on the host, fuses convolution and attention, and drops copies.
pub const OPTIMIZER: Optimizer = Optimizer::new(rewrite);

pub fn is_fused(kernel: &Kernel) -> bool {
    [&attention::PLAIN, &attention::GUARDED, &convolution::FUSED, &matrix::FUSED]
        .iter()
        .any(|own| std::ptr::eq(*own, kernel))
}

fn rewrite(graph: &mut Graph<'_>) -> Result<()> {
    patterns::drop_copies(graph);
    patterns::evaluate_constants(graph, patterns::TRANSPOSES)?;
    attention::fuse_attention(graph)?;
    convolution::fuse_convolutions(graph)?;
    matrix::fuse_transposes(graph)?;
    patterns::remove_unread(graph);
    patterns::evaluate_constants(graph, &[])
}
