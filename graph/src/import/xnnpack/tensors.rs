//! A subgraph's tensors as values. A node reads and writes floats, however its tensors are quantized.

use alloc::collections::BTreeMap;
use alloc::vec;

use rushlight_runtime::{DType, Error, ErrorKind, Result};

use super::builder::{Builder, dtype_arg};
use super::format::{Constant, NO_VALUE, Quantization, Subgraph, Tensor};
use super::{BACKEND, damaged};
use crate::ir::{Arg, Graph, Op, ValueId};

pub struct Tensors<'a, 'p> {
    pub builder: Builder<'a, 'p>,
    subgraph: &'a Subgraph<'p>,
    /// As they are stored. One that is quantized per token has been dequantized again.
    values: BTreeMap<u32, ValueId>,
}

fn bytes(constant: Constant<'_>) -> Result<&[u8]> {
    match constant {
        Constant::Found(bytes) => Ok(bytes),
        Constant::Missing(_) => {
            Err(Error::new(ErrorKind::OperatorMissing, BACKEND, "has weights in a .ptd file that was not given"))
        }
    }
}

fn dtype(tensor: &Tensor<'_>) -> Result<DType> {
    tensor
        .dtype()
        .map_err(|name| Error::new(ErrorKind::OperatorMissing, name, "is not supported in the XNNPACK delegate"))
}

/// The arguments `quant_min`, `quant_max` and `dtype`.
fn range(dtype: DType) -> [Arg<'static>; 3] {
    let (least, most) = match dtype {
        DType::U8 => (u8::MIN.into(), u8::MAX.into()),
        DType::I8 => (i8::MIN.into(), i8::MAX.into()),
        _ => (i32::MIN, i32::MAX),
    };
    [Arg::from_int(least.into()), Arg::from_int(most.into()), dtype_arg(dtype)]
}

impl<'a, 'p> Tensors<'a, 'p> {
    pub fn new(graph: &'a mut Graph<'p>, subgraph: &'a Subgraph<'p>) -> Self {
        Self { builder: Builder(graph), subgraph, values: BTreeMap::new() }
    }

    fn tensor(&self, id: u32) -> Result<&'a Tensor<'p>> {
        self.subgraph.tensors.get(&id).ok_or_else(|| damaged("has a node that names an unknown tensor"))
    }

    /// Gives a tensor its value, as it is stored.
    pub fn define(&mut self, id: u32, value: ValueId) -> Result<()> {
        self.tensor(id)?;
        self.values.insert(id, value);
        Ok(())
    }

    /// A tensor as it is stored.
    pub fn stored(&mut self, id: u32) -> Result<ValueId> {
        if let Some(&value) = self.values.get(&id) {
            return Ok(value);
        }
        let tensor = self.tensor(id)?;
        let constant = tensor.constant.ok_or_else(|| damaged("reads a tensor before any node writes it"))?;
        let value = match *tensor.dims {
            [rows, columns] if tensor.is_int4() => {
                self.builder.constant(DType::U8, &[rows, columns.div_ceil(2)], bytes(constant)?)?
            }
            _ if tensor.is_int4() => return Err(damaged("has a tensor of 4 bits that is no matrix")),
            _ => self.builder.constant(dtype(tensor)?, &tensor.dims, bytes(constant)?)?,
        };
        self.values.insert(id, value);
        Ok(value)
    }

    /// A tensor as floats.
    pub fn read(&mut self, id: u32) -> Result<ValueId> {
        self.read_permuted(id, &[])
    }

    /// An operand that may be absent, as floats of `dtype`.
    pub fn read_optional(&mut self, id: u32, dtype: DType) -> Result<Option<ValueId>> {
        if id == NO_VALUE {
            return Ok(None);
        }
        let value = self.read(id)?;
        self.builder.cast(value, dtype).map(Some)
    }

    /// A tensor as floats, with its dim `dims[i]` as dim `i`, or as it is if there are no `dims`.
    ///
    /// It is permuted before it is dequantized, so that a node finds the `dequantize` next to itself.
    pub fn read_permuted(&mut self, id: u32, dims: &[usize]) -> Result<ValueId> {
        let tensor = self.tensor(id)?;
        let stored = self.stored(id)?;
        if tensor.is_int4() {
            let floats = self.dequantize_int4(tensor, stored)?;
            return self.builder.permute(floats, dims);
        }
        let value = self.builder.permute(stored, dims)?;
        let [least, most, stored_dtype] = range(dtype(tensor)?);
        match tensor.quantization {
            Quantization::None | Quantization::PerToken { .. } => Ok(value),
            Quantization::PerTensor { scale, zero_point } => {
                let scale = Arg::from_float(scale.into());
                let zero_point = Arg::from_int(zero_point.into());
                self.builder.call(
                    Op::Dequantize.name(),
                    [value.into(), scale, zero_point, least, most, stored_dtype, Arg::None],
                )
            }
            Quantization::PerChannel { scales, dim } => {
                let channels =
                    *tensor.dims.get(dim).ok_or_else(|| damaged("quantizes along a dim that a tensor lacks"))?;
                let scales = self.builder.constant(DType::F32, &[channels], bytes(scales)?)?;
                let axis = Arg::from_int(dims.iter().position(|&other| other == dim).unwrap_or(dim) as i64);
                let args = [value.into(), scales.into(), Arg::None, axis, least, most, stored_dtype, Arg::None];
                self.builder.call(Op::DequantizePerChannel.name(), args)
            }
            Quantization::PerGroup { .. } => Err(damaged("quantizes a tensor in groups that is not of 4 bits")),
        }
    }

    fn dequantize_int4(&mut self, tensor: &Tensor<'p>, packed: ValueId) -> Result<ValueId> {
        let &[rows, columns] = &*tensor.dims else { return Err(damaged("has a tensor of 4 bits that is no matrix")) };
        let (scales, dtype, groups) = match tensor.quantization {
            Quantization::PerChannel { scales, dim: 0 } => (scales, DType::F32, 1),
            Quantization::PerGroup { scales, dtype, group_size }
                if group_size > 0 && columns.is_multiple_of(group_size) =>
            {
                (scales, dtype, columns / group_size)
            }
            _ => return Err(damaged("has a tensor of 4 bits whose rows are not whole groups")),
        };
        let scales = self.builder.constant(dtype, &[rows, groups], bytes(scales)?)?;
        self.builder.call(Op::DequantizeInt4.name(), [packed.into(), scales.into(), Arg::from_int(columns as i64)])
    }

    /// Gives a tensor the floats in `value`, clamped.
    pub fn write(&mut self, id: u32, value: ValueId, clamp: [f32; 2]) -> Result<()> {
        self.write_permuted(id, value, clamp, &[])
    }

    /// The same, with dim `dims[i]` of `value` as its dim `i`.
    pub fn write_permuted(&mut self, id: u32, value: ValueId, clamp: [f32; 2], dims: &[usize]) -> Result<()> {
        let tensor = self.tensor(id)?;
        let value = self.builder.clamp(value, clamp)?;
        let stored = match tensor.quantization {
            Quantization::None => self.builder.cast(value, dtype(tensor)?)?,
            Quantization::PerTensor { scale, zero_point } => {
                let scale = Arg::from_float(scale.into());
                let zero_point = Arg::from_int(zero_point.into());
                let [least, most, dtype] = range(dtype(tensor)?);
                self.builder.call(Op::Quantize.name(), [value.into(), scale, zero_point, least, most, dtype])?
            }
            Quantization::PerToken { dims } => self.round_per_token(value, dims)?,
            _ => return Err(damaged("has a node whose result is quantized as only weights are")),
        };
        let stored = self.builder.permute(stored, dims)?;
        self.define(id, stored)
    }

    /// `value`, quantized to 8 bits for each slice of its last `dims` dims, and dequantized.
    fn round_per_token(&mut self, value: ValueId, dims: usize) -> Result<ValueId> {
        let floats = self.builder.cast(value, DType::F32)?;
        let rank = self.builder.meta(floats)?.rank();
        let tokens = match dims {
            0 | 1 => floats,
            _ if dims >= rank => self.builder.reshape(floats, &[1, -1])?,
            _ if dims + 1 == rank => self.builder.flatten(floats)?,
            _ => return Err(damaged("quantizes slices of a tensor that are neither rows nor images")),
        };
        let [least, most, dtype] = range(DType::I8);
        let [scales, zero_points] =
            self.builder.call_for(Op::ChooseQParamsPerToken.name(), vec![tokens.into(), dtype.clone()])?;
        let parameters = [scales.into(), zero_points.into(), least, most, dtype];
        let with = |input: ValueId| [Arg::from(input)].into_iter().chain(parameters.clone());
        let [quantized] = self.builder.call_for(Op::QuantizePerToken.name(), with(tokens).collect())?;
        let [rounded] = self
            .builder
            .call_for(Op::DequantizePerToken.name(), with(quantized).chain([dtype_arg(DType::F32)]).collect())?;
        if tokens == floats { Ok(rounded) } else { self.builder.reshape_like(rounded, floats) }
    }
}
