//! Writes runs of copies of a row of bytes.
//!
//! A loop that stops at the end of each short run mispredicts once a run. So narrow rows are written in *bursts*: whole
//! registers of copies, as many as most runs need. The next run overwrites the excess, and the last are written exactly.

use core::iter::repeat_n;
use core::mem::take;

use super::runs::Cursor;
use crate::shuffle::shuffle_blocks;
use crate::simd::{Appender, Isa, Stores, with_isa};

const REGISTER: usize = 32;

/// For each length of row, the picks that fill a register with copies of it.
static CYCLES: [[u8; REGISTER]; 16] = {
    let mut cycles = [[0; REGISTER]; 16];
    let mut i = 0;
    while i < 16 * REGISTER {
        cycles[i / REGISTER][i % REGISTER] = (i % REGISTER % (i / REGISTER + 1)) as u8;
        i += 1;
    }
    cycles
};

/// How rows are written: their length in bytes, and what suits their counts and the size of the call.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub(super) len: usize,
    /// A count that few runs exceed.
    pub(super) usual_most: usize,
    pub(super) stores: Stores,
}

/// Fills `out` with `count` copies of each row of `input`, less the first `skipped` copies.
pub(super) fn expand_evenly(input: &[u8], len: usize, count: usize, skipped: usize, stores: Stores, out: &mut [u8]) {
    let rows = Rows { len, usual_most: count, stores };
    if skipped > 0 {
        let (first, rest) = out.split_at_mut(((count - skipped) * len).min(out.len()));
        expand(input, rows, Cursor::even(count, skipped), first);
        return expand_whole_runs(input.get(len..).unwrap_or_default(), rows, rest);
    }
    expand_whole_runs(input, rows, out);
}

fn expand_whole_runs(input: &[u8], rows: Rows, out: &mut [u8]) {
    let count = rows.usual_most;
    let done = shuffle_blocks(input, rows.len, 1, repeat_n(0, count), out) * rows.len;
    if let (Some(input), Some(out)) = (input.get(done..), out.get_mut(done * count..)) {
        expand(input, rows, Cursor::even(count, 0), out);
    }
}

/// Fills `out` with a run of each row of `input`.
pub(super) fn expand(mut input: &[u8], rows: Rows, mut runs: Cursor<'_>, mut out: &mut [u8]) {
    let len = rows.len.max(1);
    if len > REGISTER {
        return expand_wide(input, len, runs, rows.stores, out);
    }
    if out.len() >= 2 * REGISTER {
        (input, runs, out) = with_isa!(isa => expand_narrow(isa, input, rows, runs, out));
    }
    for row in input.chunks_exact(len) {
        if !finish_run(row, &mut runs, &mut out) {
            break;
        }
    }
}

/// Fills `out` with a run of each slice's own number, as an integer of `W` bytes.
pub(super) fn expand_numbers<const W: usize>(usual_most: usize, mut runs: Cursor<'_>, mut out: &mut [u8]) {
    let number = |slice: usize| -> [u8; W] {
        let bytes = (slice as u64).to_ne_bytes();
        let low = if cfg!(target_endian = "little") { bytes.first_chunk() } else { bytes.last_chunk() };
        low.copied().unwrap_or([0; W])
    };
    (runs, out) = with_isa!(isa => {
        let (mut runs, mut out, usual) = (runs, out, usual_bytes(usual_most, W));
        while isa.has_vectors() {
            let copies = match W {
                4 => bytemuck::cast([runs.slice as u32; 8]),
                _ => bytemuck::cast([runs.slice as u64; 4]),
            };
            if !burst(copies, REGISTER, runs.left * W, usual, &mut out) {
                break;
            }
            runs.next_run();
        }
        (runs, out)
    });
    while finish_run(&number(runs.slice), &mut runs, &mut out) {}
}

fn expand_wide(input: &[u8], len: usize, runs: Cursor<'_>, stores: Stores, out: &mut [u8]) {
    with_isa!(_isa => Appender::fill(out, stores, #[inline(always)] |out| {
        let mut runs = runs;
        for row in input.chunks_exact(len.max(1)) {
            // A run may go on far past this thread's part.
            for _ in 0..runs.left {
                out.append(row);
                if out.is_full() {
                    return;
                }
            }
            runs.next_run();
        }
    }));
}

/// Writes bursts until the input or the output is nearly at its end, and returns what is left.
#[inline(always)]
fn expand_narrow<'i, 'r, 'o>(
    isa: impl Isa,
    mut input: &'i [u8],
    rows: Rows,
    mut runs: Cursor<'r>,
    mut out: &'o mut [u8],
) -> (&'i [u8], Cursor<'r>, &'o mut [u8]) {
    let len = rows.len.clamp(1, REGISTER);
    let (step, usual) = (REGISTER / len * len, usual_bytes(rows.usual_most, len));
    if !isa.has_vectors() {
        return (input, runs, out);
    }
    if let Some(&cycle) = CYCLES.get(len - 1) {
        while let Some(row) = input.first_chunk()
            && burst(isa.shuffle(row, &cycle), step, runs.left * len, usual, &mut out)
        {
            input = &input[len..];
            runs.next_run();
        }
    } else {
        while let Some(&row) = input.first_chunk()
            && burst(row, step, runs.left * len, usual, &mut out)
        {
            input = &input[len..];
            runs.next_run();
        }
    }
    (input, runs, out)
}

/// The bytes to write for every run. Past a few registers, the excess costs more than a misprediction.
fn usual_bytes(usual_most: usize, len: usize) -> usize {
    usual_most.saturating_mul(len).clamp(1, 8 * REGISTER)
}

/// Stores `copies` every `step` bytes over a run of `bytes`, and over at least `usual`. False if `out` is too short.
#[inline(always)]
fn burst(copies: [u8; REGISTER], step: usize, bytes: usize, usual: usize, out: &mut &mut [u8]) -> bool {
    let Some(mut window) = out.get_mut(..bytes.max(usual) + (REGISTER - 1)) else { return false };
    while let Some(register) = window.first_chunk_mut() {
        *register = copies;
        window = &mut window[step.min(REGISTER)..];
    }
    *out = take(out).get_mut(bytes..).unwrap_or_default();
    true
}

/// Writes exactly the current run, or as much as fits. False once `out` is full.
#[inline(always)]
fn finish_run(row: &[u8], runs: &mut Cursor<'_>, out: &mut &mut [u8]) -> bool {
    let whole = take(out);
    let (run, rest) = whole.split_at_mut((runs.left * row.len()).min(whole.len()));
    fill_with_row(row, run);
    runs.next_run();
    *out = rest;
    !out.is_empty()
}

fn fill_with_row(row: &[u8], out: &mut [u8]) {
    match *row {
        [a] => out.fill(a),
        [a, b] => out.as_chunks_mut().0.fill([a, b]),
        [a, b, c, d] => out.as_chunks_mut().0.fill([a, b, c, d]),
        [a, b, c, d, e, f, g, h] => out.as_chunks_mut().0.fill([a, b, c, d, e, f, g, h]),
        _ => fill_by_doubling(row, out),
    }
}

fn fill_by_doubling(row: &[u8], out: &mut [u8]) {
    /// Copies come from no more than this many rows at the front, which stay in the cache.
    const MOST_ROWS: usize = 256;
    let Some(first) = out.get_mut(..row.len()) else { return };
    first.copy_from_slice(row);
    let mut done = row.len();
    while let Some((front, rest @ [_, ..])) = out.split_at_mut_checked(done) {
        let len = front.len().min(rest.len()).min(MOST_ROWS * row.len());
        rest[..len].copy_from_slice(&front[..len]);
        done += len.max(1);
    }
}
