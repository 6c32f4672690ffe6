//! Lists the set bits of masks.

use rushlight_runtime::IS_SMALL_TARGET;

use crate::simd::Isa;

/// Every position of a batch is under this.
pub(super) const SPAN: usize = 1 << 15;

const CAPACITY: usize = if IS_SMALL_TARGET { 128 } else { 512 };

/// Room for a batch, and for the excess that the branch-free loops write after it.
pub(super) type Positions = [u16; CAPACITY];

pub(super) const NO_POSITIONS: Positions = [0; CAPACITY];

/// The positions of the set bits of each byte.
static BITS_OF: [[u16; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut bits = byte as u8;
        let mut found = 0;
        while bits != 0 {
            table[byte][found] = bits.trailing_zeros() as u16;
            (bits, found) = (bits & (bits - 1), found + 1);
        }
        byte += 1;
    }
    table
};

/// About how many bits are set, which decides the branches that a processor can predict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Density {
    /// Nearly all words are empty.
    Rare,
    /// Nearly all words have at most four bits.
    Sparse,
    Dense,
}

impl Density {
    pub(super) fn of(ones: usize, words: usize) -> Self {
        match ones {
            _ if ones * 8 < words => Self::Rare,
            _ if ones * 2 < words * 5 => Self::Sparse,
            _ => Self::Dense,
        }
    }
}

/// Lists the set bits of as many `words` as make a batch. Returns the number of those words, and of their bits.
///
/// `prepare(n)` is told now and then that there are `n` so far, and can fetch the memory that they will go to.
#[inline(always)]
pub(super) fn list_bits(
    isa: impl Isa,
    lister: impl DenseLister,
    words: &[u64],
    density: Density,
    positions: &mut Positions,
    prepare: impl Fn(usize),
) -> (usize, usize) {
    let (mut read, mut len) = (0, 0);
    for &word in &words[..words.len().min(SPAN / 64)] {
        let Some(room) = positions.get_mut(len..).and_then(<[u16]>::first_chunk_mut) else { break };
        let base = read as u16 * 64;
        read += 1;
        if density == Density::Rare && word == 0 {
            continue;
        }
        let ones = word.count_ones() as usize;
        if !isa.has_vectors() {
            list_lowest(word, base, &mut room[..ones]);
        } else if density != Density::Dense && ones <= 4 {
            list_lowest(word, base, &mut room[..4]);
            prepare(len);
        } else {
            lister.list(word, base, room, |more| prepare(len + more));
        }
        len += ones;
    }
    (read, len)
}

#[inline(always)]
fn list_lowest(mut word: u64, base: u16, positions: &mut [u16]) {
    for position in positions {
        *position = base + word.trailing_zeros() as u16;
        word &= word.wrapping_sub(1);
    }
}

/// A way to list a word that has many bits.
pub(super) trait DenseLister: Copy {
    /// Starts `positions` with `base` plus the number of each set bit, and spoils the rest.
    fn list(self, word: u64, base: u16, positions: &mut [u16; 64], prepare: impl Fn(usize));
}

#[cfg(x86_simd)]
impl DenseLister for crate::simd::Avx512 {
    #[inline(always)]
    fn list(self, word: u64, base: u16, positions: &mut [u16; 64], prepare: impl Fn(usize)) {
        crate::microkernels::x86::avx512_nonzero::compress_positions(self, word, base, positions, prepare);
    }
}

/// By a table for each byte.
#[derive(Clone, Copy)]
pub(super) struct ByBytes;

impl DenseLister for ByBytes {
    #[inline(always)]
    fn list(self, word: u64, base: u16, positions: &mut [u16; 64], prepare: impl Fn(usize)) {
        let mut len = 0;
        let mut bases = [base; 8];
        for byte in word.to_le_bytes() {
            let mut found = BITS_OF[usize::from(byte)];
            for (found, base) in found.iter_mut().zip(&mut bases) {
                *found += *base;
                *base += 8;
            }
            if let Some(room) = positions.get_mut(len..).and_then(<[u16]>::first_chunk_mut) {
                *room = found;
            }
            prepare(len);
            len += byte.count_ones() as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;
    use crate::simd::{Plain, with_isa};
    use crate::testing::Random;

    fn list_all(isa: impl Isa, words: &[u64], density: Density) -> Vec<usize> {
        let mut found = Vec::new();
        let mut first = 0;
        let mut positions = NO_POSITIONS;
        while first < words.len() {
            let (read, ones) = list_bits(isa, ByBytes, &words[first..], density, &mut positions, |_| {});
            assert!(read * 64 <= SPAN);
            found.extend(positions[..ones].iter().map(|&position| first * 64 + usize::from(position)));
            first += read;
        }
        found
    }

    #[test]
    fn a_wrong_guess_of_the_density_changes_nothing() {
        let mut random = Random::new(1);
        for thinnings in [0, 1, 4, 6, 11] {
            let words: Vec<u64> =
                (0..700).map(|_| (0..thinnings).fold(u64::MAX, |word, _| word & random.bits())).collect();
            let want: Vec<usize> = (0..700 * 64).filter(|bit| words[bit / 64] >> (bit % 64) & 1 == 1).collect();
            for density in [Density::Rare, Density::Sparse, Density::Dense] {
                assert_eq!(list_all(Plain, &words, density), want);
                assert_eq!(with_isa!(isa => list_all(isa, &words, density)), want);
            }
        }
    }
}
