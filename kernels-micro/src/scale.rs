//! Fixed-point scales, and how a scaled sum becomes an int8.

use crate::Microkernels;

/// The real number `multiplier * 2^(shift - 31)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Scale {
    pub multiplier: i32,
    pub shift: i32,
}

impl Scale {
    /// The nearest to `real`, which must be finite. Its multiplier has 31 significant bits.
    pub fn nearest(real: f64) -> Self {
        let (fraction, shift) = libm::frexp(real);
        let multiplier = libm::round(fraction * f64::from(1u32 << 31)) as i64;
        if multiplier == 1 << 31 {
            return Self { multiplier: 1 << 30, shift: shift + 1 };
        }
        Self { multiplier: multiplier as i32, shift }
    }

    /// Scales `value` with the two roundings of CMSIS-NN: halves go up, and then away from zero.
    #[inline(always)]
    pub fn apply(self, value: i32) -> i32 {
        let product = i64::from(value) * i64::from(self.multiplier);
        if self.shift >= 0 {
            return (product.wrapping_shl(self.shift as u32).wrapping_add(1 << 30) >> 31) as i32;
        }
        let high = ((product + (1 << 30)) >> 31) as i32;
        let doubled = high.wrapping_add(high >> 31) >> (!self.shift).min(31);
        doubled.wrapping_add(1) >> 1
    }

    /// Whether the assembly kernels take it: it is 0, or under a quarter with 31 significant bits.
    pub fn suits_assembly(self) -> bool {
        self.multiplier == 0 || self.multiplier >= 1 << 30 && self.shift <= -2
    }

    /// Whether it makes 0 of every value.
    #[inline(always)]
    fn vanishes(self) -> bool {
        self.multiplier == 0 || self.shift <= -32
    }

    /// The factors of the two `smmlar`s that apply it.
    ///
    /// Twice the multiplier wraps to 2^32 less than it should be, which the first makes good by adding its operand. The
    /// second is a rounding shift.
    #[inline(always)]
    pub(crate) fn for_dsp(self) -> [i32; 2] {
        if self.vanishes() { [0, 0] } else { [self.multiplier << 1, 1i32.wrapping_shl(self.shift as u32)] }
    }

    /// The operands of the `vqrdmulh` and the `vrshl` that apply it.
    #[inline(always)]
    pub(crate) fn for_helium(self) -> [i32; 2] {
        if self.vanishes() { [0, 0] } else { [self.multiplier, self.shift] }
    }
}

/// The zero point of a result, and the range of its activation.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Output {
    pub zero_point: i32,
    pub least: i8,
    pub most: i8,
}

impl Output {
    /// Micro-kernels only saturate, since a ReLU's range is nearly always all of int8. Any other takes this second pass.
    #[inline(always)]
    pub(crate) fn activate<K: Microkernels>(&self, values: &mut [u8]) {
        if (self.least, self.most) != (i8::MIN, i8::MAX) {
            K::clamp(values, self.least, self.most);
        }
    }
}

/// `value + zero_point`, as the byte of the nearest int8.
#[inline(always)]
pub(crate) fn saturate(value: i32, zero_point: i32) -> u8 {
    value.wrapping_add(zero_point).clamp(-128, 127) as u8
}

/// The int8 in a byte.
#[inline(always)]
pub(crate) fn signed(byte: u8) -> i32 {
    (byte as i8).into()
}
