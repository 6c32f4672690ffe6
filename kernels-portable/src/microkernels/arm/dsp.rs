//! The int8 loops with the DSP extension, on weights as the file has them. They are assembly because its intrinsics are
//! unstable.
//!
//! Each leaves a remainder to the portable loop, and most return how far they got. Words are loaded from any address.
//! The two sums of products need all 14 registers where `asm!` offers 12, so they save r4 to r11 themselves.

use core::arch::asm;
use core::mem::MaybeUninit;

use rushlight_runtime::internal::ops::cortex_m::Output;
use rushlight_runtime::internal::prelude::*;

use crate::microkernels::cortex_m::{CHANNELS, DepthwiseOperands, Im2col, KC, MR, Tap};

/// A number in both halves of a word.
#[inline(always)]
fn twice(offset: i16) -> u32 {
    u32::from(offset as u16) * 0x1_0001
}

/// See [`crate::microkernels::cortex_m::widen`].
#[inline(always)]
pub(in crate::microkernels) fn widen(source: &[i8], offset: i16, run: &mut [i16]) -> usize {
    let len = source.len().min(run.len()) & !3;
    if len == 0 {
        return 0;
    }
    // SAFETY: the loop reads and writes `len` items, a positive multiple of four, which both slices hold.
    unsafe {
        asm!(
            "2:",
            "ldr {odd}, [{source}], #4",
            "sxtab16 {even}, {offsets}, {odd}",
            "sxtab16 {odd}, {offsets}, {odd}, ror #8",
            "pkhbt {pair}, {even}, {odd}, lsl #16",
            "str {pair}, [{run}], #4",
            "pkhtb {pair}, {odd}, {even}, asr #16",
            "str {pair}, [{run}], #4",
            "subs {left}, #4",
            "bne 2b",
            source = inout(reg) source.as_ptr() => _,
            run = inout(reg) run.as_mut_ptr() => _,
            left = inout(reg) len => _,
            offsets = in(reg) twice(offset),
            even = out(reg) _,
            odd = out(reg) _,
            pair = out(reg) _,
            options(nostack),
        );
    }
    len
}

/// See [`crate::microkernels::cortex_m::copy_sums`]. The compiler's `memcpy` takes four instructions for a word, and this takes one.
#[inline(always)]
pub(in crate::microkernels) fn copy_sums(from: &[i32], to: &mut [i32]) -> usize {
    let len = from.len().min(to.len()) & !3;
    if len == 0 {
        return 0;
    }
    // SAFETY: the loop copies `len` words, a positive multiple of four, which both slices hold.
    unsafe {
        asm!(
            "2:",
            "ldm {from}!, {{r0-r3}}",
            "stm {to}!, {{r0-r3}}",
            "subs {left}, #4",
            "bne 2b",
            from = inout(reg) from.as_ptr() => _,
            to = inout(reg) to.as_mut_ptr() => _,
            left = inout(reg) len => _,
            out("r0") _,
            out("r1") _,
            out("r2") _,
            out("r3") _,
            options(nostack),
        );
    }
    len
}

/// See [`crate::microkernels::cortex_m::add_dot_products`].
#[inline(always)]
pub(in crate::microkernels) fn add_dot_products(
    im2col: &Im2col,
    len: usize,
    weights: &[i8],
    step: usize,
    sums: &mut [[i32; CHANNELS]; MR],
    count: usize,
) -> usize {
    let len = len.min(KC) & !3;
    let count = count.min(CHANNELS);
    if len == 0 || count == 0 || step.saturating_mul(count - 1).saturating_add(len) > weights.len() {
        return 0;
    }
    // `sxtb16` widens a word's even bytes or its odd ones, so the rows must pair up in the same way. They take
    // turns, so that one `ldm` serves two.
    let mut interleaved = MaybeUninit::<Im2col>::uninit();
    for (turn, im2col_row) in im2col.0.iter().enumerate() {
        // SAFETY: the loop reads `len` items of a row, a positive multiple of four, and writes every fourth pair of
        // words among as many of all the rows. Both are aligned as `ldrd` and `strd` need.
        unsafe {
            asm!(
                "2:",
                "ldrd {low}, {high}, [{im2col_row}], #8",
                "pkhbt {even}, {low}, {high}, lsl #16",
                "pkhtb {high}, {high}, {low}, asr #16",
                "strd {even}, {high}, [{interleaved}], #32",
                "subs {left}, #4",
                "bne 2b",
                im2col_row = inout(reg) im2col_row.as_ptr() => _,
                interleaved = inout(reg) interleaved.as_mut_ptr().byte_add(8 * turn) => _,
                left = inout(reg) len => _,
                low = out(reg) _,
                high = out(reg) _,
                even = out(reg) _,
                options(nostack),
            );
        }
    }
    let sums = sums.as_flattened_mut().as_mut_ptr();
    // SAFETY: the weights hold all `count` filters, `len` items of each row are interleaved, and each has `count` sums.
    unsafe {
        dot_products(weights.as_ptr(), interleaved.as_ptr().cast(), sums, sums.add(count), len, step.wrapping_sub(len))
    };
    len
}

/// # Safety
/// `len` is a positive multiple of four, which `interleaved` holds of each row. `sums..end` is not empty, starts the first
/// of the `MR` rows of sums, and has an item for each filter: `len` weights and then a `gap` to the next.
#[inline(never)]
unsafe fn dot_products(
    weights: *const i8,
    interleaved: *const u32,
    sums: *mut i32,
    end: *mut i32,
    len: usize,
    gap: usize,
) {
    let frame = [len, gap];
    // SAFETY: it reads and writes only what the caller vouches for.
    unsafe {
        // r3 is the filter's end, r4 to r7 are inputs, r8 to r11 sums, and r12 and lr the even and the odd weights.
        asm!(
            "push {{r4-r11}}",
            "ldm r12, {{r4, r5}}",
            "push {{r1, r3-r5}}",
            "2:",
            "ldr r8, [r2]",
            "ldr r9, [r2, #{row}]",
            "ldr r10, [r2, #2 * {row}]",
            "ldr r11, [r2, #3 * {row}]",
            "ldr r1, [sp, #{interleaved}]",
            "ldr r3, [sp, #{len}]",
            // The loop is unrolled once, so an odd number of words enters it halfway.
            "tst r3, #4",
            "add r3, r0",
            "bne 4f",
            ".irp half, 3, 4",
            "\\half:",
            "ldr lr, [r0], #4",
            "sxtb16 r12, lr",
            "sxtb16 lr, lr, ror #8",
            "ldm r1!, {{r4-r7}}",
            "smlad r8, r4, r12, r8",
            "smlad r8, r5, lr, r8",
            "smlad r9, r6, r12, r9",
            "smlad r9, r7, lr, r9",
            "ldm r1!, {{r4-r7}}",
            "smlad r10, r4, r12, r10",
            "smlad r10, r5, lr, r10",
            "smlad r11, r6, r12, r11",
            "smlad r11, r7, lr, r11",
            ".endr",
            "cmp r0, r3",
            "bne 3b",
            "str r11, [r2, #3 * {row}]",
            "str r10, [r2, #2 * {row}]",
            "str r9, [r2, #{row}]",
            "str r8, [r2], #4",
            "ldr r3, [sp, #{gap}]",
            "add r0, r3",
            "ldr r3, [sp, #{end}]",
            "cmp r2, r3",
            "bne 2b",
            "add sp, #16",
            "pop {{r4-r11}}",
            row = const size_of::<[i32; CHANNELS]>(),
            interleaved = const 0,
            end = const 4,
            len = const 8,
            gap = const 12,
            inout("r0") weights => _,
            inout("r1") interleaved => _,
            inout("r2") sums => _,
            inout("r3") end => _,
            inout("r12") frame.as_ptr() => _,
            out("lr") _,
        );
    }
}

/// See [`crate::microkernels::cortex_m::add_taps`]. It does all the whole fours of sums.
#[inline(always)]
pub(in crate::microkernels) fn add_taps(
    &DepthwiseOperands { input, weights, offset, per_channel }: &DepthwiseOperands<'_>,
    taps: &mut [Tap],
    sums: &mut [i32],
) {
    let (sums @ [_, ..], [_, ..]) = (sums.as_chunks_mut::<4>().0.as_flattened_mut(), &taps) else { return };
    let starts = |items: &[i8], len: usize| (items.len() + 1).saturating_sub(len);
    let (input_starts, weight_starts) =
        (starts(input, if per_channel { sums.len() } else { 1 }), starts(weights, sums.len()));
    for tap in &mut *taps {
        if tap.input >= input_starts || tap.weight >= weight_starts {
            return;
        }
        if !per_channel {
            tap.input = (input.get(tap.input).map_or(0, |&value| i16::from(value)) + offset) as usize;
        }
    }
    let taps = taps.as_ptr_range();
    let sums = sums.as_mut_ptr_range();
    let products = if per_channel { tap_products::<1> } else { tap_products::<0> };
    // SAFETY: there are taps and a positive multiple of four sums, and each tap's inputs and weights are in bounds.
    unsafe { products(input.as_ptr(), weights.as_ptr(), twice(offset), sums.start, taps.start, taps.end, sums.end) }
}

/// # Safety
/// Neither range is empty, and the sums come in fours. Each tap starts a weight for every sum, and as many inputs if
/// `PER_CHANNEL` is 1. Otherwise it holds its one input, with the offset added.
#[inline(never)]
unsafe fn tap_products<const PER_CHANNEL: u8>(
    input: *const i8,
    weights: *const i8,
    offsets: u32,
    sums: *mut i32,
    taps: *const Tap,
    taps_end: *const Tap,
    sums_end: *mut i32,
) {
    let frame = [taps.expose_provenance(), taps_end.addr(), sums_end.addr()];
    // SAFETY: it reads and writes only what the caller vouches for.
    unsafe {
        // r4 to r5 are the taps left, r6 and r12 the odd and the even inputs, r7 and lr such weights, and r8 to r11 sums.
        asm!(
            "push {{r4-r11}}",
            "ldm r12, {{r4-r6}}",
            "push {{r4-r6}}",
            "2:",
            "ldm r3, {{r8-r11}}",
            "ldrd r4, r5, [sp, #{taps}]",
            "3:",
            "ldm r4!, {{r6, r7}}",
            "ldr r7, [r1, r7]",
            "sxtb16 lr, r7",
            "sxtb16 r7, r7, ror #8",
            ".if {per_channel}",
            "ldr r6, [r0, r6]",
            "sxtab16 r12, r2, r6",
            "sxtab16 r6, r2, r6, ror #8",
            "smlabb r8, r12, lr, r8",
            "smlabb r9, r6, r7, r9",
            "smlatt r10, r12, lr, r10",
            "smlatt r11, r6, r7, r11",
            ".else",
            "smlabb r8, r6, lr, r8",
            "smlabb r9, r6, r7, r9",
            "smlabt r10, r6, lr, r10",
            "smlabt r11, r6, r7, r11",
            ".endif",
            "cmp r4, r5",
            "bne 3b",
            "stm r3!, {{r8-r11}}",
            "adds r0, #4",
            "adds r1, #4",
            "ldr r4, [sp, #{sums_end}]",
            "cmp r3, r4",
            "bne 2b",
            "add sp, #12",
            "pop {{r4-r11}}",
            per_channel = const PER_CHANNEL,
            taps = const 0,
            sums_end = const 8,
            inout("r0") input => _,
            inout("r1") weights => _,
            inout("r2") offsets => _,
            inout("r3") sums => _,
            inout("r12") frame.as_ptr() => _,
            out("lr") _,
        );
    }
}

/// See [`crate::microkernels::cortex_m::requantize`]. It goes in pairs from `first` on, and stops early at a sum that can't be doubled,
/// or a shift outside -32 to -1.
#[inline(always)]
pub(in crate::microkernels) fn requantize(
    [sums, multipliers, shifts]: [&[i32]; 3],
    output: &Output,
    values: &mut [i8],
    first: usize,
) -> usize {
    let len = sums.len().min(multipliers.len()).min(shifts.len()).min(values.len()).saturating_sub(first) & !1;
    if len == 0 {
        return first;
    }
    let start = values.as_mut_ptr();
    let mut next = start.wrapping_add(first);
    // SAFETY: the loop reads at most `len` items of each input from `first` on, a positive even number, and
    // writes as many values.
    unsafe {
        asm!(
            "2:",
            "ldrd {x0}, {x1}, [{sum}], #8",
            "adds {x0}, {x0}, {x0}",
            "bvs 3f",
            "adds {x1}, {x1}, {x1}",
            "bvs 3f",
            "ldrd {y0}, {y1}, [{multiplier}], #8",
            "smmulr {x0}, {x0}, {y0}",
            "smmulr {x1}, {x1}, {y1}",
            "ldrd {y0}, {y1}, [{shift}], #8",
            "mvn {y0}, {y0}",
            "add {x0}, {x0}, {x0}, asr #31",
            "asr {x0}, {x0}, {y0}",
            "mvn {y1}, {y1}",
            "add {x1}, {x1}, {x1}, asr #31",
            "asr {x1}, {x1}, {y1}",
            "orr {y0}, {y0}, {y1}",
            "cmp {y0}, #31",
            "bhi 3f",
            ".irp x, {x0}, {x1}",
            "add \\x, \\x, {addend}",
            "ssat \\x, #8, \\x, asr #1",
            "strb \\x, [{next}], #1",
            ".endr",
            "cmp {next}, {end}",
            "bne 2b",
            "3:",
            sum = inout(reg) sums.as_ptr().add(first) => _,
            multiplier = inout(reg) multipliers.as_ptr().add(first) => _,
            shift = inout(reg) shifts.as_ptr().add(first) => _,
            // The last bit of the shift comes after this, so that one addition both rounds and moves the zero.
            addend = in(reg) 2 * output.zero_point + 1,
            next = inout(reg) next,
            end = in(reg) start.add(first + len),
            x0 = out(reg) _,
            x1 = out(reg) _,
            y0 = out(reg) _,
            y1 = out(reg) _,
            options(nostack),
        );
    }
    let done = next.addr() - start.addr();
    if (output.least, output.most) != (i8::MIN.into(), i8::MAX.into()) {
        for value in values.get_mut(first..done).debug_unwrap() {
            *value = (*value).max(output.least as i8).min(output.most as i8);
        }
    }
    done
}
