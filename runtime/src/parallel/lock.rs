//! A spin lock, which costs nothing on a target with no atomics.

#[cfg(target_has_atomic = "8")]
pub(super) struct Lock<T>(spin::mutex::SpinMutex<T>);

#[cfg(not(target_has_atomic = "8"))]
pub(super) struct Lock<T>(core::cell::UnsafeCell<T>);

// SAFETY: without atomics `Threads::count` is 1, so no `Lock` reaches a second thread.
#[cfg(not(target_has_atomic = "8"))]
#[allow(unsafe_code)]
unsafe impl<T> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub(super) fn new(value: T) -> Self {
        Self(value.into())
    }

    #[cfg(target_has_atomic = "8")]
    pub(super) fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        access(&mut self.0.lock())
    }

    #[cfg(not(target_has_atomic = "8"))]
    #[allow(unsafe_code)]
    pub(super) fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: there is one thread, and no `access` in the parent module takes its own lock again.
        access(unsafe { &mut *self.0.get() })
    }
}
