//! `mm`, `bmm`, `addmm` and `linear`. cuBLAS takes the large GEMMs of floats, and our own kernel the rest.

use rushlight_runtime::internal::ops::matrix::{MatrixProduct, Side};
use rushlight_runtime::internal::ops::{Window, broadcast_strides};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, ScratchSize, TensorMut};

use crate::copy::transfer::planned;
use crate::driver::{Blas, BlasGemm, BlasOperand};
use crate::gemm::general::{Axis, Batch, Scaling, Sizes};
use crate::launch::{Call, address, out_address};
use crate::layout::loops::Loops;
use crate::types::data::Data;

/// Below this many multiplications, our kernel is done before cuBLAS would be, and has added the bias too.
const LEAST_BLAS_WORK: usize = 1 << 27;

fn sizes(plan: &MatrixProduct<'_>) -> Sizes {
    let ([rows, columns, k], batches) = (plan.shape, plan.batches);
    let largest = (batches * rows * columns).max(plan.left.tensor.numel()).max(plan.right.tensor.numel());
    Sizes { dtype: plan.left.tensor.dtype(), batches, rows, columns, k, is_huge: largest >= 1 << 30 }
}

/// The same GEMM as cuBLAS takes it, if it should and can.
fn as_gemm(plan: &MatrixProduct<'_>, out: usize) -> Option<BlasGemm> {
    let (sizes, [rows, columns, k]) = (sizes(plan), plan.shape);
    (sizes.dtype.is_float() && sizes.padded_work() >= LEAST_BLAS_WORK && Blas::is_installed()).then_some(())?;
    let operand = |side: &Side<'_>, lines: usize| {
        let (is_k_major, pitch) = match (side.term_stride, side.line_stride) {
            (1, pitch) => (true, pitch.max(k)),
            (pitch, 1) => (false, pitch.max(lines)),
            _ => return None,
        };
        Some(BlasOperand {
            address: address(side.tensor),
            is_k_major,
            pitch: pitch.try_into().ok()?,
            batch_stride: side.batch_stride,
        })
    };
    let [batches, rows, columns, k] = [plan.batches, rows, columns, k].map(i32::try_from);
    Some(BlasGemm {
        dtype: sizes.dtype,
        a: operand(&plan.left, sizes.rows)?,
        b: operand(&plan.right, sizes.columns)?,
        out,
        batches: batches.ok()?,
        shape: [rows.ok()?, columns.ok()?, k.ok()?],
        alpha: plan.alpha.to_f64(),
        beta: if plan.addend.is_some() { plan.beta.to_f64() } else { 0.0 },
    })
}

pub fn suits_blas(plan: &MatrixProduct<'_>) -> bool {
    as_gemm(plan, 0).is_some()
}

pub fn multiply_scratch(_: &Context<'_>, plan: &MatrixProduct<'_>) -> ScratchSize {
    ScratchSize::exactly(if suits_blas(plan) { 0 } else { sizes(plan).scratch() })
}

pub fn multiply<const D: u32>(
    context: &mut Context<'_>,
    plan: &MatrixProduct<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    launch(&mut Call::new(context)?, plan, out)
}

pub fn launch(call: &mut Call<'_>, plan: &MatrixProduct<'_>, out: &TensorMut<'_>) -> Result<()> {
    let gemm = as_gemm(plan, out_address(out));
    let [rows, columns, k] = plan.shape;
    let mut scaling =
        Scaling { alpha: Data::constant(plan.alpha), beta: Data::constant(plan.beta), ..Scaling::default() };
    if let Some(addend) = plan.addend {
        let strides = broadcast_strides(addend, plan.row_shape.len() + 1);
        let (outer, down) = Loops::<1>::over(&plan.row_shape, &[&strides[..]]).split_inner();
        (scaling.addend, scaling.addend_strides) = (Data::of(addend), [down.strides[0], strides[plan.row_shape.len()]]);
        if gemm.is_some() || outer.count() > 1 {
            let spread = Window::of(out).filled_from(&Window::broadcast(addend, out.sizes()));
            planned(call, Data::of_out(out), Data::of(addend), &spread)?;
            (scaling.addend, scaling.addend_strides) = (Data::of_out(out), [columns, 1]);
        }
    }
    if let Some(gemm) = gemm {
        return call.gemm(&gemm);
    }
    Batch {
        sizes: sizes(plan),
        a: Data::of(plan.left.tensor),
        b: Data::of(plan.right.tensor),
        out: Data::of_out(out),
        b_start: 0,
        batch_strides: [plan.left.batch_stride, plan.right.batch_stride, rows * columns],
        row_strides: [plan.left.line_stride, columns],
        columns: Loops::of([(columns, [plan.right.line_stride, 1])]),
        k: Loops::of([(k, [plan.right.term_stride, plan.left.term_stride])]),
        axes: [Axis::NONE; 3],
        checked_axes: 0,
        scaling,
    }
    .run(call)
}
