//! A model's folder: its manifest, and its samples' inputs and expected outputs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rushlight::{Meta, OwnedTensor, Scalar};
use rushlight_cli::formats::npy;
use rushlight_cli::host::{from_numbers, read_number};
use rushlight_compile::Port;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Manifest {
    /// Each sample's folder, and the method that it is for.
    samples: BTreeMap<String, String>,
    pub data: Option<String>,
    /// Whether a sample goes on from the state that the one before left.
    #[serde(default)]
    pub stateful: bool,
    #[serde(default)]
    rtol: f64,
    #[serde(default)]
    atol: f64,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("manifest.json");
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| path.display().to_string())
    }

    /// The samples in the order of their numbers, in runs that are for one method.
    pub fn turns(&self) -> Vec<(&str, Vec<&str>)> {
        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_by_key(|&(sample, _)| (sample.len(), sample));
        let turns = samples.chunk_by(|a, b| a.1 == b.1);
        turns.map(|turn| (turn[0].1.as_str(), turn.iter().map(|(sample, _)| sample.as_str()).collect())).collect()
    }

    /// Fails unless floats are within the tolerance and all else is equal. Gives whether the floats are equal too.
    pub fn compare(&self, sample: &Path, port: &Port, got: &OwnedTensor) -> Result<bool> {
        let want = read(sample, port)?;
        let mut is_exact = true;
        for (index, (got, want)) in real_numbers(port, got).zip(numbers(&want)).enumerate() {
            let (got_float, want_float) = (got.to_f64(), want.to_f64());
            let is_equal = match want {
                Scalar::Float(_) => got_float == want_float || got_float.is_nan() && want_float.is_nan(),
                _ => got.to_i64() == want.to_i64(),
            };
            let allowed = self.atol + self.rtol * want_float.abs();
            let is_near =
                matches!(want, Scalar::Float(_)) && want_float.is_finite() && (got_float - want_float).abs() <= allowed;
            ensure!(
                is_equal || is_near,
                "{}: item {index} of {} is {got:?}, not {want:?}",
                sample.display(),
                port.name()
            );
            is_exact &= is_equal;
        }
        Ok(is_exact)
    }
}

fn read(sample: &Path, port: &Port) -> Result<OwnedTensor> {
    let path = sample.join(format!("{}.npy", port.name()));
    let read = || {
        let file = fs::read(&path)?;
        let tensor = npy::read(file.as_slice(), file.len() as u64)?;
        ensure!(tensor.shape() == port.meta().shape(), "is {}, but the model has {}", *tensor, port.meta());
        Ok(tensor)
    };
    read().with_context(|| path.display().to_string())
}

fn numbers(tensor: &OwnedTensor) -> impl Iterator<Item = Scalar> {
    let dtype = tensor.dtype().real();
    tensor.bytes().chunks_exact(dtype.size()).map(move |bytes| read_number(dtype, bytes))
}

/// An output's numbers, dequantized if the compiler made it int8.
fn real_numbers(port: &Port, tensor: &OwnedTensor) -> impl Iterator<Item = Scalar> {
    numbers(tensor).map(|number| match port.quantization() {
        Some((scale, zero_point)) => ((number.to_i64() - i64::from(zero_point)) as f32 * scale).into(),
        None => number,
    })
}

/// A sample's input, as the model takes it.
pub fn input(sample: &Path, port: &Port) -> Result<OwnedTensor> {
    let mut tensor = read(sample, port)?;
    let meta = Meta::new(port.meta().dtype(), port.meta().shape())?;
    if let Some((scale, zero_point)) = port.quantization() {
        let quantize = |real: Scalar| (real.to_f64() as f32 * scale.recip()).round_ties_even() + f32::from(zero_point);
        tensor = from_numbers(meta, numbers(&tensor).map(|real| (quantize(real) as i8).into()))?;
    } else if tensor.dtype() != meta.dtype() {
        tensor = from_numbers(meta, numbers(&tensor))?;
    }
    Ok(OwnedTensor::reordered(&tensor.as_tensor(), port.meta().dim_order())?)
}
