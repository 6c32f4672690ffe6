//! One kernel for every GEMM.

use rushlight_runtime::internal::Step;
use rushlight_runtime::internal::ops::broadcast_strides;
use rushlight_runtime::internal::ops::matrix::{Matmul, MatmulOperand};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Complex, Context, DType, Result, ScratchSize, TensorMut};

use crate::cast::{Reader, Writer};
use crate::gemm::{self, Batch, Gemm, GemmElement, KSteps, Matrix, View};
use crate::microkernels::Grid;
use crate::parts::div_rem;

pub fn multiply<const D: u32>(context: &mut Context<'_>, plan: &Matmul<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_dtype!(D, out.dtype(), T = {
        U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64,
        Complex32 | Complex64 => Complex<f32>, Complex128 => Complex<f64>,
    }, run::<D, T>(context, plan, out))
}

pub fn multiply_scratch(context: &Context<'_>, plan: &Matmul<'_>) -> ScratchSize {
    let dtype = plan.a.tensor.dtype();
    let is_direct = matches!(dtype, DType::F32 | DType::F64 | DType::I64) && addend_strides(plan).is_some();
    gemm::scratch(context, dtype, plan.batches, plan.shape, !is_direct)
}

/// The addend's strides by row and by column, if the sums can start from it as it is.
fn addend_strides(plan: &Matmul<'_>) -> Option<[usize; 2]> {
    let Some(addend) = plan.addend else { return (plan.alpha.to_f64() == 1.0).then_some([0, 0]) };
    let strides = broadcast_strides(addend, plan.row_shape.len() + 1);
    let (&column_stride, rows) = strides.split_last()?;
    let row_stride =
        if let &[row_stride] = rows { row_stride } else { rows.iter().all(|&stride| stride == 0).then_some(0)? };
    (plan.alpha.to_f64() == 1.0 && plan.beta.to_f64() == 1.0 && column_stride <= 1)
        .then_some([row_stride, column_stride])
}

fn run<const D: u32, T: GemmElement>(
    context: &mut Context<'_>,
    plan: &Matmul<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let [rows, columns, k] = plan.shape;
    let writer = Writer::<T>::new::<D>(out.dtype())?;
    let (a, b) = (matrix::<D, T>(&plan.a, k)?, matrix::<D, T>(&plan.b, k)?);
    let addend = plan.addend.map(Reader::<T>::new::<D>).transpose()?;
    let direct = addend_strides(plan).filter(|_| writer.is_native());
    let init = direct
        .and_then(|[row_stride, column_stride]| Some(View { data: addend?.native()?, row_stride, column_stride }));
    let gemms = |index: usize, compute: &mut dyn FnMut(&Gemm<'_, T>)| {
        let a = &Matrix { start: index * plan.a.batch_stride, ..a };
        let b = &Matrix { start: index * plan.b.batch_stride, ..b };
        compute(&Gemm { a, b, init });
    };
    let batch = Batch { count: plan.batches, shape: plan.shape, gemms: &gemms };
    if direct.is_some() {
        batch.multiply(context.threads(), context.scratch(), Grid::new(out.elements_mut(), columns));
        return Ok(());
    }
    let (alpha, beta) = (T::of_scalar(plan.alpha), T::of_scalar(plan.beta));
    let strides = plan.addend.map(|addend| broadcast_strides(addend, plan.row_shape.len() + 1));
    batch.multiply_staged(context, &mut |[index, row, column], values| {
        if alpha != T::ONE {
            values.iter_mut().for_each(|value| *value = value.times(alpha));
        }
        if let (Some(addend), Some((&column_stride, strides))) =
            (&addend, strides.as_ref().and_then(|all| all.split_last()))
        {
            let (_, first) = plan.row_shape.iter().zip(strides).rfold((row, 0), |(row, offset), (&size, stride)| {
                let (rest, index) = div_rem(row, size);
                (rest, offset + index * stride)
            });
            let mut buffer = [T::ZERO; 16];
            for (column, values) in (column..).step_by(buffer.len()).zip(values.chunks_mut(buffer.len())) {
                let addends = addend.view(first + column * column_stride, column_stride, &mut buffer[..values.len()]);
                values.iter_mut().zip(addends).for_each(|(value, addend)| *value = value.plus(addend.times(beta)));
            }
        }
        writer.write(values, out.bytes_mut(), (index * rows + row) * columns + column, 1);
    });
    Ok(())
}

fn matrix<'a, const D: u32, T: GemmElement>(operand: &MatmulOperand<'a>, k: usize) -> Result<Matrix<'a, T>> {
    let k_steps = KSteps::new(&[Step { size: k, stride: operand.k_stride }]);
    Ok(Matrix { data: Reader::new::<D>(operand.tensor)?, start: 0, line_stride: operand.outer_stride, k_steps })
}
