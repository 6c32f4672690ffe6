//! Vectors of float32, as wide as the instruction set's registers.

use bytemuck::Pod;
use half::{bf16, f16};

/// The most lanes in any vector.
pub(crate) const MAX_LANES: usize = 16;

/// An instruction set's float32 vectors. Unlike [`Isa`](super::Isa), it leaves nothing for the compiler to find.
pub(crate) trait Simd: Copy + Send + Sync {
    /// Divides [`MAX_LANES`].
    const LANES: usize;

    /// Whether the vectors are only arrays, so that loops which are specialised to fill registers don't repay their size.
    const IS_PLAIN: bool = false;

    /// `LANES` floats.
    type Vector: Pod;

    /// Calls `body`, which is compiled for this instruction set as far as it is inlined.
    fn enable<R>(self, body: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// `a * b + c`, rounded once where the hardware can.
    fn fma(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    fn sqrt(self, x: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `a`. One in `b` may or may not be kept.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// Keeps a NaN in `a`. One in `b` may or may not be kept.
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn abs(self, x: Self::Vector) -> Self::Vector;

    fn copysign(self, x: Self::Vector, sign: Self::Vector) -> Self::Vector;

    /// `if a < b { then } else { otherwise }`
    fn select_less(self, a: Self::Vector, b: Self::Vector, then: Self::Vector, otherwise: Self::Vector)
    -> Self::Vector;

    /// `if x.is_nan() { x } else { otherwise }`
    fn nan_or(self, x: Self::Vector, otherwise: Self::Vector) -> Self::Vector;

    /// Moves the low nine bits to the top, where they are a sign and an exponent, and clears the rest.
    fn low_bits_as_exponent(self, x: Self::Vector) -> Self::Vector;

    fn reduce_add(self, x: Self::Vector) -> f32;

    /// The greatest lane, if none is NaN.
    fn reduce_max(self, x: Self::Vector) -> f32;

    /// # Safety
    /// `LANES` values must be readable.
    unsafe fn load_f16(self, from: *const f16) -> Self::Vector;

    /// # Safety
    /// `LANES` values must be readable.
    unsafe fn load_bf16(self, from: *const bf16) -> Self::Vector;

    /// The first `len` lanes, and zeros.
    ///
    /// # Safety
    /// `len` floats, at most `LANES`, must be readable.
    #[inline(always)]
    unsafe fn load_partial(self, from: *const f32, len: usize) -> Self::Vector {
        let mut vector = self.splat(0.0);
        for (index, lane) in lanes_mut::<Self>(&mut vector).iter_mut().enumerate() {
            if index < len {
                // SAFETY: the caller vouches for `len` floats.
                *lane = unsafe { *from.add(index) };
            }
        }
        vector
    }

    /// Writes the first `len` lanes.
    ///
    /// # Safety
    /// `len` floats, at most `LANES`, must be writable.
    #[inline(always)]
    unsafe fn store_partial(self, to: *mut f32, len: usize, mut vector: Self::Vector) {
        for (index, &lane) in lanes_mut::<Self>(&mut vector).iter().enumerate() {
            if index < len {
                // SAFETY: the caller vouches for `len` floats.
                unsafe { *to.add(index) = lane };
            }
        }
    }

    /// # Safety
    /// `LANES` floats must be readable.
    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> Self::Vector {
        // SAFETY: the caller vouches for the floats.
        unsafe { from.cast::<Self::Vector>().read_unaligned() }
    }

    /// # Safety
    /// `LANES` floats must be writable.
    #[inline(always)]
    unsafe fn store(self, to: *mut f32, vector: Self::Vector) {
        // SAFETY: the caller vouches for the floats.
        unsafe { to.cast::<Self::Vector>().write_unaligned(vector) }
    }

    /// The first `len` floats, or a vector's worth if that is fewer, and then zeros.
    ///
    /// # Safety
    /// Those floats must be readable.
    #[inline(always)]
    unsafe fn load_up_to(self, from: *const f32, len: usize) -> Self::Vector {
        // SAFETY: the caller vouches for the floats.
        unsafe { if len >= Self::LANES { self.load(from) } else { self.load_partial(from, len) } }
    }

    /// Writes the first `len` lanes, or all if that is fewer.
    ///
    /// # Safety
    /// Those floats must be writable.
    #[inline(always)]
    unsafe fn store_up_to(self, to: *mut f32, len: usize, vector: Self::Vector) {
        // SAFETY: the caller vouches for the floats.
        unsafe { if len >= Self::LANES { self.store(to, vector) } else { self.store_partial(to, len, vector) } }
    }

    /// As many of the first `values` as there are lanes, and then zeros.
    #[inline(always)]
    fn read(self, values: &[f32]) -> Self::Vector {
        // SAFETY: the slice has this many floats.
        unsafe { self.load_up_to(values.as_ptr(), values.len()) }
    }

    /// Fills as many of the first `values` as there are lanes.
    #[inline(always)]
    fn write(self, values: &mut [f32], vector: Self::Vector) {
        // SAFETY: the slice has this many floats.
        unsafe { self.store_up_to(values.as_mut_ptr(), values.len(), vector) }
    }

    /// Keeps a NaN in `x`.
    #[inline(always)]
    fn clamp(self, x: Self::Vector, [low, high]: [f32; 2]) -> Self::Vector {
        self.min(self.max(x, self.splat(low)), self.splat(high))
    }
}

#[inline(always)]
fn lanes_mut<S: Simd>(vector: &mut S::Vector) -> &mut [f32] {
    bytemuck::cast_slice_mut(core::slice::from_mut(vector))
}

/// A float that is stored in its own width and widened to float32 as it is loaded.
pub(crate) trait Widen: Pod + Send + Sync {
    fn widen_scalar(self) -> f32;

    /// # Safety
    /// `S::LANES` values must be readable.
    unsafe fn load_widened<S: Simd>(simd: S, from: *const Self) -> S::Vector;
}

macro_rules! widen {
    ($($type:ty: $load:ident, $scalar:expr;)*) => {$(
        impl Widen for $type {
            #[inline(always)]
            fn widen_scalar(self) -> f32 {
                $scalar(self)
            }

            #[inline(always)]
            unsafe fn load_widened<S: Simd>(simd: S, from: *const Self) -> S::Vector {
                // SAFETY: the caller vouches for the values.
                unsafe { simd.$load(from) }
            }
        }
    )*};
}

widen! {
    f32: load, core::convert::identity;
    f16: load_f16, super::Half::widen_one;
    bf16: load_bf16, super::Half::widen_one;
}

/// Methods of [`Simd`] that are an expression of intrinsics which need only the token's instruction set.
#[cfg(any(x86_simd, neon))]
macro_rules! intrinsics {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $type),*) -> $result {
            // SAFETY: `self` proves the instruction set, and these intrinsics touch no memory.
            unsafe { $body }
        }
    )*};
}
#[cfg(any(x86_simd, neon))]
pub(super) use intrinsics;

/// Runs `$body` for each piece of `$size` in `$len` values, with the index of its `$first` value and their `$count`.
///
/// The body is compiled twice, so that the loop over whole vectors has no case for a partial one.
macro_rules! for_each_piece {
    ($size:expr, $len:expr, |$first:ident, $count:ident| $body:expr) => {{
        let (len, mut $first): (usize, usize) = ($len, 0);
        let $count = $size;
        while len - $first >= $count {
            $body;
            $first += $count;
        }
        let $count = len - $first;
        if $count > 0 {
            $body;
        }
    }};
}
pub(crate) use for_each_piece;
