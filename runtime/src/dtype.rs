//! Element types, and sets of them.

use core::fmt;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// One byte, true unless it is zero.
    Bool,
    /// `u8`
    U8,
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// IEEE half precision.
    F16,
    /// Brain floating point: the upper half of an `f32`.
    BF16,
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// Two `f16`, real part first.
    Complex32,
    /// Two `f32`, real part first.
    Complex64,
    /// Two `f64`, real part first.
    Complex128,
    /// `u16`. It is moved, cast and quantized, but as in PyTorch it has no arithmetic.
    U16,
}

use DType::*;

impl DType {
    const ALL: [Self; 14] = [Bool, U8, I8, I16, I32, I64, F16, BF16, F32, F64, Complex32, Complex64, Complex128, U16];

    /// The bytes in one element.
    #[cfg_attr(not(target_os = "none"), inline)]
    pub const fn size(self) -> usize {
        [1u8, 1, 1, 2, 4, 8, 2, 2, 4, 8, 4, 8, 16, 2][self as usize] as usize
    }

    /// The alignment that a tensor's data must have: the size of one real number.
    pub const fn alignment(self) -> usize {
        self.size() >> self.is_complex() as u32
    }

    /// PyTorch's name, such as `float32`.
    pub const fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            U8 => "uint8",
            I8 => "int8",
            I16 => "int16",
            I32 => "int32",
            I64 => "int64",
            F16 => "float16",
            BF16 => "bfloat16",
            F32 => "float32",
            F64 => "float64",
            Complex32 => "complex32",
            Complex64 => "complex64",
            Complex128 => "complex128",
            U16 => "uint16",
        }
    }

    /// The dtype that [`name`](Self::name) calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        DTypeSet::ALL.iter().find(|dtype| dtype.name() == name)
    }

    /// The dtype with this `ScalarType` number, as PyTorch and ExecuTorch store it.
    pub const fn from_scalar_type(code: i64) -> Option<Self> {
        Some(match code {
            0 => U8,
            1 => I8,
            2 => I16,
            3 => I32,
            4 => I64,
            5 => F16,
            6 => F32,
            7 => F64,
            8 => Complex32,
            9 => Complex64,
            10 => Complex128,
            11 => Bool,
            15 => BF16,
            27 => U16,
            _ => return None,
        })
    }

    /// Its `ScalarType` number.
    pub fn scalar_type(self) -> u8 {
        (0..u8::MAX).find(|&code| Self::from_scalar_type(code.into()) == Some(self)).unwrap_or(u8::MAX)
    }

    /// Whether this is a signed or unsigned integer. Bool is not.
    pub const fn is_integer(self) -> bool {
        DTypeSet::INTEGER.union(DTypeSet::of(&[U16])).contains(self)
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        DTypeSet::FLOAT.contains(self)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        DTypeSet::COMPLEX.contains(self)
    }

    /// The dtype of each part of a complex number; any other dtype is its own.
    pub const fn real(self) -> Self {
        match self {
            Complex32 => F16,
            Complex64 => F32,
            Complex128 => F64,
            real => real,
        }
    }

    pub(crate) fn from_index(index: usize) -> Option<Self> {
        Self::ALL.get(index).copied()
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for DType {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str}", self.name());
    }
}

/// A set of dtypes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DTypeSet(u32);

impl DTypeSet {
    /// Every dtype.
    pub const ALL: Self = Self::of(&DType::ALL);
    /// The integers that have arithmetic: all but uint16.
    pub const INTEGER: Self = Self::of(&[U8, I8, I16, I32, I64]);
    /// The real floating-point types.
    pub const FLOAT: Self = Self::of(&[F16, BF16, F32, F64]);
    /// The complex types.
    pub const COMPLEX: Self = Self::of(&[Complex32, Complex64, Complex128]);
    /// Bool, [`INTEGER`](Self::INTEGER) and [`FLOAT`](Self::FLOAT).
    pub const REAL: Self = Self::of(&[Bool]).union(Self::INTEGER).union(Self::FLOAT);

    /// The set of `dtypes`.
    pub const fn of(mut dtypes: &[DType]) -> Self {
        let mut bits = 0;
        while let [dtype, rest @ ..] = dtypes {
            bits |= 1 << *dtype as u32;
            dtypes = rest;
        }
        Self(bits)
    }

    /// Whether `dtype` is in the set.
    pub const fn contains(self, dtype: DType) -> bool {
        self.0 >> dtype as u32 & 1 != 0
    }

    /// The dtypes in either set.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The dtypes in both sets.
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The dtypes in the set.
    pub fn iter(self) -> impl Iterator<Item = DType> + Clone {
        DType::ALL.into_iter().filter(move |&dtype| self.contains(dtype))
    }
}

/// The set as a number, which unlike a struct can be a const generic argument.
pub const fn dtype_bits(dtypes: DTypeSet) -> u32 {
    dtypes.0
}

/// The inverse of [`dtype_bits`].
pub const fn dtypes_from_bits(bits: u32) -> DTypeSet {
    DTypeSet(bits & DTypeSet::ALL.0)
}

impl fmt::Debug for DTypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
