//! Attention, a few queries at a time, so that the scores never leave the cache.

use rushlight_runtime::internal::ops::require_same_shape;
use rushlight_runtime::internal::{Scratch, Step, Threads, glue};
use rushlight_runtime::{Context, Kernel, Meta, Param, Result, Schema, ScratchSize, Tensor, Value};

use super::{F32, OUT, bytes_for_floats, take_floats, tensor};
use crate::cast::Reader;
use crate::gemm::{Depth, Finish, Matrix, Packed, View, multiply_packed};
use crate::number::Float;
use crate::simd::{Grid, Isa, wide};

const PARAMS: &[Param] = &[tensor("queries"), tensor("keys"), tensor("values"), tensor("mask").optional(), OUT];

pub(in crate::optimize) static ATTENTION: Kernel =
    Kernel::new(&Schema::new("fused::attention.out", PARAMS), run::<false>).with_check(check);

/// Gives zeros, not NaNs, for a query whose scores are all minus infinity.
pub(in crate::optimize) static GUARDED_ATTENTION: Kernel =
    Kernel::new(&Schema::new("fused::attention.guarded_out", PARAMS), run::<true>).with_check(check);

/// The queries whose scores are held at once.
const QUERIES: usize = 48;

/// `heads` products of `[queries, depth]`, `[depth, keys]` and `[keys, width]`.
#[derive(Clone, Copy)]
struct Sizes {
    heads: usize,
    queries: usize,
    depth: usize,
    keys: usize,
    width: usize,
}

impl Sizes {
    fn new(queries: &Meta, values: &Meta) -> Self {
        Self {
            heads: queries.size(0),
            queries: queries.size(1),
            depth: queries.size(2),
            keys: values.size(1),
            width: values.size(2),
        }
    }

    /// The floats of packed keys, packed values and scores.
    fn buffers(self) -> [usize; 3] {
        [
            Packed::<f32>::len(self.keys, self.depth),
            Packed::<f32>::len(self.width, self.keys),
            self.keys.saturating_mul(QUERIES),
        ]
    }

    fn scratch(self) -> usize {
        self.buffers().map(bytes_for_floats).into_iter().fold(0, usize::saturating_add)
    }

    fn threads(self, threads: Threads<'_>) -> Threads<'_> {
        threads.for_cost([self.queries, self.keys, self.depth].into_iter().fold(self.heads, usize::saturating_mul) / 4)
    }
}

/// The mask's sizes by batch, head, query and key.
fn mask_sizes(mask: &Meta) -> [usize; 4] {
    core::array::from_fn(|dim| (dim + mask.rank()).checked_sub(4).map_or(1, |dim| mask.size(dim)))
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [Value::Tensor(queries), Value::Tensor(keys), Value::Tensor(values), mask, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let sizes = Sizes::new(queries, values);
    require_same_shape("queries", queries.shape(), &[sizes.heads, sizes.queries, sizes.depth])?;
    require_same_shape("keys", keys.shape(), &[sizes.heads, sizes.depth, sizes.keys])?;
    require_same_shape("values", values.shape(), &[sizes.heads, sizes.keys, sizes.width])?;
    if let Some([batch, heads, rows, columns]) = mask.meta().map(mask_sizes)
        && !(sizes.heads.is_multiple_of(batch * heads) && (rows == 1 || rows == sizes.queries) && columns == sizes.keys)
    {
        return Err(rushlight_runtime::Error::invalid("mask", "does not broadcast to the scores"));
    }
    out.prepare(queries.dtype(), &[sizes.heads, sizes.queries, sizes.width])?;
    Ok(ScratchSize::new(sizes.scratch(), sizes.scratch().saturating_mul(sizes.threads(context.threads()).count())))
}

fn run<const GUARDED: bool>(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [Value::Tensor(queries), Value::Tensor(keys), Value::Tensor(values), mask, Value::Out(out)] = args else {
        return Err(glue::mismatch());
    };
    let sizes = Sizes::new(queries, values);
    let attention =
        Attention { sizes, tensors: [queries, keys, values], mask: glue::tensor(mask), is_guarded: GUARDED };
    attention.share(context, out.elements_mut())
}

struct Attention<'a> {
    sizes: Sizes,
    tensors: [&'a Tensor<'a>; 3],
    mask: Option<&'a Tensor<'a>>,
    is_guarded: bool,
}

impl Attention<'_> {
    fn share(&self, context: &mut Context<'_>, out: &mut [f32]) -> Result<()> {
        let Sizes { heads, queries, keys, width, .. } = self.sizes;
        if out.is_empty() || keys == 0 {
            out.fill(0.0);
            return Ok(());
        }
        let (threads, scratch) = (self.sizes.threads(context.threads()), context.scratch());
        let threads = threads.at_most(scratch.remaining() / self.sizes.scratch());
        let rows = if heads.is_multiple_of(threads.count()) { queries } else { queries.div_ceil(threads.count()) };
        let parts = out.chunks_mut(queries * width).enumerate().flat_map(|(head, out)| {
            out.chunks_mut(rows * width).enumerate().map(move |(part, out)| (head, part * rows, out))
        });
        threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (head, first, out)| {
            self.attend(scratch.reborrow(), head, first, out)
        })
    }

    /// Fills `out` for a head's queries from `first` on.
    fn attend(&self, mut scratch: Scratch<'_>, head: usize, first: usize, out: &mut [f32]) -> Result<()> {
        let Sizes { queries, depth, keys, width, .. } = self.sizes;
        let mut pack = |tensor: &Tensor<'_>, len: usize| {
            let (depth, columns, panels) = (tensor.size(1), tensor.size(2), take_floats(&mut scratch, len)?);
            let (data, terms) = (Reader::new::<F32>(tensor)?, Depth::new(&[Step { size: depth, stride: columns }]));
            Packed::fill(
                &Matrix { data, start: head * depth * columns, line_stride: 1, depth: terms },
                columns,
                depth,
                panels,
            );
            Result::<&[f32]>::Ok(panels)
        };
        let lens = self.sizes.buffers();
        let (packed_keys, packed_values) = (pack(self.tensors[1], lens[0])?, pack(self.tensors[2], lens[1])?);
        let scores = take_floats(&mut scratch, lens[2])?;
        let all = View { data: self.tensors[0].elements::<f32>(), down: depth, across: 1 }.from(head * queries, 0);
        for (row, out) in (first..).step_by(QUERIES).zip(out.chunks_mut(QUERIES * width)) {
            let scores = &mut scores[..out.len() / width * keys];
            let finish = Finish { residual: self.mask_of(head), bounds: None }.from(row, 0);
            multiply_packed(all.from(row, 0), packed_keys, depth, finish, Grid::new(scores, keys));
            let mut scales = [0.0; QUERIES];
            if let Some(isa) = wide() {
                isa.run(
                    #[inline(always)]
                    |isa| {
                        for (scores, scale) in scores.chunks_exact_mut(keys).zip(&mut scales) {
                            *scale = exponentiate(isa, scores, self.is_guarded);
                        }
                    },
                );
            }
            multiply_packed(
                View { data: scores, down: keys, across: 1 },
                packed_values,
                keys,
                Finish::NONE,
                Grid::new(out, width),
            );
            for (out, scale) in out.chunks_exact_mut(width).zip(scales) {
                out.iter_mut().for_each(|value| *value *= scale);
            }
        }
        Ok(())
    }

    fn mask_of(&self, head: usize) -> Option<View<'_, f32>> {
        let [batch, heads, rows, columns] = mask_sizes(self.mask?);
        let index = if heads == 1 { head / (self.sizes.heads / batch) } else { head % (batch * heads) };
        Some(View {
            data: &self.mask?.elements()[index * rows * columns..],
            down: if rows == 1 { 0 } else { columns },
            across: 1,
        })
    }
}

/// Replaces `scores` with the numerators of their softmax, and returns the reciprocal of the denominator.
#[inline(always)]
fn exponentiate(isa: impl Isa, scores: &mut [f32], is_guarded: bool) -> f32 {
    const LANES: usize = 16;
    // Below this the result would be subnormal, and slow to multiply.
    const LEAST: f32 = -80.0;
    let (whole, rest) = scores.as_chunks::<LANES>();
    let mut last = [f32::NEG_INFINITY; LANES];
    last[..rest.len()].copy_from_slice(rest);
    let (mut peaks, rest) = (last, rest.len());
    for lanes in whole {
        for lane in 0..LANES {
            peaks[lane] = if lanes[lane] > peaks[lane] { lanes[lane] } else { peaks[lane] };
        }
        peaks = isa.pin(peaks);
    }
    let peak = peaks.into_iter().fold(f32::NEG_INFINITY, |peak, lane| if lane > peak { lane } else { peak });
    if is_guarded && scores.iter().all(|&score| score == f32::NEG_INFINITY) {
        scores.fill(0.0);
        return 0.0;
    }
    let (whole, tail) = scores.as_chunks_mut::<LANES>();
    let mut sums = [0.0; LANES];
    for part in [whole, &mut core::slice::from_mut(&mut last)[..rest.min(1)]] {
        for lanes in part {
            let mut values = isa.pin(*lanes);
            for value in &mut values {
                let distance = *value - peak;
                let power = (if distance < LEAST { LEAST } else { distance }).exponential(isa);
                *value = if distance < LEAST { 0.0 } else { power };
            }
            *lanes = isa.pin(values);
            for lane in 0..LANES {
                sums[lane] += lanes[lane];
            }
            sums = isa.pin(sums);
        }
    }
    tail.copy_from_slice(&last[..rest]);
    1.0 / sums.iter().sum::<f32>()
}
