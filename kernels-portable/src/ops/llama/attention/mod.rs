//! Attention over a KV cache. It reads only the slots that a query can see, once for all the heads that share them.
//!
//! The work is cut by the sizes alone, so the threads can't change a bit of the result.

mod decode;
mod operand;
mod prefill;

use operand::Operand;
use rushlight_runtime::internal::ops::fused::HeadStrides;
use rushlight_runtime::internal::ops::llama::{CachedAttention, Sdpa, SdpaWithCache, Visibility};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, ScratchSize, Tensor, TensorMut};

use super::cache;
use crate::ops::fused::staging::{Order, bytes_for_floats, enlarged};

/// Where a running maximum starts. It is finite, so that a score of minus infinity less it is not NaN.
const LOWEST_PEAK: f32 = f32::MIN;

pub fn sdpa<const D: u32>(context: &mut Context<'_>, plan: &Sdpa<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let Sdpa { attention, key, value, quantization: [of_query, of_key, of_value] } = *plan;
    let operand = |tensor, quantization| Operand::new::<D>(tensor, quantization, attention.is_head_major);
    let (query, key, value) = (operand(attention.query, of_query)?, operand(key, of_key)?, operand(value, of_value)?);
    Job { plan: attention, query, key, value }.run(context, out)
}

pub fn sdpa_with_cache<const D: u32>(
    context: &mut Context<'_>,
    plan: &SdpaWithCache<'_>,
    key_cache: &mut TensorMut<'_>,
    value_cache: &mut TensorMut<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    cache::write(&plan.key, key_cache)?;
    cache::write(&plan.value, value_cache)?;
    let (key, value) = (&key_cache.as_tensor(), &value_cache.as_tensor());
    sdpa::<D>(context, &Sdpa { attention: plan.attention, key, value, quantization: [None; 3] }, out)
}

pub fn sdpa_scratch(context: &Context<'_>, plan: &Sdpa<'_>) -> ScratchSize {
    scratch(context, &plan.attention)
}

pub fn sdpa_with_cache_scratch(context: &Context<'_>, plan: &SdpaWithCache<'_>) -> ScratchSize {
    scratch(context, &plan.attention)
}

/// Enough for a full cache, and for fewer queries.
fn scratch(context: &Context<'_>, plan: &CachedAttention<'_>) -> ScratchSize {
    if plan.query.is_empty() {
        return ScratchSize::NONE;
    }
    let threads = context.threads().count();
    let mut need = decode::scratch(plan, threads);
    if plan.queries > 1 {
        need = need.max(prefill::scratch(plan, threads));
    }
    let is_half = matches!(plan.query.dtype(), DType::F16 | DType::BF16);
    enlarged(need, if is_half { bytes_for_floats(plan.query.numel()) } else { 0 })
}

struct Job<'a> {
    plan: CachedAttention<'a>,
    query: Operand<'a>,
    key: Operand<'a>,
    value: Operand<'a>,
}

impl<'a> Job<'a> {
    fn run(&self, context: &mut Context<'_>, out: &mut TensorMut<'_>) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let threads = context.threads();
        let attend = if self.plan.queries == 1 { decode::attend } else { prefill::attend };
        Order::Contiguous.write(threads, out, context.scratch(), &mut |out, mut scratch| {
            let mut sequences = out.chunks_exact_mut(out.len() / self.plan.batch).enumerate();
            sequences.try_for_each(|(batch, out)| attend(self, batch, threads, scratch.reborrow(), out))
        })
    }

    /// The query heads that share one head of keys and values.
    fn group(&self) -> usize {
        self.plan.heads / self.plan.kv_heads
    }

    /// A query, times the scale of its scores.
    #[inline(always)]
    fn read_query(&self, batch: usize, head: usize, query: usize, row: &mut [f32]) {
        self.query.read(batch, head, query, row);
        for element in row {
            *element *= self.plan.scale;
        }
    }

    /// What is added to a query's scores. It is empty if there is no mask.
    #[inline(always)]
    fn mask_row(&self, batch: usize, head: usize, query: usize) -> &'a [f32] {
        let Visibility::Mask(mask) = self.plan.visibility else { return &[] };
        mask_row(mask, [batch, head, query], self.plan.capacity)
    }

    /// Whether two heads may see other keys.
    fn masks_heads_apart(&self) -> bool {
        matches!(self.plan.visibility, Visibility::Mask(mask) if HeadStrides::of(mask).head != 0)
    }

    #[inline(always)]
    fn span(&self, batch: usize, head: usize, query: usize) -> Span {
        match self.plan.visibility {
            Visibility::Causal { start } => Span { open: start + query + 1, end: start + query + 1 },
            Visibility::First(end) => Span { open: end, end },
            Visibility::Mask(_) => Span::of(self.mask_row(batch, head, query)),
        }
    }
}

fn mask_row<'a>(mask: &Tensor<'a>, [batch, head, query]: [usize; 3], len: usize) -> &'a [f32] {
    let strides = HeadStrides::of(mask);
    &mask.elements()[strides.offset(batch, head) + query * strides.row..][..len]
}

/// The slots that a query sees. Those before `open` need no mask, and those from `end` on are hidden.
#[derive(Clone, Copy, Default)]
struct Span {
    open: usize,
    end: usize,
}

impl Span {
    #[inline(always)]
    fn of(mask: &[f32]) -> Self {
        const RUN: usize = 32;
        let mut end = mask.len();
        while end >= RUN && all_are(&mask[end - RUN..end], f32::NEG_INFINITY) {
            end -= RUN;
        }
        while end > 0 && mask[end - 1] == f32::NEG_INFINITY {
            end -= 1;
        }
        let mut open = 0;
        while open + RUN <= end && all_are(&mask[open..open + RUN], 0.0) {
            open += RUN;
        }
        while open < end && mask[open] == 0.0 {
            open += 1;
        }
        Self { open, end }
    }
}

/// It has no early exit, so that it becomes vector code.
#[inline(always)]
fn all_are(values: &[f32], wanted: f32) -> bool {
    let mut holds = true;
    for &value in values {
        holds &= value == wanted;
    }
    holds
}

/// What a row's weighted sum of values is multiplied by. A query that sees no key gives zeros.
#[inline(always)]
fn reciprocal(total_weight: f32) -> f32 {
    if total_weight == 0.0 { 0.0 } else { 1.0 / total_weight }
}
