//! Embeddings and matrix products that dequantize their weights a block at a time.

use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::internal::ops::index_out_of_range;
use rushlight_runtime::internal::ops::quantized::{Int4Matrix, MixedProduct, QuantizedEmbedding, QuantizedMatrix};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, DTypeSet, Result, TensorMut};

use super::{BLOCK, FLOAT, REAL};
use crate::cast::{Reader, Writer};
use crate::parts::fill_rows;
use crate::simd::vectorize;

struct Weights<'a> {
    matrix: &'a QuantizedMatrix<'a>,
    scales: Reader<'a, f32>,
    zero_points: Option<Reader<'a, f32>>,
}

impl<'a> Weights<'a> {
    fn new(matrix: &'a QuantizedMatrix<'a>) -> Result<Self> {
        let zero_points = matrix.zero_points.map(Reader::new::<REAL>).transpose()?;
        Ok(Self { matrix, scales: Reader::new::<FLOAT>(matrix.scales)?, zero_points })
    }

    /// Dequantizes part of `row`, from `column` on, which must start a byte.
    fn read(&self, row: usize, column: usize, values: &mut [f32]) {
        let matrix = self.matrix;
        let group_len = self.matrix.group_len();
        let bytes = matrix.weight.bytes()[row * matrix.weight.size(1) + column * matrix.bits / 8..].iter().copied();
        match (matrix.bits, matrix.weight.dtype()) {
            // Packed values are stored from 0 up: the high half of a byte first, but the low quarter first.
            (4, _) => unpack(values, bytes.map(|byte| [byte >> 4, byte & 15].map(|code| f32::from(code) - 8.0))),
            (2, _) => unpack(values, bytes.map(|byte| [0, 2, 4, 6].map(|shift| f32::from(byte >> shift & 3) - 2.0))),
            (_, DType::I8) => unpack(values, bytes.map(|byte| [f32::from(byte as i8)])),
            _ => unpack(values, bytes.map(|byte| [f32::from(byte)])),
        }
        let (head, rest) = values.split_at_mut(values.len().min(group_len - column % group_len));
        for (group, values) in
            (row * matrix.groups + column / group_len..).zip([head].into_iter().chain(rest.chunks_mut(group_len)))
        {
            let scale = self.scales.get(group);
            let zero_point = self.zero_points.map_or(0.0, |points| points.get(group));
            values.iter_mut().for_each(|value| *value = (*value - zero_point) * scale);
        }
    }
}

#[inline(always)]
fn unpack<const N: usize>(values: &mut [f32], codes: impl Iterator<Item = [f32; N]>) {
    values.as_chunks_mut().0.iter_mut().zip(codes).for_each(|(values, codes)| *values = codes);
}

pub fn embedding<const D: u32>(
    context: &mut Context<'_>,
    plan: &QuantizedEmbedding<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    const INDEX: u32 = dtype_bits(DTypeSet::of(&[DType::I32, DType::I64]));
    let table = Weights::new(&plan.table)?;
    let indices = Reader::<i64>::new::<INDEX>(plan.indices)?;
    let columns = plan.table.columns;
    let mut all = (0..plan.indices.numel()).map(|position| indices.get(position));
    if let Some(stray) = all.find(|&index| index as u64 >= plan.table.rows as u64) {
        return Err(index_out_of_range("indices", stray, plan.table.rows));
    }
    let writer = Writer::<f32>::new::<FLOAT>(out.dtype())?;
    fill_rows(context.threads(), out.nbytes(), out.bytes_mut(), columns * writer.width(), &|first, part| {
        let mut values = [0.0; BLOCK];
        for (position, target) in (first..).zip(part.chunks_exact_mut(columns * writer.width())) {
            for column in (0..columns).step_by(BLOCK) {
                let values = &mut values[..BLOCK.min(columns - column)];
                table.read(indices.get(position) as usize, column, values);
                writer.write(values, target, column, 1);
            }
        }
    });
    Ok(())
}

pub fn dequantize_int4<const D: u32>(
    context: &mut Context<'_>,
    Int4Matrix(matrix): &Int4Matrix<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let scales = Reader::<f32>::new::<FLOAT>(matrix.scales)?;
    fill_rows(context.threads(), out.numel(), out.data_mut::<f32>()?, matrix.columns, &|first, part| {
        for (row, values) in (first..).zip(part.chunks_exact_mut(matrix.columns)) {
            let bytes = &matrix.weight.bytes()[row * matrix.weight.size(1)..];
            for (pair, byte) in values.chunks_mut(2).zip(bytes) {
                pair.iter_mut().zip([byte & 15, byte >> 4]).for_each(|(value, code)| *value = f32::from(code) - 8.0);
            }
            for (group, values) in (row * matrix.groups..).zip(values.chunks_mut(matrix.group_len())) {
                let scale = scales.get(group);
                values.iter_mut().for_each(|value| *value *= scale);
            }
        }
    });
    Ok(())
}

pub fn mixed_product<const D: u32>(
    context: &mut Context<'_>,
    plan: &MixedProduct<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let weights = Weights::new(&plan.matrix)?;
    let input = Reader::<f32>::new::<D>(plan.input)?;
    let writer = Writer::<f32>::new::<FLOAT>(out.dtype())?;
    let (k, width) = (plan.input.size(1), out.size(1));
    // Shared out by element, since the usual input is a single row.
    fill_rows(context.threads(), out.numel().saturating_mul(k), out.bytes_mut(), writer.width(), &|first, part| {
        let [mut sums, mut block, mut buffer] = [[0f32; BLOCK]; 3];
        let end = first + part.len() / writer.width();
        let mut at = first;
        while at < end {
            let (row, column) = (at / width, at % width);
            let sums = &mut sums[..BLOCK.min(width - column).min(end - at)];
            sums.fill(0.0);
            for done in (0..k).step_by(BLOCK) {
                let factors = input.view(row * k + done, 1, &mut buffer[..BLOCK.min(k - done)]);
                if plan.transposes {
                    for (column, sum) in (column..).zip(&mut *sums) {
                        weights.read(column, done, &mut block[..factors.len()]);
                        *sum += dot(factors, &block[..factors.len()]);
                    }
                } else {
                    for (step, factor) in (done..).zip(factors) {
                        weights.read(step, column, &mut block[..sums.len()]);
                        sums.iter_mut().zip(&block).for_each(|(sum, weight)| *sum += factor * weight);
                    }
                }
            }
            writer.write(sums, part, at - first, 1);
            at += sums.len();
        }
    });
    Ok(())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorize(
        #[inline(always)]
        || {
            let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
            let mut lanes = [0f32; 16];
            for (a, b) in a.iter().zip(b) {
                lanes = core::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
            }
            lanes.into_iter().chain(a_tail.iter().zip(b_tail).map(|(a, b)| a * b)).sum()
        },
    )
}
