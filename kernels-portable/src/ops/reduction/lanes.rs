//! Loops with many accumulators side by side, which vectorise and also keep rounding errors from piling up.

use rushlight_runtime::IS_SMALL_TARGET;

/// The columns that are reduced side by side.
pub(super) const LANES: usize = if IS_SMALL_TARGET { 4 } else { 16 };

/// The most elements that are taken from each of those columns at a time.
pub(super) const ROWS: usize = if IS_SMALL_TARGET { 8 } else { 16 };

/// Combines `term(x)` for every `x` in `block`, in an order that depends on its length alone.
#[inline(always)]
pub(crate) fn fold_lanes<T: Copy>(block: &[T], identity: T, term: impl Fn(T) -> T, combine: impl Fn(T, T) -> T) -> T {
    const VECTOR: usize = LANES / 2;
    let (vectors, tail) = block.as_chunks::<VECTOR>();
    let (fours, vectors) = vectors.as_chunks::<4>();
    let mut lanes = [[identity; VECTOR]; 4];
    for four in fours {
        for (lanes, vector) in lanes.iter_mut().zip(four) {
            for i in 0..VECTOR {
                lanes[i] = combine(lanes[i], term(vector[i]));
            }
        }
    }
    let mut last = [identity; VECTOR];
    for i in 0..VECTOR {
        last[i] = combine(combine(lanes[0][i], lanes[1][i]), combine(lanes[2][i], lanes[3][i]));
    }
    for vector in vectors {
        for i in 0..VECTOR {
            last[i] = combine(last[i], term(vector[i]));
        }
    }
    // Seeing how the lanes are paired below, the compiler would cut the vectors above to match.
    let mut last = core::hint::black_box(last);
    let mut width = VECTOR;
    while width > 1 {
        width /= 2;
        for i in 0..width {
            last[i] = combine(last[i], last[i + width]);
        }
    }
    let mut total = last[0];
    for &x in tail {
        total = combine(total, term(x));
    }
    total
}

/// Calls `update` with each first column and the states of its [`LANES`] columns, padded at the end.
#[inline(always)]
pub(super) fn for_each_lanes<S: Copy>(states: &mut [S], update: impl Fn(usize, &mut [S; LANES])) {
    let (whole, rest) = states.as_chunks_mut::<LANES>();
    let mut padded = rest.first().map(|&first| [first; LANES]);
    if let Some(padded) = &mut padded {
        padded[..rest.len()].copy_from_slice(rest);
    }
    for (index, states) in whole.iter_mut().chain(&mut padded).enumerate() {
        update(index * LANES, states);
    }
    if let Some(padded) = &padded {
        rest.copy_from_slice(&padded[..rest.len()]);
    }
}
