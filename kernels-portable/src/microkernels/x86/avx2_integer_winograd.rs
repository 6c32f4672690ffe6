//! The steps of Winograd's F(2x2, 3x3) on int8, with AVX2. They are those of [the float one](super::super::winograd).
//!
//! Transformed inputs and filters fit in int16, and the halves are left until the end, so every sum is exact.
//! Each [`RUN`] of channels is kept with its even ones first, since shifts take bytes apart in that way.

#![expect(clippy::needless_range_loop, reason = "a column of a tile is one index into each of its rows")]

use core::arch::x86_64::*;

use bytemuck::{Zeroable, cast, cast_slice};

use super::avx2_integer_gemm::{add_products, broadcast, token, words};
use crate::microkernels::integer_gemm::tiles::{Dot, Int8, enable_by_token, multiply};
use crate::microkernels::integer_gemm::{Format, Operands, PACKED_NR};
use crate::microkernels::winograd::{POINTS, SIDE};
use crate::simd::Avx2;

/// The channels must be a multiple of this.
pub(crate) const RUN: usize = 32;

/// With more, four times a sum could pass int32.
pub(crate) const MAX_CHANNELS: usize = (1 << 29) / (9 * 128 * 128);

/// Sixteen int16, or eight int32.
pub(crate) type Vector = __m256i;

/// Transforms one tile. Each point gets two vectors for each run of channels, `point_stride` after the point before.
pub(crate) fn transform_input(pixels: &[&[[i8; RUN]]; POINTS], points: &mut [Vector], point_stride: usize) {
    token().run(
        #[inline(always)]
        |avx2| {
            for vector in 0..2 * pixels[0].len() {
                let mut rows = [[Vector::zeroed(); SIDE]; SIDE];
                for y in 0..SIDE {
                    for x in 0..SIDE {
                        rows[y][x] = words(avx2, cast(pixels[y * SIDE + x][vector / 2]), vector % 2);
                    }
                    rows[y] = spread_inputs(avx2, rows[y]);
                }
                for x in 0..SIDE {
                    let column = spread_inputs(avx2, [rows[0][x], rows[1][x], rows[2][x], rows[3][x]]);
                    for y in 0..SIDE {
                        points[(y * SIDE + x) * point_stride + vector] = column[y];
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn spread_inputs(avx2: Avx2, [d0, d1, d2, d3]: [Vector; 4]) -> [Vector; 4] {
    [sub(avx2, d0, d2), add(avx2, d1, d2), sub(avx2, d2, d1), sub(avx2, d1, d3)]
}

/// Writes the four points in row `point_row` of a packed panel of filters. Each has a vector for every channel.
pub(crate) fn transform_filters(panel: &[[u8; 32]], point_row: usize, points: &mut [Vector]) {
    // In a tap, each four channels have a vector of bytes for each half of the panel.
    let tap_len = panel.len() / 9;
    token().run(
        #[inline(always)]
        |avx2| {
            for source in 0..tap_len {
                let target = source / 16 * RUN + source % 16;
                for parity in 0..2 {
                    let tap = |y: usize, x: usize| cast(panel[(3 * y + x) * tap_len + source]);
                    let mut row = [Vector::zeroed(); 3];
                    for x in 0..3 {
                        let (top, bottom) = (words(avx2, tap(0, x), parity), words(avx2, tap(2, x), parity));
                        row[x] = match point_row {
                            0 => top,
                            1 => add(avx2, add(avx2, top, bottom), words(avx2, tap(1, x), parity)),
                            2 => sub(avx2, add(avx2, top, bottom), words(avx2, tap(1, x), parity)),
                            _ => bottom,
                        };
                    }
                    let ends = add(avx2, row[0], row[2]);
                    let spread = [row[0], add(avx2, ends, row[1]), sub(avx2, ends, row[1]), row[2]];
                    for x in 0..SIDE {
                        points[x * 2 * tap_len + target + parity * 16] = spread[x];
                    }
                }
            }
        },
    );
}

/// The GEMM of one point: writes a panel of int32 for each of `tiles`.
pub(crate) fn multiply_point(inputs: &[Vector], filters: &[Vector], tiles: usize, products: &mut [i32]) {
    // To the tiles, two int16 are four bytes.
    let (a, b) = (cast_slice(inputs), cast_slice(filters));
    let k = 2 * filters.len();
    multiply::<_, 2>(
        Int8(Pairs(token())),
        &Operands { a, b, format: Format::Int8, m: tiles, n: PACKED_NR, k },
        products,
        0,
    );
}

/// Turns the products of a row of tiles into the sums of two rows of pixels, a panel each.
pub(crate) fn transform_outputs(products: &[[i32; 8]], point_stride: usize, mut rows: [&mut [[i32; 8]]; 2]) {
    token().run(
        #[inline(always)]
        |avx2| {
            for vector in 0..rows[0].len() / 2 {
                let mut halves = [[Vector::zeroed(); SIDE]; 2];
                for x in 0..SIDE {
                    let point = |y: usize| cast(products[(y * SIDE + x) * point_stride + vector]);
                    [halves[0][x], halves[1][x]] = gather_outputs(avx2, [point(0), point(1), point(2), point(3)]);
                }
                for (row, half) in rows.iter_mut().zip(halves) {
                    for (x, quadruple) in gather_outputs(avx2, half).into_iter().enumerate() {
                        // SAFETY: the token proves AVX2.
                        row[vector / 2 * 4 + 2 * x + vector % 2] = cast(unsafe { _mm256_srai_epi32::<2>(quadruple) });
                    }
                }
            }
        },
    );
}

/// Twice each output. What wraps on the way comes back.
#[inline(always)]
fn gather_outputs(_: Avx2, [m0, m1, m2, m3]: [Vector; 4]) -> [Vector; 2] {
    // SAFETY: the token proves AVX2.
    unsafe {
        [
            _mm256_add_epi32(_mm256_add_epi32(m1, m2), _mm256_add_epi32(m0, m0)),
            _mm256_sub_epi32(_mm256_sub_epi32(m1, m2), _mm256_add_epi32(m3, m3)),
        ]
    }
}

#[inline(always)]
fn add(_: Avx2, a: Vector, b: Vector) -> Vector {
    // SAFETY: the token proves AVX2.
    unsafe { _mm256_add_epi16(a, b) }
}

#[inline(always)]
fn sub(_: Avx2, a: Vector, b: Vector) -> Vector {
    // SAFETY: the token proves AVX2.
    unsafe { _mm256_sub_epi16(a, b) }
}

/// Of two int16 by two.
#[derive(Clone, Copy)]
struct Pairs(Avx2);

impl Dot for Pairs {
    const LANES: usize = 8;
    const MR: usize = 6;
    const STEPS: usize = 1;

    type Element = u8;
    type Weights = Vector;
    type Sums = Vector;

    enable_by_token!();

    #[inline(always)]
    unsafe fn load_weights(self, from: *const u8, _: usize) -> Vector {
        // SAFETY: the token proves AVX2, and the caller vouches for the 32 bytes.
        unsafe { _mm256_loadu_si256(from.cast()) }
    }

    #[inline(always)]
    unsafe fn dot(self, sums: Vector, pair: *const u8, _: usize, b: Vector) -> Vector {
        // SAFETY: the caller vouches for the four bytes.
        add_products(self.0, sums, unsafe { broadcast(self.0, pair) }, b)
    }
}
