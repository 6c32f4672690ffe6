//! Runs every tiling on the layers of common networks. It checks the results, and prints the times that the model in
//! `cost.rs` is to predict.

use std::f64::consts::FRAC_1_SQRT_2;
use std::thread;
use std::time::Instant;

use half::f16;
use rushlight_runtime::internal::Accelerator;
use rushlight_runtime::internal::ops::fused::{self, ElementwiseOp, ExpressionStep};
use rushlight_runtime::{DType, Result};

use super::convolution::{Convolution, Operand};
use super::implicit::{launch_with, shape};
use super::tile::Math;
use super::tiling::Tiling;
use crate::elementwise::expression::Expression;
use crate::launch::Call;
use crate::layout::image::{Dims, Geometry};
use crate::{Buffer, Gpu};

/// The most elements in a tensor.
const CAPACITY: usize = 32 * 256 * 56 * 56;
const LAUNCHES: u32 = 8;
const GELU: ExpressionStep =
    ExpressionStep { op: ElementwiseOp::Gelu, a: fused::Operand::Input(0), b: fused::Operand::Input(0) };

/// A square, padded convolution of channels-last tensors.
#[derive(Clone, Copy, Debug)]
struct Layer {
    batch: usize,
    side: usize,
    channels: usize,
    filters: usize,
    taps: usize,
    stride: usize,
}

fn layers(dtype: DType) -> Vec<Layer> {
    // Every tile overhangs this one both ways.
    let mut layers = vec![Layer { batch: 3, side: 10, channels: 64, filters: 264, taps: 3, stride: 1 }];
    for batch in if dtype == DType::F16 { &[1, 4, 32][..] } else { &[1, 8] }.iter().copied() {
        layers.push(Layer { batch, side: 224, channels: 3, filters: 64, taps: 7, stride: 2 });
        layers.push(Layer { batch, side: 56, channels: 128, filters: 128, taps: 3, stride: 2 });
        for (side, width) in [(56, 64), (28, 128), (14, 256), (7, 512)] {
            for (channels, filters, taps) in [(4 * width, width, 1), (width, width, 3), (width, 4 * width, 1)] {
                layers.push(Layer { batch, side, channels, filters, taps, stride: 1 });
            }
        }
    }
    for batch in if dtype == DType::F16 { &[1, 128, 512, 1576, 2048, 6000][..] } else { &[128, 2048] }.iter().copied() {
        for (channels, filters) in [(768, 768), (768, 2304), (768, 3072), (3072, 768), (384, 1536)] {
            layers.push(Layer { batch, side: 1, channels, filters, taps: 1, stride: 1 });
        }
    }
    layers
}

impl Layer {
    fn geometry(&self) -> Geometry {
        let Self { side, taps, stride, .. } = *self;
        Geometry { size: side, out_size: side / stride, taps, stride, padding: taps / 2, ..Geometry::POINT }
    }

    /// Every operand starts at the start of `values`. A layer that widens has a residual or a GELU, as in a
    /// ResNet or a transformer.
    fn convolution(&self, dtype: DType, values: &Buffer, out: &Buffer) -> Convolution {
        let operand = |buffer: &Buffer, outer: usize, channels: usize, side: usize| Operand {
            address: buffer.address(),
            dims: Dims {
                sizes: [outer, channels, side, side],
                strides: [side * side * channels, 1, side * channels, channels],
            },
        };
        let out_side = self.geometry().out_size;
        Convolution {
            dtype,
            input: operand(values, self.batch, self.channels, self.side),
            weight: operand(values, self.filters, self.channels, self.taps),
            weight_group_stride: 0,
            groups: 1,
            geometry: [self.geometry(); 2],
            bias: Some(values.address()),
            residual: self.has_residual().then(|| operand(values, self.batch, self.filters, out_side)),
            activation: if self.has_gelu() { Expression::new(&[GELU], &[]) } else { Expression::identity() },
            out: operand(out, self.batch, self.filters, out_side),
        }
    }

    fn has_gelu(&self) -> bool {
        self.side == 1 && self.filters == 4 * self.channels
    }

    fn has_residual(&self) -> bool {
        self.side > 1 && self.filters == 4 * self.channels
    }

    /// An element of the output, in float64.
    fn expected(&self, values: &[f32], index: usize) -> f64 {
        let Geometry { out_size, padding, .. } = self.geometry();
        let (pixel, filter) = (index / self.filters, index % self.filters);
        let k = self.taps * self.taps * self.channels;
        let mut sum = f64::from(values[filter]) + if self.has_residual() { f64::from(values[index]) } else { 0.0 };
        for tap in 0..self.taps * self.taps {
            let y = (pixel / out_size % out_size * self.stride + tap / self.taps).wrapping_sub(padding);
            let x = (pixel % out_size * self.stride + tap % self.taps).wrapping_sub(padding);
            if y < self.side && x < self.side {
                let input = &values[((pixel / out_size / out_size * self.side + y) * self.side + x) * self.channels..];
                let weight = &values[filter * k + tap * self.channels..][..self.channels];
                sum += input.iter().zip(weight).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
            }
        }
        if self.has_gelu() { sum / 2.0 * (1.0 + libm::erf(sum * FRAC_1_SQRT_2)) } else { sum }
    }
}

fn sweep(dtype: DType, math: Math, tolerance: f64) -> Result<()> {
    let gpu = &Gpu::open(0)?;
    if math == Math::Wgmma && gpu.card().architecture != 90 {
        return Ok(());
    }
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state as f32 / u32::MAX as f32 * 1.9 - 0.95
    };
    // The period is a prime, so no two rows are alike.
    let period: Vec<f32> = (0..1_000_003).map(|_| random()).collect();
    let halves: Vec<f16> = period.iter().copied().map(f16::from_f32).collect();
    let copies = CAPACITY.div_ceil(period.len());
    let (values, on_gpu) = if dtype == DType::F16 {
        (
            halves.iter().map(|half| half.to_f32()).collect::<Vec<_>>().repeat(copies),
            gpu.upload(&halves.repeat(copies))?,
        )
    } else {
        (period.repeat(copies), gpu.upload(&period.repeat(copies))?)
    };
    let mut out = gpu.allocate(on_gpu.len())?;
    let layers = layers(dtype);
    compile_in_parallel(&layers.iter().map(|layer| layer.convolution(dtype, &on_gpu, &out)).collect::<Vec<_>>(), math)?;

    let recorder = gpu.recorder()?;
    let mut worst = 0f64;
    for layer in layers {
        let convolution = layer.convolution(dtype, &on_gpu, &out);
        let shape = shape(&convolution);
        let count = shape.m * shape.n;
        let start = count.saturating_sub(3000);
        let samples: Vec<_> = (start..count).step_by(47).map(|index| (index, layer.expected(&values, index))).collect();
        let chosen = Tiling::choose(&shape, Math::choose(dtype, gpu.card(), false), gpu.card());
        println!("{layer:?} {dtype} m {} n {} k_tiles {} chosen {chosen:?}", shape.m, shape.n, shape.k_tiles);
        for tiling in Tiling::candidates(&shape, math, gpu.card()) {
            gpu.fill(&mut out, 0xff)?;
            let launch = |_| launch_with(&mut Call::new(&recorder.context())?, &convolution, &tiling);
            let graph = recorder.record(|| (0..LAUNCHES).try_for_each(launch))?.unwrap();
            let mut least = f64::INFINITY;
            for _ in 0..3 {
                let began = Instant::now();
                (0..2).try_for_each(|_| gpu.replay(&graph))?;
                gpu.finish()?;
                least = least.min(began.elapsed().as_secs_f64() * 1e6 / f64::from(2 * LAUNCHES));
            }
            let mut bytes = vec![0u8; (count - start) * dtype.size()];
            gpu.read(&out, start * dtype.size(), &mut bytes)?;
            let found = |index: usize| match bytes[(index - start) * dtype.size()..][..dtype.size()] {
                [a, b, c, d] => f64::from(f32::from_le_bytes([a, b, c, d])),
                [a, b] => f16::from_le_bytes([a, b]).to_f64(),
                _ => unreachable!(),
            };
            let error: f64 = samples.iter().map(|&(index, expected)| (found(index) - expected).powi(2)).sum();
            let error = (error / samples.iter().map(|(_, expected)| expected.powi(2)).sum::<f64>()).sqrt();
            println!("    {least:.2} us, error {error:.2e}, {tiling:?}");
            worst = if error.is_nan() { f64::INFINITY } else { worst.max(error) };
        }
    }
    assert!(worst < tolerance, "the relative error reached {worst}");
    Ok(())
}

/// Fills the kernel cache.
fn compile_in_parallel(convolutions: &[Convolution], math: Math) -> Result<()> {
    let compile = |worker: usize, workers: usize| {
        let recorder = Gpu::open(0)?.recorder()?;
        for convolution in convolutions {
            for tiling in Tiling::candidates(&shape(convolution), math, recorder.card()) {
                let position = math.tiles(recorder.card()).position(|tile| tile == tiling.tile).unwrap();
                if (4 * position + 2 * usize::from(tiling.uses_tma) + usize::from(tiling.splits > 1) + position / 4)
                    % workers
                    == worker
                    && tiling.splits <= 3
                {
                    recorder.record(|| launch_with(&mut Call::new(&recorder.context())?, convolution, &tiling))?;
                }
            }
        }
        Ok(())
    };
    let workers = thread::available_parallelism().unwrap().get();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|worker| scope.spawn(move || compile(worker, workers))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn float16_by_wgmma() -> Result<()> {
    sweep(DType::F16, Math::Wgmma, 5e-4)
}

#[test]
#[ignore = "needs a GPU"]
fn float16_by_mma() -> Result<()> {
    sweep(DType::F16, Math::Mma, 5e-4)
}

#[test]
#[ignore = "needs a GPU"]
fn float32_by_fma() -> Result<()> {
    sweep(DType::F32, Math::Fma, 3e-6)
}

#[test]
#[ignore = "needs a GPU"]
fn float32_by_tf32x3() -> Result<()> {
    sweep(DType::F32, Math::Tf32x3, 3e-6)
}
