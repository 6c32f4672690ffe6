//! Choosing a kernel by its arguments' dtypes and dim orders.

use crate::{DType, Value};

/// What one tensor argument must be for a keyed kernel to be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentKey {
    position: u8,
    dtype: Option<DType>,
    dim_order: Option<&'static [u8]>,
}

impl ArgumentKey {
    /// Matches any tensor passed for the parameter at `position`.
    pub const fn new(position: u8) -> Self {
        Self { position, dtype: None, dim_order: None }
    }

    /// Matches only `dtype`.
    #[must_use]
    pub const fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Matches only `dim_order`.
    #[must_use]
    pub const fn with_dim_order(self, dim_order: &'static [u8]) -> Self {
        Self { dim_order: Some(dim_order), ..self }
    }

    pub(super) fn matches(&self, args: &[Value<'_, '_>]) -> bool {
        args.get(usize::from(self.position)).and_then(Value::meta).is_some_and(|meta| {
            self.dtype.is_none_or(|dtype| dtype == meta.dtype())
                && self.dim_order.is_none_or(|order| order == meta.dim_order())
        })
    }
}
