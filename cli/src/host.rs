//! Tensors in this process's memory.

use anyhow::Result;
use rushlight::{DType, Meta, OwnedTensor, Scalar, bf16, f16};

/// A tensor of `numbers`, cast as PyTorch would. A complex element takes one number, its real part.
pub fn from_numbers(meta: Meta, numbers: impl IntoIterator<Item = Scalar>) -> Result<OwnedTensor> {
    let mut tensor = OwnedTensor::zeros(meta)?;
    for (element, number) in tensor.bytes_mut().chunks_exact_mut(meta.dtype().size()).zip(numbers) {
        write_number(meta.dtype().real(), number, element);
    }
    Ok(tensor)
}

/// Writes `number` as the real `dtype` at the start of `bytes`.
pub fn write_number(dtype: DType, number: Scalar, bytes: &mut [u8]) {
    let bytes = &mut bytes[..dtype.size()];
    match dtype {
        DType::Bool => bytes[0] = number.to_bool().into(),
        DType::F16 => bytes.copy_from_slice(&f16::from_f64(number.to_f64()).to_le_bytes()),
        DType::BF16 => bytes.copy_from_slice(&bf16::from_f64(number.to_f64()).to_le_bytes()),
        DType::F32 => bytes.copy_from_slice(&(number.to_f64() as f32).to_le_bytes()),
        DType::F64 => bytes.copy_from_slice(&number.to_f64().to_le_bytes()),
        _ => bytes.copy_from_slice(&number.to_i64().to_le_bytes()[..dtype.size()]),
    }
}

/// The number of the real `dtype` at the start of `bytes`.
pub fn read_number(dtype: DType, bytes: &[u8]) -> Scalar {
    fn read<T: bytemuck::Pod>(bytes: &[u8]) -> T {
        bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
    }
    match dtype {
        DType::Bool => Scalar::Bool(bytes[0] != 0),
        DType::U8 => Scalar::Int(bytes[0].into()),
        DType::I8 => Scalar::Int(read::<i8>(bytes).into()),
        DType::I16 => Scalar::Int(read::<i16>(bytes).into()),
        DType::U16 => Scalar::Int(read::<u16>(bytes).into()),
        DType::I32 => Scalar::Int(read::<i32>(bytes).into()),
        DType::I64 => Scalar::Int(read(bytes)),
        DType::F16 => Scalar::Float(read::<f16>(bytes).into()),
        DType::BF16 => Scalar::Float(read::<bf16>(bytes).into()),
        DType::F32 => Scalar::Float(read::<f32>(bytes).into()),
        _ => Scalar::Float(read(bytes)),
    }
}

/// A 0-d bool, int64 or float64 tensor.
pub fn from_scalar(number: Scalar) -> Result<OwnedTensor> {
    let dtype = match number {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(_) => DType::I64,
        _ => DType::F64,
    };
    from_numbers(Meta::new(dtype, &[])?, [number])
}
