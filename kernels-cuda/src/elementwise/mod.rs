//! Functions of the elements at one position.

pub mod map;
