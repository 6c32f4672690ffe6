//! The `memory_format` and `dim_order` arguments, which say how an output must lie.

use crate::internal::prelude::*;
use crate::tensor::Dims;
use crate::{Error, ErrorKind, MemoryFormat, Result, TensorMut};

/// Requires that `out`, which has its shape, lies as `format` says. With none or `Preserve`, its own order decides.
pub fn require_memory_format(format: Option<MemoryFormat>, out: &mut TensorMut<'_>) -> Result<()> {
    let default: Dims<u8> = (0..out.rank() as u8).collect();
    let order: &[u8] = match format {
        None | Some(MemoryFormat::Preserve) => return Ok(()),
        Some(MemoryFormat::Contiguous) => &default,
        Some(MemoryFormat::ChannelsLast) => &[0, 2, 3, 1],
        Some(MemoryFormat::ChannelsLast3d) => &[0, 2, 3, 4, 1],
    };
    if order.len() != out.rank() {
        return Err(Error::invalid("memory_format", "is for {} dims, not {}").with(order.len()).with(out.rank()));
    }
    require_order("memory_format", order, out)
}

/// Requires that `out`, which has its shape, lies in `dim_order`. With none, its own order decides.
pub fn require_dim_order(dim_order: Option<&[i64]>, out: &mut TensorMut<'_>) -> Result<()> {
    let Some(dim_order) = dim_order else { return Ok(()) };
    let order: Dims<u8> = Dims::from_slice(dim_order)?.iter().map(|&dim| dim.try_into().unwrap_or(u8::MAX)).collect();
    require_order("dim_order", &order, out)
}

/// A placeholder that has no dtype takes the order as well.
fn require_order(name: &'static str, order: &[u8], out: &mut TensorMut<'_>) -> Result<()> {
    let Ok(wanted) = out.meta().with_dim_order(order) else {
        return Err(Error::new(ErrorKind::DimOrder, name, "must name each of {} dims once").with(out.rank()));
    };
    if !out.has_dtype() {
        *out.meta_mut() = wanted;
    } else if !out.is_empty() && !out.same_layout(&wanted) {
        return Err(Error::new(ErrorKind::DimOrder, name, "differs from the dim order of `out`"));
    }
    Ok(())
}
