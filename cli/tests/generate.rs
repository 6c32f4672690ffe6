//! `rushlight generate`, on the tiny models of `llm/tests/data`.

#![cfg(feature = "llm")]

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value as Json;

const DATA: &str = "../llm/tests/data";
const PROMPT: &str = "A rushlight is a very small torch: é, 灯.";

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn generate(args: &[&str], stdin: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rushlight"));
    command.args(["generate", "--temperature", "0", "--ignore-eos"]).args(args).current_dir(DATA);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let done = child.wait_with_output().unwrap();
    let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: done.status.code(), stdout, stderr }
}

#[test]
fn the_report_has_transformers_tokens_and_the_text_that_is_streamed() {
    let expected: Json = serde_json::from_slice(&std::fs::read(format!("{DATA}/qwen3.json")).unwrap()).unwrap();
    for (form, flags) in [("plain", &[][..]), ("chat", &["--chat"])] {
        let args = [&["qwen3.pte", "--max-tokens", "24", "--prompt", PROMPT], flags].concat();
        let report: Json = serde_json::from_str(&generate(&[&args[..], &["--json"]].concat(), "").stdout).unwrap();
        assert_eq!(report["prompt_tokens"], expected[form]["prompt"]);
        assert_eq!(report["tokens"], expected[form]["tokens"]);
        assert!(["load_s", "prefill_s", "decode_s"].iter().all(|time| report[time].as_f64().unwrap() > 0.0));
        assert_eq!(generate(&args, "").stdout, format!("{}\n", report["text"].as_str().unwrap()));
    }
}

#[test]
fn a_conversation_answers_each_line_from_its_cache() {
    let outcome = generate(&["qwen3.pte", "--chat", "--max-tokens", "3", "--json"], "One\r\n\nTwo\n");
    let reports: Vec<Json> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [first, second] = &reports[..] else { panic!("{}", outcome.stdout) };
    assert_eq!(second["cached_tokens"], first["prompt_tokens"].as_array().unwrap().len() + 2);
}

#[test]
fn a_full_window_is_said_to_end_the_text() {
    let outcome = generate(&["qwen3.pte", "--prompt", &"x".repeat(94)], "");
    assert_eq!(outcome.code, Some(0));
    assert!(outcome.stderr.contains("the context window of 96 tokens is full"), "{}", outcome.stderr);
}

#[test]
fn each_mistake_gets_one_line() {
    let (long, digits) = ("x".repeat(97), "../../../examples/digits/model.pte");
    let cases = [
        (&["qwen3.pte", "--prompt", &long][..], "the prompt has 97 tokens, but the model's context window holds 96"),
        (&[digits, "--prompt", "x"], "digits/tokenizer.json: there is no such tokenizer"),
        (&[digits, "--prompt", "x", "--tokenizer", "."], "not a language model: `forward` is (float32[1, 1, 8, 8])"),
        (&["qwen3.pte", "--prompt", "x", "--top-p", "2"], "top-p is 2"),
    ];
    for (args, expected) in cases {
        let Outcome { code, stdout, stderr } = generate(args, "");
        assert_eq!((code, stdout.as_str(), stderr.lines().count()), (Some(1), "", 1), "{stderr}");
        assert!(stderr.contains(expected), "{stderr}");
    }
}
