//! The three forms of `_native_batch_norm_legit`.

use rushlight_runtime::internal::ops::normalization::{BatchNorm, FrozenBatchNorm};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, Tensor, TensorMut};

use super::channels::{ChannelOperands, Tile, measure};
use crate::cast::{Reader, Writer};
use crate::number::Float;
use crate::ops::reduction::{Moments, Slices};
use crate::stream::{carve, with_stack};

pub fn batch_norm<const D: u32>(
    context: &mut Context<'_>,
    plan: &BatchNorm<'_>,
    running_mean: &mut TensorMut<'_>,
    running_var: &mut TensorMut<'_>,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(
        D,
        out.dtype(),
        T,
        match plan.training {
            true => {
                let running = Some([running_mean.bytes_mut(), running_var.bytes_mut()]);
                train::<D, T>(context, plan, running, out, save_mean, save_invstd)
            }
            false => infer::<D, T>(context, plan, [&running_mean.as_tensor(), &running_var.as_tensor()], out),
        }
    )
}

pub fn batch_norm_no_stats<const D: u32>(
    context: &mut Context<'_>,
    plan: &BatchNorm<'_>,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, train::<D, T>(context, plan, None, out, save_mean, save_invstd))
}

pub fn batch_norm_no_training<const D: u32>(
    context: &mut Context<'_>,
    plan: &FrozenBatchNorm<'_>,
    out: &mut TensorMut<'_>,
    _save_mean: &mut TensorMut<'_>,
    _save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, out.dtype(), T, infer::<D, T>(context, &plan.norm, plan.running, out))
}

fn infer<const D: u32, T: Float>(
    context: &Context<'_>,
    plan: &BatchNorm<'_>,
    [mean, variance]: [&Tensor<'_>; 2],
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let operands = ChannelOperands::<T>::new::<D>(&plan.affine)?;
    let (mean, variance) = (Reader::<T>::new::<D>(mean)?, Reader::<T>::new::<D>(variance)?);
    let channels = plan.channels.len;
    let eps = T::of(plan.affine.eps);
    let bytes_each = 3 * size_of::<T>();
    with_stack(channels.saturating_mul(bytes_each), &mut |stack| {
        let room = stack.len() / bytes_each / 8 * 8;
        for first in (0..channels).step_by(room) {
            let tile = Tile::new(&operands, first, room.min(channels - first), stack);
            // The centres' place holds the variances until they are used up.
            variance.read(first, 1, tile.centres);
            for (scale, &variance) in tile.scales.iter_mut().zip(&*tile.centres) {
                *scale = *scale / (variance + eps).square_root();
            }
            mean.read(first, 1, tile.centres);
            tile.apply(context.threads(), &operands, &plan.channels, 0, out.bytes_mut());
        }
    });
    Ok(())
}

/// `running` is the data of the running mean and variance, which have the dtype of the saved ones.
fn train<const D: u32, T: Float>(
    context: &Context<'_>,
    plan: &BatchNorm<'_>,
    mut running: Option<[&mut [u8]; 2]>,
    out: &mut TensorMut<'_>,
    save_mean: &mut TensorMut<'_>,
    save_invstd: &mut TensorMut<'_>,
) -> Result<()> {
    let operands = ChannelOperands::<T>::new::<D>(&plan.affine)?;
    let dtype = save_mean.dtype();
    let reader = Reader::<T>::from_bytes::<D>(dtype, &[])?;
    let writer = Writer::<T>::new::<D>(dtype)?;
    let slices = Slices { source: operands.source, kept: &plan.kept(), reduced: &plan.reduced() };
    let channels = plan.channels.len;
    let bytes_each = size_of::<Moments>() + 3 * size_of::<T>();
    with_stack(channels.saturating_mul(bytes_each), &mut |mut stack| {
        let room = stack.len() / bytes_each / 16 * 16;
        let moments = carve::<Moments>(&mut stack, room * size_of::<Moments>());
        for first in (0..channels).step_by(room) {
            let moments = &mut moments[..room.min(channels - first)];
            measure::<T>(context.threads(), &slices, first, moments);
            let mut tile = Tile::new(&operands, first, moments.len(), stack);
            for (i, &[count, mean, squares]) in moments.iter().enumerate() {
                // PyTorch leaves a constant channel at its bias when there is no `eps` to divide by.
                let invstd = if squares == 0.0 && plan.affine.eps == 0.0 { 0.0 } else { operands.rstd(moments[i]) };
                tile.set(i, mean, invstd);
                writer.write(&[T::of(mean)], save_mean.bytes_mut(), first + i, 1);
                writer.write(&[T::of(invstd)], save_invstd.bytes_mut(), first + i, 1);
                for (data, latest) in running.iter_mut().flatten().zip([mean, squares / (count - 1.0)]) {
                    let earlier = reader.over(data).get(first + i).to_f64();
                    writer.write(
                        &[T::of(plan.momentum * latest + (1.0 - plan.momentum) * earlier)],
                        data,
                        first + i,
                        1,
                    );
                }
            }
            tile.apply(context.threads(), &operands, &plan.channels, 0, out.bytes_mut());
        }
    });
    Ok(())
}
