//! `mm`, `bmm`, `addmm` and `linear`. cuBLAS takes the large products of floats, and our own kernel the rest.

use rushlight_runtime::internal::ops::matrix::{MatrixProduct, Side};
use rushlight_runtime::internal::ops::{Window, broadcast_strides};
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use crate::common::data::Data;
use crate::common::loops::Loops;
use crate::common::product::{Axis, Finish, Job, Sizes};
use crate::common::transfer::planned;
use crate::gpu::{Factor, Gemm};
use crate::launch::{Call, address, out_address};

/// Below this many multiplications, our kernel is done before cuBLAS would be, and has added the bias too.
const LEAST_BLAS_WORK: usize = 1 << 27;

fn sizes(plan: &MatrixProduct<'_>) -> Sizes {
    let ([rows, columns, terms], batches) = (plan.shape, plan.batches);
    let largest = (batches * rows * columns).max(plan.left.tensor.numel()).max(plan.right.tensor.numel());
    Sizes { dtype: plan.left.tensor.dtype(), batches, rows, columns, terms, is_huge: largest >= 1 << 30 }
}

/// The same product as cuBLAS takes it, if it should and can.
fn as_gemm(plan: &MatrixProduct<'_>, out: usize) -> Option<Gemm> {
    let (sizes, [rows, columns, terms]) = (sizes(plan), plan.shape);
    (sizes.dtype.is_float() && sizes.padded_work() >= LEAST_BLAS_WORK).then_some(())?;
    let factor = |side: &Side<'_>, lines: usize| {
        let (by_terms, pitch) = match (side.term_stride, side.line_stride) {
            (1, pitch) => (true, pitch.max(terms)),
            (pitch, 1) => (false, pitch.max(lines)),
            _ => return None,
        };
        Some(Factor {
            address: address(side.tensor),
            by_terms,
            pitch: pitch.try_into().ok()?,
            batch_stride: side.batch_stride,
        })
    };
    let [batches, rows, columns, terms] = [plan.batches, rows, columns, terms].map(i32::try_from);
    Some(Gemm {
        dtype: sizes.dtype,
        left: factor(&plan.left, sizes.rows)?,
        right: factor(&plan.right, sizes.columns)?,
        out,
        batches: batches.ok()?,
        shape: [rows.ok()?, columns.ok()?, terms.ok()?],
        alpha: plan.alpha.to_f64(),
        beta: if plan.addend.is_some() { plan.beta.to_f64() } else { 0.0 },
    })
}

pub fn multiply_scratch(_: &Context<'_>, plan: &MatrixProduct<'_>) -> ScratchSize {
    ScratchSize::exactly(if as_gemm(plan, 0).is_some() { 0 } else { sizes(plan).scratch() })
}

pub fn multiply<const D: u32>(
    context: &mut Context<'_>,
    plan: &MatrixProduct<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    let (call, gemm) = (&mut Call::new(context)?, as_gemm(plan, out_address(out)));
    let [rows, columns, terms] = plan.shape;
    let mut finish = Finish { alpha: Data::constant(plan.alpha), beta: Data::constant(plan.beta), ..Finish::default() };
    if let Some(addend) = plan.addend {
        let strides = broadcast_strides(addend, plan.row_shape.len() + 1);
        let (outer, down) = Loops::<1>::over(&plan.row_shape, &[&strides[..]]).split_inner();
        (finish.addend, finish.addend_strides) = (Data::of(addend), [down.strides[0], strides[plan.row_shape.len()]]);
        if gemm.is_some() || outer.count() > 1 {
            let spread = Window::of(out).filled_from(&Window::broadcast(addend, out.sizes()));
            planned(call, Data::of_out(out), Data::of(addend), &spread)?;
            (finish.addend, finish.addend_strides) = (Data::of_out(out), [columns, 1]);
        }
    }
    if let Some(gemm) = gemm {
        return call.gemm(&gemm);
    }
    Job {
        sizes: sizes(plan),
        tensors: [Data::of(plan.left.tensor), Data::of(plan.right.tensor), Data::of_out(out)],
        right_start: 0,
        batch_strides: [plan.left.batch_stride, plan.right.batch_stride, rows * columns],
        row_strides: [plan.left.line_stride, columns],
        columns: Loops::of([(columns, [plan.right.line_stride, 1])]),
        terms: Loops::of([(terms, [plan.right.term_stride, plan.left.term_stride])]),
        axes: [Axis::NONE; 3],
        checked_axes: 0,
        finish,
    }
    .run(call)
}
