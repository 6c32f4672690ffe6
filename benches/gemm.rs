//! How much of one core's peak a float32 `mm` reaches.
//!
//! Each GEMM is timed between two runs of a loop of nothing but fused multiply-adds, so that both see the same clock.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::Instant;

use rushlight::{Context, OwnedTensor, Result, ops};

const SIZES: [usize; 5] = [256, 512, 1000, 1024, 2048];
const ROUNDS: usize = 31;

/// Any numbers on the command line replace the default sizes.
fn main() -> Result<()> {
    let mut sizes: Vec<usize> = std::env::args().skip(1).filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() {
        sizes.extend(SIZES);
    }
    println!("GFLOPS   median   peak      %     best   peak      %");
    sizes.into_iter().try_for_each(measure)
}

fn measure(size: usize) -> Result<()> {
    // Owned tensors start on cache lines and ask for huge pages, as a model's do.
    let random =
        || OwnedTensor::new(&(0..size * size).map(|_| fastrand::f32() - 0.5).collect::<Vec<_>>(), &[size, size]);
    let (a, b, mut c) = (random()?, random()?, random()?);
    let mut scratch = vec![0; 1 << 20];
    let mut context = Context::new().with_scratch(&mut scratch);
    let mut rates = Vec::new();
    let mut peaks = Vec::new();
    for _ in 0..if size > 1024 { ROUNDS / 4 } else { ROUNDS } {
        let peak_before = peak_gflops();
        let start = Instant::now();
        ops::mm_out(&mut context, &a.as_tensor(), &b.as_tensor(), &mut c.as_tensor_mut())?;
        rates.push(2.0 * (size as f64).powi(3) / start.elapsed().as_secs_f64() / 1e9);
        peaks.push(peak_before.max(peak_gflops()));
    }
    check(a.data()?, b.data()?, c.data()?, size);

    rates.sort_by(f64::total_cmp);
    peaks.sort_by(f64::total_cmp);
    let cells =
        |rank: usize| format!("{:8.1} {:6.1} {:6.1}", rates[rank], peaks[rank], 100.0 * rates[rank] / peaks[rank]);
    println!("{size:6} {} {}", cells(rates.len() / 2), cells(rates.len() - 1));
    Ok(())
}

/// Compares one element in each row of the last timed result with float64.
fn check(a: &[f32], b: &[f32], c: &[f32], size: usize) {
    for row in 0..size {
        let column = fastrand::usize(..size);
        let exact: f64 = (0..size).map(|k| f64::from(a[row * size + k]) * f64::from(b[k * size + column])).sum();
        let got = f64::from(c[row * size + column]);
        assert!((got - exact).abs() < 1e-6 * size as f64, "C[{row}, {column}] is {got}, not {exact}");
    }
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
