//! Counts keys that are spread too widely to index a table.
//!
//! There is no probing. In each *round*, one of the keys that hash to a slot owns it and is counted there, and the
//! others go on to the next round, which hashes differently. So no branch depends on the data, and keys that collide
//! cost one more round. Should rounds make too little headway, what is left is sorted.

use rushlight_runtime::internal::Threads;

use super::heap;
use super::key::{Key, Leader};
use crate::simd::vectorize;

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

/// The slots for slices of `len`: enough for a few rounds to finish even if one bucket gets every key.
pub(super) fn slots_for(len: usize) -> usize {
    (2 * len.min(CACHED_KEYS)).max(len / 4).next_power_of_two()
}

pub(super) fn buckets_for(len: usize) -> usize {
    if len <= 2 * CACHED_KEYS { 0 } else { (len / 2048).min(512).next_power_of_two() }
}

/// Multiplicative hashing, onto a power of two of places.
#[derive(Clone, Copy)]
struct Hash {
    multiplier: u64,
    shift: u32,
}

impl Hash {
    const FIRST: u64 = 0x9e37_79b9_7f4a_7c15;

    fn new(multiplier: u64, places: usize) -> Self {
        Self { multiplier, shift: 64 - places.max(2).ilog2() }
    }

    /// An odd number that has nothing to do with `multiplier`, so that no keys collide under both but by chance.
    fn after(multiplier: u64) -> u64 {
        (multiplier ^ multiplier >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93) | 1
    }

    #[inline(always)]
    fn place(self, key: impl Key) -> usize {
        (key.into().wrapping_mul(self.multiplier) >> self.shift) as usize
    }
}

/// The most frequent of `keys`, and the least of those. `spare` is as long as `keys`.
#[inline(never)]
pub(super) fn most_frequent<K: Key>(
    threads: Threads<'_>,
    keys: &[K],
    spare: &mut [K],
    bucket_ends: &mut [u32],
    table: &mut Table<'_, K>,
) -> K {
    let mut leaders = [Leader::NONE; MOST_THREADS];
    if bucket_ends.is_empty() {
        spare.iter_mut().zip(keys).for_each(|(spare, &key)| *spare = key);
        table.count(spare, &mut leaders[0]);
        return leaders[0].key;
    }
    fill_buckets(keys, spare, bucket_ends);
    let (mut rest, mut start) = (spare, 0);
    let buckets = bucket_ends.iter().map(|&end| {
        let len = end - core::mem::replace(&mut start, end);
        rest.split_off_mut(..len as usize).unwrap_or_default()
    });
    let threads = threads.at_most(MOST_THREADS);
    let share = (table.owners.len() / threads.count().max(1)).max(1);
    let tables = table.owners.chunks_mut(share).zip(table.counts.chunks_mut(share));
    let workers = tables.map(|(owners, counts)| Table { owners, counts }).zip(&mut leaders);
    threads.for_each_with(workers, buckets, |(table, leader), bucket| table.count(bucket, leader));
    let [mut leader, others @ ..] = leaders;
    others.into_iter().for_each(|other| leader.challenge(other.key, other.count));
    leader.key
}

/// Copies `keys` to `buckets`, with equal keys in the same one.
fn fill_buckets<K: Key>(keys: &[K], buckets: &mut [K], ends: &mut [u32]) {
    let hash = Hash::new(Hash::FIRST, ends.len());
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
            *end += 1;
        }
    }
}

impl<K: Key> Table<'_, K> {
    /// Challenges `leader` with every one of `keys`, which are used up.
    fn count(&mut self, mut keys: &mut [K], leader: &mut Leader<K>) {
        let (mut multiplier, mut patience) = (Hash::FIRST, keys.len().saturating_mul(PATIENCE));
        while keys.len() >= leader.count.max(1) {
            let Some(rest) = patience.checked_sub(keys.len()) else { return heap::count_by_sorting(keys, leader) };
            (multiplier, patience) = (Hash::after(multiplier), rest);
            let left = self.round(multiplier, keys, leader);
            keys = keys.get_mut(..left).unwrap_or_default();
        }
    }

    /// Counts the keys that come to own a slot. Moves the others to the front, and returns how many they are.
    fn round(&mut self, multiplier: u64, keys: &mut [K], leader: &mut Leader<K>) -> usize {
        let room = self.owners.len().min(self.counts.len());
        let slots = 1 << (2 * keys.len()).max(16).next_power_of_two().min(room).max(1).ilog2();
        let (Some(owners), Some(counts)) = (self.owners.get_mut(..slots), self.counts.get_mut(..slots)) else {
            return keys.len();
        };
        vectorize(
            #[inline(always)]
            move || round(Hash::new(multiplier, slots), keys, owners, counts, leader),
        )
    }
}

#[inline(always)]
fn round<K: Key>(hash: Hash, keys: &mut [K], owners: &mut [K], counts: &mut [u32], leader: &mut Leader<K>) -> usize {
    let Some(counts) = counts.get_mut(..owners.len()) else { return keys.len() };
    counts.fill(0);
    for &key in &*keys {
        if let Some(owner) = owners.get_mut(hash.place(key)) {
            *owner = key;
        }
    }
    let mut left = 0;
    for i in 0..keys.len() {
        let (key, slot) = (keys[i], hash.place(keys[i]));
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
