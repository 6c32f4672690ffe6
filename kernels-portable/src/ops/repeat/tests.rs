use std::vec;
use std::vec::Vec;

use rushlight_runtime::Tensor;
use rushlight_runtime::internal::Threads;

use super::expand::{Rows, expand, expand_numbers};
use super::runs::Runs;
use super::sums::{sum_elements, sum_rows};
use crate::simd::{Plain, with_isa};
use crate::testing::Random;

fn random_counts(random: &mut Random, len: usize, bound: usize) -> Vec<i64> {
    (0..len).map(|_| random.below(bound) as i64).collect()
}

fn runs_of(counts: &[i64]) -> Runs<'_> {
    Runs::each(Threads::SERIAL, &Tensor::new(counts, &[counts.len()]).unwrap()).unwrap()
}

/// The slice that each copy is of.
fn slices_of(counts: &[i64]) -> Vec<usize> {
    counts.iter().enumerate().flat_map(|(slice, &count)| vec![slice; count as usize]).collect()
}

#[test]
fn every_position_is_found_among_the_runs() {
    let mut counts = random_counts(&mut Random::new(1), 5000, 3);
    counts[1000..2000].fill(0);
    let runs = runs_of(&counts);
    let slices = slices_of(&counts);
    for (position, &slice) in slices.iter().enumerate().step_by(3) {
        let cursor = runs.seek(position);
        assert_eq!((cursor.slice, position + cursor.left), (slice, runs.start_of(slice + 1)));
    }
}

#[test]
fn totals_that_wrap_are_refused() {
    for counts in [&[i64::MAX, 1][..], &[i64::MAX, i64::MAX, 2], &[1 << 52; 1 << 12]] {
        let runs = Runs::each(Threads::SERIAL, &Tensor::new(counts, &[counts.len()]).unwrap());
        assert!(runs.is_err_and(|error| error == rushlight_runtime::internal::ops::repeat::total_overflows()));
    }
}

/// Claiming a call larger than any cache reaches the streaming paths with little data.
#[test]
fn runs_are_the_same_however_they_are_written() {
    let random = &mut Random::new(2);
    for (slices, bound) in [(150, 2), (150, 9), (100, 40), (8, 2000)] {
        let counts = random_counts(random, slices, bound);
        let runs = runs_of(&counts);
        let slices = slices_of(&counts);
        let part = random.below(slices.len() / 4)..slices.len() - random.below(slices.len() / 4);
        for traffic in [0, usize::MAX] {
            for len in [1, 2, 3, 4, 8, 12, 16, 17, 32, 33, 300] {
                let input = random.bytes(counts.len() * len);
                let want: Vec<&[u8]> = slices[part.clone()].iter().map(|slice| &input[slice * len..][..len]).collect();
                let cursor = runs.seek(part.start);
                let mut out = vec![0xaa; part.len() * len];
                expand(&input[cursor.slice * len..], Rows::new(len, runs.usual_most(), traffic), cursor, &mut out);
                assert!(out == want.concat(), "rows of {len}, counts under {bound}");
            }
            let mut out = vec![u64::MAX; part.len()];
            let rows = Rows::new(8, runs.usual_most(), traffic);
            expand_numbers::<8>(rows, runs.seek(part.start), bytemuck::cast_slice_mut(&mut out));
            assert!(out.iter().map(|&slice| slice as usize).eq(slices[part.clone()].iter().copied()));
        }
    }
}

#[test]
fn sums_have_the_same_bits_on_every_instruction_set_and_keep_to_their_runs() {
    let random = &mut Random::new(3);
    let counts = random_counts(random, 100, 20);
    let runs = runs_of(&counts);
    let slices = slices_of(&counts);
    for len in [1, 3, 8, 37] {
        let mut input: Vec<f32> = (0..slices.len() * len).map(|_| random.below(1000) as f32 / 7.0).collect();
        input[300] = f32::INFINITY;
        let mut want = vec![0.0; counts.len() * len];
        input.iter().enumerate().for_each(|(at, term)| want[slices[at / len] * len + at % len] += term);

        let mut plain = vec![-1.0; want.len()];
        let mut best = vec![-1.0; want.len()];
        let start = runs.starting_at(0);
        if len == 1 {
            sum_elements(Plain, &input, start, &mut plain);
            with_isa!(isa => sum_elements(isa, &input, start, &mut best));
        } else {
            sum_rows(Plain, &input, len, start, &mut plain);
            with_isa!(isa => sum_rows(isa, &input, len, start, &mut best));
        }
        assert_eq!(plain, best);
        assert!(plain.iter().zip(&want).all(|(got, want)| got == want || (got - want).abs() < 1e-3));
    }
}
