//! 64-bit Arm processors.

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::{Pod, cast};
use half::{bf16, f16};

use super::vector::intrinsics;
use super::{Isa, Simd};

/// NEON, which every processor of this target has.
#[derive(Clone, Copy)]
pub(crate) struct Neon;

type F32x4 = float32x4_t;

impl Simd for Neon {
    const LANES: usize = 4;

    type Vector = F32x4;

    #[inline(always)]
    fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        self.run(
            #[inline(always)]
            |_| body(),
        )
    }

    intrinsics! {
        fn splat(value: f32) -> F32x4 = vdupq_n_f32(value);
        fn add(a: F32x4, b: F32x4) -> F32x4 = vaddq_f32(a, b);
        fn sub(a: F32x4, b: F32x4) -> F32x4 = vsubq_f32(a, b);
        fn mul(a: F32x4, b: F32x4) -> F32x4 = vmulq_f32(a, b);
        fn div(a: F32x4, b: F32x4) -> F32x4 = vdivq_f32(a, b);
        fn fma(a: F32x4, b: F32x4, c: F32x4) -> F32x4 = vfmaq_f32(c, a, b);
        fn sqrt(x: F32x4) -> F32x4 = vsqrtq_f32(x);
        fn max(a: F32x4, b: F32x4) -> F32x4 = vmaxq_f32(a, b);
        fn min(a: F32x4, b: F32x4) -> F32x4 = vminq_f32(a, b);
        fn abs(x: F32x4) -> F32x4 = vabsq_f32(x);
        fn copysign(x: F32x4, sign: F32x4) -> F32x4 = vbslq_f32(vdupq_n_u32(1 << 31), sign, x);
        fn select_less(a: F32x4, b: F32x4, then: F32x4, otherwise: F32x4) -> F32x4 =
            vbslq_f32(vcltq_f32(a, b), then, otherwise);
        fn nan_or(x: F32x4, otherwise: F32x4) -> F32x4 = vbslq_f32(vceqq_f32(x, x), otherwise, x);
        fn low_bits_as_exponent(x: F32x4) -> F32x4 =
            vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(x)));
        fn reduce_add(x: F32x4) -> f32 = vaddvq_f32(x);
        fn reduce_max(x: F32x4) -> f32 = vmaxvq_f32(x);
    }

    #[inline(always)]
    unsafe fn load_f16(self, from: *const f16) -> F32x4 {
        // SAFETY: this module is compiled only for targets with NEON, and the caller vouches for 4 values.
        unsafe { vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from.cast()))) }
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const bf16) -> F32x4 {
        // SAFETY: this module is compiled only for targets with NEON, and the caller vouches for 4 values.
        unsafe { vreinterpretq_f32_u32(vshll_n_u16::<16>(vld1_u16(from.cast()))) }
    }
}

impl Isa for Neon {
    type Integers = [uint8x16_t; 2];

    #[inline(always)]
    fn has_vectors(self) -> bool {
        true
    }

    #[inline(always)]
    fn pin<T: Pod>(self, lanes: T) -> T {
        match size_of::<T>() {
            16 => cast(pin(cast(lanes))),
            32 => cast(cast::<_, [_; 2]>(lanes).map(pin)),
            64 => cast(cast::<_, [_; 4]>(lanes).map(pin)),
            _ => lanes,
        }
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: this module is compiled only for targets with NEON.
        unsafe { vfmas_lane_f32::<0>(c, a, vdup_n_f32(b)) }
    }

    #[inline(always)]
    fn equal(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: this module is compiled only for targets with NEON.
        each_half(a, b, |a, b| unsafe {
            match width {
                1 => cast(vceqq_u8(cast(a), cast(b))),
                2 => cast(vceqq_u16(cast(a), cast(b))),
                4 => cast(vceqq_u32(cast(a), cast(b))),
                _ => cast(vceqq_u64(cast(a), cast(b))),
            }
        })
    }

    #[inline(always)]
    fn greater(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: this module is compiled only for targets with NEON.
        each_half(a, b, |a, b| unsafe {
            match width {
                1 => cast(vcgtq_s8(cast(a), cast(b))),
                2 => cast(vcgtq_s16(cast(a), cast(b))),
                4 => cast(vcgtq_s32(cast(a), cast(b))),
                _ => cast(vcgtq_s64(cast(a), cast(b))),
            }
        })
    }

    #[inline(always)]
    fn subtract(self, width: usize, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: this module is compiled only for targets with NEON.
        each_half(a, b, |a, b| unsafe {
            match width {
                1 => cast(vsubq_u8(cast(a), cast(b))),
                2 => cast(vsubq_u16(cast(a), cast(b))),
                4 => cast(vsubq_u32(cast(a), cast(b))),
                _ => cast(vsubq_u64(cast(a), cast(b))),
            }
        })
    }

    #[inline(always)]
    fn select(self, mask: Self::Integers, a: Self::Integers, b: Self::Integers) -> Self::Integers {
        // SAFETY: this module is compiled only for targets with NEON.
        unsafe { [vbslq_u8(mask[0], a[0], b[0]), vbslq_u8(mask[1], a[1], b[1])] }
    }

    #[inline(always)]
    fn nonzero_bits(self, bytes: &[u8; 64]) -> u64 {
        // There is no movemask: give each byte the weight of its bit, then add neighbours three times.
        let weights: uint8x16_t = cast([0x8040_2010_0804_0201_u64; 2]);
        let quarters: [uint8x16_t; 4] = cast(*bytes);
        // SAFETY: this module is compiled only for targets with NEON.
        unsafe {
            let [a, b, c, d] = quarters.map(|quarter| vandq_u8(vtstq_u8(quarter, quarter), weights));
            let nibbles = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            cast(vget_low_u8(vpaddq_u8(nibbles, nibbles)))
        }
    }

    #[inline(always)]
    fn shuffle(self, table: &[u8; 16], picks: &[u8; 32]) -> [u8; 32] {
        let [low, high]: [uint8x16_t; 2] = cast(*picks);
        // SAFETY: this module is compiled only for targets with NEON.
        cast(unsafe { [vqtbl1q_u8(cast(*table), low), vqtbl1q_u8(cast(*table), high)] })
    }

    #[inline(always)]
    fn transpose(self, tile: [[u32; 8]; 8]) -> [[u32; 8]; 8] {
        let rows: [[[uint32x4_t; 2]; 4]; 2] = cast(tile);
        let quarter = |band: usize, half: usize| transpose_four(rows[band].map(|row| row[half]));
        let (top, bottom) = ([quarter(0, 0), quarter(0, 1)], [quarter(1, 0), quarter(1, 1)]);
        cast(core::array::from_fn::<_, 8, _>(|row| [top[row / 4][row % 4], bottom[row / 4][row % 4]]))
    }

    #[inline(always)]
    fn widen_f16(self, bits: [u16; 8]) -> [f32; 8] {
        let [low, high]: [uint16x4_t; 2] = cast(bits);
        // SAFETY: this module is compiled only for targets with NEON.
        cast(unsafe { [vcvt_f32_f16(vreinterpret_f16_u16(low)), vcvt_f32_f16(vreinterpret_f16_u16(high))] })
    }

    #[inline(always)]
    fn narrow_f16(self, values: [f32; 8]) -> [u16; 8] {
        let [low, high]: [float32x4_t; 2] = cast(values);
        // SAFETY: this module is compiled only for targets with NEON.
        cast(unsafe { [vreinterpret_u16_f16(vcvt_f16_f32(low)), vreinterpret_u16_f16(vcvt_f16_f32(high))] })
    }
}

#[inline(always)]
fn pin(mut vector: uint8x16_t) -> uint8x16_t {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {:v} */", inout(vreg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

#[inline(always)]
fn each_half<V: Copy>(a: [V; 2], b: [V; 2], operation: impl Fn(V, V) -> V) -> [V; 2] {
    [operation(a[0], b[0]), operation(a[1], b[1])]
}

#[inline(always)]
fn transpose_four([a, b, c, d]: [uint32x4_t; 4]) -> [uint32x4_t; 4] {
    // SAFETY: this module is compiled only for targets with NEON.
    unsafe {
        let (ac, bd) = (vzipq_u32(a, c), vzipq_u32(b, d));
        let (low, high) = (vzipq_u32(ac.0, bd.0), vzipq_u32(ac.1, bd.1));
        [low.0, low.1, high.0, high.1]
    }
}
