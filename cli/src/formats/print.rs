//! Tensors for people to read.

use rushlight::{DType, Scalar, Tensor};

use crate::host::read_number;

/// Past this many elements, only the ends of each dim are shown, as in NumPy.
const SHOWN_IN_FULL: usize = 1000;
const EDGE: usize = 3;

/// Like `int64[2, 2] = [[1, 2], [3, 4]]`.
pub fn tensor(tensor: &Tensor<'_>) -> String {
    let mut text = format!("{} = ", tensor.meta());
    if tensor.is_empty() {
        return text + "[]";
    }
    nest(tensor, &tensor.strides(), 0, 0, &mut text);
    text
}

fn nest(tensor: &Tensor<'_>, strides: &[usize], dim: usize, offset: usize, text: &mut String) {
    let Some(&size) = tensor.shape().get(dim) else {
        return text.push_str(&element(tensor.dtype(), &tensor.bytes()[offset * tensor.dtype().size()..]));
    };
    let skipped = if tensor.numel() > SHOWN_IN_FULL && size > 2 * EDGE { EDGE..size - EDGE } else { size..size };
    text.push('[');
    for index in (0..skipped.start).chain(skipped.end..size) {
        if index > 0 {
            text.push_str(if index == skipped.end { ", ..., " } else { ", " });
        }
        nest(tensor, strides, dim + 1, offset + index * strides[dim], text);
    }
    text.push(']');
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
