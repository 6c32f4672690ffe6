//! Operators that rescale elements by statistics of the slices that they lie in.

mod batch_norm;
mod channels;
mod group_norm;
mod layer_norm;
mod rows;
mod softmax;

pub use batch_norm::*;
pub use group_norm::*;
pub use layer_norm::*;
pub use softmax::*;
