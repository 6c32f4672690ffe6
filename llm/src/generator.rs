//! The loop from a prompt to text.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use rushlight::{Model, ModelBuilder, ModelFile, ThreadPool};

use crate::decoder::Decoder;
use crate::sampler::Sampler;
use crate::template::Message;
use crate::tokenizer::TextStream;
use crate::{Error, Generation, Options, Result, Stop, Tokenizer};

/// A language model with its tokenizer.
///
/// [`generate`](Self::generate) or [`chat`](Self::chat) starts a text. The generator is then an iterator over its
/// pieces, each of which is one or more whole characters, and the model runs only as they are asked for.
pub struct Generator<'p> {
    decoder: Decoder<'p>,
    tokenizer: Tokenizer,
    generation: Generation,
    /// What goes on with `generation`, until it ends.
    running: Option<Running>,
    messages: Vec<Message>,
    /// The prompt of `generation` as text, if that is a reply which `messages` does not have yet.
    chat_prompt: Option<String>,
}

struct Running {
    options: Options,
    sampler: Sampler,
    stream: TextStream,
    /// The prompt and every token since.
    context: Vec<u32>,
}

impl Generator<'_> {
    /// Reads a program and its `tokenizer.json`, to run with a thread for each core.
    pub fn open(model: impl AsRef<Path>, tokenizer: impl AsRef<Path>) -> Result<Self> {
        let path = model.as_ref();
        let tokenizer = Tokenizer::open(tokenizer)?;
        let file =
            ModelFile::open(path).map_err(|error| Error::File { path: path.into(), reason: error.to_string() })?;
        Self::new(ModelBuilder::from_file(file).thread_pool(ThreadPool::new(0)?).build()?, tokenizer)
    }
}

impl<'p> Generator<'p> {
    /// Generates with the selected method of `model`, which may have been loaded in any way.
    pub fn new(model: Model<'p>, tokenizer: Tokenizer) -> Result<Self> {
        let decoder = Decoder::new(model)?;
        tokenizer.require_vocabulary(decoder.signature.vocabulary)?;
        let generation = Generation::default();
        Ok(Self { decoder, tokenizer, generation, running: None, messages: Vec::new(), chat_prompt: None })
    }

    /// The tokenizer.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The most tokens that the model can read: a prompt and what follows it.
    pub fn context_window(&self) -> usize {
        self.decoder.signature.window
    }

    /// The latest text, as far as it has got.
    pub fn generation(&self) -> &Generation {
        &self.generation
    }

    /// Starts a continuation of `prompt`. It is no part of the conversation, which is kept.
    pub fn generate(&mut self, prompt: &str, options: &Options) -> Result<&mut Self> {
        let started = Instant::now();
        let tokens = self.tokenizer.encode(prompt)?;
        let stream = self.tokenizer.stream(&tokens)?;
        let messages = self.conversation();
        self.start(tokens, stream, options, started)?;
        (self.messages, self.chat_prompt) = (messages, None);
        Ok(self)
    }

    /// Adds the user's `message` to the conversation, and starts the reply. After an error nothing has changed.
    ///
    /// As much of the reply as is read becomes part of the conversation. The earlier turns stay in the model's cache,
    /// unless the chat template rewrites them.
    pub fn chat(&mut self, message: &str, options: &Options) -> Result<&mut Self> {
        let started = Instant::now();
        let mut messages = self.conversation();
        messages.push(Message { role: "user", content: message.into() });
        let prompt = self.tokenizer.template()?.render(&messages)?;

        // Tokenizing the last reply again might give other tokens than the cache has.
        let after_prompt = self.chat_prompt.as_ref().and_then(|earlier| prompt.strip_prefix(earlier));
        let tokens = match after_prompt.and_then(|rest| rest.strip_prefix(&self.generation.text)) {
            Some(added) => [self.generation.context(), self.tokenizer.encode_with(added, false)?].concat(),
            None => self.tokenizer.encode_with(&prompt, false)?,
        };
        self.start(tokens, self.tokenizer.stream(&[])?, options, started)?;
        (self.messages, self.chat_prompt) = (messages, Some(prompt));
        Ok(self)
    }

    /// Forgets the conversation. The next starts with `system_prompt`, or else with the template's own.
    pub fn new_conversation(&mut self, system_prompt: Option<&str>) {
        self.messages = Vec::from_iter(system_prompt.map(|text| Message { role: "system", content: text.into() }));
        (self.running, self.chat_prompt) = (None, None);
    }

    /// Draws one token of the text that was started last, and gives the characters that it completes, which may be none.
    ///
    /// The iterator repeats this until there is some text.
    pub fn next_token(&mut self) -> Option<Result<String>> {
        let mut running = self.running.take()?;
        let text = self.step(&mut running);
        if text.is_ok() && self.generation.stop.is_none() {
            self.running = Some(running);
        }
        Some(text)
    }

    /// Every message so far, the latest reply included.
    fn conversation(&self) -> Vec<Message> {
        let reply = Message { role: "assistant", content: self.generation.text.clone() };
        self.messages.iter().cloned().chain(self.chat_prompt.is_some().then_some(reply)).collect()
    }

    fn start(&mut self, prompt: Vec<u32>, stream: TextStream, options: &Options, started: Instant) -> Result<()> {
        options.check()?;
        let window = self.context_window();
        let vocabulary = self.decoder.signature.vocabulary;
        if prompt.is_empty() {
            return Err(Error::InvalidArgument("the prompt has no tokens".into()));
        }
        if prompt.len() > window {
            return Err(Error::PromptTooLong { tokens: prompt.len(), window });
        }
        if let Some(token) = prompt.iter().find(|&&token| token as usize >= vocabulary) {
            return Err(Error::Tokenizer(format!("the prompt has token {token}, but the program knows {vocabulary}")));
        }
        let stop = (options.max_tokens == 0).then_some(Stop::MaxTokens);
        let running = Running { options: *options, sampler: Sampler::new(options), stream, context: prompt.clone() };
        self.running = stop.is_none().then_some(running);
        self.generation = Generation {
            cached_tokens: self.decoder.reusable(&prompt),
            prompt_tokens: prompt,
            stop,
            prefill_time: started.elapsed(),
            ..Generation::default()
        };
        Ok(())
    }

    /// Draws one token, and gives the text that it completes.
    fn step(&mut self, running: &mut Running) -> Result<String> {
        let started = Instant::now();
        let token = running.sampler.draw(self.decoder.predict(&running.context)?)?;
        running.context.push(token);
        self.generation.tokens.push(token);
        let stop = self.stop_after(token, running);

        let mut text = if stop == Some(Stop::EndToken) { String::new() } else { running.stream.push(token)? };
        if stop.is_some() {
            text += &running.stream.flush(&self.tokenizer)?;
        }
        let generation = &mut self.generation;
        generation.text += &text;
        generation.stop = stop;
        match generation.tokens.len() {
            1 => generation.prefill_time += started.elapsed(),
            _ => generation.decode_time += started.elapsed(),
        }
        Ok(text)
    }

    fn stop_after(&self, token: u32, running: &Running) -> Option<Stop> {
        let is_end = self.decoder.signature.end_tokens.contains(&token) || self.tokenizer.end_tokens.contains(&token);
        if is_end && !running.options.ignore_eos {
            Some(Stop::EndToken)
        } else if self.generation.tokens.len() == running.options.max_tokens {
            Some(Stop::MaxTokens)
        } else {
            (running.context.len() > self.context_window()).then_some(Stop::WindowFull)
        }
    }
}

impl Iterator for Generator<'_> {
    type Item = Result<String>;

    /// The next piece of the text that was started last. An error ends that text.
    fn next(&mut self) -> Option<Result<String>> {
        loop {
            let text = self.next_token()?;
            if !text.as_ref().is_ok_and(String::is_empty) {
                return Some(text);
            }
        }
    }
}

impl fmt::Debug for Generator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Generator({:?})", self.decoder.signature)
    }
}
