//! How much of one core's peak a float32 `mm` reaches.
//!
//! Each GEMM is timed between two runs of a loop of nothing but fused multiply-adds, so that both see the same clock.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::Instant;

use rushlight::{Context, OwnedTensor, Result, ops};

const ROUNDS: usize = 31;

fn main() -> Result<()> {
    println!("GFLOPS   median   peak      %     best   peak      %");
    let mut scratch = vec![0; 1 << 20];
    for size in [256, 512, 1000, 1024, 2048] {
        // Owned tensors start on cache lines and ask for huge pages, as a model's do.
        let random =
            || OwnedTensor::new(&(0..size * size).map(|_| fastrand::f32() - 0.5).collect::<Vec<_>>(), &[size, size]);
        let (a, b, mut out) = (random()?, random()?, random()?);
        let (a, b, mut out) = (a.as_tensor(), b.as_tensor(), out.as_tensor_mut());
        let (context, flops) = (&mut Context::new().with_scratch(&mut scratch), 2 * size.pow(3));
        let mut rounds = Vec::new();
        for _ in 0..if size > 1024 { ROUNDS / 4 } else { ROUNDS } {
            let (before, start) = (peak_gflops(), Instant::now());
            ops::mm_out(context, &a, &b, &mut out)?;
            let gflops = flops as f64 / start.elapsed().as_secs_f64() / 1e9;
            rounds.push([gflops, before.max(peak_gflops())]);
        }
        let [gflops, peak] = [0, 1].map(|column| {
            let mut values: Vec<f64> = rounds.iter().map(|round| round[column]).collect();
            values.sort_by(f64::total_cmp);
            [values[values.len() / 2], values[values.len() - 1]]
        });
        let cells =
            [0, 1].map(|at| format!("{:8.1} {:6.1} {:6.1}", gflops[at], peak[at], 100.0 * gflops[at] / peak[at]));
        println!("{size:6} {} {}", cells[0], cells[1]);
    }
    Ok(())
}

/// Not a number on a processor for which there is no loop here.
fn peak_gflops() -> f64 {
    const TURNS: usize = 1 << 20;
    let start = Instant::now();
    let flops = multiply_and_add(black_box(TURNS)).map_or(f64::NAN, |lanes| (2 * lanes * TURNS) as f64);
    flops / start.elapsed().as_secs_f64() / 1e9
}

/// Each turn adds to enough sums that none waits for the last turn's. Returns the lanes in all of them.
fn multiply_and_add(turns: usize) -> Option<usize> {
    cfg_select! {
        target_arch = "x86_64" => {
            #[target_feature(enable = "avx2,fma")]
            fn run(turns: usize) -> usize {
                use std::arch::x86_64::{_mm256_fmadd_ps, _mm256_set1_ps};
                let ([a, b], mut sums) = black_box(([_mm256_set1_ps(0.3); 2], [_mm256_set1_ps(0.7); 12]));
                for _ in 0..turns {
                    for sum in &mut sums {
                        *sum = _mm256_fmadd_ps(a, b, *sum);
                    }
                }
                size_of_val(&black_box(sums)) / size_of::<f32>()
            }
            #[target_feature(enable = "avx512f")]
            fn run_avx512(turns: usize) -> usize {
                use std::arch::x86_64::{_mm512_fmadd_ps, _mm512_set1_ps};
                let ([a, b], mut sums) = black_box(([_mm512_set1_ps(0.3); 2], [_mm512_set1_ps(0.7); 24]));
                for _ in 0..turns {
                    for sum in &mut sums {
                        *sum = _mm512_fmadd_ps(a, b, *sum);
                    }
                }
                size_of_val(&black_box(sums)) / size_of::<f32>()
            }
            // The peak is that of the instruction set that the kernels use, which `RUSHLIGHT_MAX_ISA` may cap.
            use rushlight_kernels_portable::internal::Level;
            // SAFETY: a level is enabled only if the processor has its features.
            unsafe {
                if Level::Avx512.is_enabled() { Some(run_avx512(turns)) } else { Level::Avx2.is_enabled().then(|| run(turns)) }
            }
        }
        target_arch = "aarch64" => {
            #[target_feature(enable = "neon")]
            fn run(turns: usize) -> usize {
                use std::arch::aarch64::{vdupq_n_f32, vfmaq_f32};
                let ([a, b], mut sums) = black_box(([vdupq_n_f32(0.3); 2], [vdupq_n_f32(0.7); 24]));
                for _ in 0..turns {
                    for sum in &mut sums {
                        *sum = vfmaq_f32(*sum, a, b);
                    }
                }
                size_of_val(&black_box(sums)) / size_of::<f32>()
            }
            // SAFETY: the processor has the feature.
            std::arch::is_aarch64_feature_detected!("neon").then(|| unsafe { run(turns) })
        }
        _ => {
            let _ = turns;
            None
        }
    }
}
