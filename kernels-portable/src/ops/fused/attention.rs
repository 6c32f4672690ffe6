//! `fused::attention.out`, a block of queries at a time, so that the scores never leave the cache.

use rushlight_runtime::internal::ops::fused::{FusedAttention, HeadStrides};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Scratch, Step, Threads};
use rushlight_runtime::{Context, DType, Result, ScratchSize, Tensor, TensorMut};

use super::FLOATS;
use super::staging::{Order, bytes_for_floats, enlarged, take_floats};
use crate::cast::Reader;
use crate::gemm::{
    Epilogue, KSteps, Matrix, MatrixA, MatrixB, PACKED_NR, Prepacked, Taps, View, even_len, gemm_serial, packed_len,
};
use crate::math::Group;
use crate::microkernels::Grid;
use crate::microkernels::gemm::{Rows, float_config};
use crate::simd::{Simd, for_each_piece, with_simd};

/// The fewest and the most queries whose scores are held at once.
const MIN_BLOCK: usize = 48;
const MAX_BLOCK: usize = 96;

/// So few queries use each key and value too little to repay packing them.
const FEW_QUERIES: usize = 3;

pub fn attention<const D: u32>(
    context: &mut Context<'_>,
    plan: &FusedAttention<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let threads = context.threads();
    let scratch = context.scratch();
    let heads = Heads::new(plan)?;
    match direct_row_len(plan) {
        Some(row_len) => heads.share(threads, scratch, out.elements_mut(), row_len),
        None => Order::Contiguous
            .write(threads, out, scratch, &mut |out, scratch| heads.share(threads, scratch, out, plan.value_size)),
    }
}

pub fn attention_scratch(context: &Context<'_>, plan: &FusedAttention<'_>) -> ScratchSize {
    let sizes = Sizes::new(plan);
    let each = sizes.bytes_per_thread();
    let own = ScratchSize::new(each, each.saturating_mul(sizes.useful_threads(context.threads()).count()));
    let out_len = plan.batch * plan.heads * plan.queries * plan.value_size;
    enlarged(own, if direct_row_len(plan).is_some() { 0 } else { bytes_for_floats(out_len) })
}

/// If the output is a float32 matrix that the heads tile in row-major order, the length of its rows.
fn direct_row_len(plan: &FusedAttention<'_>) -> Option<usize> {
    let FusedAttention { batch, heads, queries, value_size, out_strides: strides, .. } = *plan;
    let has_strides = |head: usize, row: usize| {
        plan.query.dtype() == DType::F32
            && (batch == 1 || strides.batch == heads * queries * value_size)
            && (heads == 1 || strides.head == head)
            && (queries == 1 || strides.row == row)
            && (value_size == 1 || strides.column == 1)
    };
    if has_strides(queries * value_size, value_size) {
        return Some(value_size);
    }
    has_strides(value_size, heads * value_size).then_some(heads * value_size)
}

#[derive(Clone, Copy)]
struct Sizes {
    batch: usize,
    heads: usize,
    kv_heads: usize,
    queries: usize,
    keys: usize,
    head_size: usize,
    value_size: usize,
}

impl Sizes {
    /// With a single query, the heads that share their keys become the queries of one head, so the keys are read once.
    fn new(plan: &FusedAttention<'_>) -> Self {
        let FusedAttention { batch, heads, kv_heads, queries, keys, head_size, value_size, .. } = *plan;
        let (heads, queries) = if queries == 1 { (kv_heads, heads / kv_heads) } else { (heads, queries) };
        Self { batch, heads, kv_heads, queries, keys, head_size, value_size }
    }

    /// The most queries in a block. The scores share the cache with the keys and values that stream past them.
    fn block(&self) -> usize {
        let config = float_config::<f32>();
        let strips = (config.l2_len / 2 / self.keys.max(1)).clamp(MIN_BLOCK, MAX_BLOCK) / config.mr;
        self.queries.min(strips * config.mr)
    }

    /// The distance between rows of scores. An odd number of cache lines keeps them from sharing cache sets.
    fn score_stride(&self) -> usize {
        (self.keys.div_ceil(PACKED_NR) | 1).saturating_mul(PACKED_NR)
    }

    /// The floats of the packed keys, the packed values, a block's queries, its scores, and a row of the mask.
    fn buffer_lens(&self) -> [usize; 5] {
        // With few queries, the first two are only workspaces.
        let workspace = |len: usize| len.max(4 * PACKED_NR);
        [
            workspace(packed_len(self.head_size, self.keys)),
            workspace(packed_len(self.keys, self.value_size)),
            self.block().saturating_mul(self.head_size),
            self.block().saturating_mul(self.score_stride()),
            self.keys,
        ]
    }

    fn bytes_per_thread(&self) -> usize {
        self.buffer_lens().map(bytes_for_floats).into_iter().fold(0, usize::saturating_add)
    }

    fn useful_threads<'t>(&self, threads: Threads<'t>) -> Threads<'t> {
        let per_key = self.head_size + self.value_size + 32;
        let shape = [self.queries, self.keys, per_key];
        crate::gemm::threads_for(threads, self.batch * self.heads, shape)
    }
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    data: Reader<'a, f32>,
    strides: HeadStrides,
}

impl<'a> Operand<'a> {
    fn new(tensor: &Tensor<'a>) -> Result<Self> {
        Ok(Self { data: Reader::new::<FLOATS>(tensor)?, strides: HeadStrides::of(tensor) })
    }

    /// With each `count` heads as the rows of one.
    fn heads_as_rows(self, count: usize) -> Self {
        Self {
            strides: HeadStrides { head: count * self.strides.head, row: self.strides.head, ..self.strides },
            ..self
        }
    }

    /// A head's rows, each of `len` columns.
    fn rows(&self, batch: usize, head: usize, len: usize) -> Matrix<'a, f32> {
        let k_steps = KSteps::new(&[Step { size: len, stride: self.strides.column }]);
        Matrix { data: self.data, start: self.strides.offset(batch, head), line_stride: self.strides.row, k_steps }
    }

    /// A head's columns, each of `len` rows.
    fn columns(&self, batch: usize, head: usize, len: usize) -> Matrix<'a, f32> {
        let strides = HeadStrides { row: self.strides.column, column: self.strides.row, ..self.strides };
        Self { strides, ..*self }.rows(batch, head, len)
    }
}

struct Heads<'a> {
    sizes: Sizes,
    query: Operand<'a>,
    key: Operand<'a>,
    value: Operand<'a>,
    mask: Option<Operand<'a>>,
    scale: f32,
    safe_softmax: bool,
}

impl<'a> Heads<'a> {
    fn new(plan: &FusedAttention<'a>) -> Result<Self> {
        let sizes = Sizes::new(plan);
        let by_query = |tensor: &Tensor<'a>| {
            Operand::new(tensor)
                .map(|operand| if plan.queries == 1 { operand.heads_as_rows(sizes.queries) } else { operand })
        };
        Ok(Self {
            sizes,
            query: by_query(plan.query)?,
            key: Operand::new(plan.key)?,
            value: Operand::new(plan.value)?,
            mask: plan.mask.map(by_query).transpose()?,
            scale: plan.scale,
            safe_softmax: plan.safe_softmax,
        })
    }

    /// Fills `out`, a matrix with rows of `row_len` that the heads tile in row-major order.
    fn share(&self, threads: Threads<'_>, scratch: Scratch<'_>, out: &mut [f32], row_len: usize) -> Result<()> {
        let Sizes { batch, heads, queries, keys, value_size, .. } = self.sizes;
        if keys == 0 {
            out.fill(0.0);
            return Ok(());
        }
        let threads = self.sizes.useful_threads(threads).at_most(scratch.remaining() / self.sizes.bytes_per_thread());
        // Each part packs its head's keys and values, so a head is cut up only to keep the threads even.
        let time = |&parts: &usize| (batch * heads * parts).div_ceil(threads.count()) * (queries.div_ceil(parts) + 16);
        let parts_per_head = (1..=threads.count()).min_by_key(time).unwrap_or(1);
        let parts = Grid::new(out, row_len).blocks(queries, value_size).enumerate().flat_map(|(head, (_, out))| {
            out.blocks(queries.div_ceil(parts_per_head), value_size).map(move |([first, _], out)| (head, first, out))
        });
        threads.try_for_each_with(scratch.split(threads.count()), parts, |scratch, (head, first, out)| {
            self.attend(scratch.reborrow(), head / heads, head % heads, first, out)
        })
    }

    /// Fills `out` for a head's queries from `first` on.
    fn attend(
        &self,
        mut scratch: Scratch<'_>,
        batch: usize,
        head: usize,
        first: usize,
        mut out: Grid<'_, f32>,
    ) -> Result<()> {
        let Sizes { heads, kv_heads, queries, keys, head_size, value_size, .. } = self.sizes;
        let [key_buffer, value_buffer, query_buffer, scores, mask_buffer] =
            self.sizes.buffer_lens().map(|len| take_floats(&mut scratch, len));
        let (query_buffer, scores, mask_buffer) = (query_buffer?, scores?, mask_buffer?);
        let kv_head = head / (heads / kv_heads);
        let is_packed = queries > FEW_QUERIES;
        let mut key = OperandB::new(self.key.rows(batch, kv_head, head_size), head_size, keys, key_buffer?, is_packed);
        let mut value =
            OperandB::new(self.value.columns(batch, kv_head, keys), keys, value_size, value_buffer?, is_packed);
        let query = self.query.rows(batch, head, head_size);
        let score_stride = self.sizes.score_stride();

        let block = even_len(out.rows(), self.sizes.block());
        for row in (0..out.rows()).step_by(block) {
            let mut out = out.part(row..row + block, 0..value_size);
            let first = first + row;
            let count = out.rows();
            let query_rows = match MatrixA::view(&query).filter(|view| view.column_stride == 1) {
                Some(view) => view.from(first, 0),
                None => {
                    (0..count)
                        .for_each(|row| query.read(first + row, 0, &mut query_buffer[row * head_size..][..head_size]));
                    View::row_major(query_buffer, head_size)
                }
            };
            key.multiply(query_rows, Grid::new(scores, score_stride).part(0..count, 0..keys));

            let mut reciprocals = [0.0; MAX_BLOCK];
            with_simd!(simd => for (row, scores) in scores.chunks_exact_mut(score_stride).take(count).enumerate() {
                let mask = self.mask.as_ref().map(|mask| {
                    let start = mask.strides.offset(batch, head) + (first + row) * mask.strides.row;
                    mask.data.view(start, mask.strides.column, mask_buffer)
                });
                reciprocals[row] = self.exponentiate(simd, &mut scores[..keys], mask);
            });

            value.multiply(View::row_major(scores, score_stride), out.reborrow());
            with_simd!(simd => for (row, &reciprocal) in reciprocals[..count].iter().enumerate() {
                scale_in_place(simd, out.row(row), reciprocal);
            });
        }
        Ok(())
    }

    /// Replaces `scores` with the numerators of their softmax, and returns the reciprocal of the denominator.
    #[inline(always)]
    fn exponentiate<S: Simd>(&self, simd: S, scores: &mut [f32], mask: Option<&[f32]>) -> f32 {
        let scale = Group::splat(simd, self.scale);
        let mut peaks = scale.all(f32::NEG_INFINITY);
        for_each_piece!(Group::<S>::LEN, scores.len(), |first, count| {
            let scores = &mut scores[first..][..count];
            let mut values = Group::read(simd, scores) * scale;
            if let Some(mask) = mask {
                values = values + Group::read(simd, &mask[first..][..count]);
            }
            values.write(scores);
            peaks = peaks.max(values.padded(count, f32::NEG_INFINITY));
        });
        let peak = peaks.reduce_max();
        // A NaN may have been passed over.
        if self.safe_softmax && peak == f32::NEG_INFINITY && !scores.iter().any(|score| score.is_nan()) {
            scores.fill(0.0);
            return 0.0;
        }

        let mut sums = scale.all(0.0);
        for_each_piece!(Group::<S>::LEN, scores.len(), |first, count| {
            let scores = &mut scores[first..][..count];
            let shifted = (Group::read(simd, scores) - scale.all(peak)).padded(count, f32::NEG_INFINITY);
            let powers = shifted.exp_of_negative();
            powers.write(scores);
            sums = sums + powers;
        });
        1.0 / sums.reduce_add()
    }
}

#[inline(always)]
fn scale_in_place<S: Simd>(simd: S, values: &mut [f32], factor: f32) {
    for_each_piece!(Group::<S>::LEN, values.len(), |first, count| {
        let values = &mut values[first..][..count];
        (Group::read(simd, values) * Group::splat(simd, factor)).write(values);
    });
}

/// One head's keys or values, as the B of a GEMM.
struct OperandB<'a> {
    matrix: Matrix<'a, f32>,
    k: usize,
    /// Its panels if it `is_packed`, and else a workspace.
    buffer: &'a mut [f32],
    is_packed: bool,
}

impl<'a> OperandB<'a> {
    fn new(matrix: Matrix<'a, f32>, k: usize, n: usize, buffer: &'a mut [f32], is_packed: bool) -> Self {
        if is_packed && k > 0 {
            matrix.pack(0..n, 0..k, buffer[..packed_len(k, n)].as_chunks_mut().0);
        }
        Self { matrix, k, buffer, is_packed }
    }

    fn multiply(&mut self, a: View<'_, f32>, c: Grid<'_, f32>) {
        if self.is_packed {
            let config = &float_config();
            let taps = Taps::dense(self.k);
            Prepacked { config, a: Rows::of(a), taps, b: self.buffer, epilogue: Epilogue::NONE }.compute_serial(c);
        } else {
            gemm_serial(&a, &self.matrix, self.k, c, self.buffer);
        }
    }
}
