//! Values typed on the command line: JSON or Python literals.

use anyhow::{Result, anyhow, bail, ensure};
use rushlight::{DType, MAX_RANK, Meta, OwnedTensor, Scalar};
use serde_json::Value as Json;

use super::{files, syntax};
use crate::{host, names};

/// Parses a literal. Bare words, such as `nan`, `float32`, `uint8:[1, 2]` and paths, become strings.
pub fn parse(text: &str) -> Result<Json> {
    let text = text.trim();
    if files::names_tensor(text) || !text.starts_with(['[', '(', '{', '"', '\'']) {
        return Ok(syntax::word(text));
    }
    syntax::parse(text)
}

pub fn expected(what: &str, json: &Json) -> anyhow::Error {
    let shown = json.to_string();
    let cut = shown.floor_char_boundary(40);
    anyhow!("expected {what}, but got {}{}", &shown[..cut], if cut < shown.len() { "..." } else { "" })
}

pub fn is_none(json: &Json) -> bool {
    json.is_null() || json == "None"
}

pub fn number(json: &Json) -> Result<Scalar> {
    let number = match json {
        Json::Bool(value) => Some(Scalar::Bool(*value)),
        Json::Number(number) if number.is_f64() => number.as_f64().map(Scalar::Float),
        Json::Number(number) => number.as_i64().map(Scalar::Int),
        // JSON has no way to write NaN and the infinities.
        Json::String(word) => word.parse().ok().map(Scalar::Float),
        Json::Object(object) => return object.get("float").map_or(Err(expected("a number", json)), number),
        _ => None,
    };
    number.ok_or_else(|| expected("a number", json))
}

/// A tensor from nested lists, from `DTYPE:LISTS`, or from the file that a string names.
///
/// Bare lists are bool, int64 or float32, as in PyTorch.
pub fn tensor(json: &Json) -> Result<OwnedTensor> {
    match json.as_str() {
        Some(text) if files::names_tensor(text) => files::read(text),
        Some(text) if number(json).is_err() => match text.split_once(':') {
            Some((dtype, lists)) => from_lists(&parse(lists)?, Some(names::dtype(dtype)?)),
            None => Err(expected("nested lists, or a .npy, .npz or .safetensors file", json)),
        },
        _ => from_lists(json, None),
    }
}

fn from_lists(json: &Json, dtype: Option<DType>) -> Result<OwnedTensor> {
    let outermost = std::iter::successors(Some(json), |item| item.as_array()?.first());
    let shape: Vec<usize> = outermost.filter_map(Json::as_array).map(Vec::len).take(MAX_RANK + 1).collect();
    ensure!(shape.len() <= MAX_RANK, "the lists are nested more than {MAX_RANK} deep");
    let mut numbers = Vec::new();
    flatten(json, &shape, &mut numbers)?;

    let dtype = dtype.unwrap_or_else(|| inferred_dtype(&numbers));
    let tensor = host::from_numbers(Meta::new(dtype, &shape)?, numbers.iter().copied())?;
    for (number, stored) in numbers.iter().zip(tensor.bytes().chunks_exact(dtype.size())) {
        let fits = !dtype.is_integer() || host::read_number(dtype, stored).to_f64() == number.to_f64();
        ensure!(fits, "{dtype} can't hold {}", number.to_f64());
    }
    Ok(tensor)
}

fn inferred_dtype(numbers: &[Scalar]) -> DType {
    if numbers.is_empty() || numbers.iter().any(|number| matches!(number, Scalar::Float(_))) {
        DType::F32
    } else if numbers.iter().all(|number| matches!(number, Scalar::Bool(_))) {
        DType::Bool
    } else {
        DType::I64
    }
}

fn flatten(json: &Json, shape: &[usize], numbers: &mut Vec<Scalar>) -> Result<()> {
    match (json, shape) {
        (Json::Array(items), [size, inner @ ..]) if items.len() == *size => {
            items.iter().try_for_each(|item| flatten(item, inner, numbers))
        }
        (Json::Array(_), _) | (_, [_, ..]) => bail!("the nested lists differ in length"),
        _ => number(json).map(|number| numbers.push(number)),
    }
}
