//! The operators of language models, against naive references in float64.

use fastrand::Rng;

use crate::harness::*;
use crate::samples::*;

on_every_device!(
    causal_attention_reads_only_the_filled_part_of_a_cache_in_any_layout,
    a_mask_may_hide_any_keys_or_all,
    quantized_attention_is_that_of_the_dequantized_rows,
    the_hadamard_transform_is_sylvesters_matrix,
    the_hadamard_transform_of_28_blocks_is_orthogonal,
    rms_norm_scales_each_row_by_its_root_mean_square,
    rotary_turns_pairs_by_broadcast_angles,
);

const SCALE: f64 = 1.0 / 32.0;

#[derive(Clone, Copy, Debug)]
struct Sizes {
    batch: usize,
    heads: usize,
    kv_heads: usize,
    queries: usize,
    start: usize,
    capacity: usize,
    head_size: usize,
}

impl Sizes {
    /// They reach several chunks, blocks, strips and parts, and the tails of each.
    fn all() -> impl Iterator<Item = Self> {
        let sizes = [
            [1, 1, 1, 1, 0, 1, 1],
            [1, 6, 2, 1, 202, 230, 64],
            [2, 4, 4, 1, 63, 64, 21],
            [1, 2, 1, 1, 2100, 2200, 8],
            [2, 3, 1, 17, 0, 17, 32],
            [1, 8, 2, 53, 150, 210, 16],
            [1, 2, 2, 2, 95, 100, 35],
            [1, 200, 1, 2, 1, 4, 3],
        ];
        sizes.into_iter().map(|[batch, heads, kv_heads, queries, start, capacity, head_size]| Self {
            batch,
            heads,
            kv_heads,
            queries,
            start,
            capacity,
            head_size,
        })
    }

    fn shapes(&self) -> [[usize; 4]; 3] {
        let cache = [self.batch, self.capacity, self.kv_heads, self.head_size];
        [[self.batch, self.queries, self.heads, self.head_size], cache, cache]
    }

    /// `addend` takes the batch, the head, the query and the key. Keys that it hides are not read.
    fn attend(&self, [query, key, value]: &[Vec<f64>; 3], addend: impl Fn([usize; 4]) -> f64) -> Vec<f64> {
        let len = self.head_size;
        let mut out = vec![0.0; query.len()];
        for (row, (query, out)) in query.chunks(len).zip(out.chunks_mut(len)).enumerate() {
            let head = row % self.heads;
            let token = row / self.heads % self.queries;
            let batch = row / self.heads / self.queries;
            let at = |slot| ((batch * self.capacity + slot) * self.kv_heads + head * self.kv_heads / self.heads) * len;
            let addends = (0..self.capacity).map(|slot| (slot, addend([batch, head, token, slot])));
            let weight = |(slot, addend): (usize, f64)| {
                let product: f64 = query.iter().zip(&key[at(slot)..]).map(|(a, b)| a * b).sum();
                (slot, (SCALE * product + addend).exp())
            };
            let weights: Vec<_> = addends.filter(|&(_, addend)| addend != f64::NEG_INFINITY).map(weight).collect();
            let total: f64 = weights.iter().map(|&(_, weight)| weight).sum();
            for (slot, weight) in weights {
                out.iter_mut().zip(&value[at(slot)..]).for_each(|(sum, value)| *sum += weight / total * value);
            }
        }
        out
    }

    fn causal(&self, operands: &[Vec<f64>; 3]) -> Vec<f64> {
        self.attend(operands, |[_, _, token, slot]| hidden_unless(slot <= self.start + token))
    }

    fn causal_args(&self) -> [(&'static str, Argument); 3] {
        [("start_pos", int(self.start)), ("is_causal", scalar(true)), ("scale", scalar(SCALE))]
    }
}

fn hidden_unless(is_seen: bool) -> f64 {
    if is_seen { 0.0 } else { f64::NEG_INFINITY }
}

fn contiguous(rng: &mut Rng, dtype: DType, shape: &[usize]) -> OwnedTensor {
    in_order(&sample(rng, dtype, shape), &Vec::from_iter(0..shape.len() as u8))
}

fn operand_args([query, key, value]: &[OwnedTensor; 3]) -> impl Iterator<Item = (&'static str, Argument)> {
    [("query", arg(query)), ("key", arg(key)), ("value", arg(value))].into_iter()
}

fn causal_attention_reads_only_the_filled_part_of_a_cache_in_any_layout(bench: &Bench) {
    let rng = &mut Rng::with_seed(1);
    for (index, sizes) in Sizes::all().enumerate() {
        for (dtype, order) in [(DType::F32, [0, 1, 2, 3]), (DType::F32, [0, 2, 1, 3]), (DType::F32, [3, 0, 1, 2])]
            .into_iter()
            .chain([([DType::F16, DType::BF16][index % 2], [0, 1, 2, 3])])
        {
            let operands = sizes.shapes().map(|shape| {
                let values = floats(&sample(rng, dtype, &shape));
                let row = shape[2] * shape[3];
                let is_filled = |at| at / row % shape[1] < sizes.start + sizes.queries;
                in_order(&tensor(dtype, &shape, |at| if is_filled(at) { values[at] } else { f64::NAN }), &order)
            });
            let got = bench.run("llama::custom_sdpa.out", operand_args(&operands).chain(sizes.causal_args()));
            let want = sizes.causal(&operands.each_ref().map(floats));
            assert_close(&got[0], &want, 4.0 * tolerance(dtype), &format!("{sizes:?} {dtype} {order:?}"));
        }
    }
}

fn a_mask_may_hide_any_keys_or_all(bench: &Bench) {
    let rng = &mut Rng::with_seed(2);
    for sizes @ Sizes { batch, heads, queries, capacity, .. } in Sizes::all() {
        for shape in [vec![queries, capacity], vec![batch, heads, queries, capacity]] {
            let operands = sizes.shapes().map(|shape| contiguous(rng, DType::F32, &shape));
            let mut bounds = [0; 2];
            let mask = tensor(DType::F32, &shape, |at| {
                if at % capacity == 0 {
                    bounds = [rng.usize(..=capacity), rng.usize(..=capacity)].map(|it| it * rng.usize(..4).min(1));
                }
                match at % capacity {
                    slot if slot >= bounds[1] => f64::NEG_INFINITY,
                    slot if slot < bounds[0] => 0.0,
                    _ => [f64::NEG_INFINITY, 0.0, -1.5][rng.usize(..3)],
                }
            });
            let args = [("start_pos", int(0)), ("attn_mask", arg(&mask)), ("scale", scalar(SCALE))];
            let got = bench.run("llama::custom_sdpa.out", operand_args(&operands).chain(args));
            let mask = broadcast(&mask, &[batch, heads, queries, capacity]);
            let want = sizes.attend(&operands.each_ref().map(floats), |[batch, head, token, slot]| {
                mask[((batch * heads + head) * queries + token) * capacity + slot]
            });
            assert_close(&got[0], &want, 4.0 * tolerance(DType::F32), &format!("{sizes:?} {shape:?}"));
        }
    }
}

/// With its two middle dims swapped.
fn transposed(source: &OwnedTensor) -> OwnedTensor {
    let args = [("self", arg(source)), ("dims", ints(&[0, 2, 1, 3])), ("out", out_in(&[0, 1, 2, 3]))];
    Bench::cpu().run_once("aten::permute_copy.out", args).swap_remove(0)
}

fn quantized_attention_is_that_of_the_dequantized_rows(bench: &Bench) {
    const NAMES: [[&str; 3]; 3] = [
        ["query", "q_zero_points", "q_scales"],
        ["key", "k_zero_points", "k_scales"],
        ["value", "v_zero_points", "v_scales"],
    ];
    let rng = &mut Rng::with_seed(3);
    for (sizes, is_head_major) in Sizes::all().flat_map(|sizes| [(sizes, false), (sizes, true)]) {
        let laid_out = |tensor: &OwnedTensor| if is_head_major { transposed(tensor) } else { copy(tensor) };
        let operands = sizes.shapes().map(|shape @ [batch, tokens, heads, _]| {
            let scales = tensor(DType::F32, &[batch, tokens, heads, 1], |_| f64::from(rng.u8(1..8)) / 256.0);
            [noise(rng, DType::I8, &shape), noise(rng, DType::I8, scales.shape()), scales]
        });
        let tensors =
            NAMES.as_flattened().iter().copied().zip(operands.as_flattened().iter().map(|it| arg(&laid_out(it))));
        let args = tensors.chain(sizes.causal_args()).chain([("is_seq_at_dim_2", scalar(is_head_major))]);
        let got = laid_out(&bench.run("llama::custom_quantized_sdpa.out", args)[0]);
        let want = sizes.causal(&operands.each_ref().map(|parts| {
            let [elements, zero_points, scales] = parts.each_ref().map(|part| broadcast(part, parts[0].shape()));
            (0..elements.len()).map(|at| (elements[at] - zero_points[at]) * scales[at]).collect()
        }));
        assert_close(&got, &want, 8.0 * tolerance(DType::F32), &format!("{sizes:?} {is_head_major}"));
    }
}

fn the_hadamard_transform_is_sylvesters_matrix(bench: &Bench) {
    let rng = &mut Rng::with_seed(4);
    for (len, dtype) in [(1, DType::F32), (4, DType::F32), (8, DType::BF16), (128, DType::F32)] {
        let input = contiguous(rng, dtype, &[3, len]);
        let element = |row: &[f64], at: usize| {
            let term = |(other, value): (usize, &f64)| {
                if (at & other).count_ones().is_multiple_of(2) { *value } else { -value }
            };
            row.iter().enumerate().map(term).sum::<f64>() / (len as f64).sqrt()
        };
        let want: Vec<_> = floats(&input).chunks(len).flat_map(|row| (0..len).map(|at| element(row, at))).collect();
        let got = bench.run("llama::fast_hadamard_transform.out", [("mat", arg(&input))]);
        assert_close(&got[0], &want, tolerance(dtype), &format!("{len}"));
    }
}

fn the_hadamard_transform_of_28_blocks_is_orthogonal(bench: &Bench) {
    for len in [28, 28 * 32] {
        let unit_vectors = tensor(DType::F32, &[28, len], |at| at % len == at / len * (len / 28) + (len / 28 - 1));
        let rows = floats(&bench.run("llama::fast_hadamard_transform.out", [("mat", arg(&unit_vectors))])[0]);
        for (i, a) in rows.chunks(len).enumerate() {
            for (j, b) in rows.chunks(len).enumerate() {
                let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                assert!((product - if i == j { 28.0 } else { 0.0 }).abs() < 1e-4, "{len}: {i}, {j}");
            }
        }
    }
}

fn rms_norm_scales_each_row_by_its_root_mean_square(bench: &Bench) {
    let rng = &mut Rng::with_seed(5);
    for (rows, len) in [(1, 1), (3, 37), (200, 576), (2, 2500)] {
        let (input, weight) = (contiguous(rng, DType::F32, &[rows, len]), contiguous(rng, DType::F32, &[len]));
        let args = [("input", arg(&input)), ("weight", arg(&weight)), ("eps", scalar(0.25))];
        let (input, weight) = (floats(&input), floats(&weight));
        let normalized = input.chunks(len).flat_map(|row| {
            let root = (row.iter().map(|x| x * x).sum::<f64>() / len as f64 + 0.25).sqrt();
            row.iter().zip(&weight).map(move |(x, weight)| x / root * weight)
        });
        assert_close(&bench.run("fused::rms_norm.out", args)[0], &Vec::from_iter(normalized), 3e-6, &format!("{len}"));
    }
}

fn rotary_turns_pairs_by_broadcast_angles(bench: &Bench) {
    let rng = &mut Rng::with_seed(6);
    for (len, interleaved) in [2, 22, 64].into_iter().flat_map(|len| [(len, false), (len, true)]) {
        let width = if interleaved { len / 2 } else { len };
        let shape = if interleaved { vec![2, 5, 3, width, 2] } else { vec![2, 5, 3, len] };
        let [input, cos, sin] =
            [&shape[..], &[5, 1, width], &[2, 1, 3, width]].map(|shape| contiguous(rng, DType::F32, shape));
        let args =
            [("input", arg(&input)), ("cos", arg(&cos)), ("sin", arg(&sin)), ("interleaved", scalar(interleaved))];
        let input = floats(&input);
        let [cos, sin] = [cos, sin].map(|table| broadcast(&table, &[2, 5, 3, width]));
        let element = |at: usize| {
            let (is_first, distance, angle) =
                if interleaved { (at.is_multiple_of(2), 1, at / 2) } else { (at % len < len / 2, len / 2, at) };
            input[at] * cos[angle] + sin[angle] * if is_first { -input[at + distance] } else { input[at - distance] }
        };
        let want: Vec<_> = (0..input.len()).map(element).collect();
        assert_close(&bench.run("fused::rotary.out", args)[0], &want, 0.0, &format!("{len} {interleaved}"));
    }
}
