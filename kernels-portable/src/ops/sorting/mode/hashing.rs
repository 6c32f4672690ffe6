//! Counts keys that are spread too widely to index a table.
//!
//! There is no probing. In each *round*, one of the keys that hash to a slot owns it and is counted there, and the
//! others go on to the next round, which hashes differently. So no branch depends on the data, and keys that collide
//! cost one more round. Should rounds make too little headway, what is left is sorted.

use rushlight_runtime::internal::Threads;
use rushlight_runtime::internal::prelude::*;

use super::heap;
use super::key::{Key, Leader};
use crate::simd::{LINE, prefetch, vectorize};

/// The most keys whose table stays in the second-level cache. Longer slices are split into buckets by hash first.
const CACHED_KEYS: usize = 1 << 14;

/// The keys that rounds may visit, for each key they started with, before sorting takes over.
const PATIENCE: usize = 12;

const MOST_THREADS: usize = 8;

pub(super) struct Table<'a, K> {
    pub(super) owners: &'a mut [K],
    /// At least as many as there are owners.
    pub(super) counts: &'a mut [u32],
}

/// Room to split keys by their hash.
pub(super) struct Buckets<'a, K> {
    pub(super) keys: &'a mut [K],
    pub(super) ends: &'a mut [u32],
}

/// The slots for slices of `len`: enough for a few rounds to finish even if one bucket gets every key.
pub(super) fn slots_for(len: usize) -> usize {
    (2 * len.min(CACHED_KEYS)).max(len / 4).next_power_of_two()
}

pub(super) fn buckets_for(len: usize) -> usize {
    if len <= 2 * CACHED_KEYS { 0 } else { (len / 2048).min(512).next_power_of_two() }
}

/// A series of multipliers, unrelated enough that keys which collide under one do so under the next only by chance.
#[derive(Clone, Copy)]
struct Multipliers(u64);

impl Multipliers {
    /// Starting from the data means that no set of keys is always unlucky.
    fn for_keys<K: Key>(keys: &[K]) -> Self {
        let samples = [keys.first(), keys.get(keys.len() / 2), keys.last()].into_iter().flatten();
        Self(samples.fold(0, |seed: u64, &key| seed.rotate_left(21) ^ key.into()))
    }

    /// The next hash function, onto `places`, a power of two.
    fn next(&mut self, places: usize) -> Hash {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        Hash { multiplier: (mixed ^ mixed >> 32) | 1, shift: 64 - places.max(2).ilog2() }
    }
}

#[derive(Clone, Copy)]
struct Hash {
    multiplier: u64,
    shift: u32,
}

impl Hash {
    #[inline(always)]
    fn place(self, key: impl Key) -> usize {
        (key.into().wrapping_mul(self.multiplier) >> self.shift) as usize
    }
}

/// The most frequent of `keys`, and the least of those. The keys are used up.
#[inline(never)]
pub(super) fn most_frequent<K: Key>(
    threads: Threads<'_>,
    keys: &mut [K],
    buckets: &mut Buckets<'_, K>,
    table: &mut Table<'_, K>,
) -> K {
    let mut multipliers = Multipliers::for_keys(keys);
    if buckets.ends.is_empty() || has_few_values(&mut multipliers, keys, table.counts) {
        let mut leader = Leader::NONE;
        table.count(multipliers, keys, &mut leader);
        return leader.key;
    }
    fill_buckets(multipliers.next(buckets.ends.len()), keys, buckets.keys, buckets.ends);
    let mut rest = &mut *buckets.keys;
    let mut start = 0;
    let mut leaders = [Leader::NONE; MOST_THREADS];
    let buckets = buckets.ends.iter().map(|&end| {
        let len = end - core::mem::replace(&mut start, end);
        rest.split_off_mut(..len as usize).debug_unwrap()
    });
    let threads = threads.at_most(MOST_THREADS);
    let share = (table.owners.len() / threads.count().max(1)).max(1);
    let tables = table.owners.chunks_mut(share).zip(table.counts.chunks_mut(share));
    let workers = tables.map(|(owners, counts)| Table { owners, counts }).zip(&mut leaders);
    threads.for_each_with(workers, buckets, |(table, leader), bucket| table.count(multipliers, bucket, leader));
    let [mut leader, others @ ..] = leaders;
    others.into_iter().for_each(|other| leader.challenge(other.key, other.count));
    leader.key
}

/// Whether a sample has so many repeats that the slots in use would stay in the cache, however long `keys` is.
fn has_few_values<K: Key>(multipliers: &mut Multipliers, keys: &[K], seen: &mut [u32]) -> bool {
    const SAMPLES: usize = 2048;
    let Some(seen) = seen.first_chunk_mut::<{ 4 * SAMPLES }>() else { return false };
    seen.fill(0);
    let hash = multipliers.next(seen.len());
    // Taken in short stretches, since each far-off key would be a cache miss.
    for &key in keys.chunks((keys.len() / (SAMPLES / 8)).max(8)).flat_map(|stretch| stretch.iter().take(8)) {
        seen[hash.place(key) % seen.len()] = 1;
    }
    seen.iter().sum::<u32>() < SAMPLES as u32 / 2
}

/// Copies `keys` to `buckets`, with equal keys in the same one.
fn fill_buckets<K: Key>(hash: Hash, keys: &[K], buckets: &mut [K], ends: &mut [u32]) {
    ends.fill(0);
    for &key in keys {
        if let Some(len) = ends.get_mut(hash.place(key)) {
            *len += 1;
        }
    }
    ends.iter_mut().fold(0, |start, len| start + core::mem::replace(len, start));
    for &key in keys {
        if let Some(end) = ends.get_mut(hash.place(key))
            && let Some(place) = buckets.get_mut(*end as usize)
        {
            *place = key;
            // There are too many buckets for the hardware to follow.
            prefetch(core::slice::from_ref(place), LINE);
            *end += 1;
        }
    }
}

impl<K: Key> Table<'_, K> {
    /// Challenges `leader` with every one of `keys`, which are used up.
    fn count(&mut self, mut multipliers: Multipliers, mut keys: &mut [K], leader: &mut Leader<K>) {
        let mut patience = keys.len().saturating_mul(PATIENCE);
        while keys.len() >= leader.count.max(1) {
            let Some(rest) = patience.checked_sub(keys.len()) else { return heap::count_by_sorting(keys, leader) };
            patience = rest;
            let left = self.round(&mut multipliers, keys, leader);
            keys = keys.get_mut(..left).debug_unwrap();
        }
    }

    /// Counts the keys that come to own a slot. Moves the others to the front, and returns how many they are.
    fn round(&mut self, multipliers: &mut Multipliers, keys: &mut [K], leader: &mut Leader<K>) -> usize {
        let room = self.owners.len().min(self.counts.len());
        let slots = 1 << (2 * keys.len()).max(16).next_power_of_two().min(room).max(1).ilog2();
        let (Some(owners), Some(counts)) = (self.owners.get_mut(..slots), self.counts.get_mut(..slots)) else {
            return keys.len();
        };
        vectorize(
            #[inline(always)]
            move || round(multipliers.next(slots), keys, owners, counts, leader),
        )
    }
}

#[inline(always)]
fn round<K: Key>(hash: Hash, keys: &mut [K], owners: &mut [K], counts: &mut [u32], leader: &mut Leader<K>) -> usize {
    let Some(counts) = counts.get_mut(..owners.len()) else { return keys.len() };
    counts.fill(0);
    for &key in &*keys {
        let Some(owner) = owners.get_mut(hash.place(key)) else { break };
        *owner = key;
    }
    let mut left = 0;
    for i in 0..keys.len() {
        let key = keys[i];
        let slot = hash.place(keys[i]);
        let (Some(&owner), Some(count), Some(kept)) = (owners.get(slot), counts.get_mut(slot), keys.get_mut(left))
        else {
            break;
        };
        *count += u32::from(owner == key);
        *kept = key;
        left += usize::from(owner != key);
    }
    let most = counts.iter().fold(0, |most, &count| count.max(most));
    if most as usize >= leader.count {
        let mut least = K::MAX;
        for (&owner, &count) in owners.iter().zip(&*counts) {
            least = least.min(if count == most { owner } else { K::MAX });
        }
        leader.challenge(least, most as usize);
    }
    left
}

#[cfg(test)]
mod tests {
    use std::vec;
    use std::vec::Vec;

    use super::*;

    /// `keys`, then their 300th twice more and their 100th once more.
    fn assert_finds_the_repeat(mut keys: Vec<u64>, slots: usize) {
        let want = Leader { key: keys[300], count: 3 };
        keys.extend([keys[300], keys[100], keys[300]]);
        let mut owners = vec![want.key; slots];
        let mut counts = vec![77; slots];
        let mut leader = Leader::NONE;
        Table { owners: &mut owners, counts: &mut counts }.count(Multipliers(0), &mut keys, &mut leader);
        assert_eq!(leader, want);
    }

    #[test]
    fn keys_that_all_collide_are_parted_by_the_next_round() {
        let hash = Multipliers(0).next(2048);
        let colliding: Vec<u64> = (0..).filter(|&key| hash.place(key) == 0).take(1000).collect();
        assert_finds_the_repeat(colliding.clone(), 2048);

        let mut keys = colliding;
        let mut multipliers = Multipliers(0);
        let mut leader = Leader::NONE;
        let mut table = Table { owners: &mut [0; 2048], counts: &mut [0; 2048] };
        assert_eq!(table.round(&mut multipliers, &mut keys, &mut leader), 999);
        assert!(table.round(&mut multipliers, &mut keys[..999], &mut leader) < 500);
    }

    #[test]
    fn sorting_takes_over_when_rounds_make_no_headway() {
        assert_finds_the_repeat((0..5000).collect(), 2);
    }
}
