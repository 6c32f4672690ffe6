//! `rushlight batch`

use std::io::{BufRead, Read, Write};

use anyhow::{Result, anyhow};
use rushlight::{ErrorKind, Param, ParamType};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::arguments::{Argument, Call, OutSpec, is_result};
use crate::engine::{Engine, Settings};
use crate::formats::wire;
use crate::names::find_operator;

const MAX_LINE: u64 = 1 << 30;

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
    while stdin.take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
            let failure = invalid(anyhow!("a request may be at most {MAX_LINE} bytes long"));
            writeln!(stdout, "{}", reply(Json::Null, Err(failure)))?;
        } else if !text.is_empty() {
            writeln!(stdout, "{}", answer(&engine, text))?;
        }
        stdout.flush()?;
        line.clear();
    }
    Ok(())
}

fn answer(engine: &Engine, line: &[u8]) -> Json {
    match serde_json::from_slice::<Json>(line) {
        Ok(request) => reply(request.get("id").cloned().unwrap_or_default(), execute(engine, request)),
        Err(error) => reply(Json::Null, Err(invalid(anyhow!("the line is not JSON: {error}")))),
    }
}

fn reply(id: Json, outcome: Result<Json, Failure>) -> Json {
    match outcome {
        Ok(out) => json!({"id": id, "out": out}),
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
    Ok(wire::encode_outputs(&engine.run(&call).map_err(invalid)?))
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
