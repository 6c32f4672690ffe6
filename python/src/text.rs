//! Text generation, a token at a time.

use std::path::PathBuf;

use pyo3::prelude::*;
use rushlight_llm::{Options, Tokenizer};

use crate::calls::{Exclusive, guarded};
use crate::error::{InvalidArgumentError, OrRaise};
use crate::model::Settings;

struct State {
    generator: rushlight_llm::Generator<'static>,
    /// The number of the text that was started last.
    text: u64,
}

#[pyclass(frozen, module = "rushlight._native")]
pub struct Generator {
    state: Exclusive<State>,
    #[pyo3(get)]
    context_window: usize,
}

#[pymethods]
impl Generator {
    #[new]
    fn new(py: Python<'_>, settings: &Bound<'_, PyAny>, tokenizer: &Bound<'_, PyAny>) -> PyResult<Self> {
        guarded(|| {
            let settings: Settings = settings.extract()?;
            let tokenizer: PathBuf = tokenizer.extract()?;
            let generator = py.detach(|| {
                let tokenizer = Tokenizer::open(tokenizer).or_raise()?;
                rushlight_llm::Generator::new(settings.load()?.0, tokenizer).or_raise()
            })?;
            Ok(Self { context_window: generator.context_window(), state: Exclusive::new(State { generator, text: 0 }) })
        })
    }

    /// Starts a text, and returns its number.
    fn start(
        &self,
        py: Python<'_>,
        prompt: &str,
        is_chat: bool,
        max_tokens: Option<usize>,
        temperature: Option<f32>,
        top_p: Option<f32>,
        seed: u64,
        ignore_eos: bool,
    ) -> PyResult<u64> {
        let options = Options::new()
            .max_tokens(max_tokens.unwrap_or(usize::MAX))
            .temperature(temperature.unwrap_or(Options::TEMPERATURE))
            .top_p(top_p.unwrap_or(Options::TOP_P))
            .seed(seed)
            .ignore_eos(ignore_eos);
        self.with(py, |State { generator, text }| {
            if is_chat { generator.chat(prompt, &options) } else { generator.generate(prompt, &options) }.or_raise()?;
            *text += 1;
            Ok(*text)
        })
    }

    /// What the next token adds to that text, or `None` at its end.
    fn advance(&self, py: Python<'_>, text: u64) -> PyResult<Option<String>> {
        self.with(py, |state| {
            if state.text != text {
                return Err(InvalidArgumentError::new_err("the generator has started another text"));
            }
            state.generator.next_token().transpose().or_raise()
        })
    }

    fn new_conversation(&self, py: Python<'_>, system_prompt: Option<&str>) -> PyResult<()> {
        self.with(py, |state| {
            state.generator.new_conversation(system_prompt);
            Ok(())
        })
    }
}

impl Generator {
    fn with<R: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> PyResult<R> + Send) -> PyResult<R> {
        guarded(|| self.state.with(py, work))
    }
}
