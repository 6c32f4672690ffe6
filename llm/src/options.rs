//! How one text is generated.

use crate::{Error, Result};

/// When to stop, and how to draw each token.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) max_tokens: usize,
    pub(crate) temperature: f32,
    pub(crate) top_p: f32,
    pub(crate) seed: u64,
    pub(crate) ignore_eos: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// The default [`temperature`](Self::temperature).
    pub const TEMPERATURE: f32 = 0.8;
    /// The default [`top_p`](Self::top_p).
    pub const TOP_P: f32 = 0.9;

    /// The defaults: a seed of 0, and no limit but the context window.
    pub const fn new() -> Self {
        Self { max_tokens: usize::MAX, temperature: Self::TEMPERATURE, top_p: Self::TOP_P, seed: 0, ignore_eos: false }
    }

    /// Stops after this many tokens.
    pub const fn max_tokens(self, max_tokens: usize) -> Self {
        Self { max_tokens, ..self }
    }

    /// Divides the logits by this. At 0 the likeliest token is always taken.
    pub const fn temperature(self, temperature: f32) -> Self {
        Self { temperature, ..self }
    }

    /// Draws from the fewest likeliest tokens whose probabilities add up to this, which is over 0 and at most 1.
    pub const fn top_p(self, top_p: f32) -> Self {
        Self { top_p, ..self }
    }

    /// Starts the random sequence from this. The same seed gives the same text.
    pub const fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Goes on past the model's end tokens.
    pub const fn ignore_eos(self, ignore_eos: bool) -> Self {
        Self { ignore_eos, ..self }
    }

    /// The error that a generator would give for an option that is out of range.
    pub fn check(&self) -> Result<()> {
        let Self { temperature, top_p, .. } = *self;
        if !(temperature >= 0.0 && temperature.is_finite()) {
            let reason = format!("the temperature is {temperature}, but must be finite and at least 0");
            return Err(Error::InvalidArgument(reason));
        }
        if !(top_p > 0.0 && top_p <= 1.0) {
            return Err(Error::InvalidArgument(format!("top-p is {top_p}, but must be over 0 and at most 1")));
        }
        Ok(())
    }
}
