//! Reductions by one operation. A block is combined in the compute type, and the blocks in a state that may be wider.

use super::lanes::{LANES, fold_lanes, for_each_lanes};
use super::{Pieces, Reducer};
use crate::cast::Cast;
use crate::number::{Number, Real};
use crate::stream::tuned_for;

pub trait Operation<T>: Sync {
    const IDENTITY: T;
    fn combine(earlier: T, later: T) -> T;
}

pub struct Sum;
pub struct Product;
pub struct Max;
pub struct Min;

impl<T: Number> Operation<T> for Sum {
    const IDENTITY: T = T::ZERO;
    #[inline(always)]
    fn combine(earlier: T, later: T) -> T {
        earlier.plus(later)
    }
}

impl<T: Number> Operation<T> for Product {
    const IDENTITY: T = T::ONE;
    #[inline(always)]
    fn combine(earlier: T, later: T) -> T {
        earlier.times(later)
    }
}

impl<T: Real> Operation<T> for Max {
    const IDENTITY: T = T::LEAST;
    #[inline(always)]
    fn combine(earlier: T, later: T) -> T {
        earlier.greater(later)
    }
}

impl<T: Real> Operation<T> for Min {
    const IDENTITY: T = T::MOST;
    #[inline(always)]
    fn combine(earlier: T, later: T) -> T {
        earlier.lesser(later)
    }
}

#[inline(always)]
fn fold_block<T: Cast, O: Operation<T>>(block: &[T]) -> T {
    // The compiler reorders integer operations by itself.
    if const { T::DTYPE.is_float() } {
        return fold_lanes(block, O::IDENTITY, |x| x, O::combine);
    }
    block.iter().fold(O::IDENTITY, |total, &x| O::combine(total, x))
}

pub(super) struct Fold<O>(core::marker::PhantomData<O>);

impl<T: Cast, S: Cast, O: Operation<T> + Operation<S>> Reducer<T, S> for Fold<O> {
    fn identity() -> S {
        <O as Operation<S>>::IDENTITY
    }

    fn merge(earlier: S, later: S) -> S {
        O::combine(earlier, later)
    }

    #[inline(never)]
    fn fold_rows(states: &mut [S], pieces: Pieces<'_, T>) {
        tuned_for::<T, _>(
            #[inline(always)]
            move || {
                for (row, state) in states.iter_mut().enumerate() {
                    *state = O::combine(*state, S::of(fold_block::<T, O>(pieces.row(row))));
                }
            },
        );
    }

    fn fold_columns(states: &mut [S], pieces: Pieces<'_, T>) {
        tuned_for::<T, _>(
            #[inline(always)]
            move || {
                for_each_lanes(
                    states,
                    #[inline(always)]
                    |column, states| {
                        let lanes =
                            pieces.fold_down(column, <O as Operation<T>>::IDENTITY, |_, total, x| O::combine(total, x));
                        for i in 0..LANES {
                            states[i] = O::combine(states[i], S::of(lanes[i]));
                        }
                    },
                );
            },
        );
    }
}
