//! ExecuTorch's operators for language models.

mod attention;
mod cache;
mod hadamard;

pub use attention::{sdpa, sdpa_with_cache};
pub use cache::update_cache;
pub use hadamard::{hadamard, hadamard_scratch};

#[cfg(test)]
pub static TEMPLATES: &[&crate::compiler::Template] =
    &[&attention::ATTENTION.template, &cache::UPDATE.template, &hadamard::HADAMARD.template];
