//! The float32 operators of convolutional networks. Their general kernels would take far more flash.

use rushlight::DType::F32;
use rushlight::internal::graph::ir::{Arg, Graph, NodeId, Op, wrap_dim};
use rushlight::internal::micro::{
    Activation, Axis, FloatAdd, FloatAveragePool, FloatClamp, FloatConvolution, FloatDepthwise, FloatMaxPool,
    FloatMultiply, FloatSoftmax, Window, pack,
};

use super::arguments::{Arguments, Dims};
use super::{Layer, Lowered};

const IMAGES: Dims = Dims::ChannelsFirst;

pub fn lower(arguments: &Arguments<'_, '_>) -> Option<Lowered> {
    let graph = arguments.graph;
    let node = arguments.node;
    arguments.converts(F32, F32).then_some(())?;
    let (absorbed, activation) = next_activation(graph, node).unzip();
    let activation = activation.unwrap_or_default();
    let activated = |lowered: Option<Lowered>| Some(Lowered { absorbed, ..lowered? });
    let has_other = || arguments.arg("other").value().and_then(|other| graph.dtype(other)) == Some(F32);
    match graph[node].op {
        Op::FusedConvolution if arguments.arg("transposed").is(0.0) => {
            let layer = convolution(arguments, arguments.convolution_window()?, arguments.int("groups")?, activation)?;
            activated(layer.on_images(arguments, IMAGES))
        }
        Op::FusedLinear => activated(convolution(arguments, arguments.rows()?, 1, activation)?.on_rows(arguments)),
        Op::Add if has_other() && arguments.arg("alpha").is(1.0) => {
            activated(Layer::new(FloatAdd { activation }).elementwise(arguments, Some("other")))
        }
        Op::Mul if has_other() => Layer::new(FloatMultiply).elementwise(arguments, Some("other")),
        Op::Relu | Op::Clamp => {
            Layer::new(FloatClamp { activation: bounds(graph, node)? }).elementwise(arguments, None)
        }
        Op::FusedMaxPool => {
            Layer::new(FloatMaxPool { window: arguments.pooling_window(IMAGES)? }).on_images(arguments, IMAGES)
        }
        Op::AvgPool => average_pool(arguments)?.on_images(arguments, IMAGES),
        Op::Mean => mean(arguments)?.on_images(arguments, IMAGES),
        Op::Softmax => {
            let shape = arguments.output()?.shape();
            let dim = wrap_dim(arguments.int("dim")?, shape.len())?;
            Layer::new(FloatSoftmax { len: *shape.get(dim)?, inner: shape[dim + 1..].iter().product() })
                .on_rows(arguments)
        }
        _ => None,
    }
}

/// Makes a transposed convolution plain again. It has no layer, and the plain kernel is the smaller.
pub fn unfuse(graph: &mut Graph<'_>, node: NodeId) {
    let arguments = Arguments::new(graph, node);
    if graph[node].op == Op::FusedConvolution && !arguments.arg("transposed").is(0.0) {
        let names =
            ["input", "weight", "bias", "stride", "padding", "dilation", "transposed", "output_padding", "groups"];
        let args = names.map(|name| arguments.arg(name).clone()).into();
        graph.replace(node, Op::Convolution, args);
    }
}

/// The ReLU or the clamp that is all that reads a node's result.
fn next_activation(graph: &Graph<'_>, node: NodeId) -> Option<(NodeId, Activation)> {
    let result = graph[node].output()?;
    let user = graph.sole_user(result).filter(|&user| graph[user].block == graph[node].block)?;
    graph.are_alike(result, graph[user].output()?).then_some((user, bounds(graph, user)?))
}

/// Of a ReLU, or of a clamp whose bounds are finite.
fn bounds(graph: &Graph<'_>, node: NodeId) -> Option<Activation> {
    let bound = |position: usize| match graph[node].arg(position) {
        Arg::None => Some(None),
        arg => Some(arg.scalar()?.to_f64() as f32).filter(|bound| bound.is_finite()).map(Some),
    };
    match graph[node].op {
        Op::Relu => Some(Activation { least: Some(0.0), most: None }),
        Op::Clamp => Some(Activation { least: bound(1)?, most: bound(2)? }),
        _ => None,
    }
}

/// A `fused::convolution` or a `fused::linear`, which have no epilogues here.
fn convolution(arguments: &Arguments<'_, '_>, window: Window, groups: usize, activation: Activation) -> Option<Layer> {
    let is_bare = *arguments.arg("residual") == Arg::None && arguments.arg("steps").ints()?.is_empty();
    // The layers skip the padding, which an infinite weight would turn into NaN.
    let is_finite = arguments.elements::<f32>("weight")?.iter().all(|weight| weight.is_finite());
    (is_bare && is_finite).then_some(())?;
    let (channels, weight) = arguments.filters::<f32>(&window)?;
    let biases = arguments.elements_or_zeros("bias", channels)?;
    let mut packed = Vec::new();
    let layer = if groups == channels && groups == window.channels {
        let plan = FloatDepthwise { window, activation };
        pack::float_depthwise(&plan, &weight, &biases, &mut packed);
        Layer::new(plan)
    } else {
        let plan = FloatConvolution { window, channels, groups, activation };
        pack::float_convolution(&plan, &weight, &biases, &mut packed);
        Layer::new(plan)
    };
    Some(layer.with_weights(packed))
}

fn average_pool(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    (arguments.arg("ceil_mode").is(0.0) && *arguments.arg("divisor_override") == Arg::None).then_some(())?;
    let counts_padding = arguments.arg("count_include_pad").is(1.0);
    Some(Layer::new(FloatAveragePool { window: arguments.pooling_window(IMAGES)?, counts_padding }))
}

/// A mean over all of an image's pixels.
fn mean(arguments: &Arguments<'_, '_>) -> Option<Layer> {
    let (_, input) = arguments.input().filter(|(_, meta)| !meta.is_empty())?;
    let [images, height, width, channels] = IMAGES.sizes(input)?;
    let dims = arguments.arg("dim").ints()?;
    let mut dims = dims.iter().map(|&dim| wrap_dim(dim, input.rank())).collect::<Option<Vec<_>>>()?;
    dims.sort_unstable();
    let whole = |size: usize| Axis { output_size: 1, taps: size, ..Axis::pointwise(size) };
    let window = Window { images, rows: whole(height), columns: whole(width), channels };
    dims.into_iter().eq(2..input.rank()).then(|| Layer::new(FloatAveragePool { window, counts_padding: false }))
}
