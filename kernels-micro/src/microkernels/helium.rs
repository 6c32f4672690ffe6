//! The int8 loops with Helium, in assembly because it has no intrinsics in Rust.
//!
//! `dlstp` and `wlstp` start a loop whose last turn masks the lanes past the end, so none reads or writes beyond a row.
//! A load that widens or a store that narrows takes its address only from r0 to r7, so those operands name a register.

#![allow(unsafe_code)]

use super::{DepthwiseRun, Gemm, Isa, Microkernels};
use crate::{Add, Result};
#[cfg(helium_float)]
use crate::{Dequantize, Quantize};

/// The M-profile vector extension.
pub struct Helium;

/// `asm!` for a loop that counts in lr, and that may use q0 to q3.
macro_rules! vector_asm {
    ($($arguments:tt)*) => {
        core::arch::asm!(
            $($arguments)*
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            out("lr") _,
            options(nostack),
        )
    };
}

/// The first rounding of [`Scale::apply`](crate::Scale::apply), by a vector or a scalar. It spoils q1.
#[rustfmt::skip]
macro_rules! multiply {
    ($sums:literal, $multipliers:literal) => {
        concat!(
            "vqrdmulh.s32 ", $sums, ", ", $sums, ", ", $multipliers, "\n",
            // A negative result loses 1, so that the shift that follows takes its ties away from zero.
            "vshr.s32 q1, ", $sums, ", #31\n",
            "vadd.i32 ", $sums, ", ", $sums, ", q1\n",
        )
    };
}

/// One term of an [`Add`], in a vector. It spoils q1.
#[rustfmt::skip]
macro_rules! term {
    ($term:literal, $input:literal, $zero_point:literal, $multiplier:literal, $shift:literal) => {
        concat!(
            "vldrb.s32 ", $term, ", [", $input, "], #4\n",
            "vsub.i32 ", $term, ", ", $term, ", ", $zero_point, "\n",
            "vshl.i32 ", $term, ", ", $term, ", #{fraction}\n",
            "vqrdmulh.s32 ", $term, ", ", $term, ", ", $multiplier, "\n",
            "vshr.s32 q1, ", $term, ", #31\n",
            "vshl.i32 ", $term, ", ", $term, ", #{headroom}\n",
            "vadd.i32 ", $term, ", ", $term, ", q1\n",
            "vrshl.s32 ", $term, ", ", $shift, "\n",
        )
    };
}

impl Microkernels for Helium {
    const ISA: Isa = Isa::Helium;

    /// A tile is one row and four columns: 64 products for five loads.
    #[inline(never)]
    fn gemm(gemm: &Gemm, weights: &[u8], input: &[u8], output: &mut [u8], _: &mut [u8]) -> Result {
        gemm.check(Isa::Helium, weights, input, output)?;
        for row in 0..gemm.m {
            // SAFETY: the check covers `k` inputs and `n` outputs of this row, and a block for every four columns.
            unsafe {
                // `vmladava` sums into even registers only.
                vector_asm!(
                    "vdup.32 q2, r0",
                    "2:",
                    "ldm {weights}!, {{r0, r2, r4, r8}}",
                    "mov {next}, {row}",
                    "dlstp.8 lr, {k}",
                    "3:",
                    "vldrb.8 q0, [{next}], #16",
                    ".irp sum, r0, r2, r4, r8",
                    "vldrb.8 q1, [{weights}], #16",
                    "vmladava.s8 \\sum, q0, q1",
                    ".endr",
                    "letp lr, 3b",
                    "vmov q0[2], q0[0], r0, r4",
                    "vmov q0[3], q0[1], r2, r8",
                    "vldrw.32 q1, [{weights}], #16",
                    "vldrw.32 q3, [{weights}], #16",
                    multiply!("q0", "q1"),
                    "vrshl.s32 q0, q0, q3",
                    "vadd.i32 q0, q0, q2",
                    "vqmovnb.s32 q0, q0",
                    "vqmovnb.s16 q0, q0",
                    "vctp.32 {left}",
                    "vpst",
                    "vstrbt.32 q0, [r1], #4",
                    "subs {left}, #4",
                    "bhi 2b",
                    weights = inout(reg) weights.as_ptr() => _,
                    row = in(reg) input.as_ptr().add(row * gemm.k),
                    inout("r1") output.as_mut_ptr().add(row * gemm.output_stride) => _,
                    k = in(reg) gemm.k,
                    left = inout(reg) gemm.n => _,
                    next = out(reg) _,
                    inout("r0") gemm.zero_point => _,
                    out("r2") _,
                    out("r4") _,
                    out("r8") _,
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn depthwise(run: &DepthwiseRun<'_>, weights: &[u8], input: &[u8], output: &mut [u8]) -> Result {
        run.check(8, weights, input, output)?;
        let frame =
            [run.taps.as_ptr().expose_provenance(), run.taps.len(), run.filter_bytes, run.output_zero_point as usize];
        for pixel in 0..run.pixels {
            // SAFETY: the check covers every tap of every block of this pixel, and its outputs.
            unsafe {
                // q3 has the even channels' sums, and q4 the odd ones'.
                vector_asm!(
                    "2:",
                    "vldrw.32 q3, [{weights}], #16",
                    "vldrw.32 q4, [{weights}], #16",
                    "ldrd {tap}, r0, [{frame}]",
                    "wls lr, r0, 4f",
                    "3:",
                    "ldrd r0, r1, [{tap}], #8",
                    "add r0, {input}",
                    "vldrb.s16 q0, [r0]",
                    "add r1, {weights}",
                    "vsub.i16 q0, q0, {zero_point}",
                    "vldrb.s16 q1, [r1]",
                    "vmullb.s16 q2, q0, q1",
                    "vadd.i32 q3, q3, q2",
                    "vmullt.s16 q2, q0, q1",
                    "vadd.i32 q4, q4, q2",
                    "le lr, 3b",
                    "4:",
                    "ldrd r0, r1, [{frame}, #8]",
                    "add {weights}, r0",
                    "vldrw.32 q1, [{weights}], #16",
                    multiply!("q3", "q1"),
                    "vldrw.32 q1, [{weights}], #16",
                    multiply!("q4", "q1"),
                    ".irp sums, q3, q4",
                    "vldrw.32 q1, [{weights}], #16",
                    "vrshl.s32 \\sums, \\sums, q1",
                    "vadd.i32 \\sums, \\sums, r1",
                    ".endr",
                    "vqmovnb.s32 q0, q3",
                    "vqmovnt.s32 q0, q4",
                    "vqmovnb.s16 q0, q0",
                    "vstrb.16 q0, [r2], #8",
                    "add {input}, #8",
                    "subs {left}, #1",
                    "bne 2b",
                    weights = inout(reg) weights.as_ptr() => _,
                    input = inout(reg) input.as_ptr().add(pixel * run.input_stride) => _,
                    inout("r2") output.as_mut_ptr().add(pixel * run.output_stride) => _,
                    left = inout(reg) run.blocks => _,
                    zero_point = in(reg) run.input_zero_point,
                    frame = in(reg) frame.as_ptr(),
                    tap = out(reg) _,
                    out("r0") _,
                    out("r1") _,
                    out("d8") _,
                    out("d9") _,
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add(add: &Add, a: &[u8], b: &[u8], output: &mut [u8]) {
        let [a_scale, b_scale] = [add.term_scale(0).for_helium(), add.term_scale(1).for_helium()];
        let [multiplier, shift] = add.scale.for_helium();
        // There are too few registers for all the numbers, so the loop takes each three in turn.
        let numbers = [
            [add.zero_points[0], a_scale[0], a_scale[1]],
            [add.zero_points[1], b_scale[0], b_scale[1]],
            [add.output.zero_point, multiplier, shift],
        ];
        // SAFETY: it reads and writes as many items as all three slices hold.
        unsafe {
            vector_asm!(
                "ldm {numbers}!, {{r8-r10}}",
                "wlstp.32 lr, {len}, 3f",
                "2:",
                term!("q0", "r0", "r8", "r9", "r10"),
                "ldm {numbers}, {{r3-r5}}",
                term!("q2", "r1", "r3", "r4", "r5"),
                "vadd.i32 q0, q0, q2",
                "ldrd r3, r4, [{numbers}, #12]",
                "ldr r5, [{numbers}, #20]",
                multiply!("q0", "r4"),
                "vrshl.s32 q0, r5",
                "vadd.i32 q0, q0, r3",
                "vqmovnb.s32 q0, q0",
                "vqmovnb.s16 q0, q0",
                "vstrb.32 q0, [r2], #4",
                "letp lr, 2b",
                "3:",
                len = in(reg) output.len().min(a.len()).min(b.len()),
                numbers = inout(reg) numbers.as_ptr() => _,
                inout("r0") a.as_ptr() => _,
                inout("r1") b.as_ptr() => _,
                inout("r2") output.as_mut_ptr() => _,
                fraction = const Add::FRACTION,
                headroom = const Add::HEADROOM,
                out("r3") _, out("r4") _, out("r5") _, out("r8") _, out("r9") _, out("r10") _,
            );
        }
    }

    /// Vectors flush subnormal numbers to zero, which no scale that the compiler takes could tell from zero.
    #[cfg(helium_float)]
    #[inline(never)]
    fn quantize(quantize: &Quantize, input: &[f32], output: &mut [u8]) {
        // SAFETY: it reads and writes as many items as both slices hold.
        unsafe {
            vector_asm!(
                "wlstp.32 lr, {len}, 3f",
                "2:",
                "vldrw.32 q0, [{input}], #16",
                "vmul.f32 q0, q0, {factor}",
                "vadd.f32 q0, q0, {rounder}",
                "vadd.i32 q0, q0, {wrap}",
                "vqsub.s32 q0, q0, {origin}",
                "vqmovnb.s32 q0, q0",
                "vqmovnb.s16 q0, q0",
                "vstrb.32 q0, [r0], #4",
                "letp lr, 2b",
                "3:",
                len = in(reg) output.len().min(input.len()),
                input = inout(reg) input.as_ptr() => _,
                inout("r0") output.as_mut_ptr() => _,
                factor = in(reg) quantize.factor.to_bits(),
                rounder = in(reg) Quantize::ROUNDER.to_bits(),
                wrap = in(reg) Quantize::NAN_WRAP,
                origin = in(reg) quantize.origin(),
            );
        }
    }

    #[cfg(helium_float)]
    #[inline(never)]
    fn dequantize(dequantize: &Dequantize, input: &[u8], output: &mut [f32]) {
        // SAFETY: it reads and writes as many items as both slices hold.
        unsafe {
            vector_asm!(
                "wlstp.32 lr, {len}, 3f",
                "2:",
                "vldrb.s32 q0, [r0], #4",
                "vsub.i32 q0, q0, {zero_point}",
                "vcvt.f32.s32 q0, q0",
                "vmul.f32 q0, q0, {scale}",
                "vstrw.32 q0, [{output}], #16",
                "letp lr, 2b",
                "3:",
                len = in(reg) output.len().min(input.len()),
                inout("r0") input.as_ptr() => _,
                output = inout(reg) output.as_mut_ptr() => _,
                zero_point = in(reg) dequantize.zero_point,
                scale = in(reg) dequantize.scale.to_bits(),
            );
        }
    }

    #[inline(never)]
    fn clamp(values: &mut [u8], least: i8, most: i8) {
        // SAFETY: it reads and writes the slice's items.
        unsafe {
            vector_asm!(
                "vdup.8 q1, {least}",
                "vdup.8 q2, {most}",
                "wlstp.8 lr, {len}, 3f",
                "2:",
                "vldrb.8 q0, [{values}]",
                "vmax.s8 q0, q0, q1",
                "vmin.s8 q0, q0, q2",
                "vstrb.8 q0, [{values}], #16",
                "letp lr, 2b",
                "3:",
                len = in(reg) values.len(),
                values = inout(reg) values.as_mut_ptr() => _,
                least = in(reg) i32::from(least),
                most = in(reg) i32::from(most),
            );
        }
    }

    #[inline(always)]
    fn maximum(values: &[u8], most: &mut [u8]) {
        // SAFETY: it reads and writes as many items as both slices hold.
        unsafe {
            vector_asm!(
                "wlstp.8 lr, {len}, 3f",
                "2:",
                "vldrb.8 q0, [{values}], #16",
                "vldrb.8 q1, [{most}]",
                "vmax.s8 q0, q0, q1",
                "vstrb.8 q0, [{most}], #16",
                "letp lr, 2b",
                "3:",
                len = in(reg) values.len().min(most.len()),
                values = inout(reg) values.as_ptr() => _,
                most = inout(reg) most.as_mut_ptr() => _,
            );
        }
    }

    #[inline(always)]
    fn copy(from: &[u8], to: &mut [u8]) {
        // SAFETY: it copies as many bytes as both slices hold.
        unsafe {
            vector_asm!(
                "wlstp.8 lr, {len}, 3f",
                "2:",
                "vldrb.8 q0, [{from}], #16",
                "vstrb.8 q0, [{to}], #16",
                "letp lr, 2b",
                "3:",
                len = in(reg) from.len().min(to.len()),
                from = inout(reg) from.as_ptr() => _,
                to = inout(reg) to.as_mut_ptr() => _,
            );
        }
    }

    #[inline(always)]
    fn fill(bytes: &mut [u8], value: u8) {
        // SAFETY: it writes the slice's bytes.
        unsafe {
            vector_asm!(
                "vdup.8 q0, {value}",
                "wlstp.8 lr, {len}, 3f",
                "2:",
                "vstrb.8 q0, [{bytes}], #16",
                "letp lr, 2b",
                "3:",
                len = in(reg) bytes.len(),
                bytes = inout(reg) bytes.as_mut_ptr() => _,
                value = in(reg) u32::from(value),
            );
        }
    }
}
