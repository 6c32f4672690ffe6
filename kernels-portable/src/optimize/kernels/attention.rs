//! Attention, a few queries at a time, so that the scores never leave the cache.

use rushlight_runtime::internal::ops::require_same_shape;
use rushlight_runtime::internal::patterns::{AttentionSizes as Sizes, mask_sizes};
use rushlight_runtime::internal::{Scratch, Step, Threads, Walk, glue};
use rushlight_runtime::{Context, DType, Error, Kernel, Param, Result, Schema, ScratchSize, Tensor, Value};

use super::{F32, OUT, bytes_for_floats, int, take_floats, tensor};
use crate::cast::Reader;
use crate::gemm::{Depth, Finish, Left, Matrix, PANEL, Packed, View, multiply_here};
use crate::math::Group;
use crate::simd::{Grid, Wide, wide};

const PARAMS: &[Param] = &[
    tensor("queries").any_dim_order(),
    int("query_dims"),
    tensor("keys").any_dim_order(),
    int("key_dims"),
    tensor("values").any_dim_order(),
    int("value_dims"),
    tensor("scale"),
    tensor("mask").optional(),
    OUT,
];

pub(in crate::optimize) static ATTENTION: Kernel =
    Kernel::new(&Schema::new("fused::attention.out", PARAMS), run::<false>).with_check(check);

/// Gives zeros, not NaNs, for a query whose scores are all minus infinity.
pub(in crate::optimize) static GUARDED_ATTENTION: Kernel =
    Kernel::new(&Schema::new("fused::attention.guarded_out", PARAMS), run::<true>).with_check(check);

/// The queries whose scores are held at once.
const QUERIES: usize = 48;

/// So few queries use each key and value too little to repay packing them.
const FEW_QUERIES: usize = 3;

/// A permutation of up to eight dims, as the hexadecimal digits of a number.
pub(in crate::optimize) fn encode_dims(dims: &[usize]) -> i64 {
    dims.iter().rev().fold(0, |code, &dim| code << 4 | dim as i64)
}

/// A tensor with its dims permuted, as a batch of matrices.
struct Matrices<'a> {
    tensor: &'a Tensor<'a>,
    batch: Walk,
    rows: Step,
    columns: Step,
}

impl<'a> Matrices<'a> {
    fn new(tensor: &Value<'a, '_>, dims: &Value<'_, '_>) -> Result<Self> {
        let (tensor, dims) = glue::tensor(tensor).zip(glue::int(dims)).ok_or_else(glue::mismatch)?;
        let (leading, dim) = (tensor.rank().saturating_sub(2), |place: usize| (dims >> (4 * place) & 15) as usize);
        if tensor.rank() < 2 || !(0..tensor.rank()).all(|wanted| (0..tensor.rank()).any(|place| dim(place) == wanted)) {
            return Err(
                Error::invalid("", "needs batches of matrices, but has a tensor of {} dims").with(tensor.rank())
            );
        }
        let step = |place| Step { size: tensor.size(dim(place)), stride: tensor.stride(dim(place)) };
        Ok(Self { tensor, batch: Walk::new((0..leading).map(step)), rows: step(leading), columns: step(leading + 1) })
    }

    /// The matrix for one of `heads`, as `lines` of `terms`.
    fn matrix(&self, head: usize, heads: usize, lines: Step, terms: Step) -> Result<Matrix<'a, f32>> {
        let (data, start) = (Reader::new::<F32>(self.tensor)?, self.batch.offset(head / (heads / self.batch.count())));
        Ok(Matrix { data, start, line_stride: lines.stride, depth: Depth::new(&[terms]) })
    }
}

/// The floats of packed keys, packed values, scaled queries and scores.
fn buffers(sizes: Sizes) -> [usize; 4] {
    let [keys, values] = [(sizes.keys, sizes.depth), (sizes.width, sizes.keys)]
        .map(|(columns, depth)| Packed::<f32>::len(columns, depth).max(PANEL));
    [keys, values, sizes.depth.saturating_mul(QUERIES), sizes.keys.saturating_mul(QUERIES)]
}

fn scratch_per_thread(sizes: Sizes) -> usize {
    buffers(sizes).map(bytes_for_floats).into_iter().fold(0, usize::saturating_add)
}

fn useful_threads(sizes: Sizes, threads: Threads<'_>) -> Threads<'_> {
    let factors = [sizes.queries.max(8), sizes.keys, sizes.depth];
    threads.for_cost(factors.into_iter().fold(sizes.heads, usize::saturating_mul) / 2)
}

struct Attention<'a> {
    sizes: Sizes,
    queries: Matrices<'a>,
    keys: Matrices<'a>,
    values: Matrices<'a>,
    scale: &'a Tensor<'a>,
    mask: Option<&'a Tensor<'a>>,
    is_guarded: bool,
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let [inputs @ .., Value::Out(out)] = args else { return Err(glue::mismatch()) };
    let Attention { sizes, keys, values, mask, .. } = Attention::new(inputs, false)?;
    require_same_shape("keys", &[keys.rows.size, keys.columns.size], &[sizes.depth, sizes.keys])?;
    if ![keys, values].iter().all(|shared| sizes.heads.is_multiple_of(shared.batch.count())) {
        return Err(Error::invalid("queries", "has {} heads, which the keys and values don't divide").with(sizes.heads));
    }
    sizes.check_mask(mask.map(|mask| mask.meta()))?;
    out.prepare(DType::F32, &sizes.out_shape())?;
    let (each, threads) = (scratch_per_thread(sizes), useful_threads(sizes, context.threads()));
    Ok(ScratchSize::new(each, each.saturating_mul(threads.count())))
}

fn run<const GUARDED: bool>(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let [inputs @ .., Value::Out(out)] = args else { return Err(glue::mismatch()) };
    Attention::new(inputs, GUARDED)?.share(context, out.elements_mut())
}

impl<'a> Attention<'a> {
    fn new(inputs: &[Value<'a, '_>], is_guarded: bool) -> Result<Self> {
        let [q, q_dims, k, k_dims, v, v_dims, Value::Tensor(scale), mask] = inputs else {
            return Err(glue::mismatch());
        };
        let (queries, keys, values) = (Matrices::new(q, q_dims)?, Matrices::new(k, k_dims)?, Matrices::new(v, v_dims)?);
        let sizes = Sizes {
            heads: queries.batch.count(),
            queries: queries.rows.size,
            depth: queries.columns.size,
            keys: values.rows.size,
            width: values.columns.size,
        };
        Ok(Self { sizes, queries, keys, values, scale, mask: glue::tensor(mask), is_guarded })
    }

    fn share(&self, context: &mut Context<'_>, out: &mut [f32]) -> Result<()> {
        let Sizes { heads, queries, keys, width, .. } = self.sizes;
        if out.is_empty() || keys == 0 {
            out.fill(0.0);
            return Ok(());
        }
        let (threads, scratch) = (useful_threads(self.sizes, context.threads()), context.scratch());
        let threads = threads.at_most(scratch.remaining() / scratch_per_thread(self.sizes));
        let is_even = heads.is_multiple_of(threads.count()) || queries <= FEW_QUERIES;
        let rows = if is_even { queries } else { queries.div_ceil(threads.count()) };
        let parts = out.chunks_mut(queries * width).enumerate().flat_map(|(head, out)| {
            out.chunks_mut(rows * width).enumerate().map(move |(part, out)| (head, part * rows, out))
        });
        threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (head, first, out)| {
            self.attend(scratch.reborrow(), head, first, out)
        })
    }

    /// Fills `out` for a head's queries from `first` on.
    fn attend(&self, mut scratch: Scratch<'_>, head: usize, first: usize, out: &mut [f32]) -> Result<()> {
        let Sizes { heads, queries, depth, keys, width } = self.sizes;
        let [key_room, value_room, scaled, scores] = buffers(self.sizes).map(|len| take_floats(&mut scratch, len));
        let (scaled, scores, scale) = (scaled?, scores?, self.scale.elements::<f32>().first().copied().unwrap_or(1.0));
        let all_queries = self.queries.matrix(head, heads, self.queries.rows, self.queries.columns)?;
        let mut all_keys = Factor::new(&self.keys, head, heads, key_room?, queries > FEW_QUERIES)?;
        let mut all_values = Factor::new(&self.values, head, heads, value_room?, queries > FEW_QUERIES)?;
        for (row, out) in (first..).step_by(QUERIES).zip(out.chunks_mut(QUERIES * width)) {
            let count = out.len() / width;
            let (scaled, scores) = (&mut scaled[..count * depth], &mut scores[..count * keys]);
            if depth > 0 {
                all_queries.read_rows(row..row + count, 0..depth, scaled);
            }
            scaled.iter_mut().for_each(|value| *value *= scale);
            let finish = Finish { residual: self.mask_of(head), ..Finish::NONE }.from(row, 0);
            all_keys.multiply(scaled, finish, Grid::new(scores, keys));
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
            all_values.multiply(scores, Finish::NONE, Grid::new(out, width));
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

/// One head's keys or values, as a right factor.
struct Factor<'a> {
    matrix: Matrix<'a, f32>,
    depth: usize,
    /// Its panels if it `is_packed`, and else a workspace.
    room: &'a mut [f32],
    is_packed: bool,
}

impl<'a> Factor<'a> {
    fn new(all: &Matrices<'a>, head: usize, heads: usize, room: &'a mut [f32], is_packed: bool) -> Result<Self> {
        let (matrix, columns, depth) =
            (all.matrix(head, heads, all.columns, all.rows)?, all.columns.size, all.rows.size);
        if is_packed {
            Packed::fill(&matrix, columns, depth, &mut room[..Packed::<f32>::len(columns, depth)]);
        }
        Ok(Self { matrix, depth, room, is_packed })
    }

    fn multiply(&mut self, rows: &[f32], finish: Finish<'_, f32>, out: Grid<'_, f32>) {
        let left = View { data: rows, down: self.depth, across: 1 };
        match self.is_packed {
            true => multiply_here(left, &Packed(self.room), self.depth, finish, out, &mut []),
            false => multiply_here(left, &self.matrix, self.depth, finish, out, self.room),
        }
    }
}

/// Replaces `scores` with the numerators of their softmax, and returns the reciprocal of the denominator.
#[inline(always)]
fn exponentiate(isa: Wide, scores: &mut [f32], is_guarded: bool) -> f32 {
    if is_guarded && scores.iter().all(|&score| score == f32::NEG_INFINITY) {
        scores.fill(0.0);
        return 0.0;
    }
    let (whole, rest) = scores.as_chunks_mut::<{ Group::LEN }>();
    let mut last = [f32::NEG_INFINITY; Group::LEN];
    if !rest.is_empty() {
        last[..rest.len()].copy_from_slice(rest);
    }
    let mut peaks = Group::new(isa, last);
    for &values in &*whole {
        peaks = peaks.at_least(Group::new(isa, values));
    }
    let (peak, mut sums) = (peaks.all(peaks.greatest()), peaks.all(0.0));
    for part in [whole, &mut core::slice::from_mut(&mut last)[..rest.len().min(1)]] {
        for values in part {
            let powers = (Group::new(isa, *values) - peak).decay();
            (*values, sums) = (powers.values(), sums + powers);
        }
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&last[..rest.len()]);
    }
    1.0 / sums.total()
}
