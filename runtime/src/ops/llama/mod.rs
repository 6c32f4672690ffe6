//! ExecuTorch's operators for language models. Queries, keys, values and caches are `[batch, tokens, heads, head_size]`.

mod attention;
mod cache;
mod hadamard;

pub use attention::*;
pub use cache::*;
pub use hadamard::*;
