//! Every micro-kernel against exact sums, at each size of tile and at the ends of each range.

use std::vec;
use std::vec::Vec;

use bytemuck::{cast_slice, cast_slice_mut};
use half::bf16;
use rushlight_runtime::internal::ops::fused::MAX_TERMS;

use super::*;
use crate::testing::Random;

/// All the least, all the greatest, a mix of those two, or anything between.
fn values(random: &mut Random, len: usize, [least, most]: [i32; 2], kind: usize) -> Vec<i8> {
    let mut draw = || match kind {
        0 => least,
        1 => most,
        2 => [least, most][random.below(2)],
        _ => least + random.below((most - least + 1) as usize) as i32,
    };
    (0..len).map(|_| draw() as i8).collect()
}

fn run(config: &IntegerConfig, format: Format, a: &[i8], b: &[u8], [m, n, k]: [usize; 3]) -> Vec<i32> {
    const GUARD: i32 = 0x5555_5555;
    let mut prepared = vec![0u32; m * config.row_bytes(k) / 4];
    (config.prepare)(a, cast_slice_mut(&mut prepared));
    let mut sums = vec![GUARD; m * n + PACKED_NR];
    (config.kernel)(&Operands { a: cast_slice(&prepared), b, format, m, n, k }, &mut sums);
    assert_eq!(sums.split_off(m * n), [GUARD; PACKED_NR]);
    sums
}

fn check_int8(config: &IntegerConfig, random: &mut Random, [m, n, k]: [usize; 3], kinds: [usize; 2], range: [i32; 2]) {
    let a = values(random, m * k, [-128, 127], kinds[0]);
    let weights = values(random, n * k, range, kinds[1]);
    let mut b = vec![0; n * k];
    for (index, weight) in weights.iter().enumerate() {
        let (column, step) = (index / k, index % k);
        b[column / PACKED_NR * k * PACKED_NR + step / 4 * 4 * PACKED_NR + column % PACKED_NR * 4 + step % 4] =
            weight.cast_unsigned();
    }
    for (index, &sum) in run(config, Format::Int8, &a, &b, [m, n, k]).iter().enumerate() {
        let terms = a[index / n * k..].iter().zip(&weights[index % n * k..][..k]);
        let exact: i64 = terms.map(|(&a, &b)| (i64::from(a) + i64::from(config.a_offset)) * i64::from(b)).sum();
        assert_eq!(i64::from(sum), exact, "{m} x {n} x {k}, {kinds:?}, at {index}");
    }
}

fn check_int4(config: &IntegerConfig, random: &mut Random, [m, n, k]: [usize; 3], kinds: [usize; 2]) {
    let format = [Format::Int4Bf16, Format::Int4F32][random.below(2)];
    let a = values(random, m * k, [-128, 127], kinds[0]);
    let weights = values(random, n * k, [-8, 7], kinds[1]);
    // Small integers, so that the scaled totals are exact too.
    let scales = values(random, n * k / BLOCK, [-3, 3], 3);
    let mut b = vec![0; n / PACKED_NR * format.panel_bytes(k)];
    for (index, &weight) in weights.iter().enumerate() {
        let (column, step) = (index / k, index % k);
        let block = &mut b[column / PACKED_NR * format.panel_bytes(k) + step / BLOCK * format.block_bytes()..];
        block[step % BLOCK / 8 * 4 * PACKED_NR + column % PACKED_NR * 4 + step % 4] |=
            ((weight + 8) as u8) << (step & 4);
        let scale = f32::from(scales[index / BLOCK]);
        let bytes = match format {
            Format::Int4Bf16 => bf16::from_f32(scale).to_ne_bytes().to_vec(),
            _ => scale.to_ne_bytes().to_vec(),
        };
        block[BLOCK_CODES + column % PACKED_NR * bytes.len()..][..bytes.len()].copy_from_slice(&bytes);
    }
    for (index, &total) in cast_slice::<i32, f32>(&run(config, format, &a, &b, [m, n, k])).iter().enumerate() {
        let term = |step: usize| {
            let at = index % n * k + step;
            i32::from(a[index / n * k + step]) * i32::from(weights[at]) * i32::from(scales[at / BLOCK])
        };
        assert_eq!(total, (0..k).map(term).sum::<i32>() as f32, "{m} x {n} x {k}, {kinds:?}, at {index}");
    }
}

/// Every number of rows with every number of panels, and each pair of kinds of values several times.
fn cases() -> impl Iterator<Item = (usize, usize, [usize; 2])> {
    let shapes = (1..=13).flat_map(|m| (1..=7).map(move |panels| (m, panels * PACKED_NR)));
    shapes.enumerate().map(|(index, (m, n))| (m, n, [index % 4, index / 4 % 4]))
}

fn check_8_bit_sums(config: Option<IntegerConfig>) {
    check_sums_of_weights_in([-128, 127], config);
}

fn check_sums_of_weights_in(range: [i32; 2], config: Option<IntegerConfig>) {
    let config = config.expect("the processor runs it");
    let mut random = Random::new(1);
    for (m, n, kinds) in cases() {
        let k = KR * (1 + random.below(if m == 5 { 70 } else { 5 }));
        check_int8(&config, &mut random, [m, n, k], kinds, range);
    }
    // The longest sums must not overflow.
    for kinds in [[0, 0], [1, 0]] {
        check_int8(&config, &mut random, [1, PACKED_NR, MAX_TERMS], kinds, range);
    }
}

fn check_4_bit_sums(config: Option<IntegerConfig>) {
    let config = config.expect("the processor runs it");
    let mut random = Random::new(2);
    for (m, n, kinds) in cases() {
        let k = BLOCK * (1 + random.below(3));
        check_int4(&config, &mut random, [m, n, k], kinds);
    }
}

#[test]
fn plain_sums_are_exact() {
    check_8_bit_sums(Some(plain::INT8));
    check_4_bit_sums(Some(IntegerConfig::int4(plain::gemm_int4)));
}

#[cfg(x86_simd)]
mod x86 {
    use super::{check_4_bit_sums, check_8_bit_sums};
    use crate::microkernels::x86::{avx2_byte_gemm, avx2_integer_gemm, vnni_gemm};

    #[test]
    #[cfg_attr(not(host_avx2), ignore = "needs AVX2")]
    fn avx2_sums_are_exact() {
        check_8_bit_sums(avx2_integer_gemm::int8());
        super::check_sums_of_weights_in([-64, 64], Some(avx2_byte_gemm::int8()));
        check_4_bit_sums(avx2_integer_gemm::int4());
    }

    #[test]
    #[cfg_attr(not(host_avx_vnni), ignore = "needs AVX-VNNI")]
    fn avx_vnni_sums_are_exact() {
        check_8_bit_sums(vnni_gemm::avx_int8());
        check_4_bit_sums(vnni_gemm::avx_int4());
    }

    #[test]
    #[cfg_attr(not(host_avx512_vnni), ignore = "needs AVX-512 VNNI")]
    fn avx512_vnni_sums_are_exact() {
        check_8_bit_sums(vnni_gemm::avx512_int8());
        check_4_bit_sums(vnni_gemm::avx512_int4());
    }
}

#[cfg(neon)]
mod arm {
    use super::{check_4_bit_sums, check_8_bit_sums};
    use crate::microkernels::arm::{dotprod_gemm, i8mm_gemm, neon_integer_gemm};

    #[test]
    fn neon_sums_are_exact() {
        check_8_bit_sums(neon_integer_gemm::int8());
        check_4_bit_sums(neon_integer_gemm::int4());
    }

    #[test]
    #[cfg_attr(not(all(host_dotprod, feature = "std")), ignore = "needs dotprod")]
    fn dotprod_sums_are_exact() {
        check_8_bit_sums(dotprod_gemm::int8());
        check_4_bit_sums(dotprod_gemm::int4());
    }

    #[test]
    #[cfg_attr(not(all(host_i8mm, feature = "std")), ignore = "needs i8mm")]
    fn i8mm_sums_are_exact() {
        check_8_bit_sums(i8mm_gemm::int8());
    }
}
