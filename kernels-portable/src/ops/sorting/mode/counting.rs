//! Finds the most frequent of a buffer of keys in linear time, with tables in scratch.

use rushlight_runtime::Result;
use rushlight_runtime::internal::{Scratch, Threads};

use super::hashing::{self, Buckets, Table};
use super::key::{Encoding, Key, Leader};
use crate::simd::{Isa, with_isa};

/// What counting a slice needs.
pub(super) struct Counter<'a, K> {
    table: Table<'a, K>,
    keys: &'a mut [K],
    /// Only for slices that are split into buckets.
    buckets: Buckets<'a, K>,
}

/// The items in each buffer of a [`Counter`] that depend on more than the length of a slice.
struct Lengths {
    counts: usize,
    owners: usize,
    buckets: usize,
}

impl Lengths {
    fn new(width: usize, len: usize) -> Self {
        // Past a few counters for each key, clearing and searching them costs more than hashing.
        let counts = len.saturating_mul(4).min(len.max(1 << 18)).max(256);
        match width {
            1 => Self { counts: 1 << 8, owners: 0, buckets: 0 },
            2 if counts >= 1 << 16 => Self { counts: 1 << 16, owners: 0, buckets: 0 },
            _ => Self { counts, owners: hashing::slots_for(len), buckets: hashing::buckets_for(len) },
        }
    }
}

impl<'a, K: Key> Counter<'a, K> {
    /// The scratch for slices of `len`.
    pub(super) fn bytes_for(len: usize) -> usize {
        let Lengths { counts, owners, buckets } = Lengths::new(size_of::<K>(), len);
        let (keys, numbers) = (Scratch::bytes_for::<K>, Scratch::bytes_for::<u32>);
        let buffers = [numbers(counts), keys(owners), keys(len), keys(len * buckets.min(1)), numbers(buckets)];
        buffers.into_iter().fold(0, usize::saturating_add)
    }

    /// A counter for slices of `len`, which must fit a `u32`.
    pub(super) fn new(scratch: &mut Scratch<'a>, len: usize) -> Result<Self> {
        let Lengths { counts, owners, buckets } = Lengths::new(size_of::<K>(), len);
        Ok(Self {
            table: Table { counts: scratch.take(counts)?, owners: scratch.take(owners)? },
            keys: scratch.take(len)?,
            buckets: Buckets { keys: scratch.take(len * buckets.min(1))?, ends: scratch.take(buckets)? },
        })
    }

    /// The place of the last occurrence of the mode of `elements`.
    pub(super) fn find_mode(&mut self, threads: Threads<'_>, encoding: Encoding<K>, elements: &[K]) -> usize {
        with_isa!(isa => {
            let (least, greatest) = encoding.apply(elements, self.keys);
            let range: u64 = greatest.minus(least).into();
            let counts = usize::try_from(range).ok().and_then(|range| self.table.counts.get_mut(..=range));
            let mode = match counts {
                _ if range == 0 => least,
                _ if isa.has_vectors() && range < 16 / size_of::<K>() as u64 => count_each_value(self.keys, least, range),
                Some(counts) => count_in_table(self.keys, least, counts),
                None if size_of::<K>() == 1 => least,
                None => hashing::most_frequent(threads, self.keys, &mut self.buckets, &mut self.table),
            };
            last_place(isa, encoding, elements, mode)
        })
    }
}

/// For so few values that increments of one counter would wait for each other.
#[inline(always)]
fn count_each_value<K: Key>(keys: &[K], least: K, range: u64) -> K {
    let mut leader = Leader::NONE;
    let mut left = keys.len();
    for offset in 0..range {
        let value = least.plus(K::truncate(offset));
        let count = occurrences(keys, value);
        leader.challenge(value, count);
        left -= count;
    }
    leader.challenge(least.plus(K::truncate(range)), left);
    leader.key
}

#[inline(always)]
fn occurrences<K: Key>(keys: &[K], value: K) -> usize {
    // A block's count fits the narrowest key, so the lanes need no widening.
    let in_block = |block: &[K]| -> u64 {
        block.iter().fold(K::ZERO, |count, &key| count.plus(if key == value { K::ONE } else { K::ZERO })).into()
    };
    let (blocks, tail) = keys.as_chunks::<128>();
    let mut count = in_block(tail);
    for block in blocks {
        count += in_block(block);
    }
    count as usize
}

#[inline(always)]
fn count_in_table<K: Key>(keys: &[K], least: K, counts: &mut [u32]) -> K {
    counts.fill(0);
    let mut tally = |key: K| {
        if let Some(count) = counts.get_mut(key.minus(least).into() as usize) {
            *count += 1;
        }
    };
    let (groups, tail) = keys.as_chunks::<4>();
    groups.iter().for_each(|group| group.iter().copied().for_each(&mut tally));
    tail.iter().copied().for_each(tally);
    let most = counts.iter().fold(0, |most, &count| count.max(most));
    let (mut first, mut offset) = (u32::MAX, 0);
    for &count in &*counts {
        first = first.min(if count == most { offset } else { u32::MAX });
        offset += 1;
    }
    least.plus(K::truncate(first.into()))
}

#[inline(always)]
fn last_place<K: Key>(isa: impl Isa, encoding: Encoding<K>, elements: &[K], mode: K) -> usize {
    const BLOCK: usize = 32;
    let mut rest = elements;
    if isa.has_vectors()
        && let Some(bits) = encoding.only_element(mode)
    {
        while let Some((front, block)) = rest.split_last_chunk::<BLOCK>() {
            let found =
                block.iter().enumerate().fold(0, |found, (i, &element)| found | u32::from(element == bits) << i);
            if let Some(place) = found.checked_ilog2() {
                return front.len() + place as usize;
            }
            rest = front;
        }
    }
    rest.iter().rposition(|&element| encoding.key(element) == mode).unwrap_or(0)
}
