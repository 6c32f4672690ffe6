//! Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
//!
//! Each word is a function of the seed and its position, so any number of threads draw the same ones.

use rushlight_runtime::Context;
use rushlight_runtime::internal::prelude::*;

use crate::simd::vectorize;

/// The counters that are encrypted side by side.
const LANES: usize = 16;

/// The words in a batch: the first word of every lane, then the second, and so on.
pub(super) const BATCH: usize = 4 * LANES;

/// A stretch of the sequence that one call has to itself.
#[derive(Clone, Copy)]
pub(super) struct Philox {
    seed: u64,
    first: u64,
}

impl Philox {
    /// Enough for `elements` that take `words` each.
    pub(super) fn reserve(context: &mut Context<'_>, elements: usize, words: usize) -> Self {
        let (seed, first) = context.draw((elements.div_ceil(BATCH / words) * LANES) as u64);
        Self { seed, first }
    }

    #[inline(never)]
    pub(super) fn batch(self, index: usize) -> [u32; BATCH] {
        let first = self.first.wrapping_add(index as u64 * LANES as u64);
        vectorize(
            #[inline(always)]
            move || {
                let mut words = [0; BATCH];
                for lane in 0..LANES {
                    let block = encrypt(self.seed, first.wrapping_add(lane as u64));
                    [words[lane], words[LANES + lane], words[2 * LANES + lane], words[3 * LANES + lane]] = block;
                }
                words
            },
        )
    }
}

/// The batch's `i`-th pair of words.
#[inline(always)]
pub(super) fn wide_word(words: &[u32; BATCH], i: usize) -> u64 {
    u64::from(words[i]) << 32 | u64::from(words[i + BATCH / 2])
}

/// A number under `count`, from 64 random bits. The chance of each is off by less than 2^-64.
#[inline(always)]
pub(super) fn below(count: u64, bits: u64) -> u64 {
    ((u128::from(bits) * u128::from(count)) >> 64) as u64
}

#[inline(always)]
fn encrypt(key: u64, counter: u64) -> [u32; 4] {
    const LOW: u64 = u32::MAX as u64;
    // The words stay in 64 bits, which is how vector multipliers take them. Their upper halves are never read.
    let (mut words, mut key) = ([counter, counter >> 32, 0, 0], [key, key >> 32]);
    for _ in 0..10 {
        let (first, second) = ((words[0] & LOW) * 0xd251_1f53, (words[2] & LOW) * 0xcd9e_8d57);
        words = [second >> 32 ^ words[1] ^ key[0], second, first >> 32 ^ words[3] ^ key[1], first];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [words[0] as u32, words[1] as u32, words[2] as u32, words[3] as u32]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_zero_block_is_the_published_one() {
        assert_eq!(super::encrypt(0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    }
}
