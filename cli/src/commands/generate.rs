//! `rushlight generate`

use std::io::{BufRead, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rushlight::{Model, Program, ThreadPool};
use rushlight_llm::{Error, Generator, Stop, Tokenizer};

use super::options::{ProgramFiles, RunOptions};
use crate::engine::device::Backend;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    files: ProgramFiles,
    /// The model's tokenizer.json [default: the one beside the program]
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The text to continue, or with --chat the message to answer
    #[arg(long, value_name = "TEXT", required_unless_present = "chat", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Apply the chat template found beside the tokenizer. With no prompt, answer each line of standard input
    #[arg(long)]
    chat: bool,
    /// The system prompt, in place of the template's own
    #[arg(long, value_name = "TEXT", requires = "chat", allow_hyphen_values = true)]
    system: Option<String>,
    /// End a text after this many tokens [default: when the context window is full]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Divide the logits by this; 0 always takes the likeliest token
    #[arg(long, value_name = "T", default_value_t = rushlight_llm::Options::TEMPERATURE, allow_negative_numbers = true)]
    temperature: f32,
    /// Draw from the likeliest tokens whose probabilities add up to this
    #[arg(long, value_name = "P", default_value_t = rushlight_llm::Options::TOP_P, allow_negative_numbers = true)]
    top_p: f32,
    /// Go on past the model's end tokens
    #[arg(long)]
    ignore_eos: bool,
    /// Print one JSON object for each text, with its tokens and times
    #[arg(long)]
    json: bool,
    /// Run each instruction as the file has it, without packing weights or fusing operators at load
    #[arg(long)]
    no_optimize: bool,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let started = Instant::now();
    options.sampling().check()?;
    let threads = options.run.settings().threads;
    let pool = (threads != 1).then(|| ThreadPool::new(threads)).transpose()?;
    options.files.open(|program| {
        let generator = &mut options.load(&program, pool.as_ref())?;
        let load_time = started.elapsed();
        generator.new_conversation(options.system.as_deref());
        match &options.prompt {
            Some(prompt) if options.chat => generator.chat(prompt, &options.sampling())?,
            Some(prompt) => generator.generate(prompt, &options.sampling())?,
            None => return options.converse(generator, load_time, stdout),
        };
        options.print(generator, load_time, stdout)
    })
}

impl Options {
    fn sampling(&self) -> rushlight_llm::Options {
        rushlight_llm::Options::new()
            .max_tokens(self.max_tokens.unwrap_or(usize::MAX))
            .temperature(self.temperature)
            .top_p(self.top_p)
            .seed(self.run.seed)
            .ignore_eos(self.ignore_eos)
    }

    fn load<'p>(&self, program: &Program<'p>, pool: Option<&'p ThreadPool>) -> Result<Generator<'p>> {
        let in_file = || self.files.model.display().to_string();
        let beside = self.files.model.with_file_name("tokenizer.json");
        let tokenizer = Tokenizer::open(self.tokenizer.as_ref().unwrap_or(&beside))?;
        let settings = self.run.settings();
        let backend = Backend::open(&settings)?;
        let mut builder = Model::builder(program, &rushlight::registry());
        if let Some(pool) = pool {
            builder = builder.parallel(pool);
        }
        let builder = builder.optimize(!self.no_optimize).memory_limit(settings.memory_limit);
        let model = backend.load(builder).with_context(in_file)?;
        if let Some(error) = model.optimizer_error() {
            eprintln!("rushlight: {}: not optimised: {error}", in_file());
        }
        Generator::new(model, tokenizer).with_context(in_file)
    }

    fn converse(&self, generator: &mut Generator<'_>, load_time: Duration, stdout: &mut dyn Write) -> Result<()> {
        let stdin = std::io::stdin();
        let invite = || {
            if stdin.is_terminal() {
                eprint!("> ");
            }
        };
        invite();
        for line in stdin.lock().lines() {
            let line = line.context("standard input")?;
            let message = line.trim_start_matches('\u{feff}').trim();
            if !message.is_empty() {
                match generator.chat(message, &self.sampling()) {
                    Err(Error::PromptTooLong { tokens, window }) => {
                        bail!("the conversation has {tokens} tokens, but the model's context window holds {window}")
                    }
                    started => self.print(started?, load_time, stdout)?,
                }
            }
            invite();
        }
        Ok(())
    }

    /// Runs the text that `generator` has started.
    fn print(&self, generator: &mut Generator<'_>, load_time: Duration, stdout: &mut dyn Write) -> Result<()> {
        for text in &mut *generator {
            let text = text?;
            if !self.json {
                stdout.write_all(text.as_bytes())?;
                stdout.flush()?;
            }
        }
        let generation = generator.generation();
        if self.json {
            let stop = match generation.stop {
                Some(Stop::EndToken) => "end_token",
                Some(Stop::WindowFull) => "window_full",
                _ => "max_tokens",
            };
            let report = serde_json::json!({
                "text": generation.text,
                "prompt_tokens": generation.prompt_tokens,
                "cached_tokens": generation.cached_tokens,
                "tokens": generation.tokens,
                "stop": stop,
                "load_s": load_time.as_secs_f64(),
                "prefill_s": generation.prefill_time.as_secs_f64(),
                "decode_s": generation.decode_time.as_secs_f64(),
            });
            write!(stdout, "{report}")?;
        }
        writeln!(stdout)?;
        stdout.flush()?;
        if generation.stop == Some(Stop::WindowFull) {
            let window = generator.context_window();
            eprintln!("rushlight: the text ends here, since the context window of {window} tokens is full");
        }
        Ok(())
    }
}
