//! 64-bit Arm processors.

use core::arch::aarch64::*;

use bytemuck::cast;

use super::Isa;

/// NEON, which every processor of this target has.
#[derive(Clone, Copy)]
pub(crate) struct Neon;

impl Isa for Neon {
    #[inline(always)]
    fn has_vectors(self) -> bool {
        true
    }

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        // SAFETY: this module is compiled only for targets with NEON.
        unsafe { vfmas_lane_f32::<0>(c, a, vdup_n_f32(b)) }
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
