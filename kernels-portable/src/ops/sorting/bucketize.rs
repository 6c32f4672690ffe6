//! `bucketize`

use half::{bf16, f16};
use rushlight_runtime::internal::ops::indexing::Source;
use rushlight_runtime::internal::ops::sorting::Bucketize;
use rushlight_runtime::{Context, DType, DTypeSet, Result, TensorMut};

use crate::cast::{Cast, Reader, Writer};
use crate::parts::fill_rows;

/// Searches run side by side, so that their loads overlap.
const LANES: usize = 32;

pub fn bucketize<const D: u32>(context: &mut Context<'_>, plan: &Bucketize<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match plan.common {
        DType::F64 => search_all::<D, f64>(context, plan, out),
        common if common.is_float() => search_all::<D, f32>(context, plan, out),
        _ => search_all::<D, i64>(context, plan, out),
    }
}

fn search_all<const D: u32, T: Cast + PartialOrd>(
    context: &mut Context<'_>,
    plan: &Bucketize<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let (boundaries, count) = (Reader::<T>::new::<D>(plan.boundaries)?, plan.boundaries.numel());
    let (tensor, scalar) = match plan.values {
        Source::Tensor(tensor) => (Some(Reader::<T>::new::<D>(tensor)?), T::zeroed()),
        Source::Value(scalar) => (None, T::of_scalar(scalar)),
    };
    let writer = Writer::<i64>::new::<{ DTypeSet::ALL.bits() }>(out.dtype())?;
    let cost = out.numel().saturating_mul(4 + count.max(1).ilog2() as usize);
    fill_rows(context.threads(), cost, out.bytes_mut(), writer.width(), &|first, part| {
        for (block, target) in part.chunks_mut(LANES * writer.width()).enumerate() {
            let (mut values, len) = ([scalar; LANES], target.len() / writer.width());
            tensor.iter().for_each(|tensor| tensor.read(first + block * LANES, 1, &mut values[..len]));
            values[..len].iter_mut().for_each(|value| *value = narrowed(*value, plan.common));
            let buckets = match boundaries.native() {
                Some(native) if T::DTYPE == plan.common => search(&values[..len], count, plan.right, |at| native[at]),
                _ => search(&values[..len], count, plan.right, |at| narrowed(boundaries.get(at), plan.common)),
            };
            writer.write(&buckets[..len], target, 0, 1);
        }
    });
    Ok(())
}

/// `value` after a cast to `common`, the dtype that PyTorch compares in.
#[inline(always)]
fn narrowed<T: Cast>(value: T, common: DType) -> T {
    match common {
        DType::F16 if T::DTYPE == DType::F32 => T::of(f16::of(value)),
        DType::BF16 if T::DTYPE == DType::F32 => T::of(bf16::of(value)),
        DType::U8 if T::DTYPE == DType::I64 => T::of(u8::of(value)),
        DType::I8 if T::DTYPE == DType::I64 => T::of(i8::of(value)),
        DType::I16 if T::DTYPE == DType::I64 => T::of(i16::of(value)),
        DType::I32 if T::DTYPE == DType::I64 => T::of(i32::of(value)),
        _ => value,
    }
}

/// How many of the `count` boundaries come before each value. A NaN comes after them all.
#[inline(always)]
fn search<T: PartialOrd + Copy>(
    values: &[T],
    count: usize,
    right: bool,
    boundary: impl Fn(usize) -> T,
) -> [i64; LANES] {
    let (mut passed, mut left) = ([0; LANES], count);
    while left > 0 {
        let step = left.div_ceil(2);
        for (passed, value) in passed.iter_mut().zip(values) {
            let boundary = boundary(*passed as usize + step - 1);
            let stops = (boundary > *value) | (!right & (boundary == *value));
            *passed += core::hint::select_unpredictable(stops, 0, step as i64);
        }
        left -= step;
    }
    passed
}
