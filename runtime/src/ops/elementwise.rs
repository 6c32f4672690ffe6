//! The plan of every operator that computes each element from the operands' elements at the same coordinates.

use crate::ops::{Promotion, broadcast_shapes, require_dtype};
use crate::tensor::Shape;
use crate::{DType, DTypeSet, Error, Result, Scalar, Tensor, TensorMut};

/// A tensor or a number, so that an operator's `Tensor` and `Scalar` overloads share a check and a kernel.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Tensor(&'a Tensor<'a>),
    Scalar(Scalar),
}

impl<'a> From<&'a Tensor<'a>> for Operand<'a> {
    fn from(tensor: &'a Tensor<'a>) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Scalar> for Operand<'_> {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

/// An operand and its name in the schema.
pub(super) type Named<'a> = (&'static str, Operand<'a>);

pub struct Elementwise<'a, const N: usize> {
    /// Each broadcasts to the shape of `out`.
    pub operands: [Operand<'a>; N],
    /// What the operands are cast to. The result is cast in turn to the dtype of `out`.
    pub dtype: DType,
}

impl<'a, const N: usize> Elementwise<'a, N> {
    /// Gives `out` the operands' broadcast shape and `out_dtype`.
    #[inline]
    pub(super) fn new(
        operands: [Named<'a>; N],
        dtype: DType,
        out: &mut TensorMut<'_>,
        out_dtype: DType,
    ) -> Result<Self> {
        prepare(&operands, out, out_dtype)?;
        Ok(Self { operands: operands.map(|(_, operand)| operand), dtype })
    }
}

fn prepare(operands: &[Named<'_>], out: &mut TensorMut<'_>, dtype: DType) -> Result<()> {
    let mut shape = Shape::new();
    for (name, operand) in operands {
        if let Operand::Tensor(tensor) = operand {
            shape = broadcast_shapes(&shape, name, tensor.shape())?;
        }
    }
    out.prepare(dtype, &shape)
}

/// The promoted dtype of `operands`, which like each tensor's own must be one of `allowed`, or else bool.
pub(super) fn common_dtype(operands: &[Named<'_>], allowed: DTypeSet) -> Result<DType> {
    let allowed = allowed.union(DTypeSet::of(&[DType::Bool]));
    let mut promotion = Promotion::default();
    for &(name, operand) in operands {
        promotion = match operand {
            Operand::Tensor(tensor) => {
                require_dtype(name, tensor, allowed)?;
                promotion.tensor(tensor)
            }
            Operand::Scalar(Scalar::Float(value)) if !allowed.contains(DType::F32) => {
                return Err(Error::invalid(name, "is {float}, but must be an integer").with(value));
            }
            Operand::Scalar(scalar) => promotion.scalar(scalar),
        };
    }
    Ok(promotion.dtype())
}
