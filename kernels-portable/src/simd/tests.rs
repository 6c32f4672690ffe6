use std::vec;
use std::vec::Vec;

use bytemuck::cast;
use half::{bf16, f16};

use super::*;
use crate::testing::Random;

#[test]
fn nonzero_bits_sees_every_byte_value_in_every_place() {
    for place in 0..64 {
        for value in 0..=255 {
            let mut bytes = [0; 64];
            bytes[63 - place] = 0x80;
            bytes[place] = value;
            let want = u64::from(value != 0) << place | 1 << (63 - place);
            assert_eq!(Plain.nonzero_bits(&bytes), want);
            assert_eq!(with_isa!(isa => isa.nonzero_bits(&bytes)), want);
        }
    }
}

#[test]
fn shuffle_picks_from_the_whole_table_in_both_halves() {
    let table = core::array::from_fn(|i| 100 + i as u8);
    let picks = core::array::from_fn(|i| (i * 7 + i / 16) as u8 % 16);
    let want = picks.map(|pick| 100 + pick);
    assert_eq!(Plain.shuffle(&table, &picks), want);
    assert_eq!(with_isa!(isa => isa.shuffle(&table, &picks)), want);
}

#[test]
fn integer_lanes_agree_with_the_plain_ones() {
    fn results(isa: impl Isa, width: usize, a: [u8; 32], b: [u8; 32]) -> [[u8; 32]; 4] {
        let (a, b) = (cast(a), cast(b));
        let greater = isa.greater(width, a, b);
        [isa.equal(width, a, b), greater, isa.subtract(width, a, b), isa.select(greater, a, b)].map(cast)
    }
    assert_eq!(results(Plain, 2, [1; 32], [0xff; 32]), [[0; 32], [0xff; 32], cast([0x0102_u16; 16]), [1; 32]]);
    let mut random = Random::new(2);
    for width in [1, 2, 4, 8].repeat(50) {
        let a: [u8; 32] = core::array::from_fn(|_| random.bits() as u8);
        let b = a.map(|byte| if random.below(5) == 0 { random.bits() as u8 } else { byte });
        assert_eq!(with_isa!(isa => results(isa, width, a, b)), results(Plain, width, a, b));
    }
}

#[test]
fn mul_add_multiplies_the_first_two() {
    assert_eq!(Plain.mul_add(2.0, 3.0, 4.0), 10.0);
    assert_eq!(with_isa!(isa => isa.mul_add(2.0, 3.0, 4.0)), 10.0);
}

fn assert_converts_like<H: Half>(to_f32: fn(H) -> f32, from_f32: fn(f32) -> H) {
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    // One short of all values, to leave a tail.
    let halves: Vec<H> = (1..=u16::MAX).map(cast).collect();
    let mut wide = vec![0.0; halves.len()];
    H::widen_slice(&halves, &mut wide);
    assert!(halves.iter().zip(&wide).all(|(&half, &wide)| same(to_f32(half), wide)));
    assert!(halves.iter().all(|&half| same(to_f32(half), H::widen(Plain, [half; 8])[7])));

    // Ties of both formats, and their neighbours.
    for nudge in [0, 0xfff, 0x1000, 0x1001, 0x7fff, 0x8000, 0x8001] {
        let values: Vec<f32> = wide.iter().map(|value| f32::from_bits(value.to_bits() | nudge)).collect();
        let mut narrow = vec![H::zeroed(); values.len()];
        H::narrow_slice(&values, &mut narrow);
        for (&value, &narrow) in values.iter().zip(&narrow) {
            let want = to_f32(from_f32(value));
            assert!(same(to_f32(narrow), want) && same(to_f32(H::narrow(Plain, [value; 8])[0]), want), "{value}");
        }
    }
}

#[test]
fn halves_convert_as_the_half_crate_does() {
    assert_converts_like(f16::to_f32, f16::from_f32);
    assert_converts_like(bf16::to_f32, bf16::from_f32);
}

#[test]
fn truncate_is_the_saturating_cast() {
    for x in [0.0, 0.9, 1.5, 2147483520.0, 2147483648.0, 1e30, f32::INFINITY, f32::NAN] {
        assert_eq!([truncate(x), truncate(-x)], [x as i32, -x as i32]);
    }
}

#[test]
fn pairs_are_unzipped_zipped_and_reversed() {
    let pairs = [[0, 1, 2, 3, 4, 5, 6, 7], [8, 9, 10, 11, 12, 13, 14, 15]];
    let parts = [[0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]];
    let want = (parts, pairs, [7, 6, 5, 4, 3, 2, 1, 0]);
    assert_eq!((Plain.unzip(pairs), Plain.zip(parts), Plain.reverse(pairs[0])), want);
    assert_eq!(with_isa!(isa => (isa.unzip(pairs), isa.zip(parts), isa.reverse(pairs[0]))), want);
}
