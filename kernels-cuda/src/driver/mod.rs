//! Safe wrappers of the CUDA driver and of cuBLAS.

mod blas;
mod device;
mod function;
mod graph;
mod grid;
mod memory;
mod owner;
mod stream;
mod tensor_map;

pub use blas::{Blas, BlasGemm, BlasOperand};
pub use device::Card;
pub use function::Function;
pub use graph::Graph;
pub use grid::Grid;
pub use memory::{HostWords, Memory};
pub use stream::Stream;
pub use tensor_map::{TensorMap, WindowStarts};
