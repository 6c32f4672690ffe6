//! Layer norm and softmax of contiguous float32 rows, which stay in the first-level cache between passes.

use core::ops::RangeInclusive;

use crate::math::Group;
use crate::simd::{MAX_LANES, Simd, for_each_piece, sqrt, with_simd};

/// A shorter row would leave most lanes empty, and a longer one needs sums in more than float32.
pub(super) const LAYER_NORM_LENS: RangeInclusive<usize> = 16..=4096;
pub(super) const SOFTMAX_LENS: RangeInclusive<usize> = 64..=8192;

pub(super) struct RowNorm<'a> {
    pub len: usize,
    pub weight: Option<&'a [f32]>,
    pub bias: Option<&'a [f32]>,
    pub eps: f32,
}

impl RowNorm<'_> {
    pub(super) fn normalize(&self, inputs: &[f32], out: &mut [f32], means: &mut [f32], rstds: &mut [f32]) {
        /// The rows that take each pass together, so that none waits for its own sums.
        const ROWS: usize = 4;
        let len = self.len;
        with_simd!(simd => for first in (0..means.len()).step_by(ROWS) {
            let count = ROWS.min(means.len() - first);
            // A last row stands in for those that are missing.
            let rows: [&[f32]; ROWS] = core::array::from_fn(|row| &inputs[(first + row.min(count - 1)) * len..][..len]);
            let centres = centres(simd, rows, len);
            let [corrections, squares] = moments(simd, rows, len, centres);
            for row in 0..count {
                // The correction is what the centre is too coarse for.
                let (correction, square) = (corrections[row], squares[row]);
                let rstd = 1.0 / sqrt(crate::math::max(square - correction * correction, 0.0) + self.eps);
                self.rescale(simd, rows[row], centres[row], rstd, -correction * rstd, &mut out[(first + row) * len..]);
                means[first + row] = if correction.is_finite() { centres[row] + correction } else { centres[row] };
                rstds[first + row] = rstd;
            }
        });
    }

    #[inline(always)]
    fn rescale<S: Simd>(&self, simd: S, row: &[f32], centre: f32, scale: f32, shift: f32, out: &mut [f32]) {
        let out = &mut out[..row.len()];
        let (weight, bias) = (self.weight.map(|weight| &weight[..row.len()]), self.bias.map(|bias| &bias[..row.len()]));
        for_each_piece!(S::LANES, row.len(), |first, count| {
            let deviations = simd.sub(simd.read(&row[first..][..count]), simd.splat(centre));
            let mut values = simd.fma(deviations, simd.splat(scale), simd.splat(shift));
            if let Some(weight) = weight {
                values = simd.mul(values, simd.read(&weight[first..][..count]));
            }
            if let Some(bias) = bias {
                values = simd.add(values, simd.read(&bias[first..][..count]));
            }
            simd.write(&mut out[first..][..count], values);
        });
    }
}

/// The vectors that are summed apart from the rest of their row, so that rounding errors don't pile up.
const BLOCK_VECTORS: usize = 32;

/// Each row's mean, to within the rounding of its sum.
#[inline(always)]
fn centres<S: Simd, const ROWS: usize>(simd: S, rows: [&[f32]; ROWS], len: usize) -> [f32; ROWS] {
    let mut totals = [simd.splat(0.0); ROWS];
    for start in (0..len).step_by(BLOCK_VECTORS * S::LANES) {
        let block_len = (len - start).min(BLOCK_VECTORS * S::LANES);
        let blocks = blocks(rows, start, block_len);
        let mut sums = [simd.splat(0.0); ROWS];
        for_each_piece!(S::LANES, block_len, |first, count| for row in 0..ROWS {
            sums[row] = simd.add(sums[row], simd.read(&blocks[row][first..][..count]));
        });
        add_rows(simd, &mut totals, sums);
    }
    lane_means(simd, totals, len)
}

/// The means of each row's deviations from its centre, and those of their squares.
#[inline(always)]
fn moments<S: Simd, const ROWS: usize>(
    simd: S,
    rows: [&[f32]; ROWS],
    len: usize,
    centres: [f32; ROWS],
) -> [[f32; ROWS]; 2] {
    let [mut total_sums, mut total_squares] = [[simd.splat(0.0); ROWS]; 2];
    for start in (0..len).step_by(BLOCK_VECTORS * S::LANES) {
        let block_len = (len - start).min(BLOCK_VECTORS * S::LANES);
        let blocks = blocks(rows, start, block_len);
        let [mut sums, mut squares] = [[simd.splat(0.0); ROWS]; 2];
        for_each_piece!(S::LANES, block_len, |first, count| for row in 0..ROWS {
            // Lanes past the end of the row stay zero.
            let signs = simd.read(&[-1.0; MAX_LANES][..count]);
            let deviations = simd.fma(signs, simd.splat(centres[row]), simd.read(&blocks[row][first..][..count]));
            sums[row] = simd.add(sums[row], deviations);
            squares[row] = simd.fma(deviations, deviations, squares[row]);
        });
        add_rows(simd, &mut total_sums, sums);
        add_rows(simd, &mut total_squares, squares);
    }
    [lane_means(simd, total_sums, len), lane_means(simd, total_squares, len)]
}

#[inline(always)]
fn blocks<const ROWS: usize>(mut rows: [&[f32]; ROWS], start: usize, len: usize) -> [&[f32]; ROWS] {
    for row in &mut rows {
        *row = &row[start..][..len];
    }
    rows
}

#[inline(always)]
fn add_rows<S: Simd, const ROWS: usize>(simd: S, totals: &mut [S::Vector; ROWS], sums: [S::Vector; ROWS]) {
    for row in 0..ROWS {
        totals[row] = simd.add(totals[row], sums[row]);
    }
}

#[inline(always)]
fn lane_means<S: Simd, const ROWS: usize>(simd: S, totals: [S::Vector; ROWS], len: usize) -> [f32; ROWS] {
    let mut means = [0.0; ROWS];
    for row in 0..ROWS {
        means[row] = simd.reduce_add(totals[row]) / len as f32;
    }
    means
}

pub(super) fn softmax_rows(inputs: &[f32], len: usize, log: bool, out: &mut [f32]) {
    with_simd!(simd => for (row, out) in inputs.chunks_exact(len).zip(out.chunks_exact_mut(len)) {
        softmax_row(simd, row, log, out);
    });
}

#[inline(always)]
fn softmax_row<S: Simd>(simd: S, row: &[f32], log: bool, out: &mut [f32]) {
    // A NaN may be passed over here, since it reaches every result through the sum.
    let mut peaks = Group::splat(simd, f32::NEG_INFINITY);
    for_each_piece!(Group::<S>::LEN, row.len(), |first, count| {
        peaks = peaks.max(Group::read(simd, &row[first..][..count]).padded(count, f32::NEG_INFINITY));
    });
    let peak = peaks.all(peaks.reduce_max());

    let mut sums = peak.all(0.0);
    for_each_piece!(Group::<S>::LEN, row.len(), |first, count| {
        let shifted = Group::read(simd, &row[first..][..count]) - peak;
        let powers = shifted.padded(count, f32::NEG_INFINITY).exp();
        sums = sums + powers;
        if log { shifted } else { powers }.write(&mut out[first..][..count]);
    });

    let sum = sums.reduce_add();
    let (factor, addend) = if log { (1.0, -libm::logf(sum)) } else { (1.0 / sum, 0.0) };
    for_each_piece!(Group::<S>::LEN, out.len(), |first, count| {
        let out = &mut out[first..][..count];
        Group::read(simd, out).fma(peak.all(factor), peak.all(addend)).write(out);
    });
}
