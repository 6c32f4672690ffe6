//! Element types, and operands of any of them. Each Rust file is the host's side of the header with its name.

pub mod data;
pub mod integers;
pub mod pack;
