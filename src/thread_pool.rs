//! The parallel-for.
//!
//! A model shares out hundreds of jobs, many of which take less time than waking a thread does. So the caller works
//! too, and the others watch for the next job for a while before they sleep. General pools do neither.

#![allow(unsafe_code)]

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;
use core::panic::AssertUnwindSafe;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use core::time::Duration;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::{Error, ErrorKind, Parallel, Result};

/// How long a helper watches for another job.
const WATCH: Duration = Duration::from_millis(1);

/// Threads for [`Context::with_parallel`](crate::Context::with_parallel).
///
/// They stay awake for a millisecond after each job. The pool takes one job at a time: a caller that finds it busy
/// does its own work alone.
#[derive(Debug)]
pub struct ThreadPool {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
    is_busy: AtomicBool,
}

type Work<'a> = &'a (dyn Fn() + Sync);

/// Where the caller offers a job. A helper may read `work` only between taking a ticket and counting itself `finished`.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Board {
    work: AtomicPtr<Work<'static>>,
    tickets: AtomicUsize,
    finished: AtomicUsize,
    is_closed: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl ThreadPool {
    /// A pool of `threads` threads, the caller's included, or of one for each core if it is 0.
    pub fn new(threads: usize) -> Result<Self> {
        /// More than any machine has cores, and too few to use up a system's threads.
        const MOST: usize = 4096;
        let count = if threads == 0 { thread::available_parallelism().map_or(1, usize::from) } else { threads };
        let mut pool = Self { board: Arc::default(), helpers: Vec::new(), is_busy: AtomicBool::new(false) };
        for _ in 1..count.min(MOST) {
            let board = Arc::clone(&pool.board);
            let helper = thread::Builder::new().name("rushlight".into()).spawn(move || board.serve());
            let failure = |_| Error::new(ErrorKind::Device, "", "could not start {} threads").with(threads);
            pool.helpers.push(helper.map_err(failure)?);
        }
        Ok(pool)
    }
}

impl Parallel for ThreadPool {
    fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    fn run(&self, workers: usize, work: Work<'_>) {
        let (board, offered) = (&*self.board, workers.saturating_sub(1).min(self.helpers.len()));
        if offered == 0 || self.is_busy.swap(true, Acquire) {
            return work();
        }
        board.work.store((&raw const work).cast_mut().cast(), Relaxed);
        board.finished.store(0, Relaxed);
        board.tickets.store(offered, Release);
        self.helpers[..offered].iter().for_each(|helper| helper.thread().unpark());
        let outcome = catch_unwind(AssertUnwindSafe(work));
        // No part is left to start, so a helper that has not come yet is not waited for.
        let taken = offered - board.tickets.swap(0, Relaxed);
        while !watch(|| board.finished.load(Acquire) == taken) {}
        let theirs = board.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.is_busy.store(false, Release);
        if let Some(panic) = outcome.err().or(theirs) {
            resume_unwind(panic);
        }
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.board.is_closed.store(true, Release);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}

impl Board {
    fn serve(&self) {
        while !self.is_closed.load(Acquire) {
            if self.tickets.try_update(Acquire, Relaxed, |left| left.checked_sub(1)).is_ok() {
                // SAFETY: the caller stored this before the ticket, and neither returns nor unwinds until every ticket
                // that was taken is counted as finished.
                let work = unsafe { *self.work.load(Relaxed) };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
                    *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
                }
                self.finished.fetch_add(1, Release);
            } else if !watch(|| self.tickets.load(Relaxed) > 0 || self.is_closed.load(Relaxed)) {
                thread::park();
            }
        }
    }
}

/// Whether `has_happened` within [`WATCH`]. Now and then it offers the core to any thread that is waiting for one.
fn watch(has_happened: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..256 {
            if has_happened() {
                return true;
            }
            core::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > WATCH {
            return false;
        }
        thread::yield_now();
    }
}
