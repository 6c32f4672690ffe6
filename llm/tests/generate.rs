//! Generation with the tiny models of `data/`, which `export.py` wrote together with what transformers makes of them.

use std::fs;

use rushlight::{ModelBuilder, ModelFile};
use rushlight_llm::{Error, Generator, Options, Stop, Tokenizer};
use serde_json::{Value as Json, json};

const PROGRAMS: [&str; 4] = ["qwen3", "llama_plain", "qwen2_no_cache", "qwen3_optimum"];
const PROMPT: &str = "A rushlight is a very small torch: é, 灯.";
const TOKENIZER: &str = "tests/data/tokenizer.json";
const GREEDY: Options = Options::new().temperature(0.0).ignore_eos(true).max_tokens(24);

fn load(name: &str, optimize: bool, tokenizer: Tokenizer) -> rushlight_llm::Result<Generator<'static>> {
    let file = ModelFile::open(format!("tests/data/{name}.pte")).unwrap();
    Generator::new(ModelBuilder::from_file(file).optimize(optimize).build()?, tokenizer)
}

fn open(name: &str) -> Generator<'static> {
    load(name, true, Tokenizer::open(TOKENIZER).unwrap()).unwrap()
}

fn read_json(path: &str) -> Json {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn finish(started: rushlight_llm::Result<&mut Generator<'_>>) -> String {
    started.unwrap().map(Result::unwrap).collect()
}

/// The usual tokenizer, with other files beside it.
fn tokenizer_with(files: &[(&str, &str)]) -> rushlight_llm::Result<Tokenizer> {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(TOKENIZER, folder.path().join("tokenizer.json")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Tokenizer::open(folder.path())
}

#[test]
fn greedy_text_is_transformers_with_every_signature() {
    for (name, optimize) in PROGRAMS.into_iter().flat_map(|name| [(name, true), (name, false)]) {
        let mut generator = load(name, optimize, Tokenizer::open(TOKENIZER).unwrap()).unwrap();
        for (form, expected) in read_json(&format!("tests/data/{name}.json")).as_object().unwrap() {
            let started =
                if form == "chat" { generator.chat(PROMPT, &GREEDY) } else { generator.generate(PROMPT, &GREEDY) };
            let text = finish(started);
            let made = generator.generation();
            assert_eq!(json!(made.prompt_tokens), expected["prompt"], "{name} {form}");
            assert_eq!(json!(made.tokens), expected["tokens"], "{name} {form} {optimize}");
            assert_eq!(text, expected["text"].as_str().unwrap().trim_end_matches(char::REPLACEMENT_CHARACTER));
            assert_eq!((&made.text, made.stop), (&text, Some(Stop::MaxTokens)));
        }
    }
}

#[test]
fn a_conversation_keeps_its_cache_and_an_error_does_not_harm_it() {
    let options = &GREEDY.max_tokens(5);
    let [kept, lost] = [true, false].map(|keeps| {
        let mut generator = open("qwen3");
        generator.new_conversation(Some("Be brief."));
        finish(generator.chat("One", options));
        let first = generator.generation().clone();
        if keeps {
            assert!(matches!(generator.chat(&"x".repeat(90), options), Err(Error::PromptTooLong { .. })));
        } else {
            finish(generator.generate("Something else", options));
        }
        finish(generator.chat("Two", options));
        let second = generator.generation().clone();
        assert_eq!(second.cached_tokens, if keeps { first.prompt_tokens.len() + 4 } else { 0 });
        let transcript = generator.tokenizer().decode(&second.prompt_tokens).unwrap();
        assert!(transcript.starts_with(&format!("SBe brief.\nUOne\nA{}", first.text)), "{transcript}");
        assert!(transcript.ends_with("\nUTwo\nA"), "{transcript}");
        second
    });
    assert_eq!([kept.tokens.len(), lost.tokens.len()], [5, 5]);
}

#[test]
fn a_cache_that_is_added_to_gives_what_a_fresh_one_does() {
    for name in ["qwen3", "llama_plain", "qwen3_optimum"] {
        let (mut continued, longer) = (open(name), format!("{PROMPT} And then some more of it."));
        finish(continued.generate(PROMPT, &GREEDY.max_tokens(1)));
        let text = finish(continued.generate(&longer, &GREEDY));
        assert_eq!(continued.generation().cached_tokens, PROMPT.len());
        assert_eq!(text, finish(open(name).generate(&longer, &GREEDY)));
    }
}

#[test]
fn a_full_window_ends_the_text_and_a_longer_prompt_is_refused() {
    for name in PROGRAMS {
        let mut generator = open(name);
        let window = generator.context_window();
        finish(generator.generate(&"x".repeat(window - 2), &GREEDY));
        assert_eq!((generator.generation().tokens.len(), generator.generation().stop), (3, Some(Stop::WindowFull)));
        let error = generator.generate(&"x".repeat(window + 1), &GREEDY).unwrap_err();
        let expected = format!("the prompt has {} tokens, but the model's context window holds {window}", window + 1);
        assert_eq!(error.to_string(), expected);
    }
}

#[test]
fn an_end_token_ends_the_text() {
    let tokens = read_json("tests/data/qwen3.json")["plain"]["tokens"].as_array().unwrap().clone();
    let last = tokens.iter().position(|token| *token != tokens[0]).unwrap();
    let config = json!({"eos_token_id": [tokens[last]]}).to_string();
    let mut generator = load("qwen3", true, tokenizer_with(&[("generation_config.json", &config)]).unwrap()).unwrap();
    finish(generator.generate(PROMPT, &GREEDY.ignore_eos(false)));
    assert_eq!(json!(generator.generation().tokens), json!(tokens[..=last]));
    assert_eq!(generator.generation().stop, Some(Stop::EndToken));
}

#[test]
fn a_seed_decides_the_text() {
    let mut generator = open("qwen3");
    let [first, again, other] =
        [1, 1, 2].map(|seed| finish(generator.generate("x", &GREEDY.temperature(1.0).seed(seed))));
    assert!(first == again && first != other);
}

#[test]
fn a_template_may_be_a_file_as_windows_saves_it_or_one_of_a_list() {
    let template = "{% for message in messages %}\n{{ bos_token + message.content.strip() }}\n{% endfor %}\n";
    let saved = format!("\u{feff}{}", template.replace('\n', "\r\n"));
    let token = json!({"content": "<|im_start|>"});
    let listed = json!({"bos_token": token, "chat_template": [{"name": "default", "template": template}]}).to_string();
    let bare = format!("\u{feff}{}", json!({"bos_token": token}));
    for files in [
        &[("tokenizer_config.json", &*listed)][..],
        &[("tokenizer_config.json", &bare), ("chat_template.jinja", &saved)],
    ] {
        let mut generator = load("qwen3", true, tokenizer_with(files).unwrap()).unwrap();
        let expected = generator.tokenizer().encode("<|im_start|>Hi\n").unwrap();
        assert_eq!(generator.chat(" Hi ", &GREEDY).unwrap().generation().prompt_tokens, expected);
    }
}

#[test]
fn each_mistake_gets_a_message_that_names_it() {
    let mut small = read_json(TOKENIZER);
    small["model"]["vocab"] = json!({"a": 0, "b": 1});
    (small["added_tokens"], small["pre_tokenizer"], small["decoder"]) = (json!([]), Json::Null, Json::Null);
    let with_files = |files: &[(&str, &str)]| load("qwen3", true, tokenizer_with(files)?);
    let chat = |files: &[(&str, &str)]| with_files(files).unwrap().chat("Hi", &GREEDY).err();
    let generate = |prompt, options| open("qwen3").generate(prompt, &options).err();
    let cases = [
        (Tokenizer::open("nowhere.json").err(), "nowhere.json: there is no such tokenizer"),
        (Tokenizer::open("tests/data/qwen3.pte").err(), "qwen3.pte: not UTF-8 text"),
        (Tokenizer::open("tests/data/qwen3.json").err(), "qwen3.json: not a tokenizer.json"),
        (with_files(&[("tokenizer_config.json", "{")]).err(), "tokenizer_config.json: not JSON"),
        (with_files(&[("tokenizer.json", &small.to_string())]).err(), "it has 2 tokens, and the program has 264"),
        (
            Generator::open("../examples/digits/model.pte", TOKENIZER).err(),
            "not a language model: `forward` is (float32[1, 1, 8, 8]) -> (float32[1, 10])",
        ),
        (chat(&[]), "there is no chat template"),
        (chat(&[("chat_template.jinja", "{{ raise_exception('Roles must alternate') }}")]), "Roles must alternate"),
        (generate("", GREEDY), "the prompt has no tokens"),
        (generate("x", GREEDY.temperature(f32::NAN)), "the temperature is NaN"),
        (generate("x", GREEDY.top_p(0.0)), "top-p is 0"),
    ];
    for (error, expected) in cases {
        let message = error.expect(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}
