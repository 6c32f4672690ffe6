//! Short slices, side by side in the lanes of a vector: every element is compared with those before it.

use super::Slices;
use super::key::Key;
use crate::simd::{IS_LARGE_TARGET, vectorize};
use crate::strided::Lines;

/// The bytes of keys that are compared at once.
pub(super) const VECTOR: usize = if IS_LARGE_TARGET { 32 } else { 8 };

const MOST_ROWS: usize = if IS_LARGE_TARGET { 96 } else { 16 };

/// The longest slices of `width`-byte elements for which this beats counting.
pub(super) fn longest(width: usize) -> usize {
    match width {
        1 => MOST_ROWS,
        2 => 64,
        4 => 48,
        _ => 24,
    }
    .min(MOST_ROWS)
}

/// Finds the modes of the slices from `first` on.
pub(super) fn find_modes<K: Key, const LANES: usize>(
    slices: &Slices<'_, K>,
    first: usize,
    values: &mut [K],
    indices: &mut [i64],
) {
    vectorize(
        #[inline(always)]
        || {
            let (mut rows, mut starts) = ([[K::ZERO; LANES]; MOST_ROWS], [0; LANES]);
            let rows = &mut rows[..slices.len.min(MOST_ROWS)];
            let (Slices { input, stride, encoding, .. }, lines) = (*slices, Lines::new(slices.starts));
            let element = |offset: usize| input.get(offset).copied().unwrap_or(K::ZERO);
            for (group, (values, indices)) in values.chunks_mut(LANES).zip(indices.chunks_mut(LANES)).enumerate() {
                let starts = &mut starts[..values.len()];
                lines.read(first + group * LANES, starts, |start| start);
                match lines.neighbours(first + group * LANES, LANES) {
                    Some(start) => {
                        for (i, row) in rows.iter_mut().enumerate() {
                            let elements = input.get(start + i * stride..).and_then(<[K]>::first_chunk);
                            *row = elements.copied().unwrap_or(*row);
                        }
                    }
                    None => {
                        for (lane, &start) in starts.iter().enumerate() {
                            rows.iter_mut().enumerate().for_each(|(i, row)| row[lane] = element(start + i * stride));
                        }
                    }
                }
                encoding.apply(rows.as_flattened_mut());
                for (((value, index), winner), start) in values.iter_mut().zip(indices).zip(winners(rows)).zip(starts) {
                    let winner: u64 = winner.into();
                    (*value, *index) = (element(*start + winner as usize * stride), winner as i64);
                }
            }
        },
    );
}

/// For each lane, the last row that holds its mode. That is where the mode's count reaches its peak.
#[inline(always)]
fn winners<K: Key, const LANES: usize>(rows: &[[K; LANES]]) -> [K; LANES] {
    let (mut best_counts, mut best_keys, mut best_rows) = ([K::ZERO; LANES], [K::MAX; LANES], [K::ZERO; LANES]);
    for (i, keys) in rows.iter().enumerate() {
        let mut counts = [K::ONE; LANES];
        for earlier in &rows[..i] {
            for lane in 0..LANES {
                counts[lane] = counts[lane].plus(if earlier[lane] == keys[lane] { K::ONE } else { K::ZERO });
            }
        }
        for lane in 0..LANES {
            let (count, key) = (counts[lane], keys[lane]);
            let wins = (count > best_counts[lane]) | (count == best_counts[lane]) & (key < best_keys[lane]);
            best_counts[lane] = count.max(best_counts[lane]);
            best_keys[lane] = if wins { key } else { best_keys[lane] };
            best_rows[lane] = if wins { K::truncate(i as u64) } else { best_rows[lane] };
        }
    }
    best_rows
}
