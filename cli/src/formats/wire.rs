//! Tensors in the batch protocol's JSON.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rushlight::{Meta, OwnedTensor, Tensor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::arguments::{OutSpec, dtype};
use crate::engine::Output;
use crate::host;

#[derive(Deserialize, Serialize)]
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
    let mut tensor = host::zeros(meta)?;
    tensor.bytes_mut().copy_from_slice(&data);
    Ok(tensor)
}

pub fn decode_out_spec(json: &Json) -> Result<OutSpec> {
    let WireOutSpec { dtype: name, dim_order, capacity } = WireOutSpec::deserialize(json)?;
    Ok(OutSpec { dtype: name.as_deref().map(dtype).transpose()?, dim_order, capacity })
}

pub fn encode_tensor(tensor: &Tensor<'_>) -> Json {
    json!(WireTensor {
        dtype: tensor.dtype().name().into(),
        shape: tensor.shape().into(),
        dim_order: Some(tensor.dim_order().into()),
        data: BASE64_STANDARD.encode(tensor.bytes()),
    })
}

/// An object with a tensor, or a list of them, under each output's name.
pub fn encode_outputs(outputs: &[Output]) -> Json {
    let encode = |output: &Output| {
        let mut tensors = output.tensors.iter().map(|tensor| encode_tensor(&tensor.as_tensor()));
        (output.name.to_owned(), if output.is_list { tensors.collect() } else { tensors.next().unwrap_or_default() })
    };
    Json::Object(outputs.iter().map(encode).collect::<Map<_, _>>())
}
