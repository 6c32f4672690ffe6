//! Unwrapping for code that must have no path to a panic.

/// For a value that only a bug can leave missing.
pub trait DebugUnwrap<T> {
    /// Panics if it is missing and debug assertions are on. Without them it gives the default, such as an empty slice.
    fn debug_unwrap(self) -> T;
}

impl<T: Default> DebugUnwrap<T> for Option<T> {
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn debug_unwrap(self) -> T {
        debug_assert!(self.is_some(), "a value is missing");
        self.unwrap_or_default()
    }
}

impl<T: Default, E> DebugUnwrap<T> for Result<T, E> {
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn debug_unwrap(self) -> T {
        debug_assert!(self.is_ok(), "a value is missing");
        self.unwrap_or_default()
    }
}
