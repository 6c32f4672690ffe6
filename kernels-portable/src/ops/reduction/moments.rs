//! Means and variances.
//!
//! Each block is measured about its own mean, in two passes while it is in the cache, and blocks are merged in float64
//! by the formula of Chan, Golub and LeVeque. So a mean that dwarfs the spread costs no accuracy.

use rushlight_runtime::internal::ops::reduction::Variance;
use rushlight_runtime::{Context, Result, TensorMut};

use super::driver::{Output, reduce};
use super::lanes::{LANES, fold_lanes, for_each_lanes};
use super::{AnyReducer, Pieces, Reducer};
use crate::cast::elements;
use crate::number::Float;
use crate::stream::{Sink, Source, tuned_for};

/// The count, the mean, and the sum of squared deviations from the mean.
pub(crate) type Moments = [f64; 3];

pub(crate) const NO_MOMENTS: Moments = [0.0; 3];

#[inline(always)]
pub(crate) fn merge_moments([count, mean, squares]: Moments, later: Moments) -> Moments {
    if count == 0.0 {
        return later;
    }
    let total = count + later[0];
    let gap = later[1] - mean;
    let step = gap * (later[0] / total);
    [total, mean + step, squares + later[2] + gap * step * count]
}

/// From the sums of the deviations from `centre` and of their squares. The first makes up for a rounded `centre`.
#[inline(always)]
fn about<T: Float>(count: usize, centre: T, deviations: T, squares: T) -> Moments {
    let count = count as f64;
    let deviations = deviations.to_f64();
    let error = deviations * (1.0 / count);
    let squares = squares.to_f64() - error * deviations;
    [count, centre.to_f64() + error, if squares < 0.0 { 0.0 } else { squares }]
}

pub(crate) struct Measure;

impl<T: Float> Reducer<T, Moments> for Measure {
    fn identity() -> Moments {
        NO_MOMENTS
    }

    fn merge(earlier: Moments, later: Moments) -> Moments {
        merge_moments(earlier, later)
    }

    #[inline(never)]
    fn fold_rows(states: &mut [Moments], pieces: Pieces<'_, T>) {
        let share = T::ONE / T::of(pieces.len as i32);
        tuned_for::<T, _>(
            #[inline(always)]
            move || {
                for (row, state) in states.iter_mut().enumerate() {
                    let block = pieces.row(row);
                    let centre = fold_lanes(block, T::ZERO, |x| x * share, T::plus);
                    let deviations = fold_lanes(block, T::ZERO, |x| x - centre, T::plus);
                    let squares = fold_lanes(block, T::ZERO, |x| (x - centre) * (x - centre), T::plus);
                    *state = merge_moments(*state, about(pieces.len, centre, deviations, squares));
                }
            },
        );
    }

    fn fold_columns(states: &mut [Moments], pieces: Pieces<'_, T>) {
        let share = T::ONE / T::of(pieces.len as i32);
        tuned_for::<T, _>(
            #[inline(always)]
            move || {
                for_each_lanes(
                    states,
                    #[inline(always)]
                    |column, states| {
                        let centres = pieces.fold_down(column, T::ZERO, |_, sum, x| sum + x * share);
                        let deviations = pieces.fold_down(column, T::ZERO, |i, sum, x| sum + (x - centres[i]));
                        let squares =
                            pieces.fold_down(column, T::ZERO, |i, sum, x| sum + (x - centres[i]) * (x - centres[i]));
                        // Every column has seen as many elements, so the divisions are done once.
                        let seen = pieces.position as f64;
                        for i in 0..LANES {
                            let found = about(pieces.len, centres[i], deviations[i], squares[i]);
                            states[i] = merge_moments([seen, states[i][1], states[i][2]], found);
                        }
                    },
                );
            },
        );
    }
}

pub fn var<const D: u32>(context: &mut Context<'_>, plan: &Variance<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, plan.reduction.dtype, T, measure::<D, T>(context, plan, out, None))
}

pub fn var_mean<const D: u32>(
    context: &mut Context<'_>,
    plan: &Variance<'_>,
    variance: &mut TensorMut<'_>,
    mean: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, plan.reduction.dtype, T, measure::<D, T>(context, plan, variance, Some(mean)))
}

fn measure<const D: u32, T: Float>(
    context: &Context<'_>,
    Variance { reduction, divisor }: &Variance<'_>,
    variance: &mut TensorMut<'_>,
    mean: Option<&mut TensorMut<'_>>,
) -> Result<()> {
    let source = Source::new::<D, T>(reduction.input)?;
    let sink = Sink::new::<D, T>(reduction.dtype)?;
    let write_variance = |states: &[u8], out: &mut [u8], start| {
        sink.store(out, start, elements::<Moments>(states), |&[_, _, squares]| T::of(squares / divisor));
    };
    let write_mean = |states: &[u8], out: &mut [u8], start| {
        sink.store(out, start, elements::<Moments>(states), |&[count, mean, _]| {
            T::of(if count == 0.0 { f64::NAN } else { mean })
        });
    };
    let variance = Output::new(variance, &write_variance);
    let mean = mean.map(|mean| Output::new(mean, &write_mean));
    reduce(
        context,
        reduction,
        &reduction.reduced(),
        source,
        const { &AnyReducer::of::<T, _, Measure>() },
        variance,
        mean,
    );
    Ok(())
}
