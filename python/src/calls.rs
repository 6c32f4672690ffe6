//! What keeps a call from taking the interpreter down with it, or from waiting for itself.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock, PoisonError, TryLockError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;

use crate::error::{InternalError, InvalidArgumentError};

/// The calls that are under way on all threads.
static CALLS: AtomicUsize = AtomicUsize::new(0);
/// The thread that is shutting the interpreter down.
static EXITING: OnceLock<ThreadId> = OnceLock::new();

thread_local! {
    /// Those on this thread. A signal handler or a finalizer may start one within another.
    static OWN_CALLS: Cell<usize> = const { Cell::new(0) };
}

/// Runs the body of a function that Python calls. A panic becomes an exception.
pub fn guarded<R>(body: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
    if EXITING.get().is_some_and(|exiting| *exiting != thread::current().id()) {
        return Err(PySystemExit::new_err(()));
    }
    CALLS.fetch_add(1, SeqCst);
    OWN_CALLS.set(OWN_CALLS.get() + 1);
    let outcome = catch_unwind(AssertUnwindSafe(body));
    OWN_CALLS.set(OWN_CALLS.get() - 1);
    CALLS.fetch_sub(1, SeqCst);
    outcome.unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(InternalError::new_err(format!("a bug in Rushlight: {}", message.unwrap_or("a panic"))))
    })
}

/// Waits for other threads' calls, and ends those threads at their next.
///
/// Before 3.14, an exiting Python ends a daemon thread by unwinding its stack, and that aborts if Rust is on it.
#[pyfunction]
pub fn finish_calls(py: Python<'_>) {
    EXITING.get_or_init(|| thread::current().id());
    py.detach(|| {
        while CALLS.load(SeqCst) > OWN_CALLS.get() {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

/// A forked process has none of the other threads.
#[pyfunction]
pub fn forget_calls() {
    CALLS.store(OWN_CALLS.get(), SeqCst);
}

/// What one thread uses at a time, without the GIL.
pub struct Exclusive<T>(Mutex<T>);

impl<T: Send> Exclusive<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// The GIL is released before the wait, since the thread that has the value may need it.
    pub fn with<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> PyResult<R> + Send) -> PyResult<R> {
        py.detach(|| {
            let mut value = match self.0.try_lock() {
                Ok(value) => value,
                Err(TryLockError::WouldBlock) if OWN_CALLS.get() > 1 => {
                    return Err(InvalidArgumentError::new_err(
                        "the model is busy, and a call within a call can't wait",
                    ));
                }
                Err(TryLockError::WouldBlock) => self.0.lock().unwrap_or_else(PoisonError::into_inner),
                Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            };
            work(&mut value)
        })
    }
}
