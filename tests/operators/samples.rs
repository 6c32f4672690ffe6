//! Seeded operands and naive indexing for the arithmetic families' tests.

use fastrand::Rng;

use crate::harness::*;

/// Quarters from -8 to 8, which every float holds exactly, in a random dim order.
pub fn sample(rng: &mut Rng, dtype: DType, shape: &[usize]) -> OwnedTensor {
    let least = if dtype == DType::U8 { 0 } else { -32 };
    let values = tensor(dtype, shape, |_| f64::from(rng.i32(least..=32)) / 4.0);
    in_order(&values, &random_dim_order(rng, shape.len()))
}

pub fn floats(tensor: &OwnedTensor) -> Vec<f64> {
    numbers(tensor).into_iter().map(Scalar::to_f64).collect()
}

pub fn scalar(value: impl Into<Scalar>) -> Argument {
    Argument::Scalar(value.into())
}

pub fn ints(values: &[usize]) -> Argument {
    Argument::Ints(values.iter().map(|&value| value as i64).collect())
}

pub fn out_of(dtype: DType, dim_order: &[u8]) -> Argument {
    Argument::Out(OutSpec { dtype: Some(dtype), dim_order: Some(dim_order.into()), ..OutSpec::default() })
}

/// For each row-major position of `shape`, that of the element of `from` which is broadcast to it.
pub fn broadcast_positions(from: &[usize], shape: &[usize]) -> Vec<usize> {
    let padded = std::iter::repeat_n(1, shape.len() - from.len()).chain(from.iter().copied());
    shape.iter().zip(padded).fold(vec![0], |outer, (&size, own)| {
        outer.iter().flat_map(|base| (0..size).map(move |index| base * own + index % own)).collect()
    })
}

/// The row-major values of `tensor` once it is broadcast to `shape`.
pub fn broadcast(tensor: &OwnedTensor, shape: &[usize]) -> Vec<f64> {
    let values = floats(tensor);
    broadcast_positions(tensor.shape(), shape).into_iter().map(|position| values[position]).collect()
}

/// The row-major positions in each slice over `dims`.
pub fn slices(shape: &[usize], dims: &[usize]) -> Vec<Vec<usize>> {
    let kept: Vec<usize> = (0..shape.len()).map(|dim| if dims.contains(&dim) { 1 } else { shape[dim] }).collect();
    let mut slices = vec![Vec::new(); kept.iter().product()];
    broadcast_positions(&kept, shape)
        .into_iter()
        .enumerate()
        .for_each(|(position, slice)| slices[slice].push(position));
    slices
}

/// The mean and the biased variance.
pub fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64)
}

/// For [`assert_close`]: a few roundings in `dtype`.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 8e-3,
        DType::F16 => 1e-3,
        DType::F32 => 3e-6,
        DType::F64 => 1e-11,
        _ => 0.0,
    }
}
