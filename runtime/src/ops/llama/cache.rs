//! `llama::update_cache.out` and `llama::update_cache_with_indices.out`

use crate::internal::prelude::*;
use crate::ops::{require_dtype, require_rank, require_same_shape, to_size};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// Where in a cache each token goes.
#[derive(Clone, Copy)]
pub enum Slots<'a> {
    /// In order, from this slot on. They all fit.
    From(usize),
    /// As an int64 `[batch, tokens]` tensor says. The kernel checks its range.
    Indexed(&'a Tensor<'a>),
}

/// A copy of `[batch, tokens]` rows of bytes into `[batch, capacity]` rows.
pub struct CacheUpdate<'a> {
    pub value: &'a Tensor<'a>,
    pub slots: Slots<'a>,
    pub tokens: usize,
    pub capacity: usize,
}

impl<'a> CacheUpdate<'a> {
    pub(super) fn new(names: [&'static str; 2], value: &'a Tensor<'a>, cache: &Meta, slots: Slots<'a>) -> Result<Self> {
        let [value_name, cache_name] = names;
        require_rank(value_name, value, 4..=4)?;
        require_rank(cache_name, cache, 4..=4)?;
        require_dtype(cache_name, cache, DTypeSet::of(&[value.dtype()]))?;
        let (tokens, capacity) = (value.size(1), cache.size(1));
        require_same_shape(value_name, value.shape(), &cache.sizes().replaced(1, tokens))?;
        match slots {
            Slots::From(start) => require_room(start, tokens, capacity)?,
            Slots::Indexed(indices) => {
                require_dtype("indices", indices, DTypeSet::of(&[DType::I64]))?;
                require_same_shape("indices", indices.shape(), &value.shape()[..2])?;
            }
        }
        Ok(Self { value, slots, tokens, capacity })
    }
}

pub(super) fn require_room(start: usize, tokens: usize, capacity: usize) -> Result<()> {
    if start.checked_add(tokens).is_none_or(|end| end > capacity) {
        let error = Error::invalid("start_pos", "is {}, so {} tokens do not fit in a cache of {}");
        return Err(error.with(start).with(tokens).with(capacity));
    }
    Ok(())
}

/// `out` is one element that means nothing, since an exported operator must return something.
pub fn update_cache<'a>(
    value: &'a Tensor<'a>,
    cache: &mut TensorMut<'_>,
    start_pos: i64,
    out: &mut TensorMut<'_>,
) -> Result<CacheUpdate<'a>> {
    let plan = CacheUpdate::new(["value", "cache"], value, cache, Slots::From(to_size("start_pos", start_pos)?))?;
    out.prepare(out.dtype_or(value.dtype()), &[1]).map(|()| plan)
}

pub fn update_cache_with_indices<'a>(
    value: &'a Tensor<'a>,
    cache: &mut TensorMut<'_>,
    _start_pos: i64,
    indices: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<CacheUpdate<'a>> {
    let plan = CacheUpdate::new(["value", "cache"], value, cache, Slots::Indexed(indices))?;
    out.prepare(out.dtype_or(value.dtype()), &[1]).map(|()| plan)
}
