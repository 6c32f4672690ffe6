//! `allclose`

use rushlight_runtime::internal::ops::comparison::Allclose;
use rushlight_runtime::{Context, Result, TensorMut};

use crate::number::{Float, Real};
use crate::stream::{Source, carve, with_stack};

pub fn allclose<const D: u32>(_: &mut Context<'_>, plan: &Allclose<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let close = match plan.operands[0].0.dtype() {
        dtype if dtype.is_float() => match_float!(D, dtype, T, all_pairs::<D, T>(plan, floats_are_close))?,
        _ => all_pairs::<D, i64>(plan, |plan, a, b| {
            a.abs_diff(b) as f64 <= plan.atol + plan.rtol * b.unsigned_abs() as f64
        })?,
    };
    out.bytes_mut().fill(close.into());
    Ok(())
}

#[inline(always)]
fn floats_are_close<T: Float>(plan: &Allclose<'_>, a: T, b: T) -> bool {
    let distance = (a - b).magnitude();
    let within = (distance < T::MOST) & (distance <= T::of(plan.atol) + T::of(plan.rtol) * b.magnitude());
    within | (a == b) | plan.equal_nan & a.is_nan() & b.is_nan()
}

fn all_pairs<const D: u32, T: Real>(plan: &Allclose<'_>, holds: impl Fn(&Allclose<'_>, T, T) -> bool) -> Result<bool> {
    let [(first, first_walk), (second, second_walk)] = &plan.operands;
    let (first, second) = (Source::new::<D, T>(first)?, Source::new::<D, T>(second)?);
    let count = first_walk.count();
    let mut all = true;
    with_stack(count.saturating_mul(2 * size_of::<T>()), &mut |mut stack| {
        let half = stack.len() / 2;
        let (firsts, seconds) = (carve::<T>(&mut stack, half), carve::<T>(&mut stack, half));
        all = (0..count).step_by(firsts.len()).all(|position| {
            let len = firsts.len().min(count - position);
            let firsts = first.view(first_walk, position, &mut firsts[..len]);
            let seconds = second.view(second_walk, position, &mut seconds[..len]);
            firsts.iter().zip(seconds).fold(true, |all, (&a, &b)| all & holds(plan, a, b))
        });
    });
    Ok(all)
}
