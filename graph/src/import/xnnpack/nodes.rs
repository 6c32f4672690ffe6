//! Each kind of node as ATen operators. Those that work on images are in [`images`](super::images).

use alloc::vec::Vec;

use rushlight_runtime::{Error, ErrorKind, Result};

use super::builder::Builder;
use super::format::{Kind, Node};
use super::schema::{activation, constant_pad, reshape, slice, unary};
use super::tensors::Tensors;
use super::{BACKEND, damaged, images};
use crate::ir::{Arg, Op, ValueId};

/// Says that a linear layer's weight is `[K, N]`, or that a matmul's B is `[N, K]`.
const TRANSPOSED_WEIGHTS: u32 = 1;

pub fn append(tensors: &mut Tensors<'_, '_>, node: &Node) -> Result<()> {
    use Kind::*;
    let unknown =
        |kind: u8| Error::new(ErrorKind::OperatorMissing, BACKEND, "has a node of the unknown kind {}").with(kind);
    let (output, value) = match node.kind.map_err(unknown)? {
        Conv2d | DepthwiseConv2d | ConvTranspose2d | AvgPooling2d | MaxPooling2d | GlobalAvgPooling2d
        | ArgMaxPooling2d | ResizeBilinear2d => return images::append(tensors, node),
        kind @ (Add | Subtract | Multiply | Div | Minimum | Maximum | Prelu | BatchMatrixMultiply) => {
            let [a, b, output, flags] = node.leading_fields();
            let (a, b) = (tensors.read(a)?, tensors.read(b)?);
            // A constant may be in float32 beside activations in half precision.
            let dtype = tensors.builder.meta(if tensors.builder.0.data(a).is_some() { b } else { a })?.dtype();
            let (a, b) = (tensors.builder.cast(a, dtype)?, tensors.builder.cast(b, dtype)?);
            (output, binary(&mut tensors.builder, kind, a, b, flags)?)
        }
        FullyConnected => fully_connected(tensors, node)?,
        Attention => attention(tensors, node)?,
        Concatenate2 => concatenate(tensors, node, 2)?,
        Concatenate3 => concatenate(tensors, node, 3)?,
        Concatenate4 => concatenate(tensors, node, 4)?,
        Concatenate5 => concatenate(tensors, node, 5)?,
        kind => {
            let [input, output] = node.fields(match kind {
                Elu | LeakyRelu => activation::INPUT_ID,
                Transpose | Reshape => reshape::INPUT_ID,
                ConstantPad => constant_pad::INPUT_ID,
                Slice => slice::INPUT_ID,
                _ => unary::INPUT_ID,
            });
            let input = tensors.read(input)?;
            (output, unary(&mut tensors.builder, kind, node, input)?)
        }
    };
    tensors.write(output, value, node.clamp)
}

fn binary(builder: &mut Builder<'_, '_>, kind: Kind, a: ValueId, b: ValueId, flags: u32) -> Result<ValueId> {
    let operands = [a.into(), b.into()];
    match kind {
        Kind::Add => builder.call(Op::Add.name(), [a.into(), b.into(), Arg::from_int(1)]),
        Kind::Subtract => builder.call(Op::Sub.name(), [a.into(), b.into(), Arg::from_int(1)]),
        Kind::Multiply => builder.call(Op::Mul.name(), operands),
        Kind::Div => builder.call(Op::Div.name(), operands),
        Kind::Minimum => builder.call(Op::Minimum.name(), operands),
        Kind::Maximum => builder.call(Op::Maximum.name(), operands),
        Kind::Prelu => {
            let is_positive = builder.call("aten::gt.Scalar_out", [a.into(), Arg::from_int(0)])?;
            let sloped = builder.call(Op::Mul.name(), operands)?;
            builder.call(Op::Where.name(), [is_positive.into(), a.into(), sloped.into()])
        }
        _ if flags & !TRANSPOSED_WEIGHTS != 0 => Err(damaged("has a batched matmul with unknown flags")),
        _ => {
            let b = if flags == TRANSPOSED_WEIGHTS { builder.permute(b, &[0, 2, 1])? } else { b };
            builder.call(Op::Bmm.name(), [a.into(), b.into()])
        }
    }
}

fn unary(builder: &mut Builder<'_, '_>, kind: Kind, node: &Node, input: ValueId) -> Result<ValueId> {
    let x = || Arg::from(input);
    let float = |field| f32::from_bits(node.fields::<1>(field)[0]);
    let [first_list, second_list] = &node.lists;
    let name = match kind {
        Kind::Abs => Op::Abs.name(),
        Kind::Ceiling => "aten::ceil.out",
        Kind::Cos => "aten::cos.out",
        Kind::Exp => Op::Exp.name(),
        Kind::Floor => "aten::floor.out",
        Kind::Log => "aten::log.out",
        Kind::Negate => Op::Neg.name(),
        Kind::ReciprocalSquareRoot => Op::Rsqrt.name(),
        Kind::Sigmoid => Op::Sigmoid.name(),
        Kind::Sin => "aten::sin.out",
        Kind::SquareRoot => Op::Sqrt.name(),
        Kind::Tanh => Op::Tanh.name(),
        Kind::Square => return builder.call(Op::Mul.name(), [x(), x()]),
        Kind::Gelu => return builder.call(Op::Gelu.name(), [x(), Arg::Str("none")]),
        Kind::ApproxGelu => return builder.call(Op::Gelu.name(), [x(), Arg::Str("tanh")]),
        Kind::LeakyRelu => {
            return builder.call(Op::LeakyRelu.name(), [x(), Arg::from_float(float(activation::ALPHA).into())]);
        }
        Kind::Elu => {
            return builder.call(
                "aten::elu.out",
                [x(), Arg::from_float(float(activation::ALPHA).into()), Arg::from_int(1), Arg::from_int(1)],
            );
        }
        Kind::Hardswish => return hardswish(builder, input),
        Kind::Softmax => return builder.call(Op::Softmax.name(), [x(), Arg::from_int(-1), Arg::from_bool(false)]),
        Kind::Transpose => return builder.permute(input, first_list),
        Kind::ConstantPad => return builder.pad(input, first_list, second_list, float(constant_pad::PADDING_VALUE)),
        Kind::Slice => return slice(builder, input, first_list, second_list),
        Kind::Reshape => {
            let sizes: Vec<i64> = first_list.iter().map(|&size| if size == 0 { -1 } else { size as i64 }).collect();
            return builder.reshape(input, &sizes);
        }
        // `Clamp`, `Convert` and `Copy`, which do only what writing any result does.
        _ => return Ok(input),
    };
    builder.call(name, [x()])
}

fn hardswish(builder: &mut Builder<'_, '_>, input: ValueId) -> Result<ValueId> {
    let shifted = builder.call("aten::add.Scalar_out", [input.into(), Arg::from_int(3), Arg::from_int(1)])?;
    let gate = builder.clamp(shifted, [0.0, 6.0])?;
    let product = builder.call(Op::Mul.name(), [input.into(), gate.into()])?;
    builder.call("aten::div.Scalar_out", [product.into(), Arg::from_int(6)])
}

fn slice(builder: &mut Builder<'_, '_>, mut value: ValueId, offsets: &[usize], sizes: &[usize]) -> Result<ValueId> {
    let whole = builder.meta(value)?;
    for (dim, (&offset, &size)) in offsets.iter().zip(sizes).enumerate() {
        // A size of 0 is all the rest.
        let end = if size == 0 { i64::MAX } else { offset as i64 + size as i64 };
        if offset > 0 || end < whole.size(dim) as i64 {
            let [dim, start, end, step] = [dim as i64, offset as i64, end, 1].map(Arg::from_int);
            value = builder.call(Op::Slice.name(), [value.into(), dim, start, end, step])?;
        }
    }
    Ok(value)
}

fn concatenate(tensors: &mut Tensors<'_, '_>, node: &Node, count: usize) -> Result<(u32, ValueId)> {
    let [axis, first, second, third, fourth, output, _flags, fifth] = node.leading_fields();
    let parts = [first, second, third, fourth, fifth].into_iter().take(count).map(|id| tensors.read(id).map(Some));
    let parts = Arg::Tensors(parts.collect::<Result<_>>()?);
    Ok((output, tensors.builder.call(Op::Cat.name(), [parts, Arg::from_int(axis.cast_signed().into())])?))
}

fn fully_connected(tensors: &mut Tensors<'_, '_>, node: &Node) -> Result<(u32, ValueId)> {
    let [input, weight, bias, output, flags] = node.leading_fields();
    let input = tensors.read(input)?;
    let dtype = tensors.builder.meta(input)?.dtype();
    let weight = tensors.read_permuted(weight, if flags & TRANSPOSED_WEIGHTS == 0 { &[] } else { &[1, 0] })?;
    let weight = tensors.builder.cast(weight, dtype)?;
    let bias = tensors.read_optional(bias, dtype)?;
    Ok((output, tensors.builder.call(Op::Linear.name(), [input.into(), weight.into(), bias.into()])?))
}

/// The scale is a vector, by which each query is multiplied.
fn attention(tensors: &mut Tensors<'_, '_>, node: &Node) -> Result<(u32, ValueId)> {
    let [query, key, value, scale, mask, output] = node.leading_fields();
    let query = tensors.read(query)?;
    let queries = tensors.builder.meta(query)?;
    let scale = tensors.read_optional(scale, queries.dtype())?;
    let query = tensors.builder.call(Op::Mul.name(), [query.into(), scale.into()])?;
    // Keys and values that all heads share have no dim for the heads.
    let [key, value] = [key, value].map(|id| {
        let shared = tensors.read(id)?;
        let has_heads = tensors.builder.meta(shared)?.rank() == queries.rank();
        if has_heads {
            Ok(shared)
        } else {
            tensors.builder.call(Op::Unsqueeze.name(), [shared.into(), Arg::from_int(-3)])
        }
    });
    let mask = tensors.read_optional(mask, queries.dtype())?;
    let args = [query.into(), key?.into(), value?.into(), mask.into(), Arg::from_float(1.0), Arg::from_bool(false)];
    Ok((output, tensors.builder.call(Op::FusedAttention.name(), args)?))
}
