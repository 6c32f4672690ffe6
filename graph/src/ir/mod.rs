//! The intermediate representation: a method as an owned graph in SSA form.
//!
//! Every value is written once and never changes, so a pass may read one as late as it likes. What does change lives in
//! a [`Variable`], which only `Load` and `Store` nodes touch. Branches and loops are labels and jumps, which cut the
//! nodes into basic blocks.

mod boxed;
mod constant;
mod dim;
mod graph;
mod node;
mod op;
pub(crate) mod params;
pub mod pattern;
mod print;
mod shapes;
mod value;

pub use constant::{Constants, Data};
pub use dim::Dim;
pub use graph::Graph;
pub use node::{Arg, Int, LabelId, Node, NodeId};
pub use op::Op;
pub use shapes::{inverse_permutation, transposed_dims, wrap_dim};
pub use value::{TensorType, Type, ValueId, Variable, VariableId};
