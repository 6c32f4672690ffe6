//! Index arithmetic: from a thread's position to offsets in tensors.

pub mod image;
pub mod loops;
pub mod pixels;
pub mod walk;
