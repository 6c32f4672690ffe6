//! ExecuTorch's operators for language models.

mod attention;
mod cache;
mod hadamard;

pub use attention::{sdpa, sdpa_scratch, sdpa_with_cache, sdpa_with_cache_scratch};
pub use cache::update_cache;
pub use hadamard::{hadamard, hadamard_scratch};
