//! Values that borrow from their neighbours in a struct.

#![allow(unsafe_code)]

use core::mem::{MaybeUninit, needs_drop};
use core::ops::{Deref, DerefMut};

/// A value whose references the compiler doesn't take to be valid while the struct that holds it is moved or dropped.
pub(crate) struct MayDangle<T>(MaybeUninit<T>);

impl<T> MayDangle<T> {
    pub fn new(value: T) -> Self {
        const { assert!(!needs_drop::<T>()) };
        Self(MaybeUninit::new(value))
    }
}

impl<T> Deref for MayDangle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new` initialised it.
        unsafe { self.0.assume_init_ref() }
    }
}

impl<T> DerefMut for MayDangle<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: `new` initialised it.
        unsafe { self.0.assume_init_mut() }
    }
}
