//! The portable loops against the layers' definitions. `.ci/firmware` runs the same cases on the assembly, under QEMU.

mod cases;

use rushlight_kernels_micro::{Axis, Convolution, Error, Output, Portable, Scale, Window};

#[test]
fn random_layers_agree_with_their_definitions() {
    for (name, case) in cases::all::<Portable>() {
        for seed in 0..cases::SEEDS {
            assert!(case(&mut cases::Random::new(seed)), "{name} is wrong with seed {seed}");
        }
    }
}

#[test]
fn buffers_that_are_too_short_are_an_error() {
    let plan = Convolution {
        window: Window { images: 1, rows: Axis::pointwise(1), columns: Axis::pointwise(2), channels: 4 },
        channels: 4,
        groups: 1,
        input_zero_point: 0,
        output: Output { zero_point: 0, least: -128, most: 127 },
    };
    let words = [0u32; 16];
    let weights: &[u8] = bytemuck::cast_slice(&words);
    let run =
        |weights, inputs, outputs| plan.run::<Portable>(weights, &vec![0; inputs], &mut vec![0; outputs], &mut []);
    assert_eq!(run(weights, 8, 8), Ok(()));
    assert_eq!([run(&weights[..60], 8, 8), run(weights, 7, 8), run(weights, 8, 7)], [Err(Error); 3]);
}

#[test]
fn a_real_scale_gets_31_significant_bits() {
    assert_eq!(Scale::nearest(0.75 / 1024.0), Scale { multiplier: 3 << 29, shift: -10 });
    assert_eq!(Scale::nearest(1.0 - 1e-12), Scale { multiplier: 1 << 30, shift: 1 });
    assert_eq!(Scale::nearest(0.0).apply(i32::MAX), 0);
}
