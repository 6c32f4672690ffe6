//! Matching named arguments to a schema.

use alloc::format;
use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;

use super::{Argument, OutSpec};
use crate::internal::glue;
use crate::{Error, ErrorKind, ModelError, Param, ParamRole, ParamType, Registry, Schema, Value};

/// The operator's schema, and an argument for each of its parameters.
pub(super) fn bind<'a>(
    registry: &Registry<'_>,
    name: &str,
    given: &[(&str, Value<'a, '_>)],
) -> Result<(&'static Schema, Vec<Argument<'a>>), ModelError> {
    let unknown = Error::new(ErrorKind::OperatorMissing, "", "no operator of that name is registered");
    let schema = registry.schema(name).ok_or_else(|| ModelError::new(unknown, name.into()))?;
    let is_given = |param: &Param| matches!(param.role(), ParamRole::Input | ParamRole::InPlace);
    for (position, (name, _)) in given.iter().enumerate() {
        let complaint = if !schema.params().iter().any(|param| param.name() == *name && is_given(param)) {
            "has no such input"
        } else if given[..position].iter().any(|(earlier, _)| earlier == name) {
            "is given an argument twice"
        } else {
            continue;
        };
        return Err(ModelError::new(Error::invalid("", complaint).in_operator(schema), format!("`{name}`")));
    }
    let argument = |param: &Param| {
        let value = given.iter().find(|(name, _)| *name == param.name()).map(|(_, value)| glue::input(value));
        match value.or_else(|| default_of(param)) {
            _ if !is_given(param) && param.kind() == ParamType::Tensors => Ok(Argument::Outs(OutSpec::default(), None)),
            _ if !is_given(param) => Ok(Argument::Out(OutSpec::default())),
            Some(Value::Tensor(tensor)) if param.role() == ParamRole::InPlace => Ok(Argument::InPlace(tensor)),
            Some(value) => Ok(Argument::Input(value)),
            None => Err(Error::invalid(param.name(), "is missing").in_operator(schema)),
        }
    };
    Ok((schema, schema.params().iter().map(argument).collect::<Result<_, _>>()?))
}

/// What a parameter takes if it is left out. A default that is a list with items must be given all the same.
pub fn default_of(param: &Param) -> Option<Value<'static, 'static>> {
    let Some(text) = param.default() else { return param.is_optional().then_some(Value::None) };
    match text {
        "None" => Some(Value::None),
        "True" | "False" => Some(Value::Bool(text == "True")),
        "[]" => Some(Value::Ints(&[])),
        _ if param.kind() == ParamType::Str => Some(Value::Str(text.trim_matches(['"', '\'']))),
        _ => text.parse().map(Value::Int).ok().or_else(|| text.parse().map(Value::Float).ok()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_default_is_understood() {
        for param in crate::KERNELS.iter().flat_map(|kernel| kernel.schema().params()) {
            assert!(param.default().is_none() || super::default_of(param).is_some(), "{:?}", param.default());
        }
    }
}
