//! Moving or adding elements by pairs of offsets, a block of pairs at a time.
//!
//! Working out the offsets is thus written once for all dtypes, and applying them once for all operators.

use half::{bf16, f16};
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::internal::ops::Loop;
use rushlight_runtime::internal::ops::indexing::Update;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Bool, Context, DType, IS_SMALL_TARGET, Result, Scalar, ScratchSize, TensorMut};

use crate::cast::{Cast, convert, elements, elements_mut};
use crate::number::Number;

pub(super) const BLOCK: usize = if IS_SMALL_TARGET { 32 } else { 256 };

/// Offsets in the target and the source.
pub(super) type Pair = [usize; 2];

pub(super) type Apply = fn(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, alpha: Scalar);

pub(super) struct Mover<'a> {
    source: &'a [u8],
    target: &'a mut [u8],
    apply: Apply,
    alpha: Scalar,
}

impl<'a> Mover<'a> {
    pub(super) fn assigning<const D: u32>(dtype: DType, source: &'a [u8], target: &'a mut [u8]) -> Result<Self> {
        Ok(Self { source, target, apply: match_width!(D, dtype, W, Ok(assign::<W> as Apply))?, alpha: Scalar::Int(1) })
    }

    /// One that does `apply`, with an `alpha` of 1.
    pub(super) fn applying(apply: Apply, source: &'a [u8], target: &'a mut [u8]) -> Self {
        Self { source, target, apply, alpha: Scalar::Int(1) }
    }

    /// Moves a `run` of elements from each of `pairs` on, in order.
    pub(super) fn apply(&mut self, pairs: &[Pair], run: Loop<2>) {
        (self.apply)(self.source, self.target, pairs, run, self.alpha);
    }
}

/// Half-precision sums are kept in float32 until they are complete.
pub(super) fn update_scratch(update: Update, dtype: DType, numel: usize) -> ScratchSize {
    match (update, dtype) {
        (Update::Add { .. }, DType::F16 | DType::BF16) => ScratchSize::exactly(Scratch::bytes_for::<f32>(numel)),
        _ => ScratchSize::NONE,
    }
}

/// Lends `work` a mover that does `update` from `source` to `out`.
pub(super) fn update<const D: u32>(
    context: &mut Context<'_>,
    update: Update,
    source: &[u8],
    out: &mut TensorMut<'_>,
    work: &mut dyn FnMut(&mut Mover<'_>) -> Result<()>,
) -> Result<()> {
    let meta = *out.meta();
    let target = out.bytes_mut();
    let Update::Add { alpha } = update else { return work(&mut Mover::assigning::<D>(meta.dtype(), source, target)?) };
    if matches!(meta.dtype(), DType::F16 | DType::BF16) {
        let sums = context.scratch().take::<f32>(meta.numel())?;
        return match_dtype!(D, meta.dtype(), T = { F16 => f16, BF16 => bf16 }, {
            convert(elements::<T>(target), sums);
            work(&mut Mover { source, target: bytemuck::cast_slice_mut(sums), apply: add::<T, f32>, alpha })?;
            convert(sums, elements_mut::<T>(target));
            Ok(())
        });
    }
    let apply = match meta.dtype() {
        DType::Bool => or as Apply,
        // Wrapping sums have the same bits whether or not they are signed.
        dtype => {
            match_dtype!(D, dtype, T = { U8 | I8 => u8, I16 => i16, I32 => i32, I64 => i64, F32 => f32, F64 => f64 }, {
                Ok(add::<T, T> as Apply)
            })?
        }
    };
    work(&mut Mover { source, target, apply, alpha })
}

fn assign<const W: usize>(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, _: Scalar) {
    combine(source.as_chunks::<W>().0, target.as_chunks_mut::<W>().0, pairs, run, |to, from| *to = from);
}

fn add<S: Cast, T: Number>(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, alpha: Scalar) {
    // Through int64, so that a negative `alpha` wraps in an unsigned sum.
    let alpha = T::of_scalar(if T::DTYPE.is_float() { alpha } else { Scalar::Int(alpha.to_i64()) });
    combine(elements::<S>(source), elements_mut::<T>(target), pairs, run, |to, from| {
        *to = to.plus(T::of(from).times(alpha))
    });
}

fn or(source: &[u8], target: &mut [u8], pairs: &[Pair], run: Loop<2>, alpha: Scalar) {
    let either = |to: &mut Bool, from: Bool| *to = (to.get() | (from.get() & alpha.to_bool())).into();
    combine(elements(source), elements_mut(target), pairs, run, either);
}

#[inline(always)]
pub(super) fn combine<S: Copy, T>(
    source: &[S],
    target: &mut [T],
    pairs: &[Pair],
    run: Loop<2>,
    each: impl Fn(&mut T, S),
) {
    let one = |target: &mut [T], [to, from]: Pair| {
        if let (Some(to), Some(&from)) = (target.get_mut(to), source.get(from)) {
            each(to, from);
        }
    };
    match (run.size, run.strides) {
        (1, _) => pairs.iter().for_each(|&pair| one(target, pair)),
        (len, [1, 1]) => {
            for &[to, from] in pairs {
                if let (Some(to), Some(from)) = (target.get_mut(to..to + len), source.get(from..from + len)) {
                    to.iter_mut().zip(from).for_each(|(to, &from)| each(to, from));
                }
            }
        }
        (len, _) => pairs.iter().for_each(|&pair| (0..len).for_each(|turn| one(target, run.advanced(pair, turn)))),
    }
}
