//! `convolution_backward.out`.

use rushlight_runtime::internal::ops::convolution::{Convolution, ConvolutionBackward};
use rushlight_runtime::{Context, Result, ScratchSize, Tensor, TensorMut};

use super::correlation::{Correlation, Volume, unravel};
use super::lowering::ConvolutionOperands;
use crate::cast::{Reader, Writer};
use crate::gemm::{self, GemmElement};

pub fn convolution_backward<const D: u32>(
    context: &mut Context<'_>,
    plan: &ConvolutionBackward<'_>,
    grad_input: &mut TensorMut<'_>,
    grad_weight: &mut TensorMut<'_>,
    grad_bias: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, plan.grad_output.dtype(), T = {
        U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64,
    }, run::<D, T>(context, plan, grad_input, grad_weight, grad_bias))
}

pub fn convolution_backward_scratch(context: &Context<'_>, plan: &ConvolutionBackward<'_>) -> ScratchSize {
    // No side of any of the gemms is longer than the largest tensor.
    let most = plan.grad_output.numel().max(plan.forward.input.numel()).max(plan.forward.weight.numel());
    gemm::scratch(context, plan.grad_output.dtype(), 1, [most; 3], true)
}

fn run<const D: u32, T: GemmElement>(
    context: &mut Context<'_>,
    plan: &ConvolutionBackward<'_>,
    grad_input: &mut TensorMut<'_>,
    grad_weight: &mut TensorMut<'_>,
    grad_bias: &mut TensorMut<'_>,
) -> Result<()> {
    let (Convolution { input, weight, slides, transposed, groups, .. }, gradient) = (&plan.forward, plan.grad_output);
    if plan.wanted[0] && !grad_input.is_empty() {
        let operands = ConvolutionOperands::<T>::new::<D>(gradient, weight, None)?;
        let volumes = [gradient.meta(), weight.meta(), grad_input.meta()].map(Volume::new);
        if *transposed {
            operands.correlate(context, &Correlation::forward(volumes, slides, *groups), grad_input);
        } else {
            Correlation::transposed(volumes, slides, *groups, &mut |phase| {
                operands.correlate(context, phase, grad_input)
            });
        }
    }
    if plan.wanted[1] && !grad_weight.is_empty() {
        // A transposed convolution has the weight of an ordinary one that runs from its output to its input.
        let (source, result) = if *transposed { (gradient, *input) } else { (*input, gradient) };
        let forward =
            Correlation::forward([source.meta(), grad_weight.meta(), result.meta()].map(Volume::new), slides, *groups);
        ConvolutionOperands::<T>::new::<D>(source, result, None)?.correlate(
            context,
            &forward.of_weight_gradient(),
            grad_weight,
        );
    }
    if plan.wanted[2] {
        sum_channels::<D, T>(gradient, grad_bias)?;
    }
    Ok(())
}

/// Sums by runs, rows and images in turn, which keeps rounding errors small.
fn sum_channels<const D: u32, T: GemmElement>(gradient: &Tensor<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let reader = Reader::<T>::new::<D>(gradient)?;
    let writer = Writer::<T>::new::<D>(out.dtype())?;
    let Volume { sizes: [images, channels, depth, height, width], strides } = Volume::new(gradient);
    let sum = |count: usize, term: &dyn Fn(usize) -> T| (0..count).fold(T::ZERO, |sum, index| sum.plus(term(index)));
    let sum_row = |first: usize| {
        sum(width.div_ceil(32), &|run| {
            let mut buffer = [T::ZERO; 32];
            let values =
                reader.view(first + run * 32 * strides[4], strides[4], &mut buffer[..32.min(width - run * 32)]);
            values.iter().fold(T::ZERO, |sum, &value| sum.plus(value))
        })
    };
    for channel in 0..channels {
        let total = sum(if gradient.is_empty() { 0 } else { images }, &|image| {
            sum(depth * height, &|row| {
                let [_, z, y] = unravel(row, [1, depth, height]);
                sum_row(image * strides[0] + channel * strides[1] + z * strides[2] + y * strides[3])
            })
        });
        writer.write(&[total], out.bytes_mut(), channel, 1);
    }
    Ok(())
}
