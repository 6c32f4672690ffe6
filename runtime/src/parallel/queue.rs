//! A queue that threads enter at different places.

use super::lock::Lock;
use crate::IS_SMALL_TARGET;

/// How many items can be taken out of order. A microcontroller has no caches to keep warm, and little stack.
const SLOTS: usize = if IS_SMALL_TARGET { 0 } else { u64::BITS as usize };

/// The first items of an iterator are dealt into slots, and the rest follow in order.
pub(super) struct Queue<I: Iterator> {
    slots: heapless::Vec<Lock<Option<I::Item>>, SLOTS>,
    /// A bit for each slot that no thread has claimed.
    unclaimed: Lock<u64>,
    rest: Lock<core::iter::Fuse<I>>,
}

impl<I: Iterator> Queue<I> {
    #[inline(always)]
    pub(super) fn new(items: I) -> Self {
        let mut rest = items.fuse();
        let slots: heapless::Vec<_, SLOTS> = rest.by_ref().take(SLOTS).map(|item| Lock::new(Some(item))).collect();
        let unclaimed = !u64::MAX.unbounded_shl(slots.len() as u32);
        Self { slots, unclaimed: Lock::new(unclaimed), rest: Lock::new(rest) }
    }

    /// How many items were dealt into slots.
    pub(super) fn dealt(&self) -> usize {
        self.slots.len()
    }

    /// The next item at or after slot `first`, going round, with its slot. Those that had no slot count as in slot 0.
    pub(super) fn take_from(&self, first: usize) -> Option<(usize, I::Item)> {
        if !IS_SMALL_TARGET && let Some(slot) = claim(&self.unclaimed, first) {
            return Some((slot, self.slots.get(slot)?.with(Option::take)?));
        }
        Some((0, self.rest.with(Iterator::next)?))
    }
}

fn claim(unclaimed: &Lock<u64>, first: usize) -> Option<usize> {
    let first = first as u32 % u64::BITS;
    unclaimed.with(|bits| {
        let slot = (first + core::num::NonZero::new(bits.rotate_right(first))?.trailing_zeros()) % u64::BITS;
        *bits &= !(1 << slot);
        Some(slot as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_comes_once_from_wherever_the_queue_is_entered() {
        for (len, first) in [(0, 0), (5, 3), (5, 9), (64, 63), (100, 32)] {
            let queue = Queue::new(0..len);
            let dealt = len.min(SLOTS);
            let start = first.min(dealt);
            let want = (start..dealt).chain(0..start).chain(dealt..len);
            assert!(core::iter::from_fn(|| queue.take_from(first)).map(|(_, item)| item).eq(want));
        }
    }
}
