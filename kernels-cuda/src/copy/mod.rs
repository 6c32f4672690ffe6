//! Moving data, which needs only the width of an element.

pub mod gather;
pub mod span;
pub mod transfer;
