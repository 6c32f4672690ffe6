//! Text generation with the language models that ExecuTorch's `export_llm` and `optimum-executorch` write.
//!
//! ```no_run
//! use rushlight_llm::{Generator, Options};
//!
//! let mut generator = Generator::open("smollm2/model.pte", "smollm2/tokenizer.json")?;
//! for text in generator.chat("What is a rushlight?", &Options::new().max_tokens(100))? {
//!     print!("{}", text?);
//! }
//! # Ok::<(), rushlight_llm::Error>(())
//! ```

mod decoder;
mod error;
mod generation;
mod generator;
mod options;
mod sampler;
mod signature;
mod template;
mod tokenizer;

pub use error::{Error, Result};
pub use generation::{Generation, Stop};
pub use generator::Generator;
pub use options::Options;
pub use tokenizer::Tokenizer;

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/language-models.md")]
struct Manual;
