//! Text generation.

use core::ffi::c_char;
use std::boxed::Box;
use std::string::String;

use rushlight::{Error, ErrorKind};
use rushlight_llm::{Generator, Options, Stop, Tokenizer};

use crate::context::{Lent, rushlight_context};
use crate::error::{Message, boundary, rushlight_error, rushlight_status, without_unwinding};
use crate::owned::{Borrowed, load};
use crate::pointer::{self, Growable, Versioned};
use crate::source::{Source, rushlight_program};

/// A text's flag: the prompt is the user's next message in the conversation.
pub const RUSHLIGHT_TEXT_CHAT: u32 = 1;
/// A text's flag: it goes on past the model's end tokens.
pub const RUSHLIGHT_TEXT_IGNORE_EOS: u32 = 2;

/// Why a text ended: 0 if it has not, or one of `RUSHLIGHT_STOP_*`.
pub type rushlight_stop = i32;
/// The model gave one of its end tokens.
pub const RUSHLIGHT_STOP_END_TOKEN: rushlight_stop = 1;
/// It reached `max_tokens`.
pub const RUSHLIGHT_STOP_MAX_TOKENS: rushlight_stop = 2;
/// The context window is full.
pub const RUSHLIGHT_STOP_WINDOW_FULL: rushlight_stop = 3;

/// A language model with its tokenizer. It serves one call at a time. Its functions are only in a library that was
/// built with the feature `llm`.
pub struct rushlight_generator {
    generator: Generator<'static>,
    /// The latest piece of text, and a zero.
    piece: String,
    _borrowed: Borrowed,
}

/// How to generate one text. With zeros, the likeliest token is taken until the model ends the text.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_text_options {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// The most tokens, or 0 for as many as the context window holds.
    pub max_tokens: usize,
    /// `RUSHLIGHT_TEXT_*`
    pub flags: u32,
    /// What the logits are divided by, or 0 to take the likeliest token.
    pub temperature: f32,
    /// Tokens are drawn from the likeliest whose probabilities add up to this. 0 means 1.
    pub top_p: f32,
    /// The same seed gives the same text.
    pub seed: u64,
}

// SAFETY: it starts with its size, and holds only numbers.
unsafe impl Growable for rushlight_text_options {}

/// What `rushlight_generator_next` gives.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_piece {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// Whole characters of UTF-8 and then a zero, which last until the generator's next call. NULL at the text's end.
    pub text: *const c_char,
    /// Their size, without the zero.
    pub bytes: usize,
    /// Why the text ended, if it has.
    pub stop: rushlight_stop,
    /// How many tokens the text has so far.
    pub token_count: usize,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_piece {}

fn explain(error: &rushlight_llm::Error, message: &mut Message<'_>) -> Error {
    message.push(error);
    let kind = match error {
        rushlight_llm::Error::Model(error) => return *error.error(),
        rushlight_llm::Error::NotALanguageModel(_) | rushlight_llm::Error::Logits => ErrorKind::Program,
        rushlight_llm::Error::PromptTooLong { .. } => ErrorKind::Limit,
        _ => ErrorKind::InvalidArgument,
    };
    Error::new(kind, "", "")
}

/// Loads a language model as `rushlight_method_create` loads a method. `tokenizer` is the path of its `tokenizer.json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_generator_create(
    program: *const rushlight_program,
    context: *const rushlight_context,
    tokenizer: *const c_char,
    generator: *mut *mut rushlight_generator,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `tokenizer` a C string and `generator` writable, and has the files, the registry, the
    // threads and the GPU outlive it. Its fields are dropped in order, so the model goes before what it borrows. The
    // path and the program are found apart from the message.
    unsafe {
        boundary(error, &mut |message| {
            let home = pointer::checked("generator", generator)?;
            let path = message.text_apart("tokenizer", tokenizer)?;
            let source = Source::new(program, message)?;
            let tokenizer = Tokenizer::open(path).map_err(|error| explain(&error, message))?;
            let (_borrowed, model) = load(&source, &Lent::new(context)?, message)?;
            let generator = Generator::new(model, tokenizer).map_err(|error| explain(&error, message))?;
            home.write(Box::into_raw(Box::new(rushlight_generator { generator, piece: String::new(), _borrowed })));
            Ok(())
        })
    }
}

/// Starts a text from `prompt`, which is UTF-8. `options` may be NULL, for zeros. A prompt that does not fit in the
/// context window is a `RUSHLIGHT_ERROR_LIMIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_generator_start(
    generator: *mut rushlight_generator,
    prompt: *const c_char,
    options: *const rushlight_text_options,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `generator` be alive and serve one call at a time, `prompt` a C string, and `options` null
    // or of the size that it states. The prompt is found apart from the message.
    unsafe {
        boundary(error, &mut |message| {
            let generator = &mut pointer::handle_mut("generator", generator)?.generator;
            let prompt = message.text_apart("prompt", prompt)?;
            let given = Versioned::optional("options", options)?.map_or(Growable::zeroed(), Versioned::get);
            let unknown = given.flags & !(RUSHLIGHT_TEXT_CHAT | RUSHLIGHT_TEXT_IGNORE_EOS);
            if unknown != 0 {
                return Err(Error::invalid("options", "has the unknown flags {}").with(unknown));
            }
            let options = &Options::new()
                .max_tokens(if given.max_tokens == 0 { usize::MAX } else { given.max_tokens })
                .temperature(given.temperature)
                .top_p(if given.top_p == 0.0 { 1.0 } else { given.top_p })
                .seed(given.seed)
                .ignore_eos(given.flags & RUSHLIGHT_TEXT_IGNORE_EOS != 0);
            let started = match given.flags & RUSHLIGHT_TEXT_CHAT {
                0 => generator.generate(prompt, options),
                _ => generator.chat(prompt, options),
            };
            started.map(drop).map_err(|error| explain(&error, message))
        })
    }
}

/// Runs the model until it has more of the text that was started last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_generator_next(
    generator: *mut rushlight_generator,
    piece: *mut rushlight_piece,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `generator` be alive and serve one call at a time, and `piece` writable. The message is
    // not in the generator's files, which the header has stay unchanged.
    unsafe {
        boundary(error, &mut |message| {
            let home = Versioned::new("piece", piece)?;
            let rushlight_generator { generator, piece, .. } = pointer::handle_mut("generator", generator)?;
            let mut result = rushlight_piece::zeroed();
            if let Some(text) = generator.next() {
                *piece = text.map_err(|error| explain(&error, message))? + "\0";
                result.text = piece.as_ptr().cast();
                result.bytes = piece.len() - 1;
            }
            result.token_count = generator.generation().tokens.len();
            result.stop = match generator.generation().stop {
                None => 0,
                Some(Stop::EndToken) => RUSHLIGHT_STOP_END_TOKEN,
                Some(Stop::WindowFull) => RUSHLIGHT_STOP_WINDOW_FULL,
                Some(_) => RUSHLIGHT_STOP_MAX_TOKENS,
            };
            home.set(result);
            Ok(())
        })
    }
}

/// Forgets the conversation. The next starts with `system_prompt`, or with the chat template's own if that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_generator_new_conversation(
    generator: *mut rushlight_generator,
    system_prompt: *const c_char,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `generator` be alive and serve one call at a time, and `system_prompt` null or a C string.
    // The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            let text = (!system_prompt.is_null()).then(|| pointer::text("system_prompt", system_prompt)).transpose()?;
            pointer::handle_mut("generator", generator)?.generator.new_conversation(text);
            Ok(())
        })
    }
}

/// Frees a generator. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_generator_destroy(generator: *mut rushlight_generator) {
    if let Ok(generator) = pointer::checked("generator", generator) {
        // SAFETY: the header has it be the box that `rushlight_generator_create` made, and not be used again.
        without_unwinding(|| drop(unsafe { Box::from_raw(generator.as_ptr()) }));
    }
}
