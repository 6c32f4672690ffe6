//! The parallel-for, on rayon.

use crate::{Error, ErrorKind, Parallel, Result};

/// Threads for [`Context::with_parallel`](crate::Context::with_parallel) and
/// [`ModelBuilder::parallel`](crate::ModelBuilder::parallel).
#[derive(Debug)]
pub struct ThreadPool(rayon_core::ThreadPool);

impl ThreadPool {
    /// A pool that shares a kernel among `threads` threads, or among one for each core if it is 0.
    pub fn new(threads: usize) -> Result<Self> {
        let builder = rayon_core::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "rushlight".into());
        let failure = |_| Error::new(ErrorKind::Device, "", "could not start {} threads").with(threads);
        builder.build().map(Self).map_err(failure)
    }

    /// Runs `calls` on one of the pool's threads, where sharing a kernel is quickest and allocates nothing.
    ///
    /// From any other thread, each shared kernel makes one small allocation and waits for a second thread to wake.
    ///
    /// ```
    /// # use rushlight::{Context, Tensor, TensorMut, ThreadPool, ops};
    /// let (pool, mut out) = (ThreadPool::new(2)?, vec![0f32; 1 << 20]);
    /// pool.install(|| {
    ///     let context = &mut Context::new().with_parallel(&pool);
    ///     ops::repeat_out(context, &Tensor::new(&[1f32], &[1])?, &[1 << 20], &mut TensorMut::bounded(&mut out))
    /// })?;
    /// assert!(out.iter().all(|&element| element == 1.0));
    /// # Ok::<(), rushlight::Error>(())
    /// ```
    pub fn install<R: Send>(&self, calls: impl FnOnce() -> R + Send) -> R {
        self.0.install(calls)
    }
}

impl Parallel for ThreadPool {
    fn threads(&self) -> usize {
        self.0.current_num_threads()
    }

    fn run(&self, workers: usize, work: &(dyn Fn() + Sync)) {
        if workers <= 1 || self.0.current_thread_index().is_some() {
            return fork(workers, work);
        }
        // The caller works too: many kernels take less time than putting it to sleep and waking it would.
        self.0.in_place_scope(|scope| {
            scope.spawn(|_| fork(workers - 1, work));
            work();
        });
    }
}

/// Unlike `spawn`, `join` keeps its jobs on the stack, and takes back one that no other thread has come for.
fn fork(workers: usize, work: &(dyn Fn() + Sync)) {
    if workers <= 1 {
        return work();
    }
    rayon_core::join(|| fork(workers / 2, work), || fork(workers - workers / 2, work));
}
