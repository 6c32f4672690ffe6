//! A plan's epilogue, in the forms that the loops take.

use bytemuck::cast_slice_mut;
use rushlight_runtime::internal::ops::{broadcast_walk, fused};
use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, TensorMut};

use super::FLOATS;
use super::staging::Order;
use crate::activation::{Activation, evaluate};
use crate::cast::{Reader, Writer};
use crate::gemm::{Epilogue, View};
use crate::parts::fill_rows;
use crate::stream::{Source, carve, with_stack};

/// The scratch that [`read_epilogue`] needs.
pub(super) fn staging_bytes(plan: &fused::Epilogue<'_>, order: Order) -> usize {
    let bias = plan.bias.map_or(0, |bias| Order::Contiguous.staging_bytes(bias));
    bias.saturating_add(plan.residual.map_or(0, |residual| order.staging_bytes(residual)))
}

/// For an output that is, in `order`, rows of `channels`.
pub(super) fn read_epilogue<'a>(
    threads: Threads<'_>,
    plan: &'a fused::Epilogue<'a>,
    order: Order,
    channels: usize,
    scratch: &mut Scratch<'a>,
) -> Result<Epilogue<'a>> {
    let bias = plan.bias.map(|bias| Order::Contiguous.read(threads, bias, scratch)).transpose()?;
    let residual = plan.residual.map(|residual| order.read(threads, residual, scratch)).transpose()?;
    let residual = residual.map(|data| View::row_major(data, channels));
    Ok(Epilogue { bias, residual, activation: Activation::new(&plan.activation) })
}

/// Adds the residual to `out` and applies the activation, after a plain kernel has written `sum + bias` there.
pub(super) fn apply_in_place(threads: Threads<'_>, plan: &fused::Epilogue<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    if plan.residual.is_none() && plan.activation.steps().is_empty() {
        return Ok(());
    }
    let residual = match plan.residual {
        Some(residual) => Some((Source::new::<FLOATS, f32>(residual)?, broadcast_walk(residual, out))),
        None => None,
    };
    let reader = Reader::<f32>::from_bytes::<FLOATS>(out.dtype(), &[])?;
    let writer = Writer::<f32>::new::<FLOATS>(out.dtype())?;
    let width = writer.width();
    fill_rows(threads, out.nbytes().saturating_mul(4), out.bytes_mut(), width, &|first, part| {
        with_stack(part.len().saturating_mul(4), &mut |mut stack| {
            let half = stack.len() / 2;
            let (values, addends) = (carve::<f32>(&mut stack, half), carve::<f32>(&mut stack, half));
            let block_len = values.len();
            for (index, block) in part.chunks_mut(block_len * width).enumerate() {
                let values = &mut values[..block.len() / width];
                reader.over(block).read(0, 1, values);
                if let Some((source, walk)) = &residual {
                    let addends = &mut addends[..values.len()];
                    source.read(walk, first + index * block_len, cast_slice_mut(addends));
                    values.iter_mut().zip(addends).for_each(|(value, addend)| *value += *addend);
                }
                evaluate(&plan.activation, &[], values);
                writer.write(values, block, 0, 1);
            }
        });
    });
    Ok(())
}
