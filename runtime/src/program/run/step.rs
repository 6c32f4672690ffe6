//! Instructions, ready to run.

use crate::program::file::{Indices, to_index};
use crate::{Kernel, ParamRole};

#[derive(Clone, Copy)]
pub(super) enum LoadedInstruction<'m> {
    Call { kernel: &'m Kernel, args: Indices<'m> },
    Move { from: u32, to: u32 },
    JumpFalse { condition: u32, destination: u32 },
    Nothing,
}

/// A call that makes its last argument a view of its first.
#[derive(Clone, Copy)]
pub(super) struct ViewCall {
    pub from: usize,
    pub to: usize,
    /// Whether the view has its source's elements in their logical order. If not, it only describes the same bytes.
    pub is_reshape: bool,
}

impl ViewCall {
    pub fn of(kernel: &Kernel, args: Indices<'_>) -> Option<Self> {
        let params = kernel.schema().params();
        match (params, args.get(..params.len())?) {
            ([source, .., view], &[from, .., to]) if view.role() == ParamRole::View => {
                Some(Self { from: to_index(from), to: to_index(to), is_reshape: !source.takes_any_dim_order() })
            }
            _ => None,
        }
    }
}
