//! The three forms of `_native_batch_norm_legit`.

use super::Affine;
use crate::ops::{Slabs, require_rank};
use crate::tensor::Walk;
use crate::{Error, MAX_RANK, Meta, Result, Tensor, TensorMut};

pub struct BatchNorm<'a> {
    pub affine: Affine<'a>,
    /// Along dim 1.
    pub channels: Slabs,
    /// Whether the batch's own statistics are used and saved. If not, the saved ones are empty.
    pub training: bool,
    pub momentum: f64,
}

impl BatchNorm<'_> {
    /// Where each channel starts in the input.
    pub fn kept(&self) -> Walk {
        Walk::over(self.affine.input, [1])
    }

    /// Over one channel of the input.
    pub fn reduced(&self) -> Walk {
        let input = self.affine.input;
        Walk::over(input, input.dim_order().iter().copied().map(usize::from).filter(|&dim| dim != 1))
    }
}

fn batch_norm<'a>(
    affine: Affine<'a>,
    running: Option<[&Meta; 2]>,
    training: bool,
    momentum: f64,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<BatchNorm<'a>> {
    let input = affine.input;
    require_rank("input", input, 2..=MAX_RANK)?;
    if training && input.is_empty() {
        return Err(Error::invalid("input", "is empty, so it has no statistics to train on"));
    }
    let dtype = affine.check(running, &[input.size(1)])?;
    let saved = [if training { input.size(1) } else { 0 }];
    out.prepare(input.dtype(), input.shape())?;
    save_mean.prepare(dtype, &saved)?;
    save_invstd.prepare(dtype, &saved)?;
    Ok(BatchNorm { affine, channels: Slabs::new(input, 1, out), training, momentum })
}

pub fn native_batch_norm_legit_out<'a>(
    input: &'a Tensor<'a>,
    weight: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    running_mean: &mut TensorMut<'_>,
    running_var: &mut TensorMut<'_>,
    training: bool,
    momentum: f64,
    eps: f64,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<BatchNorm<'a>> {
    let running = Some([running_mean.meta(), running_var.meta()]);
    batch_norm(Affine { input, weight, bias, eps }, running, training, momentum, out, save_mean, save_invstd)
}

pub fn native_batch_norm_legit_no_stats_out<'a>(
    input: &'a Tensor<'a>,
    weight: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    training: bool,
    momentum: f64,
    eps: f64,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<BatchNorm<'a>> {
    if !training {
        return Err(Error::invalid("training", "must be true, since there are no running statistics"));
    }
    batch_norm(Affine { input, weight, bias, eps }, None, true, momentum, out, save_mean, save_invstd)
}

pub struct FrozenBatchNorm<'a> {
    pub norm: BatchNorm<'a>,
    /// The mean and the variance.
    pub running: [&'a Tensor<'a>; 2],
}

pub fn native_batch_norm_legit_no_training_out<'a>(
    input: &'a Tensor<'a>,
    weight: Option<&'a Tensor<'a>>,
    bias: Option<&'a Tensor<'a>>,
    running_mean: &'a Tensor<'a>,
    running_var: &'a Tensor<'a>,
    momentum: f64,
    eps: f64,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<FrozenBatchNorm<'a>> {
    let affine = Affine { input, weight, bias, eps };
    let running = [running_mean, running_var];
    let norm = batch_norm(affine, Some(running.map(Tensor::meta)), false, momentum, out, save_mean, save_invstd)?;
    Ok(FrozenBatchNorm { norm, running })
}
