//! `fused::attention.out`, which is PyTorch's `scaled_dot_product_attention`.

use super::require_same_dtype;
use crate::internal::prelude::*;
use crate::ops::{broadcast_strides, require_broadcasts_to, require_rank, require_same_shape};
use crate::{Error, Meta, Result, Tensor, TensorMut};

/// A tensor as `[batch, head, row, column]`. A stride is 0 where the tensor has size 1, or lacks the dim.
#[derive(Clone, Copy, Debug)]
pub struct HeadStrides {
    pub batch: usize,
    pub head: usize,
    pub row: usize,
    pub column: usize,
}

impl HeadStrides {
    /// `tensor` has at most four dims.
    pub fn of(tensor: &Meta) -> Self {
        let strides = broadcast_strides(tensor, 4);
        Self { batch: strides[0], head: strides[1], row: strides[2], column: strides[3] }
    }

    /// Where a head's matrix starts.
    #[inline]
    pub fn offset(&self, batch: usize, head: usize) -> usize {
        batch * self.batch + head * self.head
    }
}

/// `softmax(scale * query * key^T + mask) * value`, for each head. With no keys the result is zeros.
pub struct FusedAttention<'a> {
    /// `[batch, heads, queries, head_size]`
    pub query: &'a Tensor<'a>,
    /// `[batch, kv_heads, keys, head_size]`
    pub key: &'a Tensor<'a>,
    /// `[batch, kv_heads, keys, value_size]`
    pub value: &'a Tensor<'a>,
    /// Broadcasts to `[batch, heads, queries, keys]`.
    pub mask: Option<&'a Tensor<'a>>,
    /// 1 for tensors of three dims.
    pub batch: usize,
    pub heads: usize,
    /// Divides `heads`. Head `h` reads the keys and values of head `h / (heads / kv_heads)`.
    pub kv_heads: usize,
    pub queries: usize,
    pub keys: usize,
    pub head_size: usize,
    pub value_size: usize,
    pub scale: f32,
    /// Whether a query whose scores are all minus infinity gets weights of zero. Otherwise they are NaN.
    pub safe_softmax: bool,
    pub out_strides: HeadStrides,
}

pub fn fused_attention_out<'a>(
    query: &'a Tensor<'a>,
    key: &'a Tensor<'a>,
    value: &'a Tensor<'a>,
    mask: Option<&'a Tensor<'a>>,
    scale: f64,
    safe_softmax: bool,
    out: &mut TensorMut<'_>,
) -> Result<FusedAttention<'a>> {
    require_rank("query", query, 3..=4)?;
    let rank = query.rank();
    let (head_dim, row_dim, column_dim) = (rank - 3, rank - 2, rank - 1);
    for (name, tensor) in [("key", key), ("value", value)] {
        require_rank(name, tensor, rank..=rank)?;
        require_same_dtype(name, tensor, query)?;
    }

    let heads = query.size(head_dim);
    let kv_heads = key.size(head_dim);
    if !heads.is_multiple_of(kv_heads) {
        let error = Error::invalid("key", "has {} heads, which do not divide the {} of `query`");
        return Err(error.with(kv_heads).with(heads));
    }
    let keys = key.size(row_dim);
    let value_size = value.size(column_dim);
    let key_shape = query.sizes().replaced(head_dim, kv_heads).replaced(row_dim, keys);
    require_same_shape("key", key.shape(), &key_shape)?;
    require_same_shape("value", value.shape(), &key_shape.replaced(column_dim, value_size))?;
    if let Some(mask) = mask {
        require_same_dtype("mask", mask, query)?;
        require_broadcasts_to("mask", mask.shape(), &query.sizes().replaced(column_dim, keys))?;
    }

    out.prepare(query.dtype(), &query.sizes().replaced(column_dim, value_size))?;
    Ok(FusedAttention {
        query,
        key,
        value,
        mask,
        batch: if rank == 4 { query.size(0) } else { 1 },
        heads,
        kv_heads,
        queries: query.size(row_dim),
        keys,
        head_size: query.size(column_dim),
        value_size,
        scale: scale as f32,
        safe_softmax,
        out_strides: HeadStrides::of(out),
    })
}
