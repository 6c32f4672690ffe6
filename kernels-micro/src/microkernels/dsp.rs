//! The int8 loops with the DSP extension, in assembly because its intrinsics are unstable.
//!
//! Activations are loaded as words from any address. The sums of products need all 14 registers where `asm!` offers 12,
//! so they save r4 to r11 themselves, and keep a few more operands in a frame on the stack.

#![allow(unsafe_code)]

use core::arch::asm;

use super::{DepthwiseRun, Gemm, Isa, Microkernels, Portable, is_aligned};
use crate::scale::signed;
use crate::{Add, Quantize, Result, require};

/// The DSP extension.
pub struct Dsp;

/// The first rounding of [`Scale::apply`](crate::Scale::apply), on each sum with its factor. A negative result loses
/// 1, so that the second rounding takes its ties away from zero.
macro_rules! multiply {
    ($($sum:literal by $factor:literal),+) => {
        concat!($(
            "smmlar ", $sum, ", ", $sum, ", ", $factor, ", ", $sum, "\n",
            "add ", $sum, ", ", $sum, ", ", $sum, ", asr #31\n",
        )+)
    };
}

/// The second rounding, the zero point, and saturation.
macro_rules! narrow {
    ($zero_point:literal; $($sum:literal by $factor:literal),+) => {
        concat!($(
            "smmlar ", $sum, ", ", $sum, ", ", $factor, ", ", $zero_point, "\n",
            "ssat ", $sum, ", #8, ", $sum, "\n",
        )+)
    };
}

/// Adds a pair of items times two columns' weights to r11 and r12.
#[rustfmt::skip]
macro_rules! two_items {
    ($items:literal, $weights:literal) => {
        concat!(
            "sxtb16 lr, ", $weights, "\n",
            "smlad r11, ", $items, ", lr, r11\n",
            "sxtb16 lr, ", $weights, ", ror #8\n",
            "smlad r12, ", $items, ", lr, r12\n",
        )
    };
}

impl Microkernels for Dsp {
    const ISA: Isa = Isa::Dsp;

    #[inline(never)]
    fn gemm(gemm: &Gemm, weights: &[u8], input: &[u8], output: &mut [u8], scratch: &mut [u8]) -> Result {
        gemm.check(Isa::Dsp, weights, input, output)?;
        // This bound also keeps the size below from overflowing.
        require(gemm.k <= usize::MAX / 8 && is_aligned(scratch))?;
        require(scratch.len() >= Isa::Dsp.gemm_scratch_bytes(gemm.m, gemm.k))?;
        let mut row = 0;
        while row < gemm.m {
            // SAFETY: the checks cover all `m` rows, and each call takes no more rows than are left.
            unsafe {
                let input = input.as_ptr().add(row * gemm.k);
                let output = output.as_mut_ptr().add(row * gemm.output_stride);
                if gemm.m - row >= 3 {
                    gemm_3x2(gemm, weights.as_ptr(), input, output, scratch.as_mut_ptr());
                    row += 3;
                } else {
                    gemm_1x2(gemm, weights.as_ptr(), input, output, scratch.as_mut_ptr());
                    row += 1;
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn depthwise(run: &DepthwiseRun<'_>, weights: &[u8], input: &[u8], output: &mut [u8]) -> Result {
        run.check(4, weights, input, output)?;
        let taps = run.taps.as_ptr_range();
        let offsets = u32::from(run.input_zero_point.wrapping_neg() as u16) * 0x1_0001;
        let blocks_end = weights.as_ptr().wrapping_add(run.blocks * run.block_bytes(4));
        let frame = [
            taps.start.expose_provenance(),
            taps.end.addr(),
            run.filter_bytes,
            run.output_zero_point as usize,
            blocks_end.addr(),
        ];
        for pixel in 0..run.pixels {
            // SAFETY: the check covers every tap of every block of this pixel, and its outputs.
            unsafe {
                // r4 to r5 are the taps left, r12 and r6 the even and the odd inputs, lr and r7 such weights.
                asm!(
                    "push {{r4-r11}}",
                    "ldm r12, {{r4-r8}}",
                    "push {{r4-r8}}",
                    "2:",
                    "ldm r1!, {{r8-r11}}",
                    "ldrd r4, r5, [sp]",
                    "cmp r4, r5",
                    "beq 4f",
                    "3:",
                    "ldm r4!, {{r6, r7}}",
                    "ldr r6, [r0, r6]",
                    "ldr r7, [r1, r7]",
                    "sxtab16 r12, r2, r6",
                    "sxtab16 r6, r2, r6, ror #8",
                    "sxtb16 lr, r7",
                    "sxtb16 r7, r7, ror #8",
                    "smlabb r8, r12, lr, r8",
                    "smlabb r9, r6, r7, r9",
                    "smlatt r10, r12, lr, r10",
                    "smlatt r11, r6, r7, r11",
                    "cmp r4, r5",
                    "bne 3b",
                    "4:",
                    "ldrd r4, r12, [sp, #8]",
                    "ldr lr, [sp, #16]",
                    "add r1, r4",
                    "ldm r1!, {{r4-r7}}",
                    multiply!("r8" by "r4", "r9" by "r5", "r10" by "r6", "r11" by "r7"),
                    "ldm r1!, {{r4-r7}}",
                    narrow!("r12"; "r8" by "r4", "r9" by "r5", "r10" by "r6", "r11" by "r7"),
                    "strb r9, [r3, #1]",
                    "strb r10, [r3, #2]",
                    "strb r11, [r3, #3]",
                    "strb r8, [r3], #4",
                    "adds r0, #4",
                    "cmp r1, lr",
                    "bne 2b",
                    "add sp, #20",
                    "pop {{r4-r11}}",
                    inout("r0") input.as_ptr().add(pixel * run.input_stride) => _,
                    inout("r1") weights.as_ptr() => _,
                    in("r2") offsets,
                    inout("r3") output.as_mut_ptr().add(pixel * run.output_stride) => _,
                    inout("r12") frame.as_ptr() => _,
                    out("lr") _,
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn add(add: &Add, a: &[u8], b: &[u8], output: &mut [u8]) {
        let [a_factors, b_factors] = [add.term_scale(0).for_dsp(), add.term_scale(1).for_dsp()];
        let [a_zero, b_zero] = [add.zero_points[0] << Add::FRACTION, add.zero_points[1] << Add::FRACTION];
        let [first, second] = add.scale.for_dsp();
        let add_term = |sum: i32, value: u8, zero: i32, [first, second]: [i32; 2]| {
            let value = (signed(value) << Add::FRACTION).wrapping_sub(zero);
            let high = smmlar(value, first, value);
            smmlar((high << Add::HEADROOM).wrapping_add(high >> 31), second, sum)
        };
        for ((slot, &a), &b) in output.iter_mut().zip(a).zip(b) {
            let sum = add_term(add_term(0, a, a_zero, a_factors), b, b_zero, b_factors);
            let high = smmlar(sum, first, sum);
            *slot = ssat(smmlar(high.wrapping_add(high >> 31), second, add.output.zero_point));
        }
    }

    #[inline(never)]
    fn quantize(quantize: &Quantize, input: &[f32], output: &mut [u8]) {
        let factor = quantize.factor;
        let origin = quantize.origin();
        let one = |value: f32| {
            let bits = (value * factor + Quantize::ROUNDER).to_bits() as i32;
            ssat(bits.wrapping_add(Quantize::NAN_WRAP).saturating_sub(origin))
        };
        let len = input.len().min(output.len());
        let (pairs, last) = input[..len].as_chunks::<2>();
        let (slots, last_slot) = output[..len].as_chunks_mut::<2>();
        slots.iter_mut().zip(pairs).for_each(|(slots, &[a, b])| *slots = [one(a), one(b)]);
        if let ([value], [slot]) = (last, last_slot) {
            *slot = one(*value);
        }
    }

    #[inline(never)]
    fn clamp(values: &mut [u8], least: i8, most: i8) {
        let (words, rest) = values.as_chunks_mut::<4>();
        let (low, high) = ([least as u8; 4], [most as u8; 4]);
        for word in words {
            let raised = select(*word, low, *word, low);
            *word = select(raised, high, high, raised);
        }
        Portable::clamp(rest, least, most);
    }

    #[inline(always)]
    fn maximum(values: &[u8], most: &mut [u8]) {
        let len = values.len().min(most.len());
        let (words, rest) = values[..len].as_chunks::<4>();
        let (most_words, most_rest) = most[..len].as_chunks_mut::<4>();
        most_words.iter_mut().zip(words).for_each(|(most, &word)| *most = select(word, *most, word, *most));
        Portable::maximum(rest, most_rest);
    }

    /// The runs are short, and `memcpy` would spend them on aligning itself.
    #[inline(always)]
    fn copy(from: &[u8], to: &mut [u8]) {
        // SAFETY: it copies as many bytes as both slices hold, by words and then singly.
        unsafe {
            asm!(
                "subs {left}, #4",
                "blo 3f",
                "2:",
                "ldr {word}, [{from}], #4",
                "str {word}, [{to}], #4",
                "subs {left}, #4",
                "bhs 2b",
                "3:",
                "adds {left}, #4",
                "beq 5f",
                "4:",
                "ldrb {word}, [{from}], #1",
                "strb {word}, [{to}], #1",
                "subs {left}, #1",
                "bne 4b",
                "5:",
                left = inout(reg) from.len().min(to.len()) => _,
                from = inout(reg) from.as_ptr() => _,
                to = inout(reg) to.as_mut_ptr() => _,
                word = out(reg) _,
                options(nostack),
            );
        }
    }
}

/// `sum` plus the high word of `a * b`, rounded.
#[inline(always)]
fn smmlar(a: i32, b: i32, sum: i32) -> i32 {
    let result;
    // SAFETY: it touches only registers.
    unsafe {
        asm!(
            "smmlar {}, {}, {}, {}",
            lateout(reg) result, in(reg) a, in(reg) b, in(reg) sum,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    result
}

/// The byte of the nearest int8.
#[inline(always)]
fn ssat(value: i32) -> u8 {
    let result: u32;
    // SAFETY: it touches only registers.
    unsafe { asm!("ssat {}, #8, {}", lateout(reg) result, in(reg) value, options(pure, nomem, nostack)) };
    result as u8
}

/// Each int8 of `then` where `a` is at least `b`, and of `otherwise` elsewhere.
#[inline(always)]
fn select(a: [u8; 4], b: [u8; 4], then: [u8; 4], otherwise: [u8; 4]) -> [u8; 4] {
    let word = u32::from_le_bytes;
    let result: u32;
    // SAFETY: it touches only registers.
    unsafe {
        asm!(
            "ssub8 {result}, {}, {}",
            "sel {result}, {}, {}",
            in(reg) word(a), in(reg) word(b), in(reg) word(then), in(reg) word(otherwise),
            result = out(reg) result,
            options(pure, nomem, nostack),
        );
    }
    result.to_le_bytes()
}

/// Three rows of C. Each step of the inner loop takes two items of three rows and two columns, in 10 instructions.
///
/// # Safety
/// `gemm` has passed its check, which covers these three rows. `widened` is aligned, and has room for `6 * k` bytes.
#[inline(always)]
unsafe fn gemm_3x2(gemm: &Gemm, weights: *const u8, input: *const u8, output: *mut u8, widened: *mut u8) {
    let frame = [gemm.k, gemm.zero_point as usize, gemm.output_stride, gemm.n];
    // SAFETY: it reads `k` bytes of each row and a block for every two columns, and writes `n` bytes of each row.
    unsafe {
        asm!(
            "push {{r4-r11}}",
            // The frame: the widened rows, the zero point, the output's stride, the next output, the columns left.
            "ldm r12, {{r4-r6, r8}}",
            "mov r7, r3",
            "push {{r2, r5-r8}}",
            // Widen the rows. They take turns, so that one `ldm` serves all three.
            "add r3, r1, r4",
            "2:",
            "ldr r11, [r1, r4, lsl #1]",
            "ldr r10, [r1, r4]",
            "ldr r9, [r1], #4",
            "sxtb16 r6, r9",
            "sxtb16 r7, r10",
            "sxtb16 r8, r11",
            "sxtb16 r9, r9, ror #8",
            "sxtb16 r10, r10, ror #8",
            "sxtb16 r11, r11, ror #8",
            "stm r2!, {{r6-r11}}",
            "cmp r1, r3",
            "bne 2b",
            // r1 to r2 is what is left of the rows, r3 to r5 their items, and r12 and lr the two columns' weights.
            "3:",
            "ldm r0!, {{r6, r7}}",
            "ldr r1, [sp]",
            "mov r8, r6",
            "mov r9, r7",
            "mov r10, r6",
            "mov r11, r7",
            // The loop takes eight items, or 48 bytes. An odd four enter it halfway.
            "subs r3, r2, r1",
            "lsls r3, #29",
            "bcs 5f",
            ".irp half, 4, 5",
            "\\half:",
            ".rept 2",
            "ldm r1!, {{r3-r5}}",
            "ldr lr, [r0], #4",
            "sxtb16 r12, lr",
            "sxtb16 lr, lr, ror #8",
            "smlad r6, r3, r12, r6",
            "smlad r7, r3, lr, r7",
            "smlad r8, r4, r12, r8",
            "smlad r9, r4, lr, r9",
            "smlad r10, r5, r12, r10",
            "smlad r11, r5, lr, r11",
            ".endr",
            ".endr",
            "cmp r1, r2",
            "bne 4b",
            "ldm r0!, {{r3, r4, r12, lr}}",
            "ldr r1, [sp, #4]",
            multiply!("r6" by "r3", "r7" by "r4", "r8" by "r3", "r9" by "r4", "r10" by "r3", "r11" by "r4"),
            narrow!("r1"; "r6" by "r12", "r7" by "lr", "r8" by "r12", "r9" by "lr", "r10" by "r12", "r11" by "lr"),
            "ldr r1, [sp, #8]",
            "ldrd r3, r4, [sp, #12]",
            "strb r10, [r3, r1, lsl #1]",
            "strb r8, [r3, r1]",
            "strb r6, [r3], #1",
            "subs r4, #2",
            "blo 6f",
            "strb r11, [r3, r1, lsl #1]",
            "strb r9, [r3, r1]",
            "strb r7, [r3], #1",
            "strd r3, r4, [sp, #12]",
            "bne 3b",
            "6:",
            "add sp, #20",
            "pop {{r4-r11}}",
            inout("r0") weights => _,
            inout("r1") input => _,
            inout("r2") widened => _,
            inout("r3") output => _,
            inout("r12") frame.as_ptr() => _,
            out("lr") _,
        );
    }
}

/// One row of C, from the same packed weights.
///
/// # Safety
/// `gemm` has passed its check, which covers this row. `widened` is aligned, and has room for `2 * k` bytes.
#[inline(always)]
unsafe fn gemm_1x2(gemm: &Gemm, weights: *const u8, input: *const u8, output: *mut u8, widened: *mut u8) {
    let frame = [gemm.k, gemm.zero_point as usize, gemm.n];
    // SAFETY: it reads `k` bytes of the row and a block for every two columns, and writes `n` bytes.
    unsafe {
        asm!(
            "push {{r4-r11}}",
            // The frame: the widened row, the zero point, the next output, the columns left.
            "ldm r12, {{r4, r5, r7}}",
            "mov r6, r3",
            "push {{r2, r5-r7}}",
            "2:",
            "ldr r7, [r1], #4",
            "sxtb16 r6, r7",
            "sxtb16 r7, r7, ror #8",
            "stm r2!, {{r6, r7}}",
            "subs r4, #4",
            "bne 2b",
            // r1 to r2 is what is left of the row, r3 to r6 its items, r7 to r10 weights, and r11 and r12 the sums.
            "3:",
            "ldm r0!, {{r11, r12}}",
            "ldr r1, [sp]",
            // The loop takes eight items, or 16 bytes. An odd four enter it halfway.
            "subs r3, r2, r1",
            "lsls r3, #29",
            "bcc 4f",
            "ldm r1!, {{r5, r6}}",
            "ldm r0!, {{r9, r10}}",
            "b 5f",
            "4:",
            "ldm r1!, {{r3-r6}}",
            "ldm r0!, {{r7-r10}}",
            two_items!("r3", "r7"),
            two_items!("r4", "r8"),
            "5:",
            two_items!("r5", "r9"),
            two_items!("r6", "r10"),
            "cmp r1, r2",
            "bne 4b",
            "ldm r0!, {{r3-r6}}",
            "ldm sp, {{r1, r7-r9}}",
            multiply!("r11" by "r3", "r12" by "r4"),
            narrow!("r7"; "r11" by "r5", "r12" by "r6"),
            "strb r11, [r8], #1",
            "subs r9, #2",
            "blo 6f",
            "strb r12, [r8], #1",
            "strd r8, r9, [sp, #8]",
            "bne 3b",
            "6:",
            "add sp, #16",
            "pop {{r4-r11}}",
            inout("r0") weights => _,
            inout("r1") input => _,
            inout("r2") widened => _,
            inout("r3") output => _,
            inout("r12") frame.as_ptr() => _,
            out("lr") _,
        );
    }
}
