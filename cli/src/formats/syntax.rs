//! Parsing a JSON or Python literal.
//!
//! Python's own parsers refuse the bare words that a shell user writes in a list, such as `nan`, `true` and
//! `data/x.npy`. So a grammar finds the lists, and `serde_json` and `py_literal` read what is in them.

use anyhow::{Result, anyhow, bail, ensure};
use pest::Parser;
use pest::error::{Error, ErrorVariant, LineColLocation};
use pest::iterators::Pair;
use rushlight::MAX_RANK;
use serde_json::Value as Json;

const DEEPEST: usize = 2 * MAX_RANK;
const REFUSAL: &str = "not a JSON or Python literal";

#[derive(pest_derive::Parser)]
#[grammar_inline = r#"
literal = _{ SOI ~ value ~ EOI }
value   = _{ list | dict | string | word }
list    =  { "[" ~ items? ~ "]" | "(" ~ items? ~ ")" }
items   = _{ value ~ ("," ~ value)* ~ ","? }
dict    =  { "{" ~ (entry ~ ("," ~ entry)* ~ ","?)? ~ "}" }
entry   =  { string ~ ":" ~ value }
string  = @{ PUSH("\"" | "'") ~ ("\\" ~ ANY | !PEEK ~ ANY)* ~ POP }
// A file's name may have spaces and parentheses in it, as `my data.npz:image(0)` does.
word    = @{ letter ~ (" "* ~ (letter | "(" ~ (letter | " ")* ~ ")"))* }
letter  = _{ !("[" | "]" | "(" | ")" | "{" | "}" | "," | "\"" | "'" | WHITESPACE) ~ ANY }

WHITESPACE = _{ " " | "\t" | NEWLINE }
"#]
struct Grammar;

/// Tuples become lists. Bare words, such as `nan`, `float32` and paths, become strings.
pub fn parse(text: &str) -> Result<Json> {
    let mut pairs = Grammar::parse(Rule::literal, text).map_err(refusal)?;
    value(pairs.next().expect("a literal has a value"), 0)
}

/// The number, bool or none that `text` spells, or else the text itself.
pub fn word(text: &str) -> Json {
    match text {
        "None" | "null" => Json::Null,
        "True" | "true" => true.into(),
        "False" | "false" => false.into(),
        _ => integer(text).or_else(|| float(text)).unwrap_or_else(|| text.into()),
    }
}

fn refusal(error: Error<Rule>) -> anyhow::Error {
    // The grammar has no errors of its own, so this is the parser running out of stack.
    if let ErrorVariant::CustomError { .. } = error.variant {
        return too_deep();
    }
    let (LineColLocation::Pos((line, column)) | LineColLocation::Span((line, column), _)) = error.line_col;
    anyhow!("{REFUSAL}: it goes wrong at line {line}, column {column}")
}

fn too_deep() -> anyhow::Error {
    anyhow!("the lists are nested more than {DEEPEST} deep")
}

fn value(pair: Pair<'_, Rule>, depth: usize) -> Result<Json> {
    ensure!(depth <= DEEPEST, too_deep());
    match pair.as_rule() {
        Rule::list => pair.into_inner().map(|item| value(item, depth + 1)).collect(),
        Rule::dict => pair.into_inner().map(|pair| entry(pair, depth + 1)).collect(),
        Rule::string => string(pair.as_str()).map(Json::from),
        _ => Ok(word(pair.as_str())),
    }
}

fn entry(pair: Pair<'_, Rule>, depth: usize) -> Result<(String, Json)> {
    let mut parts = pair.into_inner();
    let key = string(parts.next().expect("an entry has a key").as_str())?;
    Ok((key, value(parts.next().expect("an entry has a value"), depth)?))
}

/// `quoted` is one string, with its quotes.
fn string(quoted: &str) -> Result<String> {
    if let Ok(text) = serde_json::from_str(quoted) {
        return Ok(text);
    }
    match quoted.parse() {
        Ok(py_literal::Value::String(text)) => Ok(text),
        _ => bail!("{REFUSAL}: a string has a line break or a bad escape"),
    }
}

fn integer(text: &str) -> Option<Json> {
    let decimal = text.parse::<i64>().map(Json::from).or_else(|_| text.parse::<u64>().map(Json::from));
    // Such as `0xFF` and `-1_000`. The test keeps Python's sums out.
    let digits = text.strip_prefix('-').unwrap_or(text);
    let may_be_pythons = digits.len() <= 128 && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match decimal {
        Ok(number) => Some(number),
        Err(_) if may_be_pythons => {
            i64::try_from(text.parse::<py_literal::Value>().ok()?.as_integer()?).ok().map(Json::from)
        }
        Err(_) => None,
    }
}

/// JSON has no NaN or infinities, so they stay words.
fn float(text: &str) -> Option<Json> {
    serde_json::Number::from_f64(text.parse().ok()?).map(Json::Number)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn python_and_json_literals_give_their_values() {
        let cases = [
            ("[1, -2.5, 1e-05, 2., .5, +3]", json!([1, -2.5, 1e-5, 2.0, 0.5, 3])),
            ("[0xFF, -0b11, 1_000, 1-2]", json!([255, -3, 1000, "1-2"])),
            ("(True, false, None, null)", json!([true, false, null, null])),
            ("((1,), (), [ 2 ,\n3, ])", json!([[1], [], [2, 3]])),
            ("[nan, -inf, float16]", json!(["nan", "-inf", "float16"])),
            (r#"{"float": "nan"}"#, json!({"float": "nan"})),
            ("(a.npy, /my data/k.npz:img(0), ./b (1).npy )", json!(["a.npy", "/my data/k.npz:img(0)", "./b (1).npy"])),
            (r#"['it\'s', "\x41", "\/\ud83d\ude00", 'no', '1']"#, json!(["it's", "A", "/😀", "no", "1"])),
        ];
        for (text, want) in cases {
            assert_eq!(parse(text).unwrap(), want, "{text}");
        }
        assert!(parse("[-0.0]").unwrap()[0].as_f64().unwrap().is_sign_negative());
    }

    #[test]
    fn brackets_in_a_string_are_text() {
        for text in ["a, (b)", "(0).npy", "[(", "x:(1,2)", "&a *a", &"[".repeat(100)] {
            for quote in ['\'', '"'] {
                assert_eq!(parse(&format!("({quote}{text}{quote},)")).unwrap(), json!([text]));
            }
        }
    }

    #[test]
    fn brackets_and_quotes_must_match() {
        for text in ["[1)", "(1]", "[1,", "[1]]", "[,]", "['a]", "['a' 'b']", "{1}", r"'\xZ\N{x}'"] {
            assert!(parse(text).unwrap_err().to_string().starts_with(REFUSAL), "{text}");
        }
    }
}
