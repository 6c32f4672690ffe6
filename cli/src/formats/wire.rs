//! Tensors in the batch protocol's JSON.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rushlight::internal::call::OutSpec;
use rushlight::{Meta, OwnedTensor, Tensor};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::names::dtype;

#[derive(Deserialize)]
struct WireTensor {
    dtype: String,
    shape: Vec<usize>,
    dim_order: Option<Vec<u8>>,
    data: String,
}

#[derive(Deserialize)]
struct WireOutSpec {
    dtype: Option<String>,
    dim_order: Option<Vec<u8>>,
    capacity: Option<usize>,
}

pub fn decode_tensor(json: &Json) -> Result<OwnedTensor> {
    let wire = WireTensor::deserialize(json)?;
    let meta = Meta::new(dtype(&wire.dtype)?, &wire.shape)?;
    let meta = wire.dim_order.map_or(Ok(meta), |order| meta.with_dim_order(&order))?;
    let data = BASE64_STANDARD.decode(wire.data)?;
    ensure!(data.len() == meta.nbytes(), "{meta} needs {} bytes of data, but has {}", meta.nbytes(), data.len());
    let mut tensor = OwnedTensor::zeros(meta)?;
    tensor.bytes_mut().copy_from_slice(&data);
    Ok(tensor)
}

pub fn decode_out_spec(json: &Json) -> Result<OutSpec> {
    let WireOutSpec { dtype: name, dim_order, capacity } = WireOutSpec::deserialize(json)?;
    Ok(OutSpec { dtype: name.as_deref().map(dtype).transpose()?, dim_order, capacity })
}

pub fn encode_tensor(tensor: &Tensor<'_>) -> Result<Json> {
    let mut json = json!({"dtype": tensor.dtype().name(), "shape": tensor.shape(), "dim_order": tensor.dim_order()});
    let mut text = String::new();
    text.try_reserve_exact(tensor.nbytes().div_ceil(3) * 4).context("the result is too large to print")?;
    BASE64_STANDARD.encode_string(tensor.bytes(), &mut text);
    // `json!` would copy it.
    json["data"] = text.into();
    Ok(json)
}
