//! Integer GEMM for any processor, one row and one panel at a time.

use bytemuck::{cast_slice, cast_slice_mut};
use half::bf16;

use super::{ActivationBlock, BLOCK, BLOCK_CODES, Format, IntegerConfig, KR, Operands, PACKED_NR, copy};
use crate::cast::elements;

pub(super) const INT8: IntegerConfig = IntegerConfig { a_bytes: KR, a_offset: 0, prepare: copy, kernel: gemm_int8 };

fn gemm_int8(&Operands { a, b, n, k, m, .. }: &Operands<'_>, sums: &mut [i32]) {
    for (row, sums) in cast_slice::<u8, i8>(a).chunks_exact(k).zip(sums.chunks_exact_mut(n)).take(m) {
        for (panel, sums) in
            cast_slice::<u8, i8>(b).chunks_exact(k * PACKED_NR).zip(sums.as_chunks_mut::<PACKED_NR>().0)
        {
            *sums = [0; PACKED_NR];
            for (quad, weights) in row.as_chunks::<4>().0.iter().zip(panel.as_chunks::<{ 4 * PACKED_NR }>().0) {
                for (sum, weights) in sums.iter_mut().zip(weights.as_chunks::<4>().0) {
                    *sum += quad.iter().zip(weights).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>();
                }
            }
        }
    }
}

pub(super) fn gemm_int4(&Operands { a, b, format, m, n, k }: &Operands<'_>, sums: &mut [i32]) {
    let rows = elements::<ActivationBlock>(a).chunks_exact(k / BLOCK);
    for (row, totals) in rows.zip(cast_slice_mut::<i32, f32>(sums).chunks_exact_mut(n)).take(m) {
        for (panel, totals) in b.chunks_exact(format.panel_bytes(k)).zip(totals.as_chunks_mut::<PACKED_NR>().0) {
            *totals = [0.0; PACKED_NR];
            for (activations, block) in row.iter().zip(panel.chunks_exact(format.block_bytes())) {
                let (codes, scales) = block.split_at(BLOCK_CODES);
                for (column, (total, sum)) in totals.iter_mut().zip(block_sums(activations, codes)).enumerate() {
                    *total += sum as f32 * scale(format, scales, column);
                }
            }
        }
    }
}

fn block_sums(activations: &ActivationBlock, codes: &[u8]) -> [i32; PACKED_NR] {
    let mut sums = [activations.correction; PACKED_NR];
    for (values, codes) in activations.values.as_chunks::<8>().0.iter().zip(codes.as_chunks::<{ 4 * PACKED_NR }>().0) {
        for (sum, codes) in sums.iter_mut().zip(codes.as_chunks::<4>().0) {
            for (step, &code) in codes.iter().enumerate() {
                *sum += i32::from(values[step]) * i32::from(code & 15);
                *sum += i32::from(values[step + 4]) * i32::from(code >> 4);
            }
        }
    }
    sums
}

fn scale(format: Format, scales: &[u8], column: usize) -> f32 {
    match format {
        Format::Int4Bf16 => bf16::from_ne_bytes(scales.as_chunks().0[column]).into(),
        _ => f32::from_ne_bytes(scales.as_chunks().0[column]),
    }
}
