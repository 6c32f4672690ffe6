//! Arguments that own their data, and how JSON values become them.

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use rushlight::internal::call::OutSpec;
use rushlight::{DType, MemoryFormat, OwnedTensor, Param, ParamRole, ParamType, Scalar, Schema};
use serde_json::Value as Json;

use crate::formats::literal::{self, expected};
use crate::names::{dtype, memory_format};

pub enum Argument {
    None,
    Scalar(Scalar),
    Str(String),
    DType(DType),
    MemoryFormat(MemoryFormat),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Bools(Vec<bool>),
    Tensor(OwnedTensor),
    Tensors(Vec<Option<OwnedTensor>>),
    Out(OutSpec),
    /// With no list, it gets as many copies of the spec as the operator asks for.
    Outs(OutSpec, Option<Vec<OutSpec>>),
}

/// An operator with an argument for each parameter.
pub struct Call {
    pub schema: &'static Schema,
    pub arguments: Vec<Argument>,
}

impl Call {
    /// Matches `given` to the parameters by name. Those left out take their defaults, and outputs take `out`.
    pub fn bind<'a, V>(
        schema: &'static Schema,
        given: impl IntoIterator<Item = (&'a str, V)>,
        out: &OutSpec,
        convert: impl Fn(&Param, V) -> Result<Argument>,
    ) -> Result<Self> {
        let operator = schema.name();
        let params = schema.params();
        let inputs = || params.iter().filter(|param| !is_result(param)).map(Param::name).collect::<Vec<_>>().join(", ");
        let mut arguments: Vec<_> = params.iter().map(|_| None).collect();
        for (name, value) in given {
            let position = (params.iter().position(|param| param.name() == name))
                .ok_or_else(|| anyhow!("{operator} has no argument `{name}`; it takes {}", inputs()))?;
            let argument = convert(&params[position], value).with_context(|| format!("{operator}: `{name}`"))?;
            ensure!(arguments[position].replace(argument).is_none(), "{operator}: `{name}` is given twice");
        }
        let complete = |(param, argument): (&Param, Option<Argument>)| match (argument, param.default()) {
            (Some(argument), _) => Ok(argument),
            _ if is_result(param) && param.kind() == ParamType::Tensors => Ok(Argument::Outs(out.clone(), None)),
            _ if is_result(param) => Ok(Argument::Out(out.clone())),
            (None, Some(default)) => Argument::from_json(param, &literal::parse(default)?, &literal::tensor),
            _ if param.is_optional() => Ok(Argument::None),
            _ => bail!("{operator}: `{}` is missing; it takes {}", param.name(), inputs()),
        };
        Ok(Self { schema, arguments: params.iter().zip(arguments).map(complete).collect::<Result<_>>()? })
    }
}

/// Whether the operator makes the argument, rather than needing it.
pub fn is_result(param: &Param) -> bool {
    !matches!(param.role(), ParamRole::Input | ParamRole::InPlace)
}

impl Argument {
    /// Reads `json` as the type of `param`, leaving each tensor in it to `tensor`.
    pub fn from_json(param: &Param, json: &Json, tensor: &dyn Fn(&Json) -> Result<OwnedTensor>) -> Result<Self> {
        ensure!(!is_result(param), "is an output, and takes no value");
        if literal::is_none(json) {
            ensure!(param.is_optional(), "must not be None");
            return Ok(Self::None);
        }
        Ok(match param.kind() {
            ParamType::Tensor => Self::Tensor(tensor(json)?),
            ParamType::Tensors | ParamType::OptionalTensors => {
                let optional = param.kind() == ParamType::OptionalTensors;
                let item = |item| if optional && literal::is_none(item) { Ok(None) } else { tensor(item).map(Some) };
                let items = json.as_array().ok_or_else(|| expected("a list of tensors", json))?;
                Self::Tensors(items.iter().map(item).collect::<Result<_>>()?)
            }
            ParamType::Scalar => Self::Scalar(literal::number(json)?),
            ParamType::Int => Self::Scalar(int(json)?.into()),
            ParamType::Float => Self::Scalar(float(json)?.into()),
            ParamType::Bool => Self::Scalar(boolean(json)?.into()),
            ParamType::Str => Self::Str(word(json)?.to_owned()),
            ParamType::DType => Self::DType(dtype(word(json)?)?),
            ParamType::MemoryFormat => Self::MemoryFormat(memory_format(word(json)?)?),
            ParamType::Ints => Self::Ints(list(json, int)?),
            ParamType::Floats => Self::Floats(list(json, float)?),
            ParamType::Bools => Self::Bools(list(json, boolean)?),
            other => bail!("has type {other:?}, which can't be given here"),
        })
    }
}

/// A lone item is a list of one, as in `dim=1` or `stride=2`.
fn list<T>(json: &Json, item: fn(&Json) -> Result<T>) -> Result<Vec<T>> {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter().map(item).collect()
}

fn int(json: &Json) -> Result<i64> {
    json.as_i64().ok_or_else(|| expected("a 64-bit integer", json))
}

fn float(json: &Json) -> Result<f64> {
    json.as_f64().map_or_else(|| literal::number(json).map(Scalar::to_f64), Ok)
}

fn boolean(json: &Json) -> Result<bool> {
    json.as_bool().ok_or_else(|| expected("true or false", json))
}

fn word(json: &Json) -> Result<&str> {
    json.as_str().ok_or_else(|| expected("a name", json))
}
