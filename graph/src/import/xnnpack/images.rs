//! The nodes that work on images. Theirs are `[N, H, W, C]`, so each is permuted on the way in and out, and the passes
//! turn those permutations into views.

use alloc::vec;

use rushlight_runtime::Result;

use super::builder::Builder;
use super::damaged;
use super::format::{Kind, Node};
use super::schema::{arg_max_pooling, convolution, pooling, resize, unary, window};
use super::tensors::Tensors;
use crate::ir::{Arg, Op, ValueId};

const TO_NCHW: &[usize] = &[0, 3, 1, 2];
const TO_NHWC: &[usize] = &[0, 2, 3, 1];

/// Asks for TensorFlow's padding or resizing, which ExecuTorch never does.
const LIKE_TENSORFLOW: u32 = 4;
const ALIGNS_CORNERS: u32 = 8;

pub fn append(tensors: &mut Tensors<'_, '_>, node: &Node) -> Result<()> {
    let (input_field, output_field) = match node.kind {
        Ok(Kind::Conv2d | Kind::DepthwiseConv2d | Kind::ConvTranspose2d) => {
            (convolution::INPUT_ID, convolution::OUTPUT_ID)
        }
        Ok(Kind::AvgPooling2d | Kind::MaxPooling2d) => (pooling::INPUT_ID, pooling::OUTPUT_ID),
        Ok(Kind::ArgMaxPooling2d) => return arg_max(tensors, node),
        Ok(Kind::ResizeBilinear2d) => (resize::INPUT_ID, resize::OUTPUT_ID),
        _ => (unary::INPUT_ID, unary::OUTPUT_ID),
    };
    let [input] = node.fields(input_field);
    let [output, flags] = node.fields(output_field);
    if flags & LIKE_TENSORFLOW != 0 {
        return Err(damaged("has a node that pads or resizes as TensorFlow does"));
    }
    let image = tensors.read_permuted(input, TO_NCHW)?;
    let builder = &mut tensors.builder;
    let result = match node.kind {
        Ok(Kind::AvgPooling2d) => average_pool(builder, image, &Window::new(node))?,
        Ok(Kind::MaxPooling2d) => max_pool(builder, image, &Window::new(node))?,
        Ok(Kind::GlobalAvgPooling2d) => {
            builder.call(Op::Mean.name(), [image.into(), Arg::from_ints(&[2, 3]), Arg::from_bool(true), Arg::None])?
        }
        Ok(Kind::ResizeBilinear2d) => {
            let size = Arg::from_sizes(&pair(node, resize::NEW_HEIGHT));
            let aligns_corners = Arg::from_bool(flags & ALIGNS_CORNERS != 0);
            builder.call("aten::upsample_bilinear2d.vec_out", [image.into(), size, aligns_corners, Arg::None])?
        }
        _ => convolution(tensors, node, image)?,
    };
    tensors.write_permuted(output, result, node.clamp, TO_NHWC)
}

fn pair(node: &Node, first: usize) -> [usize; 2] {
    node.fields(first).map(|field| field as usize)
}

/// The fields that convolutions and pools start with, each by height and width.
struct Window {
    before: [usize; 2],
    after: [usize; 2],
    size: [usize; 2],
    stride: [usize; 2],
    dilation: [usize; 2],
}

impl Window {
    fn new(node: &Node) -> Self {
        let [top, right, bottom, left] = node.fields(window::PADDING_TOP).map(|field| field as usize);
        Self {
            before: [top, left],
            after: [bottom, right],
            size: pair(node, window::KERNEL_HEIGHT),
            stride: pair(node, window::STRIDE_HEIGHT),
            dilation: pair(node, window::DILATION_HEIGHT),
        }
    }

    fn is_symmetric(&self) -> bool {
        self.before == self.after
    }
}

fn convolution(tensors: &mut Tensors<'_, '_>, node: &Node, mut image: ValueId) -> Result<ValueId> {
    let [groups] = node.fields(convolution::GROUPS);
    let [weight, bias] = node.fields(convolution::FILTER_ID);
    let mut window = Window::new(node);
    let is_transposed = node.kind == Ok(Kind::ConvTranspose2d);
    let weight = match node.kind {
        // `[1, H, W, filters]`
        Ok(Kind::DepthwiseConv2d) => tensors.read_permuted(weight, &[3, 0, 1, 2])?,
        Ok(Kind::ConvTranspose2d) => transposed_weight(tensors, weight, groups.into())?,
        // `[filters, H, W, channels]`
        _ => tensors.read_permuted(weight, TO_NCHW)?,
    };
    let dtype = tensors.builder.meta(image)?.dtype();
    let weight = tensors.builder.cast(weight, dtype)?;
    let bias = tensors.read_optional(bias, dtype)?;
    if !window.is_symmetric() {
        if is_transposed {
            return Err(damaged("has a transposed convolution with asymmetric padding"));
        }
        image = tensors.builder.pad(image, &window.before, &window.after, 0.0)?;
        window.before = [0; 2];
    }
    let output_padding = if is_transposed { pair(node, convolution::ADJUSTMENT_HEIGHT) } else { [0; 2] };
    let [stride, padding, dilation, output_padding] =
        [window.stride, window.before, window.dilation, output_padding].map(|list| Arg::from_sizes(&list));
    let is_transposed = Arg::from_bool(is_transposed);
    let groups = Arg::from_int(groups.into());
    let args =
        [image.into(), weight.into(), bias.into(), stride, padding, dilation, is_transposed, output_padding, groups];
    tensors.builder.call(Op::Convolution.name(), args)
}

/// From `[groups * filters, H, W, channels]` to PyTorch's `[groups * channels, filters, H, W]`.
fn transposed_weight(tensors: &mut Tensors<'_, '_>, id: u32, groups: i64) -> Result<ValueId> {
    let weight = tensors.read(id)?;
    let builder = &mut tensors.builder;
    let [height, width, channels] = [1, 2, 3].map(|dim| builder.meta(weight).map(|meta| meta.size(dim) as i64));
    let (height, width, channels) = (height?, width?, channels?);
    let grouped = builder.reshape(weight, &[groups, -1, height, width, channels])?;
    let swapped = builder.permute(grouped, &[0, 4, 1, 2, 3])?;
    builder.reshape(swapped, &[groups.saturating_mul(channels), -1, height, width])
}

/// The padding does not count.
fn average_pool(builder: &mut Builder<'_, '_>, image: ValueId, window: &Window) -> Result<ValueId> {
    if !window.is_symmetric() {
        return Err(damaged("has an average pool with asymmetric padding"));
    }
    let [size, stride, padding] = [window.size, window.stride, window.before].map(|list| Arg::from_sizes(&list));
    builder.call(
        Op::AvgPool.name(),
        [image.into(), size, stride, padding, Arg::from_bool(false), Arg::from_bool(false), Arg::None],
    )
}

/// The exporter spells `ceil_mode` as further padding after the image.
fn max_pool(builder: &mut Builder<'_, '_>, mut image: ValueId, window: &Window) -> Result<ValueId> {
    let input = builder.tensor_type(image)?;
    let is_ceiling = |axis: usize| {
        let reach = window.dilation[axis].checked_mul(window.size[axis].checked_sub(1)?)?.checked_add(1)?;
        let start = input.meta.size(axis + 2).checked_add(window.before[axis])?;
        let stride = window.stride[axis];
        let last = start.checked_add(window.after[axis])?.checked_sub(reach)?.checked_div(stride)?;
        let ceiling = start.checked_add(window.before[axis])?.checked_sub(reach)?.div_ceil(stride);
        // PyTorch drops a window that would start after the image.
        Some(last == if ceiling.checked_mul(stride)? >= start { ceiling.checked_sub(1)? } else { ceiling })
    };
    let ceil_mode = !window.is_symmetric() && input.is_static() && [0, 1].map(is_ceiling) == [Some(true); 2];
    let mut padding = window.before;
    if !window.is_symmetric() && !ceil_mode {
        image = builder.pad(image, &window.before, &window.after, f32::NEG_INFINITY)?;
        padding = [0; 2];
    }
    let [size, stride, padding, dilation] =
        [window.size, window.stride, padding, window.dilation].map(|list| Arg::from_sizes(&list));
    let [values, _] = builder
        .call_for(Op::MaxPool.name(), vec![image.into(), size, stride, padding, dilation, Arg::from_bool(ceil_mode)])?;
    Ok(values)
}

/// The exporter spells `max(dim)` as a pool of whole rows or columns.
fn arg_max(tensors: &mut Tensors<'_, '_>, node: &Node) -> Result<()> {
    let [input, values_id, indices_id] = node.fields(arg_max_pooling::INPUT_ID);
    let image = tensors.read(input)?;
    let meta = tensors.builder.meta(image)?;
    let dim = match (node.fields(window::PADDING_TOP), pair(node, window::KERNEL_HEIGHT)) {
        ([0, 0, 0, 0], [height, 1]) if height == meta.size(1) => 1,
        ([0, 0, 0, 0], [1, width]) if width == meta.size(2) => 2,
        _ => return Err(damaged("has a pool with indices whose window is neither a row nor a column")),
    };
    let [values, indices] =
        tensors.builder.call_for("aten::max.dim_max", vec![image.into(), Arg::from_int(dim), Arg::from_bool(true)])?;
    tensors.define(indices_id, indices)?;
    tensors.write(values_id, values, node.clamp)
}
