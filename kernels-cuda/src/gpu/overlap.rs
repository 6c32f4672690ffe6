//! Finding launches that need not wait for the ones just before them, such as a transformer's three projections.
//!
//! A kernel lets the next one start only once it has itself waited for all earlier ones. So a kernel that skips its wait
//! runs beside exactly those since the last that waited, that one included. It waits before it ends instead, so that
//! its end still implies theirs.

use std::ops::Range;

/// More would not fit on a GPU together.
const MOST_KERNELS: usize = 4;

/// The addresses that a kernel touches.
#[derive(Clone)]
pub struct Footprint {
    pub reads: [Range<usize>; 4],
    pub writes: Range<usize>,
}

impl Footprint {
    fn touches(&self, other: &Range<usize>) -> bool {
        self.reads.iter().chain([&self.writes]).any(|own| own.start < other.end && other.start < own.end)
    }
}

/// The kernels that may still be running when the next one on a stream starts.
#[derive(Default)]
pub struct Running(heapless::Vec<Footprint, MOST_KERNELS>);

impl Running {
    fn allows(&self, next: &Footprint) -> bool {
        let is_apart = |earlier: &Footprint| !earlier.touches(&next.writes) && !next.touches(&earlier.writes);
        !self.0.is_empty() && !self.0.is_full() && self.0.iter().all(is_apart)
    }

    /// Notes a launch, and says whether it is to skip its wait. Nothing overlaps a kernel with no footprint.
    pub fn add(&mut self, next: Option<&Footprint>) -> bool {
        let skips_wait = next.is_some_and(|next| self.allows(next));
        if !skips_wait {
            self.0.clear();
        }
        self.0.extend(next.cloned());
        skips_wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(reads: usize, writes: usize) -> Footprint {
        Footprint { reads: [reads..reads + 10, 0..0, 0..0, 0..0], writes: writes..writes + 10 }
    }

    #[test]
    fn only_kernels_with_no_hazard_between_them_overlap() {
        let mut running = Running::default();
        assert!(!running.add(Some(&kernel(0, 10))));
        assert!(running.add(Some(&kernel(0, 20))));
        let allowed = [kernel(0, 30), kernel(5, 30), kernel(29, 50), kernel(50, 15), kernel(50, 0)];
        assert_eq!(allowed.map(|next| running.allows(&next)), [true, false, false, false, false]);

        assert!(!running.add(Some(&kernel(20, 30))));
        assert!(running.allows(&kernel(10, 0)));
        assert!(!running.add(None));
        assert!(!running.allows(&kernel(50, 60)));
    }
}
