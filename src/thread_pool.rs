//! The parallel-for, on rayon.

use crate::{Error, ErrorKind, Parallel, Result};

/// Threads for [`Context::with_parallel`](crate::Context::with_parallel).
#[derive(Debug)]
pub struct ThreadPool(rayon::ThreadPool);

impl ThreadPool {
    /// Starts `threads` threads, or one for each core if it is 0.
    pub fn new(threads: usize) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "rushlight".into()).build();
        pool.map(Self).map_err(|_| Error::new(ErrorKind::Device, "", "could not start {} threads").with(threads))
    }

    /// Runs `calls` on one of the pool's threads.
    ///
    /// A call made from outside the pool hands its work over and sleeps, and the hand-over queue allocates now and
    /// then. Calls made in here do neither.
    pub fn install<R: Send>(&self, calls: impl FnOnce() -> R + Send) -> R {
        self.0.install(calls)
    }
}

impl Parallel for ThreadPool {
    fn threads(&self) -> usize {
        self.0.current_num_threads()
    }

    fn run(&self, workers: usize, work: &(dyn Fn() + Sync)) {
        self.0.install(|| fork(workers, work));
    }
}

/// Unlike a scope's `spawn`, `join` keeps its jobs on the stack.
fn fork(workers: usize, work: &(dyn Fn() + Sync)) {
    if workers <= 1 {
        return work();
    }
    rayon::join(|| fork(workers / 2, work), || fork(workers - workers / 2, work));
}
