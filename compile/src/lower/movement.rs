//! Transposes, pads and changes of dim order, as strided copies.

use std::cmp::Reverse;

use rushlight::Meta;
use rushlight::internal::graph::ir::{Op, wrap_dim};
use rushlight::internal::micro::StridedCopy;
use rushlight::internal::prelude::*;

use super::Layer;
use super::arguments::Arguments;

/// A layer that takes its input and its output as they lie.
pub fn lower(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    let (_, input) = arguments.input()?;
    let output = arguments.output()?;
    match (arguments.graph[arguments.node].op, arguments.operator()) {
        (Op::Permute, _) | (_, "cortex_m::transpose.out") => {
            let dims = arguments.graph[arguments.node].arg(1).ints()?;
            let stride = |&dim: &i64| Some(input.stride(wrap_dim(dim, input.rank())?));
            strided(output, &dims.iter().map(stride).collect::<Option<Vec<_>>>()?, &output.strides(), 0, None)
        }
        (Op::Reshape, _) if output.is_contiguous() => {
            let dense = Meta::new(input.dtype(), input.shape()).ok()?;
            strided(input, &input.strides(), &dense.strides(), 0, None)
        }
        (_, "cortex_m::pad.out") => {
            let before = cortex_m_padding(input, &arguments.sizes("pre_pad")?)?;
            // A negative amount would crop.
            arguments.sizes("post_pad")?;
            let offset = before.iter().zip(output.strides().iter()).map(|(size, stride)| size * stride).sum();
            strided(input, &input.strides(), &output.strides(), offset, Some(arguments.int::<i8>("pad_value")? as u8))
        }
        _ => None,
    }
}

/// The layer of an [`Op::Copy`].
pub fn copy(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    let (_, input) = arguments.input()?;
    strided(input, &input.strides(), &arguments.output()?.strides(), 0, None)
}

/// The amounts of each of the input's dims. They come for four, in NHWC order if the input could be channels-last.
fn cortex_m_padding(input: &Meta, amounts: &[usize]) -> Option<Vec<usize>> {
    let &[first, second, third, fourth] = amounts else { return None };
    let is_channels_last =
        matches!(input.shape(), [_, 1, _, _] | [_, _, 1, 1]) || matches!(input.dim_order(), [0, 2, _, _]);
    let amounts = if is_channels_last { [first, fourth, second, third] } else { [first, second, third, fourth] };
    Some(amounts[4usize.checked_sub(input.rank())?..].to_vec())
}

/// Copies elements like those of `moved`, along its dims. It gives `None` if more than four are left after merging.
fn strided(moved: &Meta, from: &[usize], to: &[usize], output_offset: usize, padding: Option<u8>) -> Option<Layer> {
    let mut dims: Vec<usize> = (0..moved.rank()).filter(|&dim| moved.size(dim) != 1).collect();
    dims.sort_by_key(|&dim| Reverse(to[dim]));
    let mut plan = StridedCopy { sizes: [1; 4], input_strides: [0; 4], output_strides: [0; 4], output_offset, padding };
    let mut slot = plan.sizes.len();
    for dim in dims.into_iter().rev() {
        let continues = |slot: usize| {
            [from[dim], to[dim]]
                == [plan.input_strides[slot], plan.output_strides[slot]].map(|it| it * plan.sizes[slot])
        };
        if slot == plan.sizes.len() || !continues(slot) {
            slot = slot.checked_sub(1)?;
            plan.input_strides[slot] = from[dim];
            plan.output_strides[slot] = to[dim];
        }
        plan.sizes[slot] *= moved.size(dim);
    }
    Some(Layer { width: Some(moved.dtype().size()), ..Layer::new(plan) })
}
