//! Choosing a loop by dtype at run time, among only those that the table chose at compile time.
//!
//! Every kernel is generic over `D`, the bits of a `DTypeSet`. An arm for a dtype outside it is never compiled.

use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::{DType, DTypeSet, Error, ErrorKind};

/// Whether the table's `bits` have any of `dtypes`.
pub(crate) const fn has_any(bits: u32, dtypes: DTypeSet) -> bool {
    bits & dtype_bits(dtypes) != 0
}

/// Whether the table's `bits` have a dtype of `width` bytes.
pub(crate) const fn has_width(bits: u32, width: usize) -> bool {
    use DType::*;
    let dtypes: &[DType] = match width {
        1 => &[Bool, U8, I8],
        2 => &[I16, U16, F16, BF16],
        4 => &[I32, F32, Complex32],
        8 => &[I64, F64, Complex64],
        _ => &[Complex128],
    };
    has_any(bits, DTypeSet::of(dtypes))
}

#[cold]
pub(crate) fn left_out(dtype: DType) -> Error {
    Error::new(ErrorKind::OperatorMissing, "", "was built without {dtype}").with(dtype)
}

/// Evaluates `$body`, a `Result`, with `$T` as the type listed for `$dtype`.
///
/// `match_dtype!(D, dtype, T = {I32 => i32, Bool | U8 => u8}, run::<T>())`; or, with a group in place of the list, each
/// dtype's own [`Element`](rushlight_runtime::Element): `match_dtype!(D, dtype, T = floating, run::<T>())`.
macro_rules! match_dtype {
    ($D:expr, $dtype:expr, $T:ident = { $($($variant:ident)|+ => $type:ty),+ $(,)? }, $body:expr) => {
        match $dtype {
            $($(rushlight_runtime::DType::$variant)|+
                if const {
                    $crate::select::has_any($D, rushlight_runtime::DTypeSet::of(&[$(rushlight_runtime::DType::$variant),+]))
                } =>
            {
                type $T = $type;
                $body
            })+
            other => Err($crate::select::left_out(other)),
        }
    };
    ($D:expr, $dtype:expr, $T:ident = integer, $body:expr) => {
        match_dtype!($D, $dtype, $T = { U8 => u8, I8 => i8, I16 => i16, I32 => i32, I64 => i64 }, $body)
    };
    ($D:expr, $dtype:expr, $T:ident = floating, $body:expr) => {
        match_dtype!($D, $dtype, $T = { F16 => half::f16, BF16 => half::bf16, F32 => f32, F64 => f64 }, $body)
    };
    ($D:expr, $dtype:expr, $T:ident = real, $body:expr) => {
        match_dtype!($D, $dtype, $T = {
            Bool => rushlight_runtime::Bool, U8 => u8, I8 => i8, I16 => i16, I32 => i32, I64 => i64,
            F16 => half::f16, BF16 => half::bf16, F32 => f32, F64 => f64,
        }, $body)
    };
}

/// Evaluates `$body`, a `Result`, with the constant `$W` as the width of `$dtype` in bytes. For moving data.
macro_rules! match_width {
    ($D:expr, $dtype:expr, $W:ident, $body:expr) => {
        match_width!(@ $D, $dtype, $W, $body, 1 2 4 8 16)
    };
    (@ $D:expr, $dtype:expr, $W:ident, $body:expr, $($width:literal)+) => {{
        let dtype: rushlight_runtime::DType = $dtype;
        match dtype.size() {
            $($width if const { $crate::select::has_width($D, $width) } => {
                const $W: usize = $width;
                $body
            })+
            _ => Err($crate::select::left_out(dtype)),
        }
    }};
}
