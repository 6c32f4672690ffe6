//! Counts by heap sort, which needs little memory and takes `n log n` steps whatever the keys.

use rushlight_runtime::internal::prelude::*;

use super::key::{Key, Leader};

/// The most passes over a slice. With a fixed amount of memory their number would grow, and the time be quadratic.
const MOST_PASSES: usize = 32;

/// The fewest keys that [`most_frequent`] should have room for.
pub(super) fn least_room(len: usize) -> usize {
    len.div_ceil(MOST_PASSES)
}

/// The most frequent of `keys`, and the least of those. Each pass counts the least keys that are still uncounted.
pub(super) fn most_frequent<K: Key>(keys: impl Iterator<Item = K> + Clone, room: &mut [K]) -> K {
    let mut leader = Leader::NONE;
    let mut floor = K::ZERO;
    loop {
        let mut uncounted = keys.clone().filter(|&key| key >= floor);
        let len = room.iter_mut().zip(&mut uncounted).map(|(place, key)| *place = key).count();
        let heap = room.get_mut(..len).debug_unwrap();
        make_heap(heap);
        for key in uncounted {
            if let Some(greatest) = heap.first_mut().filter(|greatest| key < **greatest) {
                *greatest = key;
                sift_down(heap, 0);
            }
        }
        let Some(&ceiling) = heap.first() else { return leader.key };
        count_by_sorting(heap, &mut leader);
        // There may have been no room for all of the greatest key.
        leader.challenge(ceiling, keys.clone().filter(|&key| key == ceiling).count());
        if ceiling == K::MAX {
            return leader.key;
        }
        floor = ceiling.plus(K::ONE);
    }
}

/// Challenges `leader` with every one of `keys`, which are used up.
pub(super) fn count_by_sorting<K: Key>(mut keys: &mut [K], leader: &mut Leader<K>) {
    make_heap(keys);
    let mut previous = K::MAX;
    let mut count = 0;
    while let [rest @ .., last] = keys {
        let key = rest.first_mut().map_or(*last, |greatest| core::mem::replace(greatest, *last));
        sift_down(rest, 0);
        count = if key == previous { count + 1 } else { 1 };
        leader.challenge(key, count);
        (keys, previous) = (rest, key);
    }
}

fn make_heap<K: Key>(keys: &mut [K]) {
    (0..keys.len() / 2).rev().for_each(|parent| sift_down(keys, parent));
}

fn sift_down<K: Key>(heap: &mut [K], mut parent: usize) {
    let Some(&key) = heap.get(parent) else { return };
    loop {
        let left = 2 * parent + 1;
        let child = left + usize::from(heap.get(left + 1) > heap.get(left));
        let greater = heap.get(child).copied().filter(|&greater| greater > key);
        let Some(place) = heap.get_mut(parent) else { return };
        *place = greater.unwrap_or(key);
        if greater.is_none() {
            return;
        }
        parent = child;
    }
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;
    use std::vec;
    use std::vec::Vec;

    use super::*;
    use crate::testing::Random;

    #[test]
    fn any_room_finds_the_least_of_the_most_frequent() {
        let mut random = Random::new(1);
        for len in 1..150 {
            let spread = 1 + random.below(256);
            let keys: Vec<u8> = (0..len).map(|_| u8::MAX - random.below(spread) as u8).collect();
            let want = (0..=u8::MAX).rev().max_by_key(|value| keys.iter().filter(|&key| key == value).count());
            for room in [1, 2, 7, 200] {
                assert_eq!(Some(most_frequent(keys.iter().copied(), &mut vec![0; room])), want, "{keys:?} in {room}");
            }
        }
    }

    #[test]
    fn the_least_room_bounds_the_passes() {
        let len = 5000;
        let reads = Cell::new(0);
        let keys = (0..len as u32).rev().inspect(|_| reads.set(reads.get() + 1));
        assert_eq!(most_frequent(keys, &mut vec![0; least_room(len)]), 0);
        assert!(reads.get() <= (2 * MOST_PASSES + 2) * len);
    }
}
