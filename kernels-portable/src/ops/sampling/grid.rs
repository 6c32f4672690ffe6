//! `grid_sampler_2d` and `3d`. The taps of a block of pixels are worked out once, and serve every channel.

use rushlight_runtime::internal::ops::sampling::{GridSample, Interpolation, Outside, cubic_weight};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, IS_SMALL_TARGET, Result, TensorMut};

use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::parts::fill_rows;

const BLOCK: usize = if IS_SMALL_TARGET { 4 } else { 64 };

/// The offsets along one dim that a coordinate reads, and their weights. Those outside the image are left out.
#[derive(Clone, Copy)]
struct Taps<T> {
    len: usize,
    taps: [(usize, T); 4],
}

pub fn grid<const D: u32>(context: &mut Context<'_>, plan: &GridSample<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    sample::<D, 2>(context, plan, out)
}

pub fn grid_3d<const D: u32>(context: &mut Context<'_>, plan: &GridSample<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    sample::<D, 3>(context, plan, out)
}

/// Samples in `N` dims.
fn sample<const D: u32, const N: usize>(
    context: &Context<'_>,
    plan: &GridSample<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        let input = Reader::<T>::new::<D>(plan.input)?;
        let grid = Reader::new::<D>(plan.grid)?;
        let writer = Writer::new::<D>(out.dtype())?;
        let pixels = (2..2 + N).map(|dim| out.size(dim)).product();
        let cost = out.numel().saturating_mul(4 << N);
        fill_rows(context.threads(), cost, out.bytes_mut(), pixels * writer.width(), &|first, part| {
            sample_planes::<T, N>(plan, [input, grid], writer, pixels, first, part);
        });
        Ok(())
    })
}

fn sample_planes<T: Float, const N: usize>(
    plan: &GridSample<'_>,
    [input, grid]: [Reader<'_, T>; 2],
    writer: Writer<T>,
    pixels: usize,
    first: usize,
    target: &mut [u8],
) {
    let channels = plan.input.size(1).max(1);
    let strides = plan.input.strides();
    let end = first + target.len() / writer.width() / pixels.max(1);
    let (mut points, mut values) = ([[T::ZERO; N]; BLOCK], [T::ZERO; BLOCK]);
    let mut taps = [[Taps { len: 0, taps: [(0, T::ZERO); 4] }; N]; BLOCK];
    for (image, done) in (first / channels..end.div_ceil(channels))
        .flat_map(|image| (0..pixels).step_by(BLOCK).map(move |done| (image, done)))
    {
        let len = BLOCK.min(pixels - done);
        let points = grid.view(N * (image * pixels + done), 1, points[..len].as_flattened_mut());
        for (taps, point) in taps.iter_mut().zip(points.as_chunks::<N>().0) {
            // A point's coordinates start with the last dim's.
            for (dim, taps) in taps.iter_mut().enumerate() {
                *taps = taps_at(plan, point[N - 1 - dim], plan.input.size(2 + dim), strides[2 + dim]);
            }
        }
        for plane in (image * channels).max(first)..((image + 1) * channels).min(end) {
            let start = image * strides[0] + plane % channels * strides[1];
            match input.native() {
                Some(native) => blend(&taps[..len], &mut values, |offset| native[start + offset]),
                None => blend(&taps[..len], &mut values, |offset| input.get(start + offset)),
            }
            writer.write(&values[..len], target, (plane - first) * pixels + done, 1);
        }
    }
}

impl<T: Float> Taps<T> {
    /// The weighted sum of `read` at each tap's offset from `start`.
    #[inline(always)]
    fn weigh(&self, start: usize, read: impl Fn(usize) -> T) -> T {
        self.taps.iter().take(self.len).fold(T::ZERO, |sum, &(offset, weight)| sum + read(start + offset) * weight)
    }

    /// [`weigh`](Self::weigh) for a `len` of 2.
    #[inline(always)]
    fn weigh_two(&self, start: usize, read: impl Fn(usize) -> T) -> T {
        let [(near, near_weight), (far, far_weight), ..] = self.taps;
        read(start + near) * near_weight + read(start + far) * far_weight
    }
}

#[inline(always)]
fn blend<T: Float, const N: usize>(taps: &[[Taps<T>; N]], values: &mut [T], read: impl Fn(usize) -> T + Copy) {
    for (taps, value) in taps.iter().zip(values) {
        let (y_taps, x_taps) = (&taps[N - 2], &taps[N - 1]);
        // Linear interpolation away from the edges needs no loops.
        *value = if !IS_SMALL_TARGET && taps.iter().all(|taps| taps.len == 2) {
            let plane = |start| y_taps.weigh_two(start, |row| x_taps.weigh_two(row, read));
            if N == 2 { plane(0) } else { taps[0].weigh_two(0, plane) }
        } else {
            let plane = |start| y_taps.weigh(start, |row| x_taps.weigh(row, read));
            if N == 2 { plane(0) } else { taps[0].weigh(0, plane) }
        };
    }
}

#[inline(never)]
fn taps_at<T: Float>(plan: &GridSample<'_>, point: T, size: usize, stride: usize) -> Taps<T> {
    let (half, last) = (T::of(0.5f32), T::of(size as i64 - 1));
    let (low, span) = if plan.aligns_corners { (T::ZERO, last) } else { (-half, last + T::ONE) };
    let clip = |position: T| if position > T::ZERO { position.lesser(last) } else { T::ZERO };
    let fold = |position: T| match plan.outside {
        Outside::Zeros => position,
        Outside::Border => clip(position),
        Outside::Reflection => {
            let distance = (position - low).magnitude();
            let period = span + span;
            let rest = distance - (distance / period).truncated() * period;
            clip(rest.lesser(period - rest) + low)
        }
    };
    let mut taps = Taps { len: 0, taps: [(0, T::ZERO); 4] };
    let mut add = |position: T, weight: T| {
        if position >= T::ZERO && position <= last {
            taps.taps[taps.len % 4] = ((position.to_i64() as usize).min(size - 1) * stride, weight);
            taps.len += 1;
        }
    };
    let position = (point + T::ONE) * (span * half) + low;
    match plan.interpolation {
        Interpolation::Nearest => add(fold(position).nearest(), T::ONE),
        Interpolation::Bilinear => {
            let (position, below) = (fold(position), fold(position).rounded_down());
            add(below, T::ONE - (position - below));
            add(below + T::ONE, position - below);
        }
        Interpolation::Bicubic => {
            for tap in (-1..3).map(|step: i32| position.rounded_down() + T::of(step)) {
                add(fold(tap), T::of(cubic_weight((position - tap).to_f64(), -0.75)));
            }
        }
    }
    taps
}
