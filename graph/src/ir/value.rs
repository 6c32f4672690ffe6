//! Values, their types, and variables.

use alloc::boxed::Box;

use rushlight_runtime::internal::Dims;
use rushlight_runtime::{DType, Meta, Result, Scalar};

use super::{Data, Dim};

/// A tensor, or a number that a run computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueId(pub(super) u32);

impl ValueId {
    /// Stands for any value, in text that must not depend on the graph.
    pub const ANONYMOUS: Self = Self(u32::MAX);

    /// Its position among the graph's values.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a value before a run.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "nearly every value is a tensor")]
pub enum Type {
    /// A tensor.
    Tensor(TensorType),
    /// A number or a bool.
    Scalar {
        /// What the file stores for it.
        example: Scalar,
        /// The size that it is equal to, if it is known to be one.
        size: Option<Dim>,
    },
}

/// A tensor's dtype, dim order and sizes.
#[derive(Clone)]
pub struct TensorType {
    /// With the upper bounds of a dynamic tensor's sizes.
    pub meta: Meta,
    /// A dynamic tensor's sizes. They are left empty until it is added to a graph.
    pub(super) symbolic: Option<Box<[Dim]>>,
}

impl TensorType {
    /// A tensor whose sizes never change.
    pub fn fixed(meta: Meta) -> Self {
        Self { meta, symbolic: None }
    }

    /// A tensor whose sizes are at most those of `bound`.
    pub fn dynamic(bound: Meta) -> Self {
        Self { meta: bound, symbolic: Some(Box::default()) }
    }

    /// A tensor in the default dim order, which is static if all of `dims` are known.
    pub fn new(dtype: DType, bound: &[usize], dims: &[Dim]) -> Result<Self> {
        Ok(Self::fixed(Meta::new(dtype, bound)?).with_dims(dims))
    }

    /// Whether its sizes never change.
    pub fn is_static(&self) -> bool {
        self.symbolic.is_none()
    }

    /// Its sizes in every run.
    pub fn dims(&self) -> Dims<Dim> {
        match &self.symbolic {
            Some(dims) => dims.iter().copied().collect(),
            None => self.meta.shape().iter().copied().map(Dim::fixed).collect(),
        }
    }

    /// The same sizes of another dtype, in the default dim order.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        Ok(Self { meta: Meta::new(dtype, self.meta.shape())?, symbolic: self.symbolic.clone() })
    }

    /// The type whose dim `i` is this one's dim `dims[i]`, in the default dim order.
    pub fn permuted(&self, dims: &[usize]) -> Result<Self> {
        let sizes = self.dims();
        let bound: Dims<usize> = dims.iter().map(|&dim| self.meta.size(dim)).collect();
        let permuted: Dims<Dim> = dims.iter().map(|&dim| sizes[dim]).collect();
        Self::new(self.meta.dtype(), &bound, &permuted)
    }

    pub(super) fn with_dims(self, dims: &[Dim]) -> Self {
        let is_static = dims.iter().map(|dim| dim.as_fixed()).eq(self.meta.shape().iter().copied().map(Some));
        Self { symbolic: (!is_static).then(|| dims.into()), ..self }
    }
}

impl From<TensorType> for Type {
    fn from(tensor: TensorType) -> Self {
        Self::Tensor(tensor)
    }
}

/// A [`Variable`] of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// Memory that changes: state that outlasts a run, what a loop carries, or the result of a branch.
#[derive(Clone)]
pub struct Variable<'p> {
    /// A number starts as its type's example.
    pub ty: Type,
    /// What a tensor starts as, if not zeros.
    pub first: Option<Data<'p>>,
    /// If the program's methods share it: its offset in the file's shared arena.
    pub shared_at: Option<usize>,
}
