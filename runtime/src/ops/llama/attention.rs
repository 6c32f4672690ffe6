//! `llama::custom_sdpa.out`, `llama::custom_quantized_sdpa.out` and `llama::sdpa_with_kv_cache.out`

use super::cache::{CacheUpdate, Slots, require_room};
use crate::internal::prelude::*;
use crate::ops::{require_broadcasts_to, require_dtype, require_rank, require_same_shape, to_size};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

/// Which of a cache's keys a query attends to.
#[derive(Clone, Copy)]
pub enum Visibility<'a> {
    /// Query `i` is the token in slot `start + i`, and sees that slot and those before it.
    Causal { start: usize },
    /// Every query sees this many.
    First(usize),
    /// This is added to the scores. It is float32, broadcasts to `[batch, heads, queries, capacity]`, and has whole
    /// rows. A query that sees no key gives zeros.
    Mask(&'a Tensor<'a>),
}

/// `softmax(scale * query * key^T) * value`, for each head, over the keys that are visible.
#[derive(Clone, Copy)]
pub struct CachedAttention<'a> {
    pub query: &'a Tensor<'a>,
    pub visibility: Visibility<'a>,
    pub batch: usize,
    pub heads: usize,
    /// Divides `heads`. Head `h` reads the keys and values of head `h / (heads / kv_heads)`.
    pub kv_heads: usize,
    pub queries: usize,
    /// The slots in the cache.
    pub capacity: usize,
    pub head_size: usize,
    pub scale: f32,
    /// Whether all the tensors are `[batch, heads, tokens, head_size]`.
    pub is_head_major: bool,
}

/// An int8 tensor stands for `(element - zero_point) * scale`. These have its shape, but a last dim of 1.
#[derive(Clone, Copy)]
pub struct RowQuantization<'a> {
    /// int8
    pub zero_points: &'a Tensor<'a>,
    /// float32
    pub scales: &'a Tensor<'a>,
}

pub struct Sdpa<'a> {
    pub attention: CachedAttention<'a>,
    pub key: &'a Tensor<'a>,
    pub value: &'a Tensor<'a>,
    /// Of the query, the key and the value. There are all three if they are int8, and otherwise none.
    pub quantization: [Option<RowQuantization<'a>>; 3],
}

pub struct SdpaWithCache<'a> {
    pub attention: CachedAttention<'a>,
    pub key: CacheUpdate<'a>,
    pub value: CacheUpdate<'a>,
}

/// The arguments that all three operators have.
struct Settings<'a> {
    start_pos: i64,
    mask: Option<&'a Tensor<'a>>,
    is_causal: bool,
    scale: Option<f64>,
    is_head_major: bool,
}

impl<'a> Settings<'a> {
    fn plan(&self, query: &'a Tensor<'a>, caches: [(&'static str, &Meta); 2]) -> Result<CachedAttention<'a>> {
        require_rank("query", query, 4..=4)?;
        let [(key_name, key), _] = caches;
        require_rank(key_name, key, 4..=4)?;
        let (token_dim, head_dim) = if self.is_head_major { (2, 1) } else { (1, 2) };
        let (batch, queries, head_size) = (query.size(0), query.size(token_dim), query.size(3));
        let (heads, kv_heads, capacity) = (query.size(head_dim), key.size(head_dim), key.size(token_dim));
        if !heads.is_multiple_of(kv_heads) {
            let error = Error::invalid(key_name, "has {} heads, which do not divide the {} of `query`");
            return Err(error.with(kv_heads).with(heads));
        }
        let cache_shape = query.sizes().replaced(head_dim, kv_heads).replaced(token_dim, capacity);
        for (name, cache) in caches {
            require_dtype(name, cache, DTypeSet::of(&[query.dtype()]))?;
            require_same_shape(name, cache.shape(), &cache_shape)?;
        }

        let visibility = match self.mask {
            Some(_) if self.is_causal => return Err(Error::invalid("attn_mask", "can't be given with `is_causal`")),
            Some(mask) => {
                require_dtype("attn_mask", mask, DTypeSet::of(&[DType::F32]))?;
                require_rank("attn_mask", mask, 1..=4)?;
                require_same_shape("attn_mask", mask.shape(), &mask.sizes().replaced(mask.rank() - 1, capacity))?;
                require_broadcasts_to("attn_mask", mask.shape(), &[batch, heads, queries, capacity])?;
                Visibility::Mask(mask)
            }
            None => {
                let start = to_size("start_pos", self.start_pos)?;
                require_room(start, queries, capacity)?;
                if self.is_causal { Visibility::Causal { start } } else { Visibility::First(start + queries) }
            }
        };
        Ok(CachedAttention {
            query,
            visibility,
            batch,
            heads,
            kv_heads,
            queries,
            capacity,
            head_size,
            scale: self.scale.unwrap_or_else(|| 1.0 / libm::sqrt(head_size as f64)) as f32,
            is_head_major: self.is_head_major,
        })
    }
}

pub fn custom_sdpa<'a>(
    query: &'a Tensor<'a>,
    key: &'a Tensor<'a>,
    value: &'a Tensor<'a>,
    start_pos: i64,
    mask: Option<&'a Tensor<'a>>,
    _dropout: f64,
    is_causal: bool,
    scale: Option<f64>,
    out: &mut TensorMut<'_>,
) -> Result<Sdpa<'a>> {
    let settings = Settings { start_pos, mask, is_causal, scale, is_head_major: false };
    let attention = settings.plan(query, [("key", key), ("value", value)])?;
    out.prepare(query.dtype(), query.shape())?;
    Ok(Sdpa { attention, key, value, quantization: [None; 3] })
}

pub fn custom_quantized_sdpa<'a>(
    query: &'a Tensor<'a>,
    key: &'a Tensor<'a>,
    value: &'a Tensor<'a>,
    start_pos: i64,
    mask: Option<&'a Tensor<'a>>,
    _dropout: f64,
    is_causal: bool,
    scale: Option<f64>,
    q_zero_points: Option<&'a Tensor<'a>>,
    q_scales: Option<&'a Tensor<'a>>,
    k_zero_points: Option<&'a Tensor<'a>>,
    k_scales: Option<&'a Tensor<'a>>,
    v_zero_points: Option<&'a Tensor<'a>>,
    v_scales: Option<&'a Tensor<'a>>,
    is_seq_at_dim_2: bool,
    out: &mut TensorMut<'_>,
) -> Result<Sdpa<'a>> {
    let settings = Settings { start_pos, mask, is_causal, scale, is_head_major: is_seq_at_dim_2 };
    let attention = settings.plan(query, [("key", key), ("value", value)])?;
    let quantization = [
        row_quantization(query, ("q_zero_points", q_zero_points), ("q_scales", q_scales))?,
        row_quantization(key, ("k_zero_points", k_zero_points), ("k_scales", k_scales))?,
        row_quantization(value, ("v_zero_points", v_zero_points), ("v_scales", v_scales))?,
    ];
    out.prepare(if query.dtype() == DType::I8 { DType::F32 } else { query.dtype() }, query.shape())?;
    Ok(Sdpa { attention, key, value, quantization })
}

type Named<'a> = (&'static str, Option<&'a Tensor<'a>>);

fn row_quantization<'a>(rows: &Meta, zero_points: Named<'a>, scales: Named<'a>) -> Result<Option<RowQuantization<'a>>> {
    if rows.dtype() != DType::I8 {
        return Ok(None);
    }
    let checked = |(name, tensor): Named<'a>, dtype| {
        let tensor = tensor.ok_or_else(|| Error::invalid(name, "must be given, since `query` is int8"))?;
        require_dtype(name, tensor, DTypeSet::of(&[dtype]))?;
        require_same_shape(name, tensor.shape(), &rows.sizes().replaced(3, 1)).map(|()| tensor)
    };
    Ok(Some(RowQuantization { zero_points: checked(zero_points, DType::I8)?, scales: checked(scales, DType::F32)? }))
}

pub fn sdpa_with_kv_cache<'a>(
    query: &'a Tensor<'a>,
    key: &'a Tensor<'a>,
    value: &'a Tensor<'a>,
    key_cache: &mut TensorMut<'_>,
    value_cache: &mut TensorMut<'_>,
    start_pos: i64,
    seq_len: i64,
    mask: Option<&'a Tensor<'a>>,
    _dropout: f64,
    is_causal: bool,
    scale: Option<f64>,
    out: &mut TensorMut<'_>,
) -> Result<SdpaWithCache<'a>> {
    let settings = Settings { start_pos, mask, is_causal, scale, is_head_major: false };
    let attention = settings.plan(query, [("key_cache", key_cache), ("value_cache", value_cache)])?;
    let start = to_size("start_pos", start_pos)?;
    require_room(start, to_size("seq_len", seq_len)?, attention.capacity)?;
    let key = CacheUpdate::new(["key", "key_cache"], key, key_cache, Slots::From(start))?;
    let value = CacheUpdate::new(["value", "value_cache"], value, value_cache, Slots::From(start))?;
    out.prepare(query.dtype(), query.shape())?;
    Ok(SdpaWithCache { attention, key, value })
}
