//! `rushlight batch`

use std::io::{BufRead, Write};

use anyhow::{Result, anyhow};
use rushlight::{ErrorKind, Param, ParamType};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::arguments::{Argument, Call, OutSpec, is_result};
use crate::engine::{Engine, Settings, encode_outputs, require_within};
use crate::formats::{lines, wire};
use crate::names::find_operator;

const MAX_LINE: usize = 1 << 30;

#[derive(Deserialize)]
struct Request {
    op: String,
    #[serde(default)]
    args: Map<String, Json>,
    #[serde(default)]
    out: Map<String, Json>,
}

/// An error, and its kind unless the library gave it one.
type Failure = (ErrorKind, anyhow::Error);

pub fn run(settings: Settings, stdin: &mut dyn BufRead, stdout: &mut dyn Write) -> Result<()> {
    let engine = Engine::new(settings)?;
    let mut line = Vec::new();
    loop {
        let outcome = lines::read(stdin, &mut line, MAX_LINE)?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match outcome.and_then(|()| Ok(require_within(lines::parsed_bytes(text), settings.memory_limit)?)) {
            Err(error) => writeln!(stdout, "{}", reply(Json::Null, Err((ErrorKind::Limit, error))))?,
            Ok(()) if line.is_empty() => return Ok(()),
            Ok(()) if text.is_empty() => {}
            Ok(()) => writeln!(stdout, "{}", answer(&engine, text))?,
        }
        stdout.flush()?;
    }
}

fn answer(engine: &Engine, line: &[u8]) -> Json {
    match serde_json::from_slice::<Json>(line) {
        Ok(request) => reply(request.get("id").cloned().unwrap_or(Json::Null), execute(engine, request)),
        Err(error) => reply(Json::Null, Err(invalid(anyhow!("the line is not JSON: {error}")))),
    }
}

fn reply(id: Json, outcome: Result<Json, Failure>) -> Json {
    match outcome {
        Ok(out) => Json::from_iter([("id", id), ("out", out)]),
        Err((kind, error)) => {
            let kind = error.downcast_ref().map_or(kind, rushlight::Error::kind);
            json!({"id": id, "error": {"kind": kind.name(), "message": format!("{error:#}")}})
        }
    }
}

fn execute(engine: &Engine, request: Json) -> Result<Json, Failure> {
    let request = Request::deserialize(request).map_err(|error| invalid(error.into()))?;
    let schema = find_operator(engine.registry(), &request.op).map_err(|error| (ErrorKind::OperatorMissing, error))?;
    let given = request.args.iter().chain(&request.out).map(|(name, value)| (name.as_str(), value));
    let call = Call::bind(schema, given, &OutSpec::default(), argument).map_err(invalid)?;
    engine.run(&call).and_then(|outputs| encode_outputs(&outputs)).map_err(invalid)
}

fn argument(param: &Param, json: &Json) -> Result<Argument> {
    match (is_result(param), param.kind(), json) {
        (false, ..) => Argument::from_json(param, json, &wire::decode_tensor),
        (true, ParamType::Tensors, Json::Array(specs)) => Ok(Argument::Outs(
            OutSpec::default(),
            Some(specs.iter().map(wire::decode_out_spec).collect::<Result<_>>()?),
        )),
        (true, ParamType::Tensors, spec) => Ok(Argument::Outs(wire::decode_out_spec(spec)?, None)),
        (true, _, spec) => wire::decode_out_spec(spec).map(Argument::Out),
    }
}

fn invalid(error: anyhow::Error) -> Failure {
    (ErrorKind::InvalidArgument, error)
}
