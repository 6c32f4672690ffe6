//! A strided copy between tensors whose dtypes may differ.

use rushlight_runtime::internal::ops::copy::CopyView;
use rushlight_runtime::{Complex, Context, Result, TensorMut};

use crate::cast::{Cast, Reader, Writer};

pub(super) fn view<const D: u32>(
    context: &mut Context<'_>,
    plan: &CopyView<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    if plan.input.dtype() == out.dtype() {
        return super::view::<D>(context, plan, out);
    }
    match_dtype!(D, out.dtype(), T = {
        U8 | I8 | I16 | U16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, Bool | F64 => f64,
        Complex32 | Complex64 | Complex128 => Complex<f64>,
    }, through::<D, T>(plan, out))
}

fn through<const D: u32, T: Cast>(plan: &CopyView<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    const BLOCK: usize = 64;
    let reader = Reader::<T>::new::<D>(plan.input)?;
    let writer = Writer::<T>::new::<D>(out.dtype())?;
    let mut block = [T::zeroed(); BLOCK];
    let target = out.bytes_mut();
    plan.transfer.try_lines(&mut |start, line| {
        for done in (0..line.size).step_by(BLOCK) {
            let [to, from] = line.advanced(start, done);
            let block = &mut block[..BLOCK.min(line.size - done)];
            reader.read(from, line.strides[1], block);
            writer.write(block, target, to, line.strides[0]);
        }
        Ok(())
    })
}
