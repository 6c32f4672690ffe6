//! Telling streams apart, so that each refuses the others' memory.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use rushlight_runtime::Result;
use rushlight_runtime::internal::Owner;

use crate::error::unavailable;

static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// A mark that no other living stream has.
pub struct Mark(pub Owner);

impl Mark {
    pub fn new() -> Result<Self> {
        let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
        let free = (1..=u16::MAX).find(|&number| taken.insert(number));
        free.map(|number| Self(Owner(number))).ok_or_else(|| unavailable("too many streams are open"))
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        TAKEN.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0.0);
    }
}
