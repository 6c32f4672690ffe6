//! What a program says of itself: how it takes tokens, and its limits.

use rushlight::{DType, Method, Port, Program, Scalar};

use crate::{Error, Result};

/// How `forward` is told where its tokens are in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Positions {
    /// It has no cache, and takes the whole text every time.
    None,
    /// By the position of the first, as `export_llm` writes it.
    First,
    /// By the position of each, as `optimum-executorch` writes it.
    Each,
}

#[derive(Debug)]
pub struct Signature {
    pub positions: Positions,
    /// The most tokens in one call.
    pub max_chunk: usize,
    /// The most tokens in a text.
    pub window: usize,
    pub vocabulary: usize,
    pub end_tokens: Vec<u32>,
}

impl Signature {
    pub fn read(program: &Program<'_>, method: &Method<'_>) -> Result<Self> {
        let inputs: Vec<Port<'_>> = method.inputs().collect();
        let outputs: Vec<Port<'_>> = method.outputs().collect();
        let (Some((positions, max_chunk)), Some(vocabulary)) = (tokens_taken(&inputs), logit_count(&outputs)) else {
            return Err(Error::NotALanguageModel(format!(
                "`{}` is ({}) -> ({}), but must be (int64[1, tokens], int64[1] or int64[tokens]) -> \
                 (float[1, vocabulary] or float[1, tokens, vocabulary])",
                method.name(),
                list(&inputs),
                list(&outputs),
            )));
        };

        let limit = |name| usize::try_from(*constants(program, name).first()?).ok();
        let window = match positions {
            Positions::None => Some(max_chunk),
            Positions::First | Positions::Each => limit("get_max_context_len").or_else(|| limit("get_max_seq_len")),
        };
        let window = window.ok_or_else(|| {
            let reason = "it has no method `get_max_context_len` or `get_max_seq_len` to give the size of its cache";
            Error::NotALanguageModel(reason.into())
        })?;
        let end_tokens = ["get_eos_ids", "get_eos_id"].into_iter().flat_map(|name| constants(program, name));
        let end_tokens = end_tokens.filter_map(|token| token.try_into().ok()).collect();
        Ok(Self { positions, max_chunk, window, vocabulary, end_tokens })
    }
}

fn tokens_taken(inputs: &[Port<'_>]) -> Option<(Positions, usize)> {
    let shape = |port: &Port<'_>| port.meta().filter(|meta| meta.dtype() == DType::I64).map(|it| it.shape().to_vec());
    let (tokens, others) = inputs.split_first()?;
    let [1, max_chunk @ (1..)] = shape(tokens)?[..] else { return None };
    if max_chunk > 1 && !tokens.is_dynamic() {
        return None;
    }
    let positions = match others {
        [] if tokens.is_dynamic() => Positions::None,
        [first] if shape(first)? == [1] => Positions::First,
        [each] if shape(each)? == [max_chunk] && each.is_dynamic() => Positions::Each,
        _ => return None,
    };
    Some((positions, max_chunk))
}

fn logit_count(outputs: &[Port<'_>]) -> Option<usize> {
    let [logits] = outputs else { return None };
    let logits = logits.meta().filter(|meta| matches!(meta.dtype(), DType::F32 | DType::F16 | DType::BF16))?;
    match *logits.shape() {
        [1, count @ (1..)] | [1, _, count @ (1..)] if logits.is_contiguous() => Some(count),
        _ => None,
    }
}

/// The integers that a constant method returns, or none if the program lacks it.
fn constants(program: &Program<'_>, name: &str) -> Vec<i64> {
    let Ok(method) = program.method(name) else { return Vec::new() };
    let integer = |port: Port<'_>| if let Scalar::Int(number) = port.scalar()? { Some(number) } else { None };
    method.outputs().filter_map(integer).collect()
}

fn list(ports: &[Port<'_>]) -> String {
    ports.iter().map(Port::to_string).collect::<Vec<_>>().join(", ")
}
