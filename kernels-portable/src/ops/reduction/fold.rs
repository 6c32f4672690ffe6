//! Reductions by one operation. A block is combined in the compute type, and the blocks in a state that may be wider.

use core::marker::PhantomData;

use super::Reducer;
use super::lanes::{LANES, Rows, fold_lanes, for_each_lanes};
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

pub(super) struct Fold<O>(pub(super) PhantomData<O>);

#[inline(never)]
pub(super) fn fold_block<T: Cast, O: Operation<T>>(block: &[T]) -> T {
    tuned_for::<T, _>(
        #[inline(always)]
        || fold_lanes(block, O::IDENTITY, |x| x, O::combine),
    )
}

impl<T: Cast, S: Cast, O: Operation<T> + Operation<S>> Reducer<T, S> for Fold<O> {
    fn identity(&self) -> S {
        <O as Operation<S>>::IDENTITY
    }

    fn merge(&self, earlier: S, later: S) -> S {
        O::combine(earlier, later)
    }

    fn fold(&self, state: S, block: &[T], _: usize) -> S {
        O::combine(state, S::of(fold_block::<T, O>(block)))
    }

    fn fold_rows(&self, states: &mut [S], rows: &Rows<'_, T>) {
        tuned_for::<T, _>(
            #[inline(always)]
            || {
                for_each_lanes(
                    states,
                    #[inline(always)]
                    |column, states| {
                        let lanes =
                            rows.fold(column, <O as Operation<T>>::IDENTITY, |_, total, x| O::combine(total, x));
                        for i in 0..LANES {
                            states[i] = O::combine(states[i], S::of(lanes[i]));
                        }
                    },
                );
            },
        );
    }
}
