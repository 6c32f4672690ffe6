//! `bucketize` and `searchsorted`

use half::{bf16, f16};
use rushlight_runtime::internal::dtype_bits;
use rushlight_runtime::internal::ops::indexing::Source;
use rushlight_runtime::internal::ops::sorting::{Bucketize, SearchSorted};
use rushlight_runtime::internal::ops::{INDEX_DTYPES, index_out_of_range};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, Result, TensorMut};

use crate::cast::{Cast, Reader, Writer};
use crate::parts::{div_rem, fill_rows};

/// Searches run side by side, so that their loads overlap.
const LANES: usize = 32;

/// The boundaries, as rows that each serve a run of the values.
#[derive(Clone, Copy)]
struct Rows<'a> {
    len: usize,
    values_each: usize,
    sorter: Option<&'a [i64]>,
}

pub fn bucketize<const D: u32>(context: &mut Context<'_>, plan: &Bucketize<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    search_rows::<D>(context, plan, Rows { len: plan.boundaries.numel(), values_each: usize::MAX, sorter: None }, out)
}

pub fn searchsorted<const D: u32>(
    context: &mut Context<'_>,
    plan: &SearchSorted<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let len = plan.row_len;
    let sorter = plan.sorter.map(|sorter| sorter.elements::<i64>());
    if let Some(&stray) = sorter.into_iter().flatten().find(|&&index| index as u64 >= len as u64) {
        return Err(index_out_of_range("sorter", stray, len));
    }
    search_rows::<D>(context, &plan.search, Rows { len, values_each: plan.values_per_row, sorter }, out)
}

fn search_rows<const D: u32>(
    context: &Context<'_>,
    plan: &Bucketize<'_>,
    rows: Rows<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match plan.common {
        DType::F64 => search_all::<D, f64>(context, plan, rows, out),
        common if common.is_float() => search_all::<D, f32>(context, plan, rows, out),
        _ => search_all::<D, i64>(context, plan, rows, out),
    }
}

fn search_all<const D: u32, T: Cast + PartialOrd>(
    context: &Context<'_>,
    plan: &Bucketize<'_>,
    rows: Rows<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let boundaries = Reader::<T>::new::<D>(plan.boundaries)?;
    let native = boundaries.native().filter(|_| T::DTYPE == plan.common);
    let (tensor, scalar) = match plan.values {
        Source::Tensor(tensor) => (Some(Reader::<T>::new::<D>(tensor)?), T::zeroed()),
        Source::Value(scalar) => (None, T::of_scalar(scalar)),
    };
    let writer = Writer::<i64>::new::<{ dtype_bits(INDEX_DTYPES) }>(out.dtype())?;
    let cost = out.numel().saturating_mul(4 + rows.len.max(1).ilog2() as usize);
    fill_rows(context.threads(), cost, out.bytes_mut(), writer.width(), &|first, part| {
        let count = part.len() / writer.width();
        let mut done = 0;
        while done < count {
            let (row, column) = div_rem(first + done, rows.values_each);
            let values = &mut [scalar; LANES][..LANES.min(count - done).min(rows.values_each - column)];
            tensor.iter().for_each(|tensor| tensor.read(first + done, 1, values));
            values.iter_mut().for_each(|value| *value = narrowed(*value, plan.common));
            let start = row * rows.len;
            let place = |at| start + rows.sorter.map_or(at, |sorter| sorter[start + at] as usize);
            let buckets = match native.map(|native| &native[start..]) {
                Some(row) if rows.sorter.is_none() => search(values, rows.len, plan.right, |at| row[at]),
                _ => search(values, rows.len, plan.right, |at| {
                    native.map_or_else(|| narrowed(boundaries.get(place(at)), plan.common), |native| native[place(at)])
                }),
            };
            writer.write(&buckets[..values.len()], part, done, 1);
            done += values.len();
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
    let mut passed = [0; LANES];
    let mut left = count;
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
