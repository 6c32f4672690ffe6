//! `mm`, `bmm`, `addmm` and `linear`. cuBLAS takes the large GEMMs of floats, and our own kernel the rest.

use rushlight_runtime::internal::ops::matrix::{Matmul, MatmulOperand};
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

fn sizes(plan: &Matmul<'_>) -> Sizes {
    let ([rows, columns, k], batches) = (plan.shape, plan.batches);
    let largest = (batches * rows * columns).max(plan.a.tensor.numel()).max(plan.b.tensor.numel());
    Sizes { dtype: plan.a.tensor.dtype(), batches, rows, columns, k, is_huge: largest >= 1 << 30 }
}

/// The same GEMM as cuBLAS takes it, if it should and can.
fn as_gemm(plan: &Matmul<'_>, out: usize) -> Option<BlasGemm> {
    let sizes = sizes(plan);
    let [rows, columns, k] = plan.shape;
    (sizes.dtype.is_float() && sizes.padded_work() >= LEAST_BLAS_WORK && Blas::is_installed()).then_some(())?;
    let for_blas = |operand: &MatmulOperand<'_>, outer_size: usize| {
        let (is_k_major, pitch) = match (operand.k_stride, operand.outer_stride) {
            (1, pitch) => (true, pitch.max(k)),
            (pitch, 1) => (false, pitch.max(outer_size)),
            _ => return None,
        };
        Some(BlasOperand {
            address: address(operand.tensor),
            is_k_major,
            pitch: pitch.try_into().ok()?,
            batch_stride: operand.batch_stride,
        })
    };
    let [batches, rows, columns, k] = [plan.batches, rows, columns, k].map(i32::try_from);
    Some(BlasGemm {
        dtype: sizes.dtype,
        a: for_blas(&plan.a, sizes.rows)?,
        b: for_blas(&plan.b, sizes.columns)?,
        out,
        batches: batches.ok()?,
        shape: [rows.ok()?, columns.ok()?, k.ok()?],
        alpha: plan.alpha.to_f64(),
        beta: if plan.addend.is_some() { plan.beta.to_f64() } else { 0.0 },
    })
}

pub fn suits_blas(plan: &Matmul<'_>) -> bool {
    as_gemm(plan, 0).is_some()
}

pub fn multiply_scratch(_: &Context<'_>, plan: &Matmul<'_>) -> ScratchSize {
    ScratchSize::exactly(if suits_blas(plan) { 0 } else { sizes(plan).scratch() })
}

pub fn multiply<const D: u32>(context: &mut Context<'_>, plan: &Matmul<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    launch(&mut Call::new(context)?, plan, out)
}

pub fn launch(call: &mut Call<'_>, plan: &Matmul<'_>, out: &TensorMut<'_>) -> Result<()> {
    let gemm = as_gemm(plan, out_address(out));
    let [rows, columns, k] = plan.shape;
    let mut scaling =
        Scaling { alpha: Data::constant(plan.alpha), beta: Data::constant(plan.beta), ..Scaling::default() };
    if let Some(addend) = plan.addend {
        let strides = broadcast_strides(addend, plan.row_shape.len() + 1);
        let (outer, inner) = Loops::<1>::over(&plan.row_shape, &[&strides[..]]).split_inner();
        (scaling.addend, scaling.addend_strides) =
            (Data::of(addend), [inner.strides[0], strides[plan.row_shape.len()]]);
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
        a: Data::of(plan.a.tensor),
        b: Data::of(plan.b.tensor),
        out: Data::of_out(out),
        b_start: 0,
        batch_strides: [plan.a.batch_stride, plan.b.batch_stride, rows * columns],
        row_strides: [plan.a.outer_stride, columns],
        columns: Loops::of([(columns, [plan.b.outer_stride, 1])]),
        k: Loops::of([(k, [plan.b.k_stride, plan.a.k_stride])]),
        axes: [Axis::NONE; 3],
        checked_axes: 0,
        scaling,
    }
    .run(call)
}
