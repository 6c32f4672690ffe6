//! NumPy's `.npy` format.

use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow, ensure};
use npyz::{Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use rushlight::{DType, Meta, OwnedTensor, Tensor};

use crate::host;

/// NumPy's type codes, less the byte order.
const CODES: [(DType, &str); 12] = [
    (DType::Bool, "b1"),
    (DType::U8, "u1"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::U16, "u2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::F16, "f2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
    (DType::Complex64, "c8"),
    (DType::Complex128, "c16"),
];

/// Reads an array from a file of at most `file_len` bytes, into the default dim order.
pub fn read(mut file: impl Read, file_len: u64) -> Result<OwnedTensor> {
    let header = read_header(&mut file)?;
    let unknown = || anyhow!("holds NumPy's type {}, which is none of our dtypes", header.dtype().descr());
    let npyz::DType::Plain(element) = header.dtype() else { return Err(unknown()) };
    let code = element.to_string();
    let (dtype, _) = CODES.into_iter().find(|(_, known)| *known == &code[1..]).ok_or_else(unknown)?;

    let shape = header.shape().iter().map(|&size| usize::try_from(size)).collect::<Result<Vec<_>, _>>();
    let shape = shape.ok().context("has a dim that is too long for a 32-bit host")?;
    let mut meta = Meta::new(dtype, &shape)?;
    let truncated = format!("is truncated: {meta} needs {} bytes of data", meta.nbytes());
    ensure!(meta.nbytes() as u64 <= file_len, truncated);
    if header.order() == Order::Fortran {
        meta = meta.with_dim_order(&(0..shape.len() as u8).rev().collect::<Vec<_>>())?;
    }
    let mut tensor = OwnedTensor::zeros(meta)?;
    file.read_exact(tensor.bytes_mut()).context(truncated)?;
    if element.endianness() == Endianness::Big {
        tensor.bytes_mut().chunks_exact_mut(dtype.real().size()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran { Ok(OwnedTensor::contiguous(&tensor.as_tensor())?) } else { Ok(tensor) }
}

/// The parser would allocate whatever length is claimed, and take time exponential in the depth of brackets.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    /// NumPy's own limit.
    const MOST_BYTES: u64 = 10_000;
    /// An array of numbers has two.
    const MOST_BRACKETS: usize = 5;
    const BROKEN: &str = "not a whole .npy header";
    let mut header = vec![0; 12];
    file.read_exact(&mut header).context(BROKEN)?;
    let (len, already_read) = match *header.strip_prefix(b"\x93NUMPY").context(BROKEN)? {
        [2 | 3, _, a, b, c, d] => (u32::from_le_bytes([a, b, c, d]).into(), 0),
        _ => (u64::from(u16::from_le_bytes([header[8], header[9]])), 2),
    };
    ensure!(len <= MOST_BYTES, "a .npy header may have at most {MOST_BYTES} bytes, but this has {len}");
    file.take(len.saturating_sub(already_read)).read_to_end(&mut header)?;
    let brackets = header[12..].iter().filter(|byte| b"[({".contains(byte)).count();
    ensure!(brackets <= MOST_BRACKETS, "holds a structured or nested type, which is none of our dtypes");
    NpyHeader::from_reader(&header[..]).context(BROKEN)
}

/// Writes `tensor` in C order. NumPy has no bfloat16 or complex32, so they widen, exactly, to float32 and complex64.
pub fn write(mut file: impl Write, tensor: &Tensor<'_>) -> Result<()> {
    if !tensor.is_contiguous() {
        return write(file, &OwnedTensor::contiguous(tensor)?.as_tensor());
    }
    let Some((dtype, code)) = CODES.into_iter().find(|(dtype, _)| *dtype == tensor.dtype()) else {
        return write(file, &widened(tensor)?.as_tensor());
    };
    let element = format!("{}{code}", if dtype.size() == 1 { '|' } else { '<' }).parse()?;
    let shape: Vec<u64> = tensor.shape().iter().map(|&size| size as u64).collect();
    let options = WriteOptions::new_header_only().dtype(npyz::DType::Plain(element));
    options.shape(&shape).writer(&mut file).write_header_only()?;
    Ok(file.write_all(tensor.bytes())?)
}

fn widened(tensor: &Tensor<'_>) -> Result<OwnedTensor> {
    let dtype = if tensor.dtype().is_complex() { DType::Complex64 } else { DType::F32 };
    let mut wide = OwnedTensor::zeros(Meta::new(dtype, tensor.shape())?)?;
    for (wide, narrow) in wide.bytes_mut().chunks_exact_mut(4).zip(tensor.bytes().chunks_exact(2)) {
        host::write_number(DType::F32, host::read_number(tensor.dtype().real(), narrow), wide);
    }
    Ok(wide)
}
