//! Tensors for people to read.

use std::fmt;

use rushlight::internal::prelude::*;
use rushlight::{DType, Scalar, Tensor};

use crate::host::read_number;

/// Past this many elements, only the ends of each dim are shown, as in NumPy.
const SHOWN_IN_FULL: usize = 1000;
const EDGE: usize = 3;

/// Like `int64[2, 2] = [[1, 2], [3, 4]]`.
pub fn tensor(tensor: &Tensor<'_>) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{} = {}", tensor.meta(), elements(tensor)))
}

/// Like `[[1, 2], [3, 4]]`.
pub fn elements(tensor: &Tensor<'_>) -> impl fmt::Display {
    fmt::from_fn(move |f| if tensor.is_empty() { f.write_str("[]") } else { nest(tensor, &tensor.strides(), 0, 0, f) })
}

fn nest(tensor: &Tensor<'_>, strides: &[usize], dim: usize, offset: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Some(&size) = tensor.shape().get(dim) else {
        return f.write_str(&element(tensor.dtype(), &tensor.bytes()[offset * tensor.dtype().size()..]));
    };
    let skipped = if tensor.numel() > SHOWN_IN_FULL && size > 2 * EDGE { EDGE..size - EDGE } else { size..size };
    f.write_str("[")?;
    for index in (0..skipped.start).chain(skipped.end..size) {
        if index > 0 {
            f.write_str(if index == skipped.end { ", ..., " } else { ", " })?;
        }
        nest(tensor, strides, dim + 1, offset + index * strides[dim], f)?;
    }
    f.write_str("]")
}

fn element(dtype: DType, bytes: &[u8]) -> String {
    let part = |index: usize| number(dtype.real(), read_number(dtype.real(), &bytes[index * dtype.real().size()..]));
    if dtype.is_complex() { format!("{}+{}j", part(0), part(1)).replace("+-", "-") } else { part(0) }
}

/// The fewest digits that give back the same `dtype` value.
pub fn number(dtype: DType, number: Scalar) -> String {
    match number {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        _ if dtype == DType::F64 => format!("{:?}", number.to_f64()),
        _ => format!("{:?}", number.to_f64() as f32),
    }
}
