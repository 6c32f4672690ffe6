//! `native_group_norm`

use rushlight_runtime::internal::ops::normalization::GroupNorm;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Step, Threads, Walk};
use rushlight_runtime::{Context, Result, TensorMut};

use super::channels::{ChannelOperands, Tile, measure};
use crate::number::Float;
use crate::ops::reduction::{Moments, NO_MOMENTS, Slices, merge_moments};
use crate::parts::fill_together;
use crate::stream::{Sink, carve, with_stack};

pub fn group_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &GroupNorm<'_>,
    out: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
    rstd: &mut TensorMut<'_>,
) -> Result<()> {
    let samples = mean.size(0);
    let threads = context.threads();
    let cost = out.nbytes().saturating_mul(3);
    let (outer, inner) =
        if samples >= threads.count() { (threads, Threads::SERIAL) } else { (Threads::SERIAL, threads) };
    // A group that lies in one piece is measured whole, and any other a channel at a time.
    let per_group = plan.channels.len / plan.groups;
    let group = Step { size: per_group * plan.plane.count(), stride: 1 };
    let whole = [Step { size: samples * plan.groups, stride: group.size }, group].map(|step| Walk::new([step]));
    let (kept, reduced, pieces) = match plan.affine.input.is_contiguous() {
        true => (&whole[0], &whole[1], 1),
        false => (&plan.planes, &plan.plane, per_group),
    };
    match_float!(D, out.dtype(), T, {
        let operands = ChannelOperands::<T>::new::<D>(&plan.affine)?;
        let slices = Slices { source: operands.source, kept, reduced };
        let job = Job { plan, operands, slices, pieces, statistics: Sink::new::<D, T>(mean.dtype())?, threads: inner };
        fill_together(
            outer,
            cost,
            samples,
            [out.bytes_mut(), mean.bytes_mut(), rstd.bytes_mut()],
            &|samples, mut outs| {
                let lens = outs.each_ref().map(|out| out.len() / samples.len().max(1));
                with_stack(plan.channels.len.saturating_mul(BYTES_PER_CHANNEL), &mut |stack| {
                    for sample in samples.clone() {
                        job.run(
                            sample,
                            core::array::from_fn(|i| outs[i].split_off_mut(..lens[i]).debug_unwrap()),
                            stack,
                        );
                    }
                });
            },
        );
        Ok(())
    })
}

/// A channel's moments, a group's, and a channel's place in a [`Tile`].
const BYTES_PER_CHANNEL: usize = 2 * size_of::<Moments>() + 3 * size_of::<f64>();

struct Job<'a, T> {
    plan: &'a GroupNorm<'a>,
    operands: ChannelOperands<'a, T>,
    slices: Slices<'a>,
    /// The slices in each group.
    pieces: usize,
    statistics: Sink,
    threads: Threads<'a>,
}

impl<T: Float> Job<'_, T> {
    fn run(&self, sample: usize, [out, mean, rstd]: [&mut [u8]; 3], mut stack: &mut [u8]) {
        let plan = self.plan;
        let room = stack.len() / BYTES_PER_CHANNEL;
        let [groups, moments] = [(); 2].map(|()| carve::<Moments>(&mut stack, room * size_of::<Moments>()));
        let per_group = plan.channels.len / plan.groups;
        let origin = sample * plan.channels.len * plan.plane.count();
        let batch = (room / per_group).max(1);
        for first in (0..plan.groups).step_by(batch) {
            let groups = &mut groups[..batch.min(plan.groups - first)];
            self.measure_groups(sample * plan.groups + first, groups, moments);
            self.statistics.store(mean, first, groups, |group| T::of(group[1]));
            self.statistics.store(rstd, first, groups, |&group| T::of(self.operands.rstd(group)));
            let channels = groups.len() * per_group;
            for done in (0..channels).step_by(room) {
                let len = room.min(channels - done);
                let mut tile = Tile::new(&self.operands, first * per_group + done, len, stack);
                for (index, &group) in groups.iter().enumerate() {
                    let rstd = self.operands.rstd(group);
                    (index * per_group..len.min((index + 1) * per_group)).for_each(|i| tile.set(i, group[1], rstd));
                }
                tile.apply(self.threads, &self.operands, &plan.channels, origin, out);
            }
        }
    }

    /// `first` counts the groups of all samples.
    fn measure_groups(&self, first: usize, groups: &mut [Moments], moments: &mut [Moments]) {
        groups.fill(NO_MOMENTS);
        let count = groups.len() * self.pieces;
        let room = moments.len();
        for done in (0..count).step_by(room) {
            let moments = &mut moments[..room.min(count - done)];
            measure::<T>(self.threads, &self.slices, first * self.pieces + done, moments);
            for (piece, &found) in (done..).zip(&*moments) {
                let group = &mut groups[piece / self.pieces];
                *group = merge_moments(*group, found);
            }
        }
    }
}
