//! One kernel for every product of matrices.

use rushlight_runtime::internal::Step;
use rushlight_runtime::internal::ops::broadcast_strides;
use rushlight_runtime::internal::ops::matrix::{MatrixProduct, Side};
use rushlight_runtime::{Complex, Context, DType, Result, ScratchSize, TensorMut};

use crate::cast::{Reader, Writer};
use crate::gemm::{self, Batch, Depth, Factor, Finish, Matrix, Product, View};
use crate::parts::div_rem;
use crate::simd::Grid;

pub fn multiply<const D: u32>(
    context: &mut Context<'_>,
    plan: &MatrixProduct<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_dtype!(D, out.dtype(), T = {
        U8 | I8 | I16 | I32 | I64 => i64, F16 | BF16 | F32 => f32, F64 => f64,
        Complex32 | Complex64 => Complex<f32>, Complex128 => Complex<f64>,
    }, run::<D, T>(context, plan, out))
}

pub fn multiply_scratch(context: &Context<'_>, plan: &MatrixProduct<'_>) -> ScratchSize {
    let dtype = plan.left.tensor.dtype();
    let is_direct = matches!(dtype, DType::F32 | DType::F64 | DType::I64) && addend_strides(plan).is_some();
    gemm::scratch(context, dtype, plan.batches, plan.shape, !is_direct)
}

/// The addend's strides by row and by column, if the sums can start from it as it is.
fn addend_strides(plan: &MatrixProduct<'_>) -> Option<[usize; 2]> {
    let Some(addend) = plan.addend else { return (plan.alpha.to_f64() == 1.0).then_some([0, 0]) };
    let strides = broadcast_strides(addend, plan.row_shape.len() + 1);
    let (&across, rows) = strides.split_last()?;
    let down = if let &[down] = rows { down } else { rows.iter().all(|&stride| stride == 0).then_some(0)? };
    (plan.alpha.to_f64() == 1.0 && plan.beta.to_f64() == 1.0 && across <= 1).then_some([down, across])
}

fn run<const D: u32, T: Factor>(
    context: &mut Context<'_>,
    plan: &MatrixProduct<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let ([rows, columns, depth], writer) = (plan.shape, Writer::<T>::new::<D>(out.dtype())?);
    let (left, right) = (matrix::<D, T>(&plan.left, depth)?, matrix::<D, T>(&plan.right, depth)?);
    let addend = plan.addend.map(Reader::<T>::new::<D>).transpose()?;
    let direct = addend_strides(plan).filter(|_| writer.is_native());
    let start = direct.and_then(|[down, across]| Some(View { data: addend?.native()?, down, across }));
    let products = |index: usize, compute: &mut dyn FnMut(&Product<'_, T>)| {
        let left = &Matrix { start: index * plan.left.batch_stride, ..left };
        let right = &Matrix { start: index * plan.right.batch_stride, ..right };
        compute(&Product { left, right, start, finish: Finish::NONE });
    };
    let batch = Batch { count: plan.batches, shape: plan.shape, products: &products };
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
        if let (Some(addend), Some((&across, strides))) = (&addend, strides.as_ref().and_then(|all| all.split_last())) {
            let (_, first) = plan.row_shape.iter().zip(strides).rfold((row, 0), |(row, offset), (&size, stride)| {
                let (rest, index) = div_rem(row, size);
                (rest, offset + index * stride)
            });
            let mut buffer = [T::ZERO; 16];
            for (column, values) in (column..).step_by(buffer.len()).zip(values.chunks_mut(buffer.len())) {
                let terms = addend.view(first + column * across, across, &mut buffer[..values.len()]);
                values.iter_mut().zip(terms).for_each(|(value, term)| *value = value.plus(term.times(beta)));
            }
        }
        writer.write(values, out.bytes_mut(), (index * rows + row) * columns + column, 1);
    });
    Ok(())
}

fn matrix<'a, const D: u32, T: Factor>(side: &Side<'a>, depth: usize) -> Result<Matrix<'a, T>> {
    let depth = Depth::new(&[Step { size: depth, stride: side.term_stride }]);
    Ok(Matrix { data: Reader::new::<D>(side.tensor)?, start: 0, line_stride: side.line_stride, depth })
}
