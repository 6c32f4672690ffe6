//! Operands of any dtype: tensors, constants and positions.

use rushlight_runtime::{DType, DTypeSet, Result, Scalar, Tensor, TensorMut};

use crate::compiler::Arg;
use crate::compiler::{Mirror, fields};
use crate::launch::{Call, address, out_address};

/// The codes that follow the dtypes'.
const INTEGER_CONSTANT: u32 = 14;
const FLOAT_CONSTANT: u32 = 15;
const POSITION: u32 = 16;
const ABSENT: u32 = 17;

/// Below this many elements a kernel asks for dtypes as it runs. That costs such a call little, and spares compiling
/// a kernel for each mix of dtypes.
pub const FEW_ELEMENTS: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Data {
    bits: usize,
    code: u32,
    through: u32,
}

impl Mirror for Data {
    fields!(bits, code, through);
}

impl Data {
    /// An output that is not wanted.
    pub const ABSENT: Self = Self::new(0, ABSENT);

    const fn new(bits: usize, code: u32) -> Self {
        Self { bits, code, through: ABSENT }
    }

    pub fn at(address: usize, dtype: DType) -> Self {
        Self::new(address, dtype as u32)
    }

    /// Room for `count` elements.
    pub fn in_scratch(call: &mut Call<'_>, count: usize, dtype: DType) -> Result<Self> {
        call.take_scratch(count.saturating_mul(dtype.size())).map(|address| Self::at(address, dtype))
    }

    pub fn of(tensor: &Tensor<'_>) -> Self {
        Self::at(address(tensor), tensor.dtype())
    }

    pub fn of_out(out: &TensorMut<'_>) -> Self {
        Self::at(out_address(out), out.dtype())
    }

    pub fn constant(value: impl Into<Scalar>) -> Self {
        match value.into() {
            Scalar::Float(value) => Self::new(value.to_bits() as usize, FLOAT_CONSTANT),
            integer => Self::new(integer.to_i64() as usize, INTEGER_CONSTANT),
        }
    }

    /// `tensor`, or else `default` everywhere.
    pub fn or(tensor: Option<&Tensor<'_>>, default: f64) -> Self {
        tensor.map_or(Self::constant(default), Self::of)
    }

    /// Holds `first` plus its own offset.
    pub fn positions(first: i64) -> Self {
        Self::new(first as usize, POSITION)
    }

    /// The same from `offset` on.
    pub fn skip(self, offset: usize) -> Self {
        let step = if self.code == POSITION { 1 } else { self.width() };
        Self { bits: self.bits.wrapping_add(offset.wrapping_mul(step)), ..self }
    }

    /// The same with its values cast to `dtype` on their way to or from that dtype's [`compute`] type.
    pub fn through(self, dtype: DType) -> Self {
        let holds = |own: DType| own == dtype || own == DType::Bool || own == DType::U8 && dtype == DType::I16;
        let is_narrow = !dtype.is_complex() && dtype != DType::Bool && dtype.size() < 4;
        Self { through: if is_narrow && !self.dtype().is_some_and(holds) { dtype as u32 } else { ABSENT }, ..self }
    }

    /// A tensor's dtype.
    pub fn dtype(self) -> Option<DType> {
        DTypeSet::ALL.iter().find(|&dtype| dtype as u32 == self.code)
    }

    pub fn address(self) -> usize {
        self.bits
    }

    /// The bytes in a tensor's element, and otherwise 0.
    pub fn width(self) -> usize {
        self.dtype().map_or(0, DType::size)
    }

    /// Whether a kernel can be built for its elements.
    pub fn can_be_typed(self) -> bool {
        self.through == ABSENT || self.dtype().is_none()
    }

    /// Its element type for a kernel that `is_typed`, or for one that is not.
    pub fn element(self, is_typed: bool) -> Arg {
        match self.dtype() {
            _ if self.code == POSITION => Arg::POSITION,
            _ if !is_typed => Arg::ANY,
            Some(dtype) => Arg::element(dtype),
            None => Arg::Name("Constant"),
        }
    }
}

/// The dtype that values of `dtype` are computed in.
pub fn compute(dtype: DType) -> DType {
    match dtype {
        DType::U8 | DType::I8 | DType::I16 | DType::U16 => DType::I32,
        DType::F16 | DType::BF16 => DType::F32,
        DType::Complex32 => DType::Complex64,
        _ => dtype,
    }
}

/// The C++ type of that dtype.
pub fn compute_type(dtype: DType) -> Arg {
    if dtype == DType::Bool { Arg::Name("bool") } else { Arg::element(compute(dtype)) }
}

/// Each compute type that serves one of `dtypes`.
pub fn compute_types(dtypes: DTypeSet) -> impl Iterator<Item = Arg> + Clone {
    dtypes.iter().filter(|&dtype| compute(dtype) == dtype).map(compute_type)
}
