//! The `cortex_m::` operators, whose layers give the same bits.

use rushlight::DType::{F32, I8};
use rushlight::internal::graph::ir::{Arg, wrap_dim};
use rushlight::internal::micro::pack::Filters;
use rushlight::internal::micro::{
    Add, AveragePool, Convolution, Isa, Lookup, MaxPool, Multiply, Output, Scale, Softmax,
};

use super::arguments::{Arguments, Dims, Geometry};
use super::{Layer, Lowered, quantized};

pub fn lower(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Lowered> {
    let name = arguments.operator().strip_prefix("cortex_m::")?.strip_suffix(".out")?;
    let (name, dims) =
        name.strip_suffix("_nhwc").map_or((name, Dims::ChannelsFirst), |name| (name, Dims::ChannelsLast));
    match name {
        "quantize_per_tensor" if arguments.converts(F32, I8) => quantized::quantize(arguments, isa),
        "dequantize_per_tensor" if arguments.converts(I8, F32) => quantized::dequantize(arguments, isa),
        _ if !arguments.converts(I8, I8) => None,
        "quantized_conv2d" => convolution(arguments, dims, false, isa)?.on_images(arguments, dims),
        "quantized_depthwise_conv2d" => convolution(arguments, dims, true, isa)?.on_images(arguments, dims),
        "quantized_linear" => linear(arguments, isa)?.on_rows(arguments),
        "quantized_add" => add(arguments, isa)?.elementwise(arguments, Some("other")),
        "quantized_mul" => multiply(arguments)?.elementwise(arguments, Some("other")),
        "quantized_activation" => {
            Layer::new(Lookup).with_weights(arguments.constant("lut")?.bytes().to_vec()).elementwise(arguments, None)
        }
        "quantized_avg_pool2d" => average_pool(arguments, dims)?.on_images(arguments, dims),
        "quantized_max_pool2d" => {
            let output = Output { zero_point: 0, ..activation(arguments, "output_zero_point")? };
            Layer::new(MaxPool { window: arguments.pooling_window(dims)?, output }).on(isa).on_images(arguments, dims)
        }
        "softmax" => softmax(arguments)?.on_rows(arguments),
        _ => None,
    }
}

fn activation(arguments: &Arguments<'_, '_>, zero_point: &str) -> Option<Output> {
    arguments.activation([zero_point, "activation_min", "activation_max"])
}

fn input_zero_point(arguments: &Arguments<'_, '_>) -> Option<i8> {
    (-arguments.int::<i16>("input_offset")?).try_into().ok()
}

/// Weights are `[out, height, width, in]`, or `[1, height, width, out]` if depthwise.
fn convolution(arguments: &Arguments<'_, '_>, dims: Dims, is_depthwise: bool, isa: Isa) -> Option<Layer> {
    let &[first, height, width, last] = arguments.constant("weight")?.meta().shape() else { return None };
    let geometry = Geometry {
        taps: [height, width],
        stride: arguments.pair("stride")?,
        dilation: arguments.pair("dilation")?,
        padding: arguments.pair("padding")?,
    };
    let window = arguments.window(dims, &geometry)?;
    let plan = Convolution {
        window,
        channels: if is_depthwise { last } else { first },
        groups: if is_depthwise { window.channels } else { window.channels / last },
        input_zero_point: input_zero_point(arguments)?,
        output: activation(arguments, "output_offset")?,
    };
    let weights = arguments.elements::<i8>("weight")?;
    let [channel_stride, depth_stride] = if is_depthwise { [1, plan.channels] } else { [plan.k(), 1] };
    let multipliers = arguments.elements("requantize_multipliers")?;
    let shifts = arguments.elements("requantize_shifts")?;
    let scales: Vec<_> =
        multipliers.iter().zip(shifts).map(|(&multiplier, &shift)| Scale { multiplier, shift }).collect();
    let filters = Filters {
        weight: &|channel, k| weights[channel * channel_stride + k * depth_stride],
        biases: &arguments.elements_or_zeros("bias", plan.channels)?,
        scales: &scales,
    };
    Some(Layer::convolution(plan, &filters, isa))
}

fn linear(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Layer> {
    if arguments.int::<i64>("filter_offset")? != 0 {
        return None;
    }
    // The exporter folds both the bias and the input's offset into `kernel_sum`.
    let is_folded = *arguments.arg("kernel_sum") != Arg::None;
    let plan = Convolution {
        window: arguments.rows()?,
        channels: *arguments.output()?.shape().last()?,
        groups: 1,
        input_zero_point: if is_folded { 0 } else { input_zero_point(arguments)? },
        output: activation(arguments, "output_offset")?,
    };
    let only = |name: &str| i32::try_from(*arguments.arg(name).ints()?.first()?).ok();
    let scale = Scale { multiplier: only("requantize_multipliers")?, shift: only("requantize_shifts")? };
    let weights = arguments.elements::<i8>("weights")?;
    let filters = Filters {
        weight: &|channel, k| weights[channel * plan.window.channels + k],
        biases: &arguments.elements_or_zeros(if is_folded { "kernel_sum" } else { "bias" }, plan.channels)?,
        scales: &vec![scale; plan.channels],
    };
    Some(Layer::convolution(plan, &filters, isa))
}

fn add(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Layer> {
    let plan = Add {
        zero_points: [arguments.int("self_zero_point")?, arguments.int("other_zero_point")?],
        scales: [arguments.scale("self_")?, arguments.scale("other_")?],
        scale: arguments.scale("output_")?,
        output: activation(arguments, "output_zero_point")?,
    };
    Some(Layer::add(plan, isa))
}

fn multiply(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    Some(Layer::new(Multiply {
        zero_points: [arguments.int("self_zero_point")?, arguments.int("other_zero_point")?],
        scale: arguments.scale("output_")?,
        zero_point: arguments.int("output_zero_point")?,
    }))
}

/// The check has made sure that the shift is from -63 to 31.
fn to_float(Scale { multiplier, shift }: Scale) -> f32 {
    multiplier as f32 * f32::from_bits(((127 + shift - 31) as u32) << 23)
}

fn average_pool(arguments: &Arguments<'_, '_>, dims: Dims) -> Option<Layer> {
    Some(Layer::new(AveragePool {
        window: arguments.pooling_window(dims)?,
        scale: to_float(arguments.scale("")?),
        zero_point: arguments.int("zero_point")?,
    }))
}

fn softmax(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    /// CMSIS-NN scales the input to 5 integer bits, which leaves 26 of fraction.
    const ONE: f32 = (1 << 26) as f32;
    let shape = arguments.output()?.shape();
    let dim = wrap_dim(arguments.int("dim")?, shape.len())?;
    Some(Layer::new(Softmax {
        len: shape[dim],
        inner: shape[dim + 1..].iter().product(),
        scale: to_float(arguments.scale("input_")?) / ONE,
        zero_point: arguments.int("input_zero_point")?,
    }))
}
