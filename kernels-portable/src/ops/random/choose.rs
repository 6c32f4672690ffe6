//! `randperm` and `multinomial`

use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::factory::Arange;
use rushlight_runtime::internal::ops::random::{Draw, Multinomial};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Error, Result, ScratchSize, TensorMut};

use super::distribution::{Drawn, exponentials};
use super::philox::{BATCH, Philox, below, wide_word};
use crate::cast::Reader;
use crate::ops::factory::arange;

pub fn randperm<const D: u32>(context: &mut Context<'_>, _: &Draw, out: &mut TensorMut<'_>) -> Result<()> {
    arange::<D>(context, &Arange { start: 0.into(), step: 1.into() }, out)?;
    let philox = Philox::reserve(context, out.numel(), 2);
    match_width!(D, out.dtype(), W, {
        shuffle(philox, out.elements_mut::<[u8; W]>());
        Ok(())
    })
}

/// The Fisher-Yates shuffle, from the front: the early swaps then stay in the cache.
fn shuffle<T>(philox: Philox, items: &mut [T]) {
    for (batch, first) in (0..items.len()).step_by(BATCH / 2).enumerate() {
        let words = philox.batch(batch);
        for (i, at) in (first..items.len().min(first + BATCH / 2)).enumerate() {
            items.swap(at, below(at as u64 + 1, wide_word(&words, i)) as usize);
        }
    }
}

/// A category's time in a race, as the bits of a float, and its index.
type Entry = [u64; 2];

pub fn multinomial_scratch(_: &Context<'_>, plan: &Multinomial<'_>) -> ScratchSize {
    let entries = Scratch::bytes_for::<Entry>(if plan.replaces { 0 } else { plan.categories });
    ScratchSize::exactly(Scratch::bytes_for::<f64>(plan.categories).saturating_add(entries))
}

pub fn multinomial<const D: u32>(
    context: &mut Context<'_>,
    plan: &Multinomial<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let input = Reader::<f64>::new::<D>(plan.weights)?;
    let rows = out.numel() / plan.samples;
    let batches = if plan.replaces { plan.samples.div_ceil(BATCH / 2) } else { plan.categories.div_ceil(BATCH) };
    let philox = Philox::reserve(context, rows.saturating_mul(batches).saturating_mul(BATCH), 1);
    let mut scratch = context.scratch();
    let weights = scratch.take::<f64>(plan.categories)?;
    let entries = scratch.take::<Entry>(if plan.replaces { 0 } else { plan.categories })?;
    for (row, samples) in out.elements_mut::<i64>().chunks_exact_mut(plan.samples).enumerate() {
        input.read(row * plan.categories, 1, weights);
        normalize(weights)?;
        let words = (row * batches..).map(|batch| philox.batch(batch));
        if plan.replaces { invert(weights, words, samples) } else { race(weights, words, entries, samples) }
    }
    Ok(())
}

/// Checks the weights, and scales them by a power of two so that they can be summed and divided by.
fn normalize(weights: &mut [f64]) -> Result<()> {
    // The bits of numbers that are not negative rise with them, and those of any others are greater still.
    let greatest = f64::from_bits(weights.iter().fold(0, |bits, weight| bits.max((weight + 0.0).to_bits())));
    if !(0.0..f64::INFINITY).contains(&greatest) {
        return Err(Error::invalid("self", "holds {float}, which is no probability").with(greatest));
    }
    let scale = match greatest {
        0.0 => return Err(Error::invalid("self", "has a row of zeros, from which nothing can be drawn")),
        ..1e-100 => libm::exp2(400.0),
        1e100.. => libm::exp2(-400.0),
        _ => return Ok(()),
    };
    weights.iter_mut().for_each(|weight| *weight *= scale);
    Ok(())
}

/// With replacement: a uniform number is looked up among the running totals.
fn invert(weights: &mut [f64], words: impl Iterator<Item = [u32; BATCH]>, samples: &mut [i64]) {
    let mut total = 0.0;
    for weight in &mut *weights {
        total += *weight;
        *weight = total;
    }
    for (samples, words) in samples.chunks_mut(BATCH / 2).zip(words) {
        for (i, sample) in samples.iter_mut().enumerate() {
            let point = f64::uniform(&words, i, f64::MANTISSA_DIGITS) * total;
            *sample = weights.partition_point(|&running| running <= point && running < total) as i64;
        }
    }
}

/// Without: each category waits an exponential time at the rate of its weight, and the first to finish are drawn.
fn race(weights: &[f64], words: impl Iterator<Item = [u32; BATCH]>, entries: &mut [Entry], samples: &mut [i64]) {
    let mut times = [0f32; BATCH];
    for (batch, ((entries, weights), words)) in
        entries.chunks_mut(BATCH).zip(weights.chunks(BATCH)).zip(words).enumerate()
    {
        exponentials(&words, 1.0, &mut times);
        for (i, (entry, weight)) in entries.iter_mut().zip(weights).enumerate() {
            *entry = [(f64::from(times[i]) / weight.abs()).to_bits(), (batch * BATCH + i) as u64];
        }
    }
    let key = |&[time, index]: &Entry| u128::from(time) << 64 | u128::from(index);
    entries.select_nth_unstable_by_key(samples.len() - 1, key);
    entries[..samples.len()].sort_unstable_by_key(key);
    samples.iter_mut().zip(entries).for_each(|(sample, [_, index])| *sample = *index as i64);
}
