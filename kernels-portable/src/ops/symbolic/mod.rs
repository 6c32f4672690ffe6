//! What programs do between tensor operators. Nearly all of it needs no data, and so is done by the checks.

use rushlight_runtime::internal::ops::symbolic::{Done, FirstElement};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, Scalar};

use crate::cast::Cast;

pub fn done<const D: u32>(_: &mut Context<'_>, _: &Done, _: &mut impl Sized) -> Result<()> {
    Ok(())
}

/// `_local_scalar_dense`, which is `Tensor.item()`.
pub fn first_element<const D: u32>(_: &mut Context<'_>, plan: &FirstElement<'_>, result: &mut Scalar) -> Result<()> {
    let dtype = plan.input.dtype();
    *result = match_dtype!(D, dtype, T = real, {
        let element = plan.input.elements::<T>().first().copied().debug_unwrap();
        Ok(match (dtype.is_float(), dtype.is_integer()) {
            (true, _) => Scalar::Float(Cast::to_f64(element)),
            (_, true) => Scalar::Int(Cast::to_i64(element)),
            _ => Scalar::Bool(Cast::to_bool(element)),
        })
    })?;
    Ok(())
}
