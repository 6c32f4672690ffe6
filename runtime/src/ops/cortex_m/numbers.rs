//! Scales, zero points and activation ranges.

use crate::{Error, Result};

/// The real number `multiplier * 2^(shift - 31)`.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub multiplier: i32,
    pub shift: i32,
}

impl Scale {
    pub(super) fn new([multiplier_name, shift_name]: [&'static str; 2], multiplier: i64, shift: i64) -> Result<Self> {
        Ok(Self {
            multiplier: within(multiplier_name, multiplier, 0, i32::MAX)?,
            shift: within(shift_name, shift, -63, 31)?,
        })
    }

    /// For a scale that is divided by.
    pub(super) fn positive(names: [&'static str; 2], multiplier: i64, shift: i64) -> Result<f32> {
        within(names[0], multiplier, 1, i32::MAX)?;
        let Self { multiplier, shift } = Self::new(names, multiplier, shift)?;
        Ok(multiplier as f32 * f32::from_bits(((127 + shift - 31) as u32) << 23))
    }

    /// Scales `value` with the two roundings of `arm_nn_requantize`: halves go up, and then away from zero.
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
}

/// How a scaled value becomes an int8.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub zero_point: i32,
    pub least: i32,
    pub most: i32,
}

impl Output {
    pub(super) fn new(name: &'static str, zero_point: i64, least: i64, most: i64) -> Result<Self> {
        let least = within("activation_min", least, -128, 127)?;
        Ok(Self { zero_point: offset(name, zero_point)?, least, most: within("activation_max", most, least, 127)? })
    }

    #[inline(always)]
    pub fn apply(self, value: i32) -> i8 {
        value.wrapping_add(self.zero_point).max(self.least).min(self.most) as i8
    }
}

/// An int8 zero point, or its negation.
pub(super) fn offset(name: &'static str, value: i64) -> Result<i32> {
    within(name, value, -128, 128)
}

#[inline(never)]
pub(super) fn within(name: &'static str, value: i64, least: i32, most: i32) -> Result<i32> {
    let outside = || Error::invalid(name, "is {}, but must be from {} to {}").with(value).with(least).with(most);
    i32::try_from(value).ok().filter(|value| (least..=most).contains(value)).ok_or_else(outside)
}
