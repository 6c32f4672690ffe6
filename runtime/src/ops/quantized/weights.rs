//! Operators on a quantized matrix and floating-point data: embeddings and matrix products.

use crate::internal::prelude::*;
use crate::ops::{INDEX_DTYPES, multiply, require_dtype, require_rank, require_same_shape};
use crate::{DType, DTypeSet, Error, MAX_RANK, Result, Tensor, TensorMut};

/// A matrix whose rows are cut into groups, each with a scale and a zero point.
pub struct QuantizedMatrix<'a> {
    /// int8 or uint8, with `8 / bits` values in a byte.
    pub weight: &'a Tensor<'a>,
    pub scales: &'a Tensor<'a>,
    pub zero_points: Option<&'a Tensor<'a>>,
    pub bits: usize,
    pub rows: usize,
    pub columns: usize,
    pub groups: usize,
}

impl<'a> QuantizedMatrix<'a> {
    fn new(
        weight: &'a Tensor<'a>,
        scales: &'a Tensor<'a>,
        zero_points: Option<&'a Tensor<'a>>,
        bits: usize,
    ) -> Result<Self> {
        require_dtype("weight", weight, DTypeSet::of(&[DType::U8, DType::I8]))?;
        require_rank("weight", weight, 2..=2)?;
        require_dtype("weight_scales", scales, DTypeSet::FLOAT)?;
        require_rank("weight_scales", scales, 1..=2)?;
        let rows = weight.size(0);
        let columns = multiply("weight", weight.size(1), 8 / bits)?;
        let groups = scales.size(1);
        require_same_shape("weight_scales", scales.shape(), &scales.sizes().replaced(0, rows))?;
        if let Some(zero_points) = zero_points {
            require_dtype("weight_zero_points", zero_points, DTypeSet::REAL)?;
            require_same_shape("weight_zero_points", zero_points.shape(), scales.shape())?;
        }
        if groups == 0 || groups > columns.max(1) {
            return Err(Error::invalid("weight_scales", "has {} groups for rows of {}").with(groups).with(columns));
        }
        Ok(Self { weight, scales, zero_points, bits, rows, columns, groups })
    }

    /// The columns in every group but perhaps the last.
    pub fn group_len(&self) -> usize {
        self.columns.div_ceil(self.groups.max(1)).max(1)
    }
}

pub struct QuantizedEmbedding<'a> {
    pub table: QuantizedMatrix<'a>,
    pub indices: &'a Tensor<'a>,
}

pub fn embedding<'a, const BITS: usize>(
    weight: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: Option<&'a Tensor<'a>>,
    least: i64,
    most: i64,
    indices: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedEmbedding<'a>> {
    embedding_as::<BITS>(weight, scales, zero_points, least, most, indices, None, out)
}

pub fn embedding_as<'a, const BITS: usize>(
    weight: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: Option<&'a Tensor<'a>>,
    least: i64,
    most: i64,
    indices: &'a Tensor<'a>,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<QuantizedEmbedding<'a>> {
    let table = QuantizedMatrix::new(weight, scales, zero_points, BITS)?;
    let half = 1 << (BITS - 1);
    if BITS < 8 && (least, most) != (-half, half - 1) {
        return Err(Error::invalid("weight_quant_min", "and `weight_quant_max` must be {} and {}")
            .with(-half)
            .with(half - 1));
    }
    if table.groups * table.group_len() != table.columns.max(1) {
        return Err(Error::invalid("weight_scales", "has {} groups, which do not divide rows of {}")
            .with(table.groups)
            .with(table.columns));
    }
    require_dtype("indices", indices, INDEX_DTYPES)?;
    out.prepare(floating(dtype.unwrap_or(scales.dtype()))?, &indices.sizes().inserted(MAX_RANK, table.columns)?)?;
    Ok(QuantizedEmbedding { table, indices })
}

/// A matrix as XNNPACK stores it: two values in a byte, the low half first, each with 8 added.
pub struct Int4Matrix<'a>(pub QuantizedMatrix<'a>);

pub fn dequantize_int4<'a>(
    weight: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    columns: i64,
    out: &mut TensorMut<'_>,
) -> Result<Int4Matrix<'a>> {
    let matrix = QuantizedMatrix::new(weight, scales, None, 4)?;
    let fits = |&columns: &usize| columns.div_ceil(2) == weight.size(1) && columns.is_multiple_of(matrix.groups);
    let Some(columns) = usize::try_from(columns).ok().filter(fits) else {
        return Err(Error::invalid("columns", "is {}, which does not suit `weight` and `scales`").with(columns));
    };
    out.prepare(DType::F32, &[matrix.rows, columns])?;
    Ok(Int4Matrix(QuantizedMatrix { columns, ..matrix }))
}

/// `input` times the matrix, or times its transpose.
pub struct MixedProduct<'a> {
    pub input: &'a Tensor<'a>,
    pub matrix: QuantizedMatrix<'a>,
    pub transposes: bool,
}

pub fn mixed_mm<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: Option<&'a Tensor<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<MixedProduct<'a>> {
    product(
        MixedProduct { input, matrix: QuantizedMatrix::new(weight, scales, zero_points, 8)?, transposes: false },
        None,
        out,
    )
}

pub fn mixed_linear<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    scales: &'a Tensor<'a>,
    zero_points: Option<&'a Tensor<'a>>,
    dtype: Option<DType>,
    out: &mut TensorMut<'_>,
) -> Result<MixedProduct<'a>> {
    product(
        MixedProduct { input, matrix: QuantizedMatrix::new(weight, scales, zero_points, 8)?, transposes: true },
        dtype,
        out,
    )
}

fn product<'a>(plan: MixedProduct<'a>, dtype: Option<DType>, out: &mut TensorMut<'_>) -> Result<MixedProduct<'a>> {
    let (input, QuantizedMatrix { rows, columns, .. }) = (plan.input, &plan.matrix);
    let (&k, &width) = if plan.transposes { (columns, rows) } else { (rows, columns) };
    require_same_shape("input", input.shape(), &[input.size(0), k])?;
    out.prepare(floating(dtype.unwrap_or(input.dtype()))?, &[input.size(0), width]).map(|()| plan)
}

fn floating(dtype: DType) -> Result<DType> {
    if dtype.is_float() {
        Ok(dtype)
    } else {
        Err(Error::invalid("dtype", "is {dtype}, but must be floating").with(dtype))
    }
}
