//! Arguments in boxed form.

use crate::{DType, Meta, Scalar, Tensor, TensorMut};

/// PyTorch's `MemoryFormat` argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum MemoryFormat {
    /// The default dim order.
    Contiguous,
    /// The input's dim order.
    Preserve,
    /// Dim order `[0, 2, 3, 1]`.
    ChannelsLast,
    /// Dim order `[0, 2, 3, 4, 1]`.
    ChannelsLast3d,
}

/// One argument of a call by name. Most convert with `into()`.
///
/// An `Int` also serves for a `float`, a list of one, or the number of a `ScalarType` or `MemoryFormat`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Value<'v, 'm> {
    /// An optional argument left out.
    None,
    /// A `bool` or `Scalar`.
    Bool(bool),
    /// An `int` or `Scalar`.
    Int(i64),
    /// A `float` or `Scalar`.
    Float(f64),
    /// A `str`.
    Str(&'v str),
    /// A `ScalarType`.
    DType(DType),
    /// A `MemoryFormat`.
    MemoryFormat(MemoryFormat),
    /// An `int[]`.
    Ints(&'v [i64]),
    /// A `float[]`.
    Floats(&'v [f64]),
    /// A `bool[]`.
    Bools(&'v [bool]),
    /// A `Tensor`.
    Tensor(&'v Tensor<'v>),
    /// A `Tensor[]`.
    Tensors(&'v [Tensor<'v>]),
    /// A `Tensor?[]`.
    OptionalTensors(&'v [Option<Tensor<'v>>]),
    /// A `Tensor(a!)`: an output, or a tensor updated in place.
    Out(&'v mut TensorMut<'m>),
    /// A `Tensor(a!)[]`.
    Outs(&'v mut [TensorMut<'m>]),
    /// Where an operator that returns a number puts it.
    ScalarOut(&'v mut Scalar),
}

impl Value<'_, '_> {
    /// The metadata of the first tensor in the value.
    pub fn meta(&self) -> Option<&Meta> {
        match self {
            Self::Tensor(tensor) => Some(tensor.meta()),
            Self::Tensors(tensors) => tensors.first().map(Tensor::meta),
            Self::OptionalTensors(tensors) => tensors.iter().flatten().next().map(Tensor::meta),
            Self::Out(out) => Some(out.meta()),
            Self::Outs(outs) => outs.first().map(TensorMut::meta),
            _ => None,
        }
    }
}

macro_rules! boxing {
    ($($variant:ident($type:ty)),*) => {$(
        impl<'v, 'm> From<$type> for Value<'v, 'm> {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

boxing!(
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'v str),
    DType(DType),
    MemoryFormat(MemoryFormat),
    Ints(&'v [i64]),
    Floats(&'v [f64]),
    Bools(&'v [bool]),
    Tensor(&'v Tensor<'v>),
    Tensors(&'v [Tensor<'v>]),
    OptionalTensors(&'v [Option<Tensor<'v>>]),
    Out(&'v mut TensorMut<'m>),
    Outs(&'v mut [TensorMut<'m>]),
    ScalarOut(&'v mut Scalar)
);

impl From<Scalar> for Value<'_, '_> {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool(value) => Self::Bool(value),
            Scalar::Int(value) => Self::Int(value),
            Scalar::Float(value) => Self::Float(value),
        }
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_, '_> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}
