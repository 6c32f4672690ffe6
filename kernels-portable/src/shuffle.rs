//! Rearranges blocks of a few bytes in registers, several at a time.

use rushlight_runtime::IS_SMALL_TARGET;

use crate::simd::{AHEAD, Isa, prefetch, with_isa};

/// Under this many bytes of output, working out the picks costs more than it saves.
const SHORTEST_OUTPUT: usize = 256;

/// Turns each block of `rows` input rows into a block that holds the rows `picks`, all `row_len` bytes long.
///
/// Returns how many blocks from the front it wrote, and may scribble on the rest of `out`, which is the caller's to
/// finish. That is all of it if blocks are too large for a register, or the processor cannot shuffle.
pub(crate) fn shuffle_blocks(
    input: &[u8],
    row_len: usize,
    rows: usize,
    picks: impl ExactSizeIterator<Item = usize> + Clone,
    out: &mut [u8],
) -> usize {
    let (reads, writes) = (row_len.saturating_mul(rows), row_len.saturating_mul(picks.len()));
    if IS_SMALL_TARGET || !(1..=16).contains(&reads) || !(1..=32).contains(&writes) || out.len() < SHORTEST_OUTPUT {
        return 0;
    }
    let blocks = (16 / reads).min(32 / writes);
    let mut bytes = [0; 32];
    let mut slots = bytes.iter_mut();
    for block in 0..blocks {
        for pick in picks.clone() {
            let start = block * reads + pick * row_len;
            (start..start + row_len).zip(&mut slots).for_each(|(byte, slot)| *slot = byte as u8);
        }
    }
    blocks * shuffle_along(input, blocks * reads, bytes, out, blocks * writes)
}

/// Shuffles for as long as whole registers fit, and returns how often that was.
fn shuffle_along(input: &[u8], reads: usize, picks: [u8; 32], out: &mut [u8], writes: usize) -> usize {
    with_isa!(isa => {
        let (mut input, mut out, picks, reads, writes) = (input, out, picks, reads.min(16), writes.min(32));
        let mut done = 0;
        while let (true, Some(from), Some(to)) = (isa.has_vectors(), input.first_chunk(), out.first_chunk_mut()) {
            *to = isa.shuffle(from, &picks);
            prefetch(input, AHEAD);
            prefetch(out, AHEAD);
            (input, out) = (&input[reads..], &mut out[writes..]);
            done += 1;
        }
        done
    })
}

#[cfg(test)]
mod tests {
    use std::vec;
    use std::vec::Vec;

    use super::*;
    use crate::testing::Random;

    #[test]
    fn the_blocks_reported_are_written_and_are_nearly_all() {
        let random = &mut Random::new(1);
        for (row_len, rows, picks) in [(1, 1, &[0, 0, 0][..]), (4, 3, &[2, 1, 0]), (3, 5, &[4]), (16, 1, &[0, 0])] {
            let input = random.bytes(300 * rows * row_len);
            let picked = |block: &[u8]| -> Vec<u8> {
                picks.iter().flat_map(|pick| block[pick * row_len..][..row_len].to_vec()).collect()
            };
            let want: Vec<u8> = input.chunks(rows * row_len).flat_map(picked).collect();
            let mut out = vec![0xaa; want.len()];
            let done = shuffle_blocks(&input, row_len, rows, picks.iter().copied(), &mut out);
            let bytes = done * picks.len() * row_len;
            assert_eq!(out[..bytes], want[..bytes]);
            assert_eq!(done > 270, !IS_SMALL_TARGET && with_isa!(isa => isa.has_vectors()));
        }
    }
}
