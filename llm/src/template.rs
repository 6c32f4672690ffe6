//! Chat templates, rendered as transformers renders them.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, Value, context};

use crate::{Error, Result};

/// Enough steps for the longest conversation, so that only a runaway template meets it.
const FUEL: u64 = 100_000_000;

#[derive(Clone, Debug)]
pub struct Message {
    pub role: &'static str,
    pub content: String,
}

#[derive(Clone)]
pub struct Template {
    pub source: String,
    /// Such as `bos_token`, which templates use as variables.
    pub special_tokens: BTreeMap<String, String>,
}

impl Template {
    /// The text of `messages`, up to where the assistant's reply begins.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        self.try_render(messages).map_err(|error| Error::Template(format!("the chat template failed: {error}")))
    }

    fn try_render(&self, messages: &[Message]) -> std::result::Result<String, minijinja::Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |reason: String| {
            Err::<Value, _>(minijinja::Error::new(ErrorKind::InvalidOperation, reason))
        });
        for (name, token) in &self.special_tokens {
            environment.add_global(name.clone(), token.as_str());
        }
        let message = |message: &Message| context! { role => message.role, content => message.content.as_str() };
        let messages: Value = messages.iter().map(message).collect();
        environment.render_str(&self.source, context! { messages, add_generation_prompt => true, tools => () })
    }
}
