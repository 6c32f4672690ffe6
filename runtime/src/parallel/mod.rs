//! The parallel-for.

mod lock;
mod queue;

use self::lock::Lock;
use self::queue::Queue;
use crate::{Error, Result};

/// A pool of threads that kernels may share their work with.
///
/// ```
/// struct Spawner;
///
/// impl rushlight_runtime::Parallel for Spawner {
///     fn threads(&self) -> usize {
///         4
///     }
///
///     fn run(&self, workers: usize, work: &(dyn Fn() + Sync)) {
///         std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
///     }
/// }
/// ```
pub trait Parallel: Sync {
    /// How many threads the pool has.
    fn threads(&self) -> usize;

    /// Calls `work` on up to `workers` threads at once, and returns when every call has.
    ///
    /// The calls take parts from one queue until it is empty, so a single call is enough for a right result.
    fn run(&self, workers: usize, work: &(dyn Fn() + Sync));

    /// A number under [`threads`](Self::threads) that the calling thread has in every [`run`](Self::run).
    ///
    /// It only affects speed. A thread then starts on the same share of each kernel, which its cache already holds.
    fn current_thread(&self) -> usize {
        0
    }
}

/// The threads that a kernel may use: a pool, or just the caller's.
///
/// Work is an iterator of parts that own what they write, such as `out.chunks_mut(n).enumerate()`. Cut it so that the
/// result is the same whichever thread takes a part, and however many threads there are.
#[derive(Clone, Copy)]
pub struct Threads<'a> {
    pool: Option<&'a dyn Parallel>,
    count: usize,
}

impl<'a> Threads<'a> {
    /// The caller's thread alone.
    pub const SERIAL: Self = Self { pool: None, count: 1 };

    /// About the least work that repays waking another thread, in bytes moved or simple operations.
    pub const GRAIN: usize = 128 * 1024;

    pub(crate) fn new(pool: &'a dyn Parallel) -> Self {
        // Without atomics, threads have no way to share a queue.
        let count = if cfg!(target_has_atomic = "8") { pool.threads().max(1) } else { 1 };
        Self { pool: Some(pool), count }
    }

    /// How many threads there are, the caller's included.
    #[inline]
    pub fn count(self) -> usize {
        self.count
    }

    /// At most `count` of these threads.
    #[inline]
    #[must_use]
    pub fn at_most(self, count: usize) -> Self {
        Self { count: self.count.min(count).max(1), ..self }
    }

    /// As many of these threads as `cost` bytes moved, or simple operations, can keep busy.
    #[inline]
    #[must_use]
    pub fn for_cost(self, cost: usize) -> Self {
        self.at_most(cost / Self::GRAIN)
    }

    /// How many of `items` to put in a part, at least 1, so that a slow thread holds up little.
    #[inline]
    pub fn part_len(self, items: usize) -> usize {
        if self.count <= 1 { items } else { items.div_ceil(self.count.saturating_mul(4)) }.max(1)
    }

    /// Calls `work` on every part.
    pub fn for_each<P: Send>(self, parts: impl Iterator<Item = P> + Send, work: impl Fn(P) + Sync) {
        self.for_each_with(core::iter::repeat(()), parts, |(), part| work(part));
    }

    /// Calls `work` on every part, with the state that its thread took from `states`, which must not be empty.
    pub fn for_each_with<S: Send, P: Send>(
        self,
        states: impl Iterator<Item = S> + Send,
        parts: impl Iterator<Item = P> + Send,
        work: impl Fn(&mut S, P) + Sync,
    ) {
        // Behind `dyn`, the work is compiled once for both the serial and the threaded loop.
        self.share(states, parts, &work);
    }

    /// Calls `work` on every part, and returns the error of the earliest part that fails.
    pub fn try_for_each<P: Send>(
        self,
        parts: impl Iterator<Item = P> + Send,
        work: impl Fn(P) -> Result<()> + Sync,
    ) -> Result<()> {
        self.try_for_each_with(core::iter::repeat(()), parts, |(), part| work(part))
    }

    /// [`for_each_with`](Self::for_each_with) that returns the error of the earliest part that fails.
    pub fn try_for_each_with<S: Send, P: Send>(
        self,
        states: impl Iterator<Item = S> + Send,
        parts: impl Iterator<Item = P> + Send,
        work: impl Fn(&mut S, P) -> Result<()> + Sync,
    ) -> Result<()> {
        let earliest = Lock::new(None::<(usize, Error)>);
        self.for_each_with(states, parts.enumerate(), |state, (index, part)| {
            if let Err(error) = work(state, part) {
                earliest.with(|earliest| {
                    if earliest.is_none_or(|(other, _)| index < other) {
                        *earliest = Some((index, error));
                    }
                });
            }
        });
        earliest.with(|earliest| earliest.map_or(Ok(()), |(_, error)| Err(error)))
    }

    #[inline(never)]
    fn share<S: Send, P: Send>(
        self,
        mut states: impl Iterator<Item = S> + Send,
        parts: impl Iterator<Item = P> + Send,
        work: &(dyn Fn(&mut S, P) + Sync),
    ) {
        let workers = self.count.min(parts.size_hint().1.unwrap_or(usize::MAX));
        match self.pool {
            Some(pool) if workers > 1 => share_among(pool, workers, states, parts, work),
            _ => {
                if let Some(mut state) = states.next() {
                    parts.for_each(|part| work(&mut state, part));
                }
            }
        }
    }
}

/// Each worker starts on its own range of the parts, so that a layer reads what the same core wrote in the one before.
#[inline(never)]
fn share_among<S: Send, P: Send>(
    pool: &dyn Parallel,
    workers: usize,
    states: impl Iterator<Item = S> + Send,
    parts: impl Iterator<Item = P> + Send,
    work: &(dyn Fn(&mut S, P) + Sync),
) {
    let (states, parts) = (Queue::new(states.take(workers)), Queue::new(parts));
    pool.run(workers, &|| {
        let Some((worker, mut state)) = states.take_from(pool.current_thread()) else { return };
        let first = worker * parts.dealt() / states.dealt().max(1);
        while let Some((_, part)) = parts.take_from(first) {
            work(&mut state, part);
        }
    });
}
