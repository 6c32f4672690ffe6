//! What keeps a method from loading.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use rushlight_graph::{XNNPACK, missing_in_xnnpack};

use rushlight_runtime::internal::prelude::*;

use crate::{Method, Missing, Registry, Result};

/// Names each operator, dtype, delegate and weight that a [`Model`](crate::Model) would lack to run `method`.
///
/// Unlike [`Method::missing`], it looks inside the XNNPACK delegate. The error says that the file is damaged there.
pub fn missing<'p>(method: &Method<'p>, registry: &Registry<'p>) -> Result<Vec<String>> {
    let mut missing = missing_in_xnnpack(method)?;
    method.missing(registry, |item| missing.extend((item != Missing::Delegate(XNNPACK)).then(|| item.to_string())));
    Ok(missing)
}

pub(super) fn has_delegates(method: &Method<'_>) -> bool {
    method.plan().delegates.len() > 0
}
