//! `native_layer_norm`

use rushlight_runtime::internal::ops::normalization::LayerNorm;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, IS_SMALL_TARGET, Result, Tensor, TensorMut};

use super::channels::ChannelOperands;
use super::rows::{LAYER_NORM_LENS, RowNorm};
use crate::cast::{Reader, Writer, elements_mut};
use crate::number::Float;
use crate::ops::reduction::{Measure, NO_MOMENTS, Pieces, Reducer};
use crate::parts::fill_together;
use crate::stream::{Pipe, Route, carve, with_stack};

/// The most rows that are measured together.
const BATCH: usize = if IS_SMALL_TARGET { 2 } else { 16 };

pub fn layer_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let affine = &plan.affine;
    let is_dense_float32 = |tensor: &Tensor<'_>| tensor.dtype() == DType::F32 && tensor.is_contiguous();
    if const { !IS_SMALL_TARGET && D & 1 << DType::F32 as u32 != 0 }
        && LAYER_NORM_LENS.contains(&plan.len)
        && [Some(affine.input), affine.weight, affine.bias].into_iter().flatten().all(is_dense_float32)
    {
        run_dense(context, plan, out, mean, rstd);
        return Ok(());
    }
    match_float!(D, out.dtype(), T, run::<D, T>(context, plan, out, mean, rstd))
}

fn run_dense(
    context: &Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) {
    let (affine, len) = (&plan.affine, plan.len);
    let (weight, bias) = (affine.weight.map(Tensor::elements), affine.bias.map(Tensor::elements));
    let norm = RowNorm { len, weight, bias, eps: affine.eps as f32 };
    let cost = out.nbytes().saturating_mul(3);
    let rows = mean.numel();
    let outs = [out.bytes_mut(), mean.bytes_mut(), rstd.bytes_mut()];
    fill_together(context.threads(), cost, rows, outs, &|rows, [out, means, rstds]| {
        let inputs = &affine.input.elements()[rows.start * len..rows.end * len];
        norm.normalize(inputs, elements_mut(out), elements_mut(means), elements_mut(rstds));
    });
}

fn run<const D: u32, T: Float>(
    context: &Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let operands = ChannelOperands::<T>::new::<D>(&plan.affine)?;
    let writer = Writer::<T>::new::<D>(mean.dtype())?;
    let route = Route { source: operands.source, walk: &plan.walk, sink: operands.sink };
    let cost = out.nbytes().saturating_mul(3);
    let rows = mean.numel();
    let len = plan.len;
    let outs = [out.bytes_mut(), mean.bytes_mut(), rstd.bytes_mut()];
    fill_together(context.threads(), cost, rows, outs, &|rows, [out, means, rstds]| {
        with_stack(cost, &mut |mut stack| {
            let quarter = stack.len() / 4;
            let mut weights = Parameter::new(operands.weight, T::ONE, len, carve(&mut stack, quarter));
            let mut biases = Parameter::new(operands.bias, T::ZERO, len, carve(&mut stack, quarter));
            let mut pipe = Pipe::<T, T>::new(route, out, rows.start * len, stack);
            // A block is several short rows, or part of a long one.
            let room = pipe.room();
            let batch = (room / len.max(1)).clamp(1, BATCH);
            let blocks = (0..len).step_by(room).map(|offset| (offset, room.min(len - offset)));
            for first in rows.clone().step_by(batch) {
                let count = batch.min(rows.end - first);
                let moments = &mut [NO_MOMENTS; BATCH][..count];
                for (offset, width) in blocks.clone() {
                    let data = pipe.read(first * len + offset, count * width);
                    Measure::fold_rows(moments, Pieces { data, stride: width, len: width, position: offset });
                }
                let [mut centres, mut scales, mut shifts] = [[T::ZERO; BATCH]; 3];
                for (i, &row) in moments.iter().enumerate() {
                    let mean = row[1];
                    let rstd = operands.rstd(row);
                    // The shift takes what the centre is too coarse for.
                    [centres[i], scales[i], shifts[i]] = [mean, rstd, (T::of(mean).to_f64() - mean) * rstd].map(T::of);
                }
                writer.write(&centres[..count], means, first - rows.start, 1);
                writer.write(&scales[..count], rstds, first - rows.start, 1);
                for (offset, width) in blocks.clone() {
                    let (weights, biases) = (weights.block(offset, width), biases.block(offset, width));
                    pipe.pass(first * len + offset, count * width, &mut |inputs, out| {
                        rescale(inputs, [&centres, &scales, &shifts], weights, biases, out);
                    });
                }
            }
        });
    });
    Ok(())
}

/// Rows that are as long as `weights`, each with its centre, scale and shift.
fn rescale<T: Float>(inputs: &[T], terms: [&[T; BATCH]; 3], weights: &[T], biases: &[T], out: &mut [T]) {
    let rows = out.chunks_exact_mut(weights.len()).zip(inputs.chunks_exact(weights.len()));
    with_isa_for!(T, isa => for (row, (out, inputs)) in rows.enumerate() {
        let (centre, scale, shift) = (terms[0][row], terms[1][row], terms[2][row]);
        for (((out, &x), &weight), &bias) in out.iter_mut().zip(inputs).zip(weights).zip(biases) {
            *out = (x - centre).times_plus(isa, scale, shift).times_plus(isa, weight, bias);
        }
    });
}

/// The weight or the bias, which every row reads again.
struct Parameter<'a, T> {
    /// Absent if the buffer holds all that is needed.
    reader: Option<Reader<'a, T>>,
    buffer: &'a mut [T],
}

impl<'a, T: Float> Parameter<'a, T> {
    fn new(reader: Option<Reader<'a, T>>, default: T, len: usize, buffer: &'a mut [T]) -> Self {
        match reader {
            Some(_) if len > buffer.len() => return Self { reader, buffer },
            Some(reader) => reader.read(0, 1, &mut buffer[..len]),
            None => buffer.fill(default),
        }
        Self { reader: None, buffer }
    }

    fn block(&mut self, offset: usize, len: usize) -> &[T] {
        match &self.reader {
            Some(reader) => reader.view(offset, 1, &mut self.buffer[..len]),
            None => &self.buffer[..len],
        }
    }
}
