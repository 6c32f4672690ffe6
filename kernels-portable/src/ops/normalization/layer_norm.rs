//! `native_layer_norm`

use rushlight_runtime::internal::ops::normalization::LayerNorm;
use rushlight_runtime::{Context, Result, TensorMut};

use super::channels::Operands;
use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::ops::reduction::{Measure, NO_MOMENTS, Reducer};
use crate::parts::fill_together;
use crate::stream::{Pipe, Route, carve, with_stack};

pub fn layer_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, run::<D, T>(context, plan, out, mean, rstd))
}

fn run<const D: u32, T: Float>(
    context: &Context<'_>,
    plan: &LayerNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let (operands, writer) = (Operands::<T>::new::<D>(&plan.affine)?, Writer::<T>::new::<D>(mean.dtype())?);
    let route = Route { source: operands.source, walk: &plan.walk, sink: operands.sink };
    let (cost, rows, len) = (out.nbytes().saturating_mul(3), mean.numel(), plan.len);
    let outs = [out.bytes_mut(), mean.bytes_mut(), rstd.bytes_mut()];
    fill_together(context.threads(), cost, rows, outs, &|rows, [out, means, rstds]| {
        with_stack(len.saturating_mul(4 * size_of::<T>()), &mut |mut stack| {
            let quarter = stack.len() / 4;
            let mut weights = Parameter::new(operands.weight, T::ONE, len, carve(&mut stack, quarter));
            let mut biases = Parameter::new(operands.bias, T::ZERO, len, carve(&mut stack, quarter));
            let mut pipe = Pipe::<T, T>::new(route, out, rows.start * len, stack);
            let room = pipe.room();
            let blocks = (0..len).step_by(room).map(|offset| (offset, room.min(len - offset)));
            for (index, row) in rows.clone().enumerate() {
                let take_in =
                    |moments, (offset, count)| Measure.fold(moments, pipe.read(row * len + offset, count), offset);
                let moments = blocks.clone().fold(NO_MOMENTS, take_in);
                let (mean, rstd) = (moments[1], operands.rstd(moments));
                writer.write(&[T::of(mean)], means, index, 1);
                writer.write(&[T::of(rstd)], rstds, index, 1);
                // The shift takes what the centre is too coarse for.
                let terms = [mean, rstd, (T::of(mean).to_f64() - mean) * rstd].map(T::of);
                for (offset, count) in blocks.clone() {
                    let (weights, biases) = (weights.block(offset, count), biases.block(offset, count));
                    pipe.pass(row * len + offset, count, &mut |inputs, out| {
                        rescale(inputs, terms, weights, biases, out)
                    });
                }
            }
        });
    });
    Ok(())
}

fn rescale<T: Float>(inputs: &[T], [centre, scale, shift]: [T; 3], weights: &[T], biases: &[T], out: &mut [T]) {
    with_isa_for!(T, isa => {
        let (centre, scale, shift) = (centre, scale, shift);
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
