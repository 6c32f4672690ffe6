//! Convolutions and matmuls: a few rows of im2col are widened on the stack, and every filter passes over them.

use rushlight_runtime::internal::ops::cortex_m::Convolution;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::pixels::{Epilogue, Pixels, fill_pixels};
use crate::microkernels::cortex_m::{CHANNELS, Im2col, KC, MR, add_dot_products, widen};
use crate::parts::div_rem;

pub fn convolve<const D: u32>(
    context: &mut Context<'_>,
    plan: &Convolution<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    run(context, plan, out);
    Ok(())
}

fn run(context: &Context<'_>, plan: &Convolution<'_>, out: &mut TensorMut<'_>) {
    let groups = plan.groups.max(1);
    let (inputs, outputs) = (plan.from.channels() / groups, plan.to.channels() / groups);
    let k = plan.taps[0].count * plan.taps[1].count * inputs;
    fill_pixels(context, &plan.to, k / 4 + 8, out, &|out| {
        let epilogue = Epilogue::new(plan);
        let im2col = Im2col([[0; _]; _]);
        let sums = [[0; _]; _];
        let mut tile = Tile { plan, epilogue, inputs, k, im2col, sums };
        let mut pixels = out.range.clone();
        while !pixels.is_empty() {
            let mut places = [[0; 3]; MR];
            let mut count = 0;
            for (place, pixel) in places.iter_mut().zip(pixels.clone()) {
                *place = plan.to.locate(pixel);
                // A tile stays in one image, since the next may have other weights.
                if count > 0 && place[1] == 0 && place[2] == 0 {
                    break;
                }
                count += 1;
            }
            for group in 0..groups {
                for done in (0..outputs).step_by(CHANNELS) {
                    tile.fill(places.get(..count).debug_unwrap(), group, group * outputs + done, outputs - done, out);
                }
            }
            pixels.start += count;
        }
    });
}

struct Tile<'a> {
    plan: &'a Convolution<'a>,
    epilogue: Epilogue<'a>,
    /// The input channels in a group.
    inputs: usize,
    /// The weights in a filter.
    k: usize,
    im2col: Im2col,
    sums: [[i32; CHANNELS]; MR],
}

impl Tile<'_> {
    /// Works out up to `count` channels from `first` on, for the pixels at `places`.
    fn fill(&mut self, places: &[[usize; 3]], group: usize, first: usize, count: usize, out: &mut Pixels<'_>) {
        let plan = self.plan;
        let count = count.min(CHANNELS);
        let filters = places.first().map_or(0, |place| place[0] * plan.weight_step) + first * self.k;
        self.sums.iter_mut().for_each(|sums| self.epilogue.start(first, &mut sums[..count]));
        for done in (0..self.k).step_by(KC) {
            let len = KC.min(self.k - done);
            for ((place, im2col_row), sums) in places.iter().zip(&mut self.im2col.0).zip(&mut self.sums) {
                gather(plan, place, group * self.inputs, self.inputs, done, &mut im2col_row[..len]);
                if plan.weight_offset != 0 {
                    let extra =
                        im2col_row[..len].iter().map(|&value| i32::from(value)).sum::<i32>() * plan.weight_offset;
                    sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(extra));
                }
            }
            let weights = plan.weight.elements().get(filters + done..).debug_unwrap();
            add_dot_products(&self.im2col, len, weights, self.k, &mut self.sums, count);
        }
        for (place, sums) in places.iter().zip(&self.sums) {
            self.epilogue.finish(&sums[..count], first, place, out);
        }
    }
}

/// Reads a pixel's row of im2col from its item `skip` on. Each tap has `channels` items, from the input's channel `first` on.
#[inline(never)]
fn gather(
    plan: &Convolution<'_>,
    place: &[usize; 3],
    first: usize,
    channels: usize,
    skip: usize,
    mut im2col_row: &mut [i16],
) {
    let ([image, row, column], [y_taps, x_taps]) = (*place, &plan.taps);
    let input = plan.input.elements::<i8>();
    let step = plan.from.strides[3];
    let offset = plan.input_offset as i16;
    let (mut tap, mut channel) = div_rem(skip, channels);
    while let Some(run @ [_, ..]) = im2col_row.split_off_mut(..im2col_row.len().min(channels - channel)) {
        let (tap_row, tap_column) = div_rem(tap, x_taps.count);
        if let (Some(row), Some(column)) = (y_taps.source(row, tap_row), x_taps.source(column, tap_column)) {
            let start = plan.from.offset([image, row, column]) + (first + channel) * step;
            widen(input.get(start..).debug_unwrap(), step, offset, run);
        } else {
            run.fill(0);
        }
        (tap, channel) = (tap + 1, 0);
    }
}
