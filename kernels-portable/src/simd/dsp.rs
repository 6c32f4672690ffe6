//! The int8 loops with Armv7E-M's DSP instructions, in assembly because their intrinsics are unstable.
//!
//! Each returns how many items it has done, and leaves the rest to the portable loop. Words are loaded from any address.
//! The two sums of products are naked functions, since they need all 14 registers and `asm!` offers 12.

use core::arch::{asm, naked_asm};
use core::mem::MaybeUninit;
use core::ops::Range;

use rushlight_runtime::internal::ops::cortex_m::Output;

use super::int8::{CHANNELS, DEPTH, PATCHES, Patches, Tap};

/// See [`super::int8::copy_sums`]. The compiler's `memcpy` takes four instructions for a word, and this takes one.
#[inline(always)]
pub(super) fn copy_sums(from: &[i32], to: &mut [i32]) -> usize {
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

/// See [`super::int8::add_dot_products`].
#[inline(always)]
pub(super) fn add_dot_products(
    patches: &Patches,
    len: usize,
    weights: &[i8],
    step: usize,
    sums: &mut [[i32; CHANNELS]; PATCHES],
    count: usize,
) -> usize {
    let (len, count) = (len.min(DEPTH) & !3, count.min(CHANNELS));
    if len == 0 || count == 0 || step.saturating_mul(count - 1).saturating_add(len) > weights.len() {
        return 0;
    }
    // `sxtb16` widens a word's even bytes or its odd ones, so the patches must pair up in the same way. They take
    // turns, so that one `ldm` serves two.
    let mut woven = [[MaybeUninit::<[u32; 2]>::uninit(); PATCHES]; DEPTH / 4];
    // SAFETY: `Patches` is as large as these words, and aligned for them.
    let fours = unsafe { &*core::ptr::from_ref(patches).cast::<[[[u32; 2]; DEPTH / 4]; PATCHES]>() };
    for four in 0..len / 4 {
        let pair_up = |patch: usize| {
            let [low, high] = fours[patch][four];
            MaybeUninit::new([low & 0xFFFF | high << 16, low >> 16 | high & !0xFFFF])
        };
        woven[four] = [pair_up(0), pair_up(1), pair_up(2), pair_up(3)];
    }
    let sums = sums.as_flattened_mut().as_mut_ptr();
    // SAFETY: the weights hold all `count` filters, `len` items of each patch are woven, and each has `count` sums.
    unsafe {
        dot_products(weights.as_ptr(), woven.as_ptr().cast(), sums, sums.add(count), len, step.wrapping_sub(len))
    };
    len
}

/// # Safety
/// `len` is a positive multiple of four, which `woven` holds of each patch. `sums..end` is not empty, starts the first
/// of the patches' rows of sums, and has an item for each filter: `len` weights and then a `gap` to the next.
#[unsafe(naked)]
unsafe extern "C" fn dot_products(
    weights: *const i8,
    woven: *const u32,
    sums: *mut i32,
    end: *mut i32,
    len: usize,
    gap: usize,
) {
    // r3 is the filter's end, r4 to r7 are inputs, r8 to r11 sums, and r12 and lr the even and the odd weights.
    naked_asm!(
        "push {{r1, r3-r11, lr}}",
        "2:",
        "ldr r8, [r2]",
        "ldr r9, [r2, #{row}]",
        "ldr r10, [r2, #2 * {row}]",
        "ldr r11, [r2, #3 * {row}]",
        "ldr r1, [sp, #{woven}]",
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
        "pop {{r1, r3-r11, pc}}",
        row = const size_of::<[i32; CHANNELS]>(),
        woven = const 0,
        end = const 4,
        len = const 44,
        gap = const 48,
    )
}

/// See [`super::int8::add_taps`].
#[inline(always)]
pub(super) fn add_taps(
    taps: &[Tap],
    input: &[i8],
    offset: i16,
    abreast: bool,
    weights: &[i8],
    sums: &mut [i32],
) -> usize {
    let len = sums.len() & !3;
    let inputs_read = if abreast { len } else { 1 };
    let (Some(last_input), Some(last_weight)) = (input.len().checked_sub(inputs_read), weights.len().checked_sub(len))
    else {
        return 0;
    };
    if len == 0 || taps.is_empty() || taps.iter().any(|tap| tap.input > last_input || tap.weight > last_weight) {
        return 0;
    }
    let (taps, sums) = (taps.as_ptr_range(), sums[..len].as_mut_ptr_range());
    let (input, weights, offsets) = (input.as_ptr(), weights.as_ptr(), u32::from(offset as u16) * 0x1_0001);
    // SAFETY: there are taps and a positive multiple of four sums, and each tap's inputs and weights are in bounds.
    unsafe {
        match abreast {
            true => tap_products::<1>(input, weights, offsets, sums.start, taps.start, taps.end, sums.end),
            false => tap_products::<0>(input, weights, offsets, sums.start, taps.start, taps.end, sums.end),
        }
    }
    len
}

/// # Safety
/// Neither range is empty, and the sums come in fours. Each tap starts a weight for every sum, and as many inputs if
/// `ABREAST` is 1, or else one.
#[unsafe(naked)]
unsafe extern "C" fn tap_products<const ABREAST: u8>(
    input: *const i8,
    weights: *const i8,
    offsets: u32,
    sums: *mut i32,
    taps: *const Tap,
    taps_end: *const Tap,
    sums_end: *mut i32,
) {
    // r4 to r5 are the taps left, r6 and r12 the odd and the even inputs, r7 and lr such weights, and r8 to r11 sums.
    naked_asm!(
        "push {{r4-r11, lr}}",
        "2:",
        "ldm r3, {{r8-r11}}",
        "ldrd r4, r5, [sp, #{taps}]",
        "3:",
        "ldm r4!, {{r6, r7}}",
        "ldr r7, [r1, r7]",
        "sxtb16 lr, r7",
        "sxtb16 r7, r7, ror #8",
        ".if {abreast}",
        "ldr r6, [r0, r6]",
        "sxtab16 r12, r2, r6",
        "sxtab16 r6, r2, r6, ror #8",
        "smlabb r8, r12, lr, r8",
        "smlabb r9, r6, r7, r9",
        "smlatt r10, r12, lr, r10",
        "smlatt r11, r6, r7, r11",
        ".else",
        "ldrsb r6, [r0, r6]",
        "add r6, r2",
        "smlabb r8, r6, lr, r8",
        "smlabb r9, r6, r7, r9",
        "smlabt r10, r6, lr, r10",
        "smlabt r11, r6, r7, r11",
        ".endif",
        "cmp r4, r5",
        "bne 3b",
        "stm r3!, {{r8-r11}}",
        "adds r0, #4 * {abreast}",
        "adds r1, #4",
        "ldr r4, [sp, #{sums_end}]",
        "cmp r3, r4",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        abreast = const ABREAST,
        taps = const 36,
        sums_end = const 44,
    )
}

/// See [`super::int8::requantize`]. It goes in pairs, and stops early at a sum that can't be doubled, or a shift
/// outside -32 to -1.
#[inline(always)]
pub(super) fn requantize(
    sums: &[i32],
    multipliers: &[i32],
    shifts: &[i32],
    output: Output,
    values: &mut [i8],
) -> usize {
    let len = sums.len().min(multipliers.len()).min(shifts.len()).min(values.len()) & !1;
    if len == 0 {
        return 0;
    }
    let Range { start, end } = values[..len].as_mut_ptr_range();
    let mut next = start;
    // SAFETY: the loop reads at most `len` items of each input, a positive even number, and writes as many values.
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
            sum = inout(reg) sums.as_ptr() => _,
            multiplier = inout(reg) multipliers.as_ptr() => _,
            shift = inout(reg) shifts.as_ptr() => _,
            // The last bit of the shift comes after this, so that one addition both rounds and moves the zero.
            addend = in(reg) 2 * output.zero_point + 1,
            next = inout(reg) next,
            end = in(reg) end,
            x0 = out(reg) _,
            x1 = out(reg) _,
            y0 = out(reg) _,
            y1 = out(reg) _,
            options(nostack),
        );
    }
    let done = next.addr() - start.addr();
    if (output.least, output.most) != (i8::MIN.into(), i8::MAX.into()) {
        values.iter_mut().take(done).for_each(|value| *value = (*value).max(output.least as i8).min(output.most as i8));
    }
    done
}
