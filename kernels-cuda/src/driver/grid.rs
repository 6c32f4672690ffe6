//! The shape of a launch.

use crate::compiler::THREADS;

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
    /// Besides what the kernel declares.
    pub shared_bytes: usize,
    /// The blocks in a cluster. More than one needs a card that has clusters.
    pub cluster: usize,
}

impl Grid {
    pub fn of(blocks: usize) -> Self {
        Self { blocks, threads: THREADS, shared_bytes: 0, cluster: 1 }
    }

    /// A thread for each of `count` things.
    pub fn for_each(count: usize) -> Self {
        Self::of(count.div_ceil(THREADS))
    }

    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn with_cluster(self, cluster: usize) -> Self {
        Self { cluster, ..self }
    }

    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}
