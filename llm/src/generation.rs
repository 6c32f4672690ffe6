//! What a generator has made from one prompt.

use std::time::Duration;

/// Why a text ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The model gave one of its end tokens.
    EndToken,
    /// It reached [`max_tokens`](crate::Options::max_tokens).
    MaxTokens,
    /// The context window is full.
    WindowFull,
}

/// A text as far as it has got.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Generation {
    /// All the text that has been given out. It has no special tokens.
    pub text: String,
    /// The prompt. In a conversation it includes the earlier turns.
    pub prompt_tokens: Vec<u32>,
    /// How many of the prompt's tokens were in the cache already.
    pub cached_tokens: usize,
    /// Every token drawn, an end token included.
    pub tokens: Vec<u32>,
    /// Why the text ended. It is `None` until then, and after an error.
    pub stop: Option<Stop>,
    /// The time to the first token.
    pub prefill_time: Duration,
    /// The time taken by all the later tokens.
    pub decode_time: Duration,
}

impl Generation {
    /// The prompt and the text after it, as tokens.
    pub(crate) fn context(&self) -> Vec<u32> {
        let len = self.tokens.len() - usize::from(self.stop == Some(Stop::EndToken));
        [&self.prompt_tokens[..], &self.tokens[..len]].concat()
    }
}
