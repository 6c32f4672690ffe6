//! Functions of the elements at one position.

pub mod expression;
pub mod fused;
pub mod map;
