//! `repeat`

use crate::ops::{multiply, to_size};
use crate::tensor::{Dims, Shape};
use crate::{Error, Result, Tensor, TensorMut};

/// One dim of a [`Repeat`]: the output has `repeats` copies of the input's `size`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tile {
    pub repeats: usize,
    pub size: usize,
}

pub struct Repeat<'a> {
    pub input: &'a Tensor<'a>,
    /// Outermost first, merged wherever a dim is not repeated or its outer neighbour has size 1. Empty for one element.
    pub tiles: Dims<Tile>,
}

pub fn repeat_out<'a>(input: &'a Tensor<'a>, repeats: &[i64], out: &mut TensorMut<'_>) -> Result<Repeat<'a>> {
    let Some(new_dims) = repeats.len().checked_sub(input.rank()) else {
        let error = Error::invalid("repeats", "has {} items, but `self` has {} dims");
        return Err(error.with(repeats.len()).with(input.rank()));
    };
    let sizes = core::iter::repeat_n(1, new_dims).chain(input.shape().iter().copied());
    let mut shape = Shape::new();
    let mut tiles = Dims::<Tile>::new();
    for (&repeats, size) in repeats.iter().zip(sizes) {
        let repeats = to_size("repeats", repeats)?;
        shape.push(multiply("repeats", size, repeats)?)?;
        // A product that wraps here fails `prepare` below, or belongs to an empty result.
        match tiles.last_mut() {
            _ if repeats == 1 && size == 1 => {}
            Some(outer) if repeats == 1 => outer.size = outer.size.wrapping_mul(size),
            Some(outer) if outer.size == 1 => *outer = Tile { repeats: outer.repeats.wrapping_mul(repeats), size },
            _ => tiles.push(Tile { repeats, size })?,
        }
    }
    out.prepare(input.dtype(), &shape)?;
    Ok(Repeat { input, tiles })
}
