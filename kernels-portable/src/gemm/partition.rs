//! How threads share the C of one GEMM.

use rushlight_runtime::internal::Threads;

/// As many of `threads` as `count` GEMMs of this M, N and K can keep busy.
pub(crate) fn threads_for(threads: Threads<'_>, count: usize, [m, n, k]: [usize; 3]) -> Threads<'_> {
    // A GEMM with few rows or columns is bound by memory, as if it had more.
    threads.for_cost([m.max(8), n.max(8), k].into_iter().fold(count, usize::saturating_mul) / 8)
}

/// A C to cut into parts for threads. Each part fetches its rows of A and its columns of B for itself.
pub(crate) struct Partition {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// A part has a multiple of these rows and columns.
    pub row_unit: usize,
    pub column_unit: usize,
    /// The time to fetch an element of A, and one of B, in multiply-adds.
    pub a_cost: usize,
    pub b_cost: usize,
}

impl Partition {
    /// About how many multiply-adds a core does while a float arrives from the shared cache.
    pub(crate) const FETCH: usize = 16;

    /// The rows and columns of the parts that finish soonest.
    ///
    /// Of more than two cores, one tends to lag. So each then gets several parts, if that adds under a seventh to the work.
    pub(crate) fn part_size(&self, threads: usize) -> [usize; 2] {
        let (coarse, time) = self.fastest_cut(threads);
        if threads <= 2 {
            return coarse;
        }
        let finer = [4, 2].into_iter().find_map(|each| {
            let (size, part_time) = self.fastest_cut(each * threads);
            (part_time.saturating_mul(each) < time.saturating_add(time / 7)).then_some(size)
        });
        finer.unwrap_or(coarse)
    }

    /// The size of the best `parts`, and the time of one.
    fn fastest_cut(&self, parts: usize) -> ([usize; 2], usize) {
        let size = |row_parts: usize| {
            let rows = self.m.div_ceil(row_parts).next_multiple_of(self.row_unit);
            let columns = self.n.div_ceil(parts / row_parts).next_multiple_of(self.column_unit);
            [rows.min(self.m), columns.min(self.n)]
        };
        let time = |&[rows, columns]: &[usize; 2]| {
            let fetching = rows.saturating_mul(self.a_cost).saturating_add(columns.saturating_mul(self.b_cost));
            // The next layer takes whole rows, so it must fetch those of a C that was cut into columns from other cores.
            let handover = if columns < self.n { 2 * Self::FETCH } else { 0 };
            let outputs = rows.saturating_mul(columns);
            outputs.saturating_add(fetching).saturating_add(outputs.saturating_mul(handover) / self.k.max(1))
        };
        let best = (1..=parts).map(size).min_by_key(time).unwrap_or([self.m, self.n]);
        (best, time(&best))
    }
}
