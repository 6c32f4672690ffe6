//! `_embedding_bag`. A bag is reduced a band of columns at a time, which stays in registers while the rows go by.

use core::hint::select_unpredictable as select;
use core::ops::Range;

use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::internal::ops::indexing::{EmbeddingBag, Reduce};
use rushlight_runtime::internal::ops::{INDEX_DTYPES, index_out_of_range};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Error, IS_SMALL_TARGET, Result, TensorMut};

use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::parts::fill_together;
use crate::simd::{Isa, LINE, prefetch, vectorize};

const BAND: usize = if IS_SMALL_TARGET { 8 } else { 64 };
/// The indices that are read at a time.
const BLOCK: usize = if IS_SMALL_TARGET { 8 } else { 64 };
/// How many indices ahead a row is fetched.
const ROWS_AHEAD: usize = 12;
const INDEX: u32 = dtype_bits(INDEX_DTYPES);

pub fn embedding_bag<const D: u32>(
    context: &mut Context<'_>,
    plan: &EmbeddingBag<'_>,
    out: &mut TensorMut<'_>,
    bag_of_index: &mut TensorMut<'_>,
    bag_sizes: &mut TensorMut<'_>,
    max_indices: &mut TensorMut<'_>,
) -> Result<()> {
    let bags =
        Bags { plan, indices: Reader::new::<INDEX>(plan.indices)?, offsets: Reader::new::<INDEX>(plan.offsets)? };
    bags.validate()?;
    bags.number(bag_of_index)?;
    bags.measure(bag_sizes)?;
    let winners = Writer::new::<INDEX>(max_indices.dtype())?;
    let winner_bytes = if plan.reduce == Reduce::Max {
        max_indices.bytes_mut()
    } else {
        bags.measure(max_indices).map(|()| &mut [][..])?
    };
    match_float!(D, out.dtype(), T, {
        let table = Table {
            bags,
            weight: Reader::<T>::new::<D>(plan.weight)?,
            sample_weights: plan.sample_weights.map(Reader::new::<D>).transpose()?,
            columns: plan.weight.size(1),
            results: Writer::new::<D>(out.dtype())?,
            winners,
        };
        let cost = plan.indices.numel().saturating_mul(table.columns).saturating_mul(4);
        let outs = [out.bytes_mut(), winner_bytes];
        fill_together(context.threads(), cost, plan.bags, outs, &|bags, [out, winners]| table.fill(bags, out, winners));
        Ok(())
    })
}

#[derive(Clone, Copy)]
struct Bags<'a> {
    plan: &'a EmbeddingBag<'a>,
    indices: Reader<'a, i64>,
    offsets: Reader<'a, i64>,
}

/// `range` in pieces of at most [`BLOCK`].
#[inline(always)]
fn blocks(range: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    range.clone().step_by(BLOCK).map(move |first| (first, BLOCK.min(range.end - first)))
}

impl Bags<'_> {
    fn validate(&self) -> Result<()> {
        let count = self.plan.indices.numel();
        let rows = self.plan.weight.size(0);
        let buffer = &mut [0; BLOCK];
        let mut allowed = 0..=0;
        for (first, len) in blocks(0..self.plan.offsets.numel()) {
            for &offset in self.offsets.view(first, 1, &mut buffer[..len]) {
                if !allowed.contains(&offset) {
                    let error = Error::invalid("offsets", "holds {} where it must be from {} to {}");
                    return Err(error.with(offset).with(*allowed.start()).with(*allowed.end()));
                }
                allowed = offset..=count as i64;
            }
        }
        for (first, len) in blocks(0..count) {
            let indices = self.indices.view(first, 1, &mut buffer[..len]);
            if let Some(&stray) = indices.iter().find(|&&index| index as u64 >= rows as u64) {
                return Err(index_out_of_range("indices", stray, rows));
            }
        }
        Ok(())
    }

    /// Where a bag lies in the indices.
    fn range(&self, bag: usize) -> Range<usize> {
        let is_last = bag + 1 == self.plan.offsets.numel();
        self.offsets.get(bag) as usize..if is_last {
            self.plan.indices.numel()
        } else {
            self.offsets.get(bag + 1) as usize
        }
    }

    /// How many of a bag's indices are not padding.
    fn size(&self, range: Range<usize>) -> usize {
        if self.plan.padding < 0 {
            return range.len();
        }
        let mut buffer = [0; BLOCK];
        let count = |(first, len)| {
            self.indices.view(first, 1, &mut buffer[..len]).iter().filter(|&&index| index != self.plan.padding).count()
        };
        blocks(range).map(count).sum()
    }

    /// Writes each index's bag, unless `out` is empty.
    fn number(&self, out: &mut TensorMut<'_>) -> Result<()> {
        let writer = Writer::<i64>::new::<INDEX>(out.dtype())?;
        out.bytes_mut().fill(0);
        for bag in 0..if out.is_empty() { 0 } else { self.plan.bags } {
            blocks(self.range(bag))
                .for_each(|(first, len)| writer.write(&[bag as i64; BLOCK][..len], out.bytes_mut(), first, 1));
        }
        Ok(())
    }

    /// Writes each bag's size. As in PyTorch, a sum has no use for them and gives zeros.
    fn measure(&self, out: &mut TensorMut<'_>) -> Result<()> {
        let writer = Writer::<i64>::new::<INDEX>(out.dtype())?;
        match self.plan.reduce {
            Reduce::Sum => out.bytes_mut().fill(0),
            _ => (0..self.plan.bags)
                .for_each(|bag| writer.write(&[self.size(self.range(bag)) as i64], out.bytes_mut(), bag, 1)),
        }
        Ok(())
    }
}

struct Table<'a, T> {
    bags: Bags<'a>,
    weight: Reader<'a, T>,
    sample_weights: Option<Reader<'a, T>>,
    columns: usize,
    results: Writer<T>,
    winners: Writer<i64>,
}

struct Buffers<T> {
    indices: [i64; BLOCK],
    factors: [T; BLOCK],
    row: [T; BAND],
}

impl<T: Float> Table<'_, T> {
    fn fill(&self, bags: Range<usize>, out: &mut [u8], winner_bytes: &mut [u8]) {
        let buffers = &mut Buffers { indices: [0; BLOCK], factors: [T::ONE; BLOCK], row: [T::ZERO; BAND] };
        for (row, bag) in bags.enumerate() {
            let range = self.bags.range(bag);
            let reduce = self.bags.plan.reduce;
            let count = T::of(if reduce == Reduce::Mean { self.bags.size(range.clone()).max(1) as i64 } else { 1 });
            for column in (0..self.columns).step_by(BAND) {
                let width = BAND.min(self.columns - column);
                let place = row * self.columns + column;
                let mut results = [T::ZERO; BAND];
                if reduce == Reduce::Max {
                    let winners = &mut [0; BAND][..width];
                    self.greatest(range.clone(), column, &mut results[..width], winners, buffers);
                    self.winners.write(winners, winner_bytes, place, 1);
                } else {
                    with_isa_for!(T, isa => {
                        self.add_up(isa, range.clone(), column, &mut results, buffers);
                        if count != T::ONE {
                            results.iter_mut().for_each(|sum| *sum = *sum / count);
                        }
                    });
                }
                self.results.write(&results[..width], out, place, 1);
            }
        }
    }

    /// Fetches the band of the row that comes a little after position `at` of the indices.
    #[inline(always)]
    fn fetch_ahead(&self, at: usize, column: usize) {
        let coming = self.bags.indices.native().and_then(|indices| indices.get(at + ROWS_AHEAD));
        if let (Some(&index), Some(weight)) = (coming, self.weight.native()) {
            let start = (index as usize * self.columns + column) * size_of::<T>();
            for line in 0..BAND * size_of::<T>() / LINE {
                prefetch(weight, start + line * LINE);
            }
        }
    }

    #[inline(always)]
    fn add_up(
        &self,
        isa: impl Isa,
        range: Range<usize>,
        column: usize,
        sums: &mut [T; BAND],
        buffers: &mut Buffers<T>,
    ) {
        let width = BAND.min(self.columns - column);
        for (first, len) in blocks(range) {
            let indices = self.bags.indices.view(first, 1, &mut buffers.indices[..len]);
            let factors = match &self.sample_weights {
                Some(weights) => weights.view(first, 1, &mut buffers.factors[..len]),
                None => &buffers.factors[..len],
            };
            let terms =
                (first..).zip(indices.iter().zip(factors)).filter(|(_, (index, _))| **index != self.bags.plan.padding);
            if let (Some(weight), true) = (self.weight.native(), width == BAND) {
                let mut vectors: [[T; 8]; BAND / 8] = bytemuck::cast(*sums);
                for (at, (&index, &factor)) in terms {
                    self.fetch_ahead(at, column);
                    let row = weight[index as usize * self.columns + column..][..BAND].as_chunks::<8>().0;
                    for i in 0..BAND / 8 {
                        vectors[i] = isa
                            .pin(core::array::from_fn(|lane| row[i][lane].times_plus(isa, factor, vectors[i][lane])));
                    }
                }
                *sums = bytemuck::cast(vectors);
                continue;
            }
            for (at, (&index, &factor)) in terms {
                self.fetch_ahead(at, column);
                let row = self.weight.view(index as usize * self.columns + column, 1, &mut buffers.row[..width]);
                for (sum, &x) in sums.iter_mut().zip(row) {
                    *sum = x.times_plus(isa, factor, *sum);
                }
            }
        }
    }

    /// As in PyTorch, a NaN wins only if it comes first.
    fn greatest(
        &self,
        range: Range<usize>,
        column: usize,
        best: &mut [T],
        winners: &mut [i64],
        buffers: &mut Buffers<T>,
    ) {
        let mut is_first = true;
        for (first, len) in blocks(range) {
            let indices = self.bags.indices.view(first, 1, &mut buffers.indices[..len]);
            for (at, &index) in (first..).zip(indices).filter(|(_, index)| **index != self.bags.plan.padding) {
                self.fetch_ahead(at, column);
                let row = self.weight.view(index as usize * self.columns + column, 1, &mut buffers.row[..best.len()]);
                vectorize(
                    #[inline(always)]
                    || {
                        for ((best, winner), &x) in best.iter_mut().zip(&mut *winners).zip(row) {
                            let wins = is_first | (x > *best);
                            (*best, *winner) = (select(wins, x, *best), select(wins, index, *winner));
                        }
                    },
                );
                is_first = false;
            }
        }
    }
}
