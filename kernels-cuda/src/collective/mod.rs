//! What threads do together: reductions, scans and sorts.

pub mod block;
pub mod sort;
pub mod team;
