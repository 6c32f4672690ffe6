//! The int8 operators that the `quantize` pass makes of PT2E's and XNNPACK's patterns.
//!
//! Their scales are float32, and become fixed-point here, so a result that is near a tie may differ by one step.

use rushlight::DType::{F32, I8};
use rushlight::internal::micro::pack::Filters;
use rushlight::internal::micro::{
    Add, Convolution, Dequantize, Isa, MaxPool, Output, Quantize, RescaledAveragePool, Scale, Window,
};

use super::arguments::{Arguments, Dims};
use super::layers::is_moderate;
use super::{Layer, Lowered};

const OUTPUT: [&str; 3] = ["out_zero_point", "out_min", "out_max"];
const IMAGES: Dims = Dims::ChannelsFirst;

pub fn lower(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Lowered> {
    match arguments.operator() {
        "quantized_decomposed::quantize_per_tensor.out" if arguments.converts(F32, I8) => quantize(arguments, isa),
        "quantized_decomposed::dequantize_per_tensor.out" if arguments.converts(I8, F32) => dequantize(arguments, isa),
        _ if !arguments.converts(I8, I8) => None,
        "quantized_decomposed::add.out" => add(arguments, isa)?.elementwise(arguments, Some("b")),
        "fused::quantized_linear.out" => with_filters(arguments, arguments.rows()?, 1, isa)?.on_rows(arguments),
        "fused::quantized_convolution.out" => {
            with_filters(arguments, arguments.convolution_window()?, arguments.int("groups")?, isa)?
                .on_images(arguments, IMAGES)
        }
        "fused::quantized_avg_pool2d.out" => average_pool(arguments, isa)?.on_images(arguments, IMAGES),
        "fused::quantized_max_pool2d.out" => {
            let output = Output { zero_point: 0, least: i8::MIN, most: i8::MAX };
            Layer::new(MaxPool { window: arguments.pooling_window(IMAGES)?, output })
                .on(isa)
                .on_images(arguments, IMAGES)
        }
        _ => None,
    }
}

pub fn quantize(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Lowered> {
    let output = arguments.activation(["zero_point", "quant_min", "quant_max"])?;
    let plan = Quantize { factor: arguments.float("scale")?.recip() as f32, output };
    Layer::quantize(plan, isa)?.elementwise(arguments, None)
}

pub fn dequantize(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Lowered> {
    let plan =
        Dequantize { scale: arguments.float("scale")? as f32, zero_point: arguments.int::<i16>("zero_point")?.into() };
    Layer::dequantize(plan, isa)?.elementwise(arguments, None)
}

fn add(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Layer> {
    let scale = |name: &str| arguments.float(name).filter(|&scale| is_moderate(scale as f32));
    let [a, b, out] = [scale("a_scale")?, scale("b_scale")?, scale("out_scale")?];
    let unit = 2.0 * a.max(b);
    // Past this, the terms' fraction would be too coarse for the output.
    if unit / out > 256.0 || arguments.graph.dtype(arguments.arg("b").value()?) != Some(I8) {
        return None;
    }
    let plan = Add {
        zero_points: [arguments.int::<i8>("a_zero_point")?.into(), arguments.int::<i8>("b_zero_point")?.into()],
        scales: [Scale::nearest(a / unit), Scale::nearest(b / unit)],
        scale: Scale::nearest(unit / out / f64::from(1 << Add::FRACTION)),
        output: arguments.activation(["out_zero_point", "out_quant_min", "out_quant_max"])?,
    };
    Some(Layer::add(plan, isa))
}

fn average_pool(arguments: &Arguments<'_, '_>, isa: Isa) -> Option<Layer> {
    let plan = RescaledAveragePool {
        window: arguments.pooling_window(IMAGES)?,
        counts_padding: arguments.arg("count_include_pad").is(1.0),
        input_zero_point: arguments.int("input_zero_point")?,
        quantize: Quantize { factor: arguments.float("scale")? as f32, output: arguments.activation(OUTPUT)? },
    };
    is_moderate(plan.quantize.factor).then(|| Layer::new(plan).on(isa))
}

fn with_filters(arguments: &Arguments<'_, '_>, window: Window, groups: usize, isa: Isa) -> Option<Layer> {
    let (channels, stored) = arguments.filters::<i8>(&window)?;
    let plan = Convolution {
        window,
        channels,
        groups,
        input_zero_point: arguments.int("input_zero_point")?,
        output: arguments.activation(OUTPUT)?,
    };
    let reals = arguments.elements::<f32>("scales")?.iter().zip(arguments.elements::<f32>("bias")?);
    let channels: Vec<_> =
        reals.map(|(&scale, &bias)| Channel::new(scale.into(), bias.into())).collect::<Option<_>>()?;
    let filters = Filters {
        weight: &|channel, k| (f64::from(stored(channel, k)) * channels[channel].weight_factor).round() as i8,
        biases: &channels.iter().map(|channel| channel.bias).collect::<Vec<_>>(),
        scales: &channels.iter().map(|channel| channel.scale).collect::<Vec<_>>(),
    };
    Some(Layer::convolution(plan, &filters, isa))
}

/// `sum * scale + bias`, as `(sum * weight_factor + bias) * scale` in integers.
struct Channel {
    weight_factor: f64,
    bias: i32,
    scale: Scale,
}

impl Channel {
    /// A larger bias would leave the sum too little room in an int32.
    const LARGEST_BIAS: f64 = (1 << 29) as f64;

    /// From here up a sum could overflow as it is scaled, and rounding the bias to its unit would show.
    const LARGEST_SCALE: f64 = 1.0;

    fn new(scale: f64, bias: f64) -> Option<Self> {
        if !(scale.abs() < Self::LARGEST_SCALE && bias.abs() < Self::LARGEST_BIAS / 4.0) {
            return None;
        }
        // A filter of nearly zero has so fine a scale that its bias does not fit. It gets a coarser one.
        let finest = (bias.abs() / Self::LARGEST_BIAS).max(f64::MIN_POSITIVE);
        let unit = if scale.abs() < finest { finest } else { scale };
        Some(Self { weight_factor: scale / unit, bias: (bias / unit).round() as i32, scale: Scale::nearest(unit) })
    }
}
