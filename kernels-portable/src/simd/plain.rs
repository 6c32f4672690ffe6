//! Any processor, microcontrollers included.

use bytemuck::{Pod, cast};
use half::{bf16, f16};

use super::{Half, Isa, Simd};

/// No instructions beyond the target's own.
#[derive(Clone, Copy)]
pub(crate) struct Plain;

/// Methods of [`Simd`] that are an expression of each lane of their operands.
macro_rules! lanewise {
    ($(fn $name:ident($($arg:ident),*) = $lane:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: [f32; 4]),*) -> [f32; 4] {
            let mut result = [0.0; 4];
            for (index, lane) in result.iter_mut().enumerate() {
                $(let $arg = $arg[index];)*
                *lane = $lane;
            }
            result
        }
    )*};
}

/// The compiler turns these arrays into vectors where the target has them, as with SSE2 and WebAssembly's SIMD.
impl Simd for Plain {
    const LANES: usize = 4;
    const IS_PLAIN: bool = true;

    type Vector = [f32; 4];

    #[inline(never)]
    fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    #[inline(always)]
    fn splat(self, value: f32) -> [f32; 4] {
        [value; 4]
    }

    lanewise! {
        fn add(a, b) = a + b;
        fn sub(a, b) = a - b;
        fn mul(a, b) = a * b;
        fn div(a, b) = a / b;
        fn fma(a, b, c) = a * b + c;
        fn sqrt(x) = super::sqrt(x);
        fn max(a, b) = if a < b { b } else { a };
        fn min(a, b) = if a > b { b } else { a };
        fn abs(x) = x.abs();
        fn copysign(x, sign) = x.copysign(sign);
        fn select_less(a, b, then, otherwise) = if a < b { then } else { otherwise };
        fn nan_or(x, otherwise) = if x.is_nan() { x } else { otherwise };
        fn low_bits_as_exponent(x) = f32::from_bits(x.to_bits() << 23);
    }

    #[inline(always)]
    fn reduce_add(self, [a, b, c, d]: [f32; 4]) -> f32 {
        (a + c) + (b + d)
    }

    #[inline(always)]
    fn reduce_max(self, [a, b, c, d]: [f32; 4]) -> f32 {
        a.max(c).max(b.max(d))
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> [f32; 4] {
        // SAFETY: the caller vouches for 4 values.
        unsafe { from.cast::<[f16; 4]>().read() }.map(Half::widen_one)
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const bf16) -> [f32; 4] {
        // SAFETY: the caller vouches for 4 values.
        unsafe { from.cast::<[bf16; 4]>().read() }.map(Half::widen_one)
    }
}

impl Isa for Plain {
    type Integers = [u8; 32];

    #[inline(always)]
    fn has_vectors(self) -> bool {
        false
    }

    #[inline(always)]
    fn pin<T: Pod>(self, lanes: T) -> T {
        lanes
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }

    #[inline(always)]
    fn equal(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        each_lane(width, a, b, |a, b| -i64::from(a == b))
    }

    #[inline(always)]
    fn greater(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        each_lane(width, a, b, |a, b| -i64::from(a > b))
    }

    #[inline(always)]
    fn subtract(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        each_lane(width, a, b, i64::wrapping_sub)
    }

    #[inline(always)]
    fn select(self, mask: Self::Integers, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        core::array::from_fn(|i| mask[i] & a[i] | !mask[i] & b[i])
    }

    fn nonzero_bits(self, bytes: &[u8; 64]) -> u64 {
        const LOW_SEVEN: u32 = 0x7f7f_7f7f;
        let mut bits = 0;
        for four in bytes.as_chunks().0.iter().rev() {
            let word = u32::from_le_bytes(*four);
            // The sum carries into the top bit of each non-zero byte, and the product lines those four bits up.
            let tops = (((word & LOW_SEVEN) + LOW_SEVEN) | word) & !LOW_SEVEN;
            bits = bits << 4 | u64::from(tops.wrapping_mul(0x0020_4081) >> 28);
        }
        bits
    }

    #[inline(always)]
    fn shuffle(self, table: &[u8; 16], picks: &[u8; 32]) -> [u8; 32] {
        picks.map(|pick| table[usize::from(pick) % 16])
    }

    #[inline(always)]
    fn transpose(self, tile: [[u32; 8]; 8]) -> [[u32; 8]; 8] {
        core::array::from_fn(|row| core::array::from_fn(|column| tile[column][row]))
    }

    #[inline]
    fn widen_f16(self, bits: [u16; 8]) -> [f32; 8] {
        bits.map(|bits| f16::from_bits(bits).to_f32_const())
    }

    #[inline]
    fn narrow_f16(self, values: [f32; 8]) -> [u16; 8] {
        values.map(|value| f16::from_f32_const(value).to_bits())
    }
}

#[inline(always)]
fn each_lane(width: usize, a: [u8; 32], b: [u8; 32], operation: impl Fn(i64, i64) -> i64) -> [u8; 32] {
    match width {
        1 => zip::<i8, 32>(a, b, |a, b| operation(a, b) as _),
        2 => zip::<i16, 16>(a, b, |a, b| operation(a, b) as _),
        4 => zip::<i32, 8>(a, b, |a, b| operation(a, b) as _),
        _ => zip::<i64, 4>(a, b, operation),
    }
}

#[inline(always)]
fn zip<T: Pod + Into<i64>, const N: usize>(a: [u8; 32], b: [u8; 32], operation: impl Fn(i64, i64) -> T) -> [u8; 32] {
    let (a, b): ([T; N], [T; N]) = (cast(a), cast(b));
    cast(core::array::from_fn::<_, N, _>(|lane| operation(a[lane].into(), b[lane].into())))
}
