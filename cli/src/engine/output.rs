//! A call's results.

use anyhow::Result;
use rushlight::OwnedTensor;
use serde_json::Value as Json;

use crate::formats::wire::encode_tensor;

/// An argument that the operator wrote. A number comes as a 0-d tensor.
pub struct Output {
    pub name: &'static str,
    pub is_list: bool,
    pub tensors: Vec<OwnedTensor>,
}

impl Output {
    /// Each tensor under its own name: `out`, or `out0`, `out1` and so on in a list.
    pub fn labelled(&self) -> impl Iterator<Item = (String, &OwnedTensor)> {
        let label = |index| if self.is_list { format!("{}{index}", self.name) } else { self.name.to_owned() };
        self.tensors.iter().enumerate().map(move |(index, tensor)| (label(index), tensor))
    }
}

/// An object with a tensor, or a list of them, under each output's name.
pub fn encode_outputs(outputs: &[Output]) -> Result<Json> {
    let encode = |output: &Output| {
        let mut tensors = output.tensors.iter().map(|tensor| encode_tensor(&tensor.as_tensor()));
        let json = if output.is_list { tensors.collect() } else { tensors.next().unwrap_or(Ok(Json::Null)) };
        Ok((output.name.to_owned(), json?))
    };
    outputs.iter().map(encode).collect()
}
