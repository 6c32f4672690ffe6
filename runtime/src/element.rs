//! The Rust type of each dtype.

use half::{bf16, f16};
use num_complex::Complex;

use crate::DType;

/// A Rust type that a tensor's elements can have.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The dtype of a tensor of these.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(
    Bool => Bool, u8 => U8, i8 => I8, i16 => I16, i32 => I32, i64 => I64, f16 => F16, bf16 => BF16, f32 => F32,
    f64 => F64, Complex<f16> => Complex32, Complex<f32> => Complex64, Complex<f64> => Complex128, u16 => U16
);

/// An element of a bool tensor. Unlike Rust's `bool` it may hold any byte, and all but zero are true.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    /// False.
    pub const FALSE: Self = Self(0);
    /// True.
    pub const TRUE: Self = Self(1);

    /// The truth value.
    #[inline(always)]
    pub const fn get(self) -> bool {
        self.0 != 0
    }
}

// SAFETY: `Bool` is a transparent `u8`, for which zero is valid.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Bool {}
// SAFETY: `Bool` is a transparent `u8` and gives every byte a meaning.
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Bool {}

impl From<bool> for Bool {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    #[inline(always)]
    fn from(value: Bool) -> Self {
        value.get()
    }
}

impl PartialEq for Bool {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl Eq for Bool {}
