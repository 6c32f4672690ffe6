//! The int8 loops with Armv7E-M's DSP instructions, in assembly because their intrinsics are unstable.
//!
//! Each returns how many items it has done, and leaves the rest to the portable loop. Words are loaded from any address.

use core::arch::asm;
use core::ops::Range;

use rushlight_runtime::internal::ops::cortex_m::Output;

use super::int8::{DEPTH, PATCHES, Patches, TAPS, Tap};

/// See [`super::int8::add_dot_products`].
#[inline(always)]
pub(super) fn add_dot_products<const N: usize>(
    patches: &mut Patches,
    len: usize,
    weights: &[i8],
    step: usize,
    [sums0, sums1, sums2, sums3]: &mut [[i32; N]; PATCHES],
    count: usize,
) -> usize {
    let len = len.min(DEPTH) & !3;
    if len == 0 {
        return 0;
    }
    // `sxtb16` widens a word's even bytes or its odd ones, so the patches must pair up in the same way.
    for patch in &mut patches.0 {
        patch[..len].as_chunks_mut::<4>().0.iter_mut().for_each(|four| four.swap(1, 2));
    }
    let mut rest = weights;
    for filter in 0..count.min(N) {
        let Some(weights) = rest.get(..len) else { break };
        rest = rest.get(step..).unwrap_or_default();
        // SAFETY: the loop reads `len` weights, a positive multiple of four, and as many items of each patch, which
        // has `DEPTH`. The patches are aligned as `ldrd` needs.
        unsafe {
            asm!(
                "2:",
                "ldr {odd}, [{weight}], #4",
                "sxtb16 {even}, {odd}",
                "sxtb16 {odd}, {odd}, ror #8",
                "ldrd {a}, {b}, [{patch}, #3 * {pitch}]",
                "smlad {sum3}, {a}, {even}, {sum3}",
                "smlad {sum3}, {b}, {odd}, {sum3}",
                "ldrd {a}, {b}, [{patch}, #2 * {pitch}]",
                "smlad {sum2}, {a}, {even}, {sum2}",
                "smlad {sum2}, {b}, {odd}, {sum2}",
                "ldrd {a}, {b}, [{patch}, #{pitch}]",
                "smlad {sum1}, {a}, {even}, {sum1}",
                "smlad {sum1}, {b}, {odd}, {sum1}",
                "ldrd {a}, {b}, [{patch}], #8",
                "smlad {sum0}, {a}, {even}, {sum0}",
                "smlad {sum0}, {b}, {odd}, {sum0}",
                "cmp {weight}, {end}",
                "bne 2b",
                pitch = const size_of::<[i16; DEPTH]>(),
                patch = inout(reg) patches.0.as_ptr() => _,
                weight = inout(reg) weights.as_ptr() => _,
                end = in(reg) weights.as_ptr_range().end,
                sum0 = inout(reg) sums0[filter],
                sum1 = inout(reg) sums1[filter],
                sum2 = inout(reg) sums2[filter],
                sum3 = inout(reg) sums3[filter],
                even = out(reg) _,
                odd = out(reg) _,
                a = out(reg) _,
                b = out(reg) _,
                options(nostack, readonly),
            );
        }
    }
    len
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
    let (fours, _) = sums.as_chunks_mut::<4>();
    let len = 4 * fours.len();
    // For each tap: the address of its inputs, or its one input with the offset added; and the address of its weights.
    let mut list = [[0usize; 2]; TAPS];
    let Some(list @ [_, ..]) = list.get_mut(..taps.len()) else { return 0 };
    for (entry, tap) in list.iter_mut().zip(taps) {
        let (Some(input), Some(weights)) = (input.get(tap.input..), weights.get(tap.weight..)) else { return 0 };
        *entry = match input {
            _ if weights.len() < len => return 0,
            _ if abreast && input.len() >= len => [input, weights].map(|run| run.as_ptr().expose_provenance()),
            &[value, ..] if !abreast => [(i16::from(value) + offset) as usize, weights.as_ptr().expose_provenance()],
            _ => return 0,
        };
    }
    let list = list.as_ptr_range();
    for (four, [sum0, sum1, sum2, sum3]) in fours.iter_mut().enumerate() {
        macro_rules! for_each_tap {
            ($($step:literal),+; $($operands:tt)*) => {
                asm!(
                    "2:",
                    "ldrd {x}, {w}, [{tap}], #8",
                    "ldr {w}, [{w}, {four}, lsl #2]",
                    "sxtb16 {even}, {w}",
                    "sxtb16 {w}, {w}, ror #8",
                    $($step,)+
                    "cmp {tap}, {end}",
                    "bne 2b",
                    tap = inout(reg) list.start => _,
                    end = in(reg) list.end,
                    four = in(reg) four,
                    sum0 = inout(reg) *sum0,
                    sum1 = inout(reg) *sum1,
                    sum2 = inout(reg) *sum2,
                    sum3 = inout(reg) *sum3,
                    x = out(reg) _,
                    w = out(reg) _,
                    even = out(reg) _,
                    $($operands)*
                    options(nostack, readonly),
                )
            };
        }
        // SAFETY: the list is not empty, and each address in it starts `len` bytes, of which this reads four.
        unsafe {
            if abreast {
                for_each_tap!(
                    "ldr {x}, [{x}, {four}, lsl #2]",
                    "sxtab16 {pair}, {offsets}, {x}",
                    "smlabb {sum0}, {pair}, {even}, {sum0}",
                    "smlatt {sum2}, {pair}, {even}, {sum2}",
                    "sxtab16 {pair}, {offsets}, {x}, ror #8",
                    "smlabb {sum1}, {pair}, {w}, {sum1}",
                    "smlatt {sum3}, {pair}, {w}, {sum3}";
                    offsets = in(reg) u32::from(offset as u16) * 0x1_0001,
                    pair = out(reg) _,
                );
            } else {
                for_each_tap!(
                    "smlabb {sum0}, {x}, {even}, {sum0}",
                    "smlabb {sum1}, {x}, {w}, {sum1}",
                    "smlabt {sum2}, {x}, {even}, {sum2}",
                    "smlabt {sum3}, {x}, {w}, {sum3}";
                );
            }
        }
    }
    len
}

/// See [`super::int8::requantize`]. It stops early at a sum that can't be doubled, or a shift outside -32 to -1.
#[inline(always)]
pub(super) fn requantize(
    sums: &[i32],
    multipliers: &[i32],
    shifts: &[i32],
    output: Output,
    values: &mut [i8],
) -> usize {
    let len = sums.len().min(multipliers.len()).min(shifts.len()).min(values.len());
    if len == 0 {
        return 0;
    }
    let Range { start, end } = values[..len].as_mut_ptr_range();
    let mut next = start;
    // SAFETY: the loop reads at most `len` items of each input, and writes as many values.
    unsafe {
        asm!(
            "2:",
            "ldr {x}, [{sum}], #4",
            "adds {x}, {x}, {x}",
            "bvs 3f",
            "ldr {y}, [{multiplier}], #4",
            "smmulr {x}, {x}, {y}",
            "ldr {y}, [{shift}], #4",
            "mvn {y}, {y}",
            "cmp {y}, #31",
            "bhi 3f",
            "add {x}, {x}, {x}, asr #31",
            "asr {x}, {x}, {y}",
            "add {x}, {x}, {addend}",
            "ssat {x}, #8, {x}, asr #1",
            "strb {x}, [{next}], #1",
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
            x = out(reg) _,
            y = out(reg) _,
            options(nostack),
        );
    }
    let done = next.addr() - start.addr();
    if (output.least, output.most) != (i8::MIN.into(), i8::MAX.into()) {
        values.iter_mut().take(done).for_each(|value| *value = (*value).max(output.least as i8).min(output.most as i8));
    }
    done
}
