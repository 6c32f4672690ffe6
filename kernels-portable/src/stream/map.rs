//! Elementwise kernels as functions of one, two or three numbers.

use bytemuck::bytes_of;
use rushlight_runtime::internal::ops::{Elementwise, Operand, broadcast_walk};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Step, Walk};
use rushlight_runtime::{Bool, Context, DType, Result, TensorMut};

use super::lockstep::{BlockKernel, all_blocks};
use super::{Input, Sink, Source, lockstep};
use crate::cast::{Cast, elements, elements_mut, scalar_bytes};
use crate::simd::vectorize;

/// Runs `kernel` on blocks of the operands as `T`s, all as long as the block of results.
#[inline(always)]
pub(crate) fn map_blocks<const D: u32, T: Cast, U: Cast, const N: usize>(
    context: &Context<'_>,
    plan: &Elementwise<'_, N>,
    out: &mut TensorMut<'_>,
    kernel: impl Fn([&[T]; N], &mut [U]) -> Result<()> + Sync,
) -> Result<()> {
    let sink = Sink::new::<D, U>(out.dtype())?;
    run::<D, T>(context, &plan.operands, plan.dtype, sink, out, &|blocks, results| {
        kernel(core::array::from_fn(|i| elements(blocks[i])), elements_mut(results))
    })
}

#[inline(never)]
fn run<const D: u32, T: Cast>(
    context: &Context<'_>,
    operands: &[Operand<'_>],
    dtype: DType,
    sink: Sink,
    out: &mut TensorMut<'_>,
    kernel: BlockKernel<'_>,
) -> Result<()> {
    let mut scalars = [T::zeroed(); 3];
    let mut sources = [Source::from_bytes::<D, T>(T::DTYPE, &[])?; 3];
    for ((operand, source), slot) in operands.iter().zip(&mut sources).zip(&mut scalars) {
        *source = match *operand {
            Operand::Tensor(tensor) => Source::new::<D, T>(tensor)?,
            Operand::Scalar(scalar) => {
                *slot = T::of_scalar(scalar);
                Source::from_bytes::<D, T>(T::DTYPE, bytes_of(slot))?
            }
        }
        .rounded_to::<D>(dtype);
    }
    broadcast(context, operands, &sources, sink, out, kernel)
}

/// Runs `kernel` on the bytes of the operands, each cast to its own one of `dtypes`, and of results in `plan.dtype`.
/// For kernels that only move or mask bits.
pub(crate) fn broadcast_raw<const D: u32, const N: usize>(
    context: &Context<'_>,
    plan: &Elementwise<'_, N>,
    dtypes: [DType; N],
    out: &mut TensorMut<'_>,
    kernel: BlockKernel<'_>,
) -> Result<()> {
    let mut scalars = [[0u64; 2]; N];
    let mut sources = [Source::between::<D>(plan.dtype, &[], plan.dtype)?; 3];
    for (((operand, source), slot), dtype) in plan.operands.iter().zip(&mut sources).zip(&mut scalars).zip(dtypes) {
        *source = match *operand {
            Operand::Tensor(tensor) if dtype == DType::Bool => Source::new::<D, Bool>(tensor)?,
            Operand::Tensor(tensor) => Source::between::<D>(tensor.dtype(), tensor.bytes(), dtype)?,
            Operand::Scalar(scalar) => {
                *slot = bytemuck::cast(scalar_bytes::<D>(scalar, dtype)?);
                Source::between::<D>(dtype, bytes_of(slot), dtype)?
            }
        };
    }
    broadcast(context, &plan.operands, &sources, Sink::between::<D>(plan.dtype, out.dtype())?, out, kernel)
}

/// Runs `kernel` on blocks from `sources`, which hold the data of `operands`.
#[inline(never)]
fn broadcast(
    context: &Context<'_>,
    operands: &[Operand<'_>],
    sources: &[Source<'_>; 3],
    sink: Sink,
    out: &mut TensorMut<'_>,
    kernel: BlockKernel<'_>,
) -> Result<()> {
    let numel = out.numel();
    // Small tensors would spend longer on their walks than on their elements.
    let flat = operands.iter().zip(sources).map(|(operand, source)| match operand {
        Operand::Tensor(tensor) if tensor.numel() == numel && tensor.is_contiguous() => source.native(),
        _ => None,
    });
    if numel <= 4096
        && sink.is_direct()
        && out.is_contiguous()
        && let Some(whole) = all_blocks(flat)
    {
        return kernel(&whole, out.bytes_mut());
    }
    let inputs: [Input<'_>; 3] = core::array::from_fn(|i| {
        let walk = match operands.get(i) {
            Some(Operand::Tensor(tensor)) => broadcast_walk(tensor, out),
            _ => Walk::new([Step { size: numel, stride: 0 }]),
        };
        Input { source: sources[i], walk }
    });
    lockstep(context.threads(), &inputs[..operands.len()], sink, out, kernel)
}

/// Runs `body`, an `#[inline(always)]` closure. Only float32 is common enough to be compiled for every instruction set.
#[inline(always)]
pub(crate) fn tuned_for<T: Cast, R>(body: impl FnOnce() -> R) -> R {
    if const { matches!(T::DTYPE, DType::F32) } { vectorize(body) } else { body() }
}

#[inline(always)]
pub(crate) fn each1<T: Copy, U>(a: &[T], out: &mut [U], function: impl Fn(T) -> U) {
    for (out, &a) in out.iter_mut().zip(a) {
        *out = function(a);
    }
}

#[inline(always)]
pub(crate) fn each2<T: Copy, U>(a: &[T], b: &[T], out: &mut [U], function: impl Fn(T, T) -> U) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = function(a, b);
    }
}

#[inline(always)]
pub(crate) fn map1<const D: u32, T: Cast, U: Cast>(
    context: &Context<'_>,
    plan: &Elementwise<'_, 1>,
    out: &mut TensorMut<'_>,
    function: impl Fn(T) -> U + Copy + Sync,
) -> Result<()> {
    map_blocks::<D, T, U, 1>(context, plan, out, |[a], out| {
        tuned_for::<T, _>(
            #[inline(always)]
            || each1(a, out, function),
        );
        Ok(())
    })
}

#[inline(always)]
pub(crate) fn map2<const D: u32, T: Cast, U: Cast>(
    context: &Context<'_>,
    plan: &Elementwise<'_, 2>,
    out: &mut TensorMut<'_>,
    function: impl Fn(T, T) -> U + Copy + Sync,
) -> Result<()> {
    map_blocks::<D, T, U, 2>(context, plan, out, |[a, b], out| {
        tuned_for::<T, _>(
            #[inline(always)]
            || each2(a, b, out, function),
        );
        Ok(())
    })
}
