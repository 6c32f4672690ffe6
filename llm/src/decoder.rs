//! The model, and what its cache holds.

use rushlight::{DType, Model, Output, Outputs, Tensor, Value, bf16, f16};

use crate::Result;
use crate::signature::{Positions, Signature};

/// Longer chunks are no quicker, and a program that gives every token's logits needs memory for them all.
const MAX_CHUNK: usize = 256;

pub struct Decoder<'p> {
    model: Model<'p>,
    pub signature: Signature,
    /// The tokens in the cache, or `None` if what it holds is unknown.
    cached: Option<Vec<u32>>,
    logits: Vec<f32>,
}

impl<'p> Decoder<'p> {
    pub fn new(model: Model<'p>) -> Result<Self> {
        let signature = Signature::read(model.program(), model.method())?;
        Ok(Self { model, signature, cached: None, logits: Vec::new() })
    }

    /// How many of the first `tokens` need not be read again.
    ///
    /// A cache is only ever added to. Going back would be wrong for a ring buffer or a recurrent state.
    pub fn reusable(&self, tokens: &[u32]) -> usize {
        let extended = self.cached.as_ref().filter(|cached| cached.len() < tokens.len() && tokens.starts_with(cached));
        extended.filter(|_| self.signature.positions != Positions::None).map_or(0, Vec::len)
    }

    /// The logits of the token after `tokens`, which are a whole text that fits in the window.
    pub fn predict(&mut self, tokens: &[u32]) -> Result<&[f32]> {
        let reused = self.reusable(tokens);
        let mut cached = self.cached.take().unwrap_or_default();
        let chunk_len = match self.signature.positions {
            Positions::None => tokens.len(),
            Positions::First | Positions::Each => self.signature.max_chunk.min(MAX_CHUNK),
        };
        if reused == 0 {
            cached.clear();
            self.model.reset()?;
        }
        for chunk in tokens[reused..].chunks(chunk_len) {
            self.forward(chunk, cached.len())?;
            cached.extend(chunk);
        }
        self.cached = Some(cached);
        Ok(&self.logits)
    }

    fn forward(&mut self, chunk: &[u32], start: usize) -> Result<()> {
        let tokens: Vec<i64> = chunk.iter().copied().map(i64::from).collect();
        let count = if self.signature.positions == Positions::Each { chunk.len() } else { 1 };
        let positions: Vec<i64> = (start as i64..).take(count).collect();
        let tokens = Tensor::new(&tokens, &[1, chunk.len()])?;
        let positions = Tensor::new(&positions, &[count])?;
        let inputs = [Value::Tensor(&tokens), Value::Tensor(&positions)];
        let inputs = if self.signature.positions == Positions::None { &inputs[..1] } else { &inputs };
        let logits = &mut self.logits;
        let count = self.signature.vocabulary;
        Ok(self.model.run_with(inputs, None, |outputs| read_last_row(&outputs, count, logits))??)
    }
}

fn read_last_row(outputs: &Outputs<'_>, len: usize, row: &mut Vec<f32>) -> rushlight::Result<()> {
    let tensor = outputs.tensor(0)?;
    if tensor.device() == rushlight::Device::Cpu {
        return widen_last(&tensor, len, row);
    }
    widen_last(&Output::copies(outputs)?[0].tensor()?.as_tensor(), len, row)
}

fn widen_last(tensor: &Tensor<'_>, len: usize, row: &mut Vec<f32>) -> rushlight::Result<()> {
    let first = tensor.numel().saturating_sub(len);
    row.clear();
    match tensor.dtype() {
        DType::F16 => row.extend(tensor.data::<f16>()?[first..].iter().map(|logit| logit.to_f32())),
        DType::BF16 => row.extend(tensor.data::<bf16>()?[first..].iter().map(|logit| logit.to_f32())),
        _ => row.extend(&tensor.data::<f32>()?[first..]),
    }
    Ok(())
}
