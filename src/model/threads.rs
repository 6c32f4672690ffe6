//! A model's thread pool.

use crate::{Context, Parallel};

#[derive(Clone)]
pub(super) enum Threads<'p> {
    Caller,
    Borrowed(&'p dyn Parallel),
    #[cfg(feature = "std")]
    Owned(alloc::sync::Arc<crate::ThreadPool>),
}

impl Threads<'_> {
    pub fn context(&self) -> Context<'_> {
        match self {
            Self::Caller => Context::new(),
            Self::Borrowed(pool) => Context::new().with_parallel(*pool),
            #[cfg(feature = "std")]
            Self::Owned(pool) => Context::new().with_parallel(&**pool),
        }
    }
}
