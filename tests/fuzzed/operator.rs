//! Any bytes as a call of any operator, with arbitrary metadata, numbers, outputs and scratch.

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use rushlight::{
    Context, DType, DTypeSet, Device, Kernel, MemoryFormat, Meta, OwnedTensor, Param, ParamRole, ParamType, Scalar,
    Tensor, TensorMut, Value,
};

const MOST_BYTES: usize = 1 << 14;
const INTS: [i64; 10] = [64, 255, 1 << 31, (1 << 31) - 1, -1 << 31, 1 << 32, 1 << 62, i64::MAX, i64::MIN, i64::MIN + 1];
const FLOATS: [f64; 10] = [0.0, 1.0, -1.0, 0.5, 2.0, 1e-300, 1e300, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
const SIZES: [usize; 8] = [8, 9, 16, 17, 33, 65, 1 << 31, 1 << (usize::BITS / 8 * 5)];
const WORDS: [&str; 9] = ["none", "tanh", "floor", "trunc", "prod", "mean", "amax", "right", ""];

static DTYPES: LazyLock<Vec<DType>> = LazyLock::new(|| DTypeSet::ALL.iter().collect());

enum Argument {
    None,
    Scalar(Scalar),
    Str(&'static str),
    DType(DType),
    MemoryFormat(MemoryFormat),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Bools(Vec<bool>),
    Inputs(Vec<Option<OwnedTensor>>),
    /// Each with its memory, once it has any.
    Outputs(Vec<(Option<Meta>, Option<OwnedTensor>)>),
}

/// Arguments mostly resemble the one before, or few calls would get past their checks.
struct Source<'a> {
    bytes: Unstructured<'a>,
    dtype: DType,
    shape: Vec<usize>,
}

impl Source<'_> {
    fn is_odd(&mut self) -> Result<bool> {
        Ok(self.bytes.arbitrary::<u8>()? >= 208)
    }

    fn int(&mut self) -> Result<i64> {
        Ok(match self.bytes.arbitrary::<u8>()? {
            0..128 => self.bytes.int_in_range(0..=3)?,
            128..224 => self.bytes.int_in_range(-5..=9)?,
            _ => *self.bytes.choose(&INTS)?,
        })
    }

    fn float(&mut self) -> Result<f64> {
        if self.is_odd()? { self.bytes.arbitrary() } else { self.bytes.choose(&FLOATS).copied() }
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let most = if self.is_odd()? { 18 } else { 4 };
        (0..self.bytes.int_in_range(0..=most)?).map(|_| item(self)).collect()
    }

    fn size(&mut self) -> Result<usize> {
        if self.is_odd()? { self.bytes.choose(&SIZES).copied() } else { Ok((self.bytes.int_in_range(1..=6)?) % 6) }
    }

    fn reordered(&mut self, meta: Meta) -> Result<Meta> {
        let mut order = meta.dim_order().to_vec();
        if self.is_odd()? {
            for dim in 1..order.len() {
                order.swap(dim, self.bytes.int_in_range(0..=dim)?);
            }
        }
        Ok(meta.with_dim_order(&order).unwrap())
    }

    fn meta(&mut self) -> Result<Meta> {
        let dtype = if self.is_odd()? { *self.bytes.choose(&DTYPES)? } else { self.dtype };
        match (self.bytes.int_in_range(0..=3)?, self.shape.len()) {
            (1, rank @ 1..) => {
                let dim = self.bytes.choose_index(rank)?;
                self.shape[dim] = self.size()?;
            }
            (2, _) => self.shape = self.list(Self::size)?,
            _ => {}
        }
        let meta = Meta::new(dtype, &self.shape).ok().filter(|meta| meta.nbytes() <= MOST_BYTES);
        self.reordered(meta.ok_or(arbitrary::Error::IncorrectFormat)?)
    }

    fn tensor(&mut self) -> Result<OwnedTensor> {
        let mut tensor = OwnedTensor::zeros(self.meta()?).unwrap();
        let dtype = tensor.dtype().real();
        let numbers = self.list(|source| source.scalar())?;
        let elements = tensor.bytes_mut().chunks_exact_mut(dtype.size());
        elements.zip(numbers.iter().cycle()).for_each(|(element, &number)| write(dtype, number, element));
        Ok(tensor)
    }

    fn scalar(&mut self) -> Result<Scalar> {
        Ok(match self.bytes.int_in_range(0..=3)? {
            0 | 1 => Scalar::Int(self.int()?),
            2 => Scalar::Float(self.float()?),
            _ => Scalar::Bool(self.bytes.arbitrary()?),
        })
    }

    /// One that takes the result's dtype and shape has no metadata.
    fn output(&mut self, role: ParamRole) -> Result<(Option<Meta>, Option<OwnedTensor>)> {
        let tensor = (role == ParamRole::InPlace || self.is_odd()?).then(|| self.tensor()).transpose()?;
        Ok((tensor.as_deref().copied(), tensor))
    }

    fn argument(&mut self, param: &Param) -> Result<Argument> {
        let role = param.role();
        Ok(match param.kind() {
            _ if param.is_optional() && self.bytes.arbitrary()? => Argument::None,
            ParamType::Tensor if role != ParamRole::Input => Argument::Outputs(vec![self.output(role)?]),
            ParamType::Tensors if role != ParamRole::Input => {
                Argument::Outputs(self.list(|source| source.output(role))?)
            }
            ParamType::Tensor => Argument::Inputs(vec![Some(self.tensor()?)]),
            ParamType::Tensors => Argument::Inputs(self.list(|source| source.tensor().map(Some))?),
            ParamType::OptionalTensors => {
                Argument::Inputs(self.list(|source| (!source.is_odd()?).then(|| source.tensor()).transpose())?)
            }
            ParamType::Int => Argument::Scalar(self.int()?.into()),
            ParamType::Float => Argument::Scalar(self.float()?.into()),
            ParamType::Bool => Argument::Scalar(Scalar::Bool(self.bytes.arbitrary()?)),
            ParamType::Str => Argument::Str(self.bytes.choose(&WORDS)?),
            ParamType::DType => Argument::DType(*self.bytes.choose(&DTYPES)?),
            ParamType::MemoryFormat => {
                use MemoryFormat::{ChannelsLast, ChannelsLast3d, Contiguous, Preserve};
                Argument::MemoryFormat(*self.bytes.choose(&[Preserve, Contiguous, ChannelsLast, ChannelsLast3d])?)
            }
            ParamType::Ints => Argument::Ints(self.list(Self::int)?),
            ParamType::Floats => Argument::Floats(self.list(Self::float)?),
            ParamType::Bools => Argument::Bools(self.list(|source| source.bytes.arbitrary())?),
            _ => Argument::Scalar(self.scalar()?),
        })
    }
}

fn write(dtype: DType, number: Scalar, element: &mut [u8]) {
    let bits = match dtype {
        DType::F16 => rushlight::f16::from_f64(number.to_f64()).to_bits().into(),
        DType::BF16 => rushlight::bf16::from_f64(number.to_f64()).to_bits().into(),
        DType::F32 => (number.to_f64() as f32).to_bits().into(),
        DType::F64 => number.to_f64().to_bits(),
        _ => number.to_i64() as u64,
    };
    element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
}

/// Lends `arguments` as values. Afterwards each output has the metadata that it was left with.
fn with_values<R>(kernel: &Kernel, arguments: &mut [Argument], work: impl FnOnce(&mut [Value<'_, '_>]) -> R) -> R {
    type Views<'a> = (Vec<Option<Tensor<'a>>>, Vec<Tensor<'a>>, Vec<TensorMut<'a>>, Scalar);
    fn views<'a>(
        argument: &'a mut Argument,
        metas: &mut Vec<&'a mut Option<Meta>>,
    ) -> (Views<'a>, Option<&'a Argument>) {
        let (mut inputs, mut outs) = (Vec::new(), Vec::new());
        let mut plain = None;
        match argument {
            Argument::Inputs(list) => inputs.extend(list.iter().map(|each| each.as_ref().map(OwnedTensor::as_tensor))),
            Argument::Outputs(list) => list.iter_mut().for_each(|(meta, memory)| {
                let view = memory
                    .as_mut()
                    .zip(*meta)
                    .and_then(|(memory, meta)| TensorMut::from_bytes(meta, memory.bytes_mut()).ok());
                outs.push(view.map_or(TensorMut::placeholder(Device::Cpu), TensorMut::into_bounded));
                metas.push(meta);
            }),
            other => plain = Some(&*other),
        }
        let present = inputs.iter().flatten().copied().collect();
        ((inputs, present, outs, Scalar::Int(0)), plain)
    }
    let mut metas = Vec::new();
    let mut all: Vec<_> = arguments.iter_mut().map(|argument| views(argument, &mut metas)).collect();
    let values =
        all.iter_mut().zip(kernel.schema().params()).map(|(((optional, inputs, outs, result), plain), param)| {
            match (plain, param.kind(), param.role() == ParamRole::Input) {
                (Some(Argument::Scalar(_)), _, false) => Value::ScalarOut(result),
                (Some(Argument::Scalar(number)), ..) => (*number).into(),
                (Some(Argument::Str(text)), ..) => Value::Str(text),
                (Some(Argument::DType(dtype)), ..) => Value::DType(*dtype),
                (Some(Argument::MemoryFormat(format)), ..) => Value::MemoryFormat(*format),
                (Some(Argument::Ints(items)), ..) => Value::Ints(items),
                (Some(Argument::Floats(items)), ..) => Value::Floats(items),
                (Some(Argument::Bools(items)), ..) => Value::Bools(items),
                (Some(_), ..) => Value::None,
                (None, ParamType::Tensor, true) => Value::Tensor(&inputs[0]),
                (None, ParamType::Tensor, false) => Value::Out(&mut outs[0]),
                (None, ParamType::Tensors, true) => Value::Tensors(inputs),
                (None, ParamType::Tensors, false) => Value::Outs(outs),
                (None, ..) => Value::OptionalTensors(optional),
            }
        });
    let result = work(&mut values.collect::<Vec<_>>());
    metas.into_iter().zip(all.iter().flat_map(|(views, _)| &views.2)).for_each(|(meta, out)| *meta = Some(**out));
    result
}

/// Returns whether the kernel ran.
pub fn check(bytes: &[u8]) -> bool {
    call(Unstructured::new(bytes)).unwrap_or(false)
}

fn call(mut bytes: Unstructured<'_>) -> Result<bool> {
    let kernel = &rushlight::KERNELS[usize::from(bytes.arbitrary::<u16>()?) % rushlight::KERNELS.len()];
    let dtype = *bytes.choose(&kernel.dtypes().iter().collect::<Vec<_>>())?;
    let source = &mut Source { bytes, dtype, shape: Vec::new() };
    source.shape = source.list(Source::size)?;
    let mut arguments =
        kernel.schema().params().iter().map(|param| source.argument(param)).collect::<Result<Vec<_>>>()?;
    let needs = match with_values(kernel, &mut arguments, |values| kernel.requirements(&mut Context::new(), values)) {
        Ok(needs) => needs.scratch(),
        Err(error) => return Ok(error.to_string().is_empty()),
    };
    let outputs = arguments
        .iter_mut()
        .filter_map(|argument| if let Argument::Outputs(list) = argument { Some(list) } else { None });
    for (meta, memory) in outputs.flatten().filter(|(_, memory)| memory.is_none()) {
        let Some(result) = meta.filter(|meta| meta.nbytes() <= MOST_BYTES) else { return Ok(false) };
        // There is room to spare, or too little, for a result whose size depends on the data.
        let room = Meta::new(DType::U8, &[result.nbytes() + 16 * source.bytes.int_in_range(0..=9)?]).unwrap();
        (*meta, *memory) = (Some(source.reordered(result)?), Some(OwnedTensor::zeros(room).unwrap()));
    }
    let len = *source.bytes.choose(&[needs.minimum(), needs.preferred(), needs.minimum().saturating_sub(1), 0])?;
    if len > 64 * MOST_BYTES {
        return Ok(false);
    }
    let skipped = source.bytes.int_in_range(0..=15)?;
    let mut scratch = vec![0xA5; skipped + len];
    let context = &mut Context::new().with_scratch(&mut scratch[skipped..]);
    Ok(with_values(kernel, &mut arguments, |values| kernel.call(context, values))
        .map_err(|error| error.to_string())
        .is_ok())
}
