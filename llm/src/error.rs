//! What can go wrong.

use std::fmt;
use std::path::PathBuf;

use rushlight::ModelError;

/// This crate's result.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a generator could not be made, or could not go on.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The program failed to load or to run.
    Model(ModelError),
    /// One of the tokenizer's files is missing or damaged.
    File {
        /// Which.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The program is not a language model. The text shows its signature.
    NotALanguageModel(String),
    /// The tokenizer is not this model's, or it failed.
    Tokenizer(String),
    /// There is no chat template, or it failed.
    Template(String),
    /// The prompt, or the conversation so far, does not fit in the context window.
    PromptTooLong {
        /// Its length.
        tokens: usize,
        /// The most that fit.
        window: usize,
    },
    /// The prompt is empty, or an option is out of range.
    InvalidArgument(String),
    /// The model gave logits that no token can be drawn from.
    Logits,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(error) => error.fmt(f),
            Self::File { path, reason } => write!(f, "{}: {reason}", path.display()),
            Self::NotALanguageModel(reason) => write!(f, "the program is not a language model: {reason}"),
            Self::Tokenizer(reason) | Self::Template(reason) | Self::InvalidArgument(reason) => f.write_str(reason),
            Self::PromptTooLong { tokens, window } => {
                write!(f, "the prompt has {tokens} tokens, but the model's context window holds {window}")
            }
            Self::Logits => f.write_str("the model's logits are NaN or infinite"),
        }
    }
}

impl std::error::Error for Error {}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}

impl From<rushlight::Error> for Error {
    fn from(error: rushlight::Error) -> Self {
        Self::Model(error.into())
    }
}
