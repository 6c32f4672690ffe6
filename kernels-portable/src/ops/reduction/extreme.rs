//! The greatest and least elements, and where they first are. A NaN beats every number.

use core::hint::select_unpredictable;
use core::marker::PhantomData;

use rushlight_runtime::internal::ops::reduction::Reduction;
use rushlight_runtime::{Context, Result, TensorMut};

use super::driver::{Output, reduce};
use super::fold::{Fold, Max, Min, Operation};
use super::lanes::{LANES, for_each_lanes};
use super::total::total;
use super::{AnyReducer, Pieces, Reducer};
use crate::cast::{Cast, elements, elements_mut};
use crate::number::Real;
use crate::stream::{Sink, Source, tuned_for};

pub trait Order: Operation<i32> + Operation<i64> + Operation<f32> + Operation<f64> {
    fn precedes<T: Real>(a: T, b: T) -> bool;

    #[inline(always)]
    fn beats<T: Real>(later: T, earlier: T) -> bool {
        Self::precedes(later, earlier) | later.is_nan() & !earlier.is_nan()
    }
}

impl Order for Max {
    #[inline(always)]
    fn precedes<T: Real>(a: T, b: T) -> bool {
        a > b
    }
}

impl Order for Min {
    #[inline(always)]
    fn precedes<T: Real>(a: T, b: T) -> bool {
        a < b
    }
}

/// A compute type, and a wider one that holds both its values and any index.
pub(super) trait Ranked: Real {
    type Wide: Real;
}

impl Ranked for i32 {
    type Wide = i64;
}
impl Ranked for i64 {
    type Wide = i64;
}
impl Ranked for f32 {
    type Wide = f64;
}
impl Ranked for f64 {
    type Wide = f64;
}

macro_rules! match_ranked {
    ($D:expr, $dtype:expr, $T:ident, $body:expr) => {
        match_dtype!($D, $dtype, $T = {Bool | U8 | I8 | I16 | I32 => i32, I64 => i64, F16 | BF16 | F32 => f32, F64 => f64}, $body)
    };
}

pub fn values<const D: u32, O: Order>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_ranked!(D, plan.dtype, T, total::<D, T, T, O>(context, plan, out, |&best| best))
}

pub fn indices<const D: u32, O: Order>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_ranked!(D, plan.dtype, T, locate::<D, T, O>(context, plan, None, out))
}

pub fn values_and_indices<const D: u32, O: Order>(
    context: &mut Context<'_>,
    plan: &Reduction<'_>,
    values: &mut TensorMut<'_>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    match_ranked!(D, plan.dtype, T, locate::<D, T, O>(context, plan, Some(values), indices))
}

fn locate<const D: u32, T: Ranked, O: Order + Operation<T>>(
    context: &Context<'_>,
    plan: &Reduction<'_>,
    values: Option<&mut TensorMut<'_>>,
    indices: &mut TensorMut<'_>,
) -> Result<()> {
    let source = Source::new::<D, T>(plan.input)?;
    let sink = Sink::new::<D, T>(plan.dtype)?;
    let write_values = |states: &[u8], out: &mut [u8], start| {
        sink.store(out, start, elements(states), |best: &Best<T>| T::of(best[0]))
    };
    let write_indices = |states: &[u8], out: &mut [u8], start: usize| {
        elements_mut(out)[start..]
            .iter_mut()
            .zip(elements::<Best<T>>(states))
            .for_each(|(out, best)| *out = best[1].to_i64());
    };
    let indices = Output::new(indices, &write_indices);
    let values = values.map(|values| Output::new(values, &write_values));
    let reducer = const { &AnyReducer::of::<T, _, Locate<O>>() };
    reduce(context, plan, &plan.reduced_in_order(), source, reducer, indices, values);
    Ok(())
}

/// The best value so far, and its index.
pub(super) type Best<T> = [<T as Ranked>::Wide; 2];

#[inline(always)]
pub(super) fn best<T: Ranked>(value: T, index: usize) -> Best<T> {
    [Cast::of(value), Cast::of(index as i64)]
}

struct Locate<O>(PhantomData<O>);

impl<T: Ranked, O: Order + Operation<T>> Reducer<T, Best<T>> for Locate<O> {
    /// If nothing beats this, every element equals it and 0 is the right index.
    fn identity() -> Best<T> {
        best(<O as Operation<T>>::IDENTITY, 0)
    }

    fn merge(earlier: Best<T>, later: Best<T>) -> Best<T> {
        if O::beats(later[0], earlier[0]) { later } else { earlier }
    }

    /// Few blocks beat all before them, so only those are searched.
    fn fold_rows(states: &mut [Best<T>], pieces: Pieces<'_, T>) {
        for (row, state) in states.iter_mut().enumerate() {
            let mut extreme = [<O as Operation<T>>::IDENTITY];
            let block = pieces.row(row);
            Fold::<O>::fold_rows(&mut extreme, Pieces { data: block, ..pieces });
            if O::beats(extreme[0], T::of(state[0])) {
                let index = find(block, extreme[0]);
                *state = best(block[index], pieces.position + index);
            }
        }
    }

    fn fold_columns(states: &mut [Best<T>], pieces: Pieces<'_, T>) {
        tuned_for::<T, _>(
            #[inline(always)]
            || {
                for_each_lanes(
                    states,
                    #[inline(always)]
                    |column, states| {
                        let extremes = pieces
                            .fold_down(column, <O as Operation<T>>::IDENTITY, |_, extreme, x| O::combine(extreme, x));
                        let mut firsts = [0u32; LANES];
                        for row in (0..pieces.len).rev() {
                            let values = pieces.lanes(row, column);
                            for i in 0..LANES {
                                firsts[i] = if is_match(values[i], extremes[i]) { row as u32 } else { firsts[i] };
                            }
                        }
                        take_better::<T, O>(states, &extremes, &firsts, pieces.position);
                    },
                );
            },
        );
    }
}

#[inline(never)]
fn take_better<T: Ranked, O: Order>(states: &mut [Best<T>], extremes: &[T], rows: &[u32], position: usize) {
    for (state, (&extreme, &row)) in states.iter_mut().zip(extremes.iter().zip(rows)) {
        let found = best(extreme, position + row as usize);
        *state = select_unpredictable(O::beats(found[0], state[0]), found, *state);
    }
}

/// A NaN can be there only if the extreme is one.
#[inline(always)]
fn is_match<T: Real>(x: T, extreme: T) -> bool {
    (x == extreme) | x.is_nan()
}

#[inline(never)]
fn find<T: Real>(block: &[T], extreme: T) -> usize {
    tuned_for::<T, _>(
        #[inline(always)]
        || {
            // The least matching index is a reduction that vectorises, where a search that stops early does not.
            let mut first = i32::MAX;
            for (index, &x) in (0..block.len() as i32).zip(block) {
                first = first.min(if is_match(x, extreme) { index } else { i32::MAX });
            }
            first as usize
        },
    )
}
