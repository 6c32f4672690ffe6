//! Conditions that many checks share.

use crate::{DType, DTypeSet, Error, ErrorKind, Meta, Result};

/// The dtypes of indices and counts.
pub const INDEX_DTYPES: DTypeSet = DTypeSet::of(&[DType::I32, DType::I64]);

/// The dtypes that have arithmetic.
pub const NUMERIC_DTYPES: DTypeSet = DTypeSet::REAL.union(DTypeSet::COMPLEX);

pub(crate) const NEEDS_DTYPE: &str = "is {dtype}, but must be {dtypes}";
pub(crate) const NEEDS_DEFAULT_ORDER: (ErrorKind, &str) = (ErrorKind::DimOrder, "must be in the default dim order");

/// `dim` counted from the front. A 0-d tensor has dims 0 and -1, as in PyTorch.
pub fn wrap_dim(name: &'static str, dim: i64, rank: usize) -> Result<usize> {
    let rank = rank.max(1) as i64;
    if !(-rank..rank).contains(&dim) {
        return Err(Error::invalid(name, "is {}, but must be from {} to {}").with(dim).with(-rank).with(rank - 1));
    }
    Ok(if dim < 0 { dim + rank } else { dim } as usize)
}

/// `value` as a size or count.
pub fn to_size(name: &'static str, value: i64) -> Result<usize> {
    usize::try_from(value).map_err(|_| match value {
        ..0 => Error::invalid(name, "must not be negative, but has {}").with(value),
        _ => Error::invalid(name, "has {}, more than this machine can address").with(value),
    })
}

/// `a * b`, for sizes that `name` makes too large.
pub fn multiply(name: &'static str, a: usize, b: usize) -> Result<usize> {
    a.checked_mul(b).ok_or_else(|| Error::invalid(name, "makes a size overflow: {} times {}").with(a).with(b))
}

pub fn require_dtype(name: &'static str, tensor: &Meta, allowed: DTypeSet) -> Result<()> {
    if !allowed.contains(tensor.dtype()) {
        return Err(Error::invalid(name, NEEDS_DTYPE).with(tensor.dtype()).with(allowed));
    }
    Ok(())
}

pub fn require_rank(name: &'static str, tensor: &Meta, ranks: core::ops::RangeInclusive<usize>) -> Result<()> {
    let least = *ranks.start();
    let most = *ranks.end();
    if ranks.contains(&tensor.rank()) {
        return Ok(());
    }
    let message = match most {
        _ if least == most => "has {} dims, but must have {}",
        crate::MAX_RANK.. => "has {} dims, but must have at least {}",
        _ => "has {} dims, but must have from {} to {}",
    };
    Err(Error::invalid(name, message).with(tensor.rank()).with(least).with(most))
}

/// The error for an index that a kernel finds out of range, on any backend.
pub fn index_out_of_range(name: &'static str, index: i64, size: usize) -> Error {
    Error::invalid(name, "holds {}, out of range for a dim of size {}").with(index).with(size)
}

/// `value` as a size or step that is at least 1.
pub fn to_positive(name: &'static str, value: i64) -> Result<usize> {
    if value < 1 {
        Err(Error::invalid(name, "must be at least 1, but has {}").with(value))
    } else {
        to_size(name, value)
    }
}

/// A bit for each of `dims`, none of which may come twice.
pub fn dim_set(name: &'static str, dims: &[i64], rank: usize) -> Result<u32> {
    dims.iter().try_fold(0, |set, &dim| match wrap_dim(name, dim, rank)? {
        dim if set >> dim & 1 != 0 => Err(Error::invalid(name, "names dim {} twice").with(dim)),
        dim => Ok(set | 1 << dim),
    })
}

pub fn require_same_shape(name: &'static str, shape: &[usize], wanted: &[usize]) -> Result<()> {
    if shape.len() != wanted.len() {
        return Err(Error::invalid(name, "has {} dims, but must have {}").with(shape.len()).with(wanted.len()));
    }
    let stray = shape.iter().zip(wanted).enumerate().find(|(_, (size, wanted))| size != wanted);
    stray.map_or(Ok(()), |(dim, (&size, &wanted))| {
        Err(Error::invalid(name, "has size {} in dim {}, but must have {}").with(size).with(dim).with(wanted))
    })
}
