//! The two passes of `nonzero` with AVX-512's mask registers.

use core::arch::x86_64::*;

use bytemuck::cast;

use crate::simd::{AHEAD, Avx512, LINE, prefetch};

/// Sets bit `i` of a word where element `i` of its group has any of the `magnitude` bits. Returns how many are set.
///
/// `W` is 1, 2, 4 or 8.
pub(crate) fn masks<const W: usize>(
    avx512: Avx512,
    groups: &[[[u8; W]; 64]],
    magnitude: [u8; W],
    words: &mut [u64],
) -> usize {
    avx512.run(
        #[inline(always)]
        |_| {
            let magnitudes: __m512i = cast(core::array::from_fn::<u8, LINE, _>(|byte| magnitude[byte % W]));
            let mut ones = 0;
            for (word, group) in words.iter_mut().zip(groups) {
                let mut bits = 0;
                for (index, line) in group.as_flattened().as_chunks::<LINE>().0.iter().enumerate() {
                    prefetch(line, AHEAD);
                    // SAFETY: the token proves AVX-512 F and BW.
                    let mask: u64 = unsafe {
                        match W {
                            1 => _mm512_test_epi8_mask(cast(*line), magnitudes),
                            2 => _mm512_test_epi16_mask(cast(*line), magnitudes).into(),
                            4 => _mm512_test_epi32_mask(cast(*line), magnitudes).into(),
                            _ => _mm512_test_epi64_mask(cast(*line), magnitudes).into(),
                        }
                    };
                    bits |= mask << (index * LINE / W);
                }
                *word = bits;
                ones += bits.count_ones() as usize;
            }
            ones
        },
    )
}

/// Starts `positions` with `base` plus the number of each set bit, and spoils the rest. It must be inlined under the
/// token's `run`. `prepare(n)` is told now and then that there are `n` so far.
#[inline(always)]
pub(crate) fn compress_positions(_: Avx512, word: u64, base: u16, positions: &mut [u16; 64], prepare: impl Fn(usize)) {
    let lanes: __m512i = cast(core::array::from_fn::<u32, 16, _>(|lane| lane as u32));
    let mut len = 0;
    for quarter in 0..4 {
        let mask = (word >> (16 * quarter)) as u16;
        // SAFETY: the token proves AVX-512 F. Compressing in a register is many times faster on Zen 4 than into memory.
        let found = unsafe {
            let all = _mm512_add_epi32(lanes, _mm512_set1_epi32(i32::from(base) + 16 * quarter));
            _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(mask, all))
        };
        if let Some(room) = positions.get_mut(len..).and_then(<[u16]>::first_chunk_mut::<16>) {
            *room = cast(found);
        }
        prepare(len);
        prepare(len + 8);
        len += mask.count_ones() as usize;
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;
    use crate::testing::Random;

    fn check_masks<const W: usize>(avx512: Avx512, random: &mut Random) {
        let magnitude: [u8; W] = core::array::from_fn(|byte| if byte + 1 == W { 0x7f } else { 0xff });
        let mut element = |_| core::array::from_fn(|_| [0, 0, 0, 0, 0, 0x80, 1][random.below(7)]);
        let groups: [[[u8; W]; 64]; 3] = [(); 3].map(|()| core::array::from_fn(&mut element));
        let is_set = |element: &[u8; W]| element.iter().zip(magnitude).any(|(byte, bits)| byte & bits != 0);
        let want = groups.map(|group| group.iter().rfold(0, |word, element| word << 1 | u64::from(is_set(element))));
        let mut words = [0; 3];
        let ones = masks(avx512, &groups, magnitude, &mut words);
        assert_eq!((words, ones as u32), (want, want.iter().map(|word| word.count_ones()).sum()));
    }

    #[test]
    #[cfg_attr(not(host_avx512), ignore = "needs AVX-512")]
    fn avx512_nonzero_matches_plain_loops() {
        let avx512 = Avx512::detect().unwrap();
        let random = &mut Random::new(1);
        [check_masks::<1>, check_masks::<2>, check_masks::<4>, check_masks::<8>]
            .iter()
            .for_each(|check| check(avx512, random));
        for word in [0, u64::MAX, 1 << 63, random.bits(), random.bits() & random.bits()] {
            let want: Vec<u16> = (0..64).filter(|bit| word >> bit & 1 == 1).map(|bit| 640 + bit).collect();
            let mut positions = [0; 64];
            compress_positions(avx512, word, 640, &mut positions, |_| {});
            assert_eq!(positions[..want.len()], want);
        }
    }
}
