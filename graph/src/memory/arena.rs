//! Placing buffers in one arena, so that those which are alive together don't overlap.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::RangeInclusive;

/// On a host, every buffer starts at a multiple of this, which suits a GPU's widest loads too.
pub const ALIGNMENT: usize = 128;

/// Placing by size packs best but takes quadratic time, so only this many of the largest buffers are placed that way.
const PLACED_BY_SIZE: usize = 1024;

pub struct Request {
    pub len: usize,
    pub life: RangeInclusive<usize>,
    /// The same for all requests.
    pub alignment: usize,
}

impl Request {
    fn padded_len(&self) -> usize {
        self.len.next_multiple_of(self.alignment)
    }
}

/// Each request's offset, and the size of the arena, unless that overflows.
pub fn place(requests: &[Request]) -> Option<(Vec<usize>, usize)> {
    requests.iter().try_fold(0usize, |sum, request| sum.checked_add(request.len.checked_add(request.alignment)?))?;
    let mut order: Vec<usize> = (0..requests.len()).filter(|&index| requests[index].len > 0).collect();
    order.sort_by_key(|&index| Reverse(requests[index].len));
    let split = order.len().min(PLACED_BY_SIZE);
    let (largest, others) = order.split_at_mut(split);

    let mut offsets = vec![0; requests.len()];
    let floor = place_by_size(requests, largest, &mut offsets);
    others.sort_by_key(|&index| *requests[index].life.start());
    let len = place_by_time(requests, others, floor, &mut offsets);
    Some((offsets, len))
}

/// Puts each in the smallest gap among the earlier ones that are alive with it. Returns the bytes used.
fn place_by_size(requests: &[Request], order: &[usize], offsets: &mut [usize]) -> usize {
    // In the order of their offsets.
    let mut placed: Vec<usize> = Vec::new();
    let mut total = 0;
    for &index in order {
        let request = &requests[index];
        let is_alive =
            |other: &Request| other.life.start() <= request.life.end() && request.life.start() <= other.life.end();
        let mut best: Option<(usize, usize)> = None;
        let mut free_from = 0;
        for &other in placed.iter().filter(|&&other| is_alive(&requests[other])) {
            let gap = offsets[other].saturating_sub(free_from);
            if gap >= request.len && best.is_none_or(|(smallest, _)| gap < smallest) {
                best = Some((gap, free_from));
            }
            free_from = free_from.max(offsets[other] + requests[other].padded_len());
        }
        let offset = best.map_or(free_from, |(_, offset)| offset);
        offsets[index] = offset;
        placed.insert(placed.partition_point(|&other| offsets[other] <= offset), index);
        total = total.max(offset + request.padded_len());
    }
    total
}

/// Allocates and frees as a run would, above `floor`. Returns the bytes used.
fn place_by_time(requests: &[Request], order: &[usize], floor: usize, offsets: &mut [usize]) -> usize {
    let mut gaps = Gaps { by_offset: BTreeMap::new(), by_len: BTreeSet::new(), top: floor };
    let mut alive = BTreeSet::<(usize, usize)>::new();
    let mut total = floor;
    for &index in order {
        let request = &requests[index];
        while let Some(&(_, dead)) = alive.first().filter(|(end, _)| end < request.life.start()) {
            alive.pop_first();
            gaps.free(offsets[dead], requests[dead].padded_len());
        }
        offsets[index] = gaps.take(request.padded_len());
        alive.insert((*request.life.end(), index));
        total = total.max(gaps.top);
    }
    total
}

/// The free ranges below `top`. No two touch.
struct Gaps {
    by_offset: BTreeMap<usize, usize>,
    by_len: BTreeSet<(usize, usize)>,
    top: usize,
}

impl Gaps {
    fn take(&mut self, len: usize) -> usize {
        let Some(&(found, offset)) = self.by_len.range((len, 0)..).next() else {
            self.top += len;
            return self.top - len;
        };
        self.remove(offset, found);
        if found > len {
            self.add(offset + len, found - len);
        }
        offset
    }

    fn free(&mut self, mut offset: usize, mut len: usize) {
        if let Some(&next) = self.by_offset.get(&(offset + len)) {
            self.remove(offset + len, next);
            len += next;
        }
        if let Some((&start, &previous)) = self.by_offset.range(..offset).next_back()
            && start + previous == offset
        {
            self.remove(start, previous);
            offset = start;
            len += previous;
        }
        if offset + len == self.top { self.top = offset } else { self.add(offset, len) }
    }

    fn add(&mut self, offset: usize, len: usize) {
        self.by_offset.insert(offset, len);
        self.by_len.insert((len, offset));
    }

    fn remove(&mut self, offset: usize, len: usize) {
        self.by_offset.remove(&offset);
        self.by_len.remove(&(len, offset));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_that_are_alive_together_lie_apart() {
        // More than are placed by size, with lengths and lives that repeat at different periods.
        let request = |index: usize| Request {
            len: index * 7919 % 3001,
            life: index / 2..=index / 2 + index * 31 % 17,
            alignment: ALIGNMENT,
        };
        let requests: Vec<_> = (0..2 * PLACED_BY_SIZE).map(request).collect();
        let (offsets, len) = place(&requests).unwrap();
        let placed: Vec<_> = requests.iter().zip(offsets).filter(|(request, _)| request.len > 0).collect();
        for (index, &(a, a_at)) in placed.iter().enumerate() {
            assert!(a_at % ALIGNMENT == 0 && a_at + a.len <= len);
            for &(b, b_at) in placed[index + 1..].iter().take_while(|(b, _)| b.life.start() <= a.life.end()) {
                assert!(a_at + a.len <= b_at || b_at + b.len <= a_at);
            }
        }
        assert!(len < 40 * 3072, "memory is not reused: {len}");
    }

    #[test]
    fn a_chain_needs_only_its_largest_neighbours() {
        let lens = [1024, 4096, 512, 4096, 256];
        let requests: Vec<_> =
            (0..).zip(lens).map(|(at, len)| Request { len, life: at..=at + 1, alignment: ALIGNMENT }).collect();
        assert_eq!(place(&requests).unwrap().1, 4096 + 1024);
    }
}
