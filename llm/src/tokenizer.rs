//! A tokenizer, and the files that lie beside it on the Hugging Face hub.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde_json::Value as Json;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override};

use crate::template::Template;
use crate::{Error, Result};

/// Models pad their embeddings to a round size, but by less than one part in this many.
const MAX_PADDING_SHARE: usize = 16;

/// Turns text into a model's tokens and back.
#[derive(Clone)]
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    folder: PathBuf,
    template: Option<Template>,
    pub(crate) end_tokens: Vec<u32>,
}

impl Tokenizer {
    /// Reads a `tokenizer.json`, or the one in a folder.
    ///
    /// The chat template and the end tokens come from whichever of `chat_template.jinja`, `tokenizer_config.json` and
    /// `generation_config.json` lie beside it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let path = if path.is_dir() { &path.join("tokenizer.json") } else { path };
        let text = read(path)?.ok_or_else(|| bad_file(path, "there is no such tokenizer"))?;
        let inner =
            tokenizers::from_str(&text).map_err(|error| bad_file(path, format!("not a tokenizer.json: {error}")))?;

        let config = read_json(&path.with_file_name("tokenizer_config.json"))?;
        let named = config.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_token"));
        let special_tokens = named.filter_map(|(name, token)| Some((name.clone(), content(token)?.into()))).collect();
        let source = read(&path.with_file_name("chat_template.jinja"))?.map(|source| source.replace("\r\n", "\n"));
        let source = source.or_else(|| default_template(&config["chat_template"]).map(String::from));

        let listed = read_json(&path.with_file_name("generation_config.json"))?["eos_token_id"].clone();
        let listed = if let Json::Array(ids) = listed { ids } else { vec![listed] };
        let mut end_tokens: Vec<u32> = listed.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect();
        end_tokens.extend(content(&config["eos_token"]).and_then(|token| inner.token_to_id(token)));

        let template = source.map(|source| Template { source, special_tokens });
        Ok(Self { inner, folder: path.with_file_name(""), template, end_tokens })
    }

    /// The tokens of a prompt, with any that the tokenizer puts around one.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_with(text, true)
    }

    /// The text of `tokens`, without the special ones.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.inner.decode(tokens, &DecodeOptions::default()).map_err(failure)
    }

    pub(crate) fn encode_with(&self, text: &str, add_special_tokens: bool) -> Result<Vec<u32>> {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = add_special_tokens;
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        let encodings = self.inner.encode(text, &options).wait().map_err(failure)?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    pub(crate) fn template(&self) -> Result<&Template> {
        self.template.as_ref().ok_or_else(|| {
            let [file, config] = ["chat_template.jinja", "tokenizer_config.json"].map(|name| self.folder.join(name));
            Error::Template(format!("there is no chat template in {} or {}", file.display(), config.display()))
        })
    }

    /// Refuses a model with this many logits, if the tokenizer can't be its own.
    pub(crate) fn require_vocabulary(&self, logits: usize) -> Result<()> {
        // Some tokenizers add tokens, as for images, that their smaller models lack.
        let learnt = self.inner.get_vocab_size(false);
        let all = self.inner.get_vocab_size(true);
        if learnt > logits || all < logits - logits / MAX_PADDING_SHARE {
            let reason = format!("the tokenizer is another model's: it has {all} tokens, and the program has {logits}");
            return Err(Error::Tokenizer(reason));
        }
        Ok(())
    }

    /// Decodes the tokens that follow `context`, which decides whether the first has a space before it.
    pub(crate) fn stream(&self, context: &[u32]) -> Result<TextStream> {
        // The stream would take such a context for half of a character, and give it out again.
        let is_whole = !self.decode(context)?.ends_with(char::REPLACEMENT_CHARACTER);
        let context = if is_whole { context.to_vec() } else { Vec::new() };
        Ok(TextStream { inner: self.inner.decode_stream(context, DecodeOptions::default()), held: Vec::new() })
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tokenizer({} tokens)", self.inner.get_vocab_size(true))
    }
}

/// Text from tokens as they come, in whole characters.
pub(crate) struct TextStream {
    inner: DecodeStream,
    /// The tokens that have given no text yet.
    held: Vec<u32>,
}

impl TextStream {
    pub fn push(&mut self, token: u32) -> Result<String> {
        self.held.push(token);
        let text = self.inner.step(&[token]).map_err(failure)?;
        if text.is_some() {
            self.held.clear();
        }
        Ok(text.unwrap_or_default())
    }

    /// The text that was held back, less a last character that is now never finished.
    pub fn flush(&self, tokenizer: &Tokenizer) -> Result<String> {
        Ok(tokenizer.decode(&self.held)?.trim_end_matches(char::REPLACEMENT_CHARACTER).into())
    }
}

fn failure(error: tokenizers::Error) -> Error {
    Error::Tokenizer(format!("the tokenizer failed: {error}"))
}

fn bad_file(path: &Path, reason: impl ToString) -> Error {
    Error::File { path: path.into(), reason: reason.to_string() }
}

/// The text of a file, if there is one.
fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(bad_file(path, "not UTF-8 text, as a tokenizer.json and the files beside it are"))
        }
        Err(error) => Err(bad_file(path, error)),
    }
}

/// A file that is missing gives `null`.
fn read_json(path: &Path) -> Result<Json> {
    let Some(text) = read(path)? else { return Ok(Json::Null) };
    serde_json::from_str(&text).map_err(|error| bad_file(path, format!("not JSON: {error}")))
}

/// A special token is its text, or an object that has it.
fn content(token: &Json) -> Option<&str> {
    token.as_str().or_else(|| token["content"].as_str())
}

/// A configuration has one template, or a list of named ones.
fn default_template(templates: &Json) -> Option<&str> {
    let Json::Array(list) = templates else { return templates.as_str() };
    list.iter().find(|entry| entry["name"] == "default")?["template"].as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_in_whole_characters() {
        let tokenizer = Tokenizer::open("tests/data").unwrap();
        let tokens = tokenizer.encode("aé灯灯").unwrap();
        let mut stream = tokenizer.stream(&tokenizer.encode("before").unwrap()).unwrap();
        let pieces: Vec<_> = tokens[..8].iter().map(|&token| stream.push(token).unwrap()).collect();
        assert_eq!(pieces, ["a", "", "é", "", "", "灯", "", ""]);
        assert_eq!(stream.flush(&tokenizer).unwrap(), "");
    }
}
