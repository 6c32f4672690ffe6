//! The lines of `cases/*.txt`: an operator and `name=value` pairs, as for `rushlight call`, with no spaces in a value.
//!
//! Beyond what the command line takes:
//! - `float32<2x3>` is a tensor of that shape that counts 0, 1, 2, ...; `float32<2x3>~` holds small values of both
//!   signs in no order.
//! - `@0231` after a tensor lays it out in that dim order.
//! - An output takes `DTYPE@ORDER#CAPACITY`, each part optional.
//! - Tensors in a list are separated by `;` in braces: `{int32<2>;None;[1,2]}`.

use anyhow::{Context, Result};
use rushlight::{Param, ParamType, Registry};
use rushlight_cli::arguments::{Call, is_result};
use rushlight_cli::formats::literal;
use rushlight_cli::names::{dtype, find_operator};

use crate::harness::{Argument, OutSpec, OwnedTensor, in_order, tensor};

pub fn parse_call(registry: &Registry<'_>, line: &str) -> Result<Call> {
    let mut words = line.split_whitespace();
    let schema = find_operator(registry, words.next().context("an operator")?)?;
    let pairs = words.map(|word| word.split_once('=').context("NAME=VALUE")).collect::<Result<Vec<_>>>()?;
    Call::bind(schema, pairs, &OutSpec::default(), argument)
}

fn argument(param: &Param, text: &str) -> Result<Argument> {
    Ok(match param.kind() {
        ParamType::Tensors if is_result(param) => Argument::Outs(out_spec(text)?, None),
        _ if is_result(param) => Argument::Out(out_spec(text)?),
        ParamType::Tensor if text != "None" => Argument::Tensor(laid_out_tensor(text)?),
        ParamType::Tensors | ParamType::OptionalTensors => {
            let items = text.trim_matches(['{', '}']).split(';').filter(|item| !item.is_empty());
            let item = |item| (item != "None").then(|| laid_out_tensor(item)).transpose();
            Argument::Tensors(items.map(item).collect::<Result<_>>()?)
        }
        _ => Argument::from_json(param, &literal::parse(text)?, &literal::tensor)?,
    })
}

fn out_spec(text: &str) -> Result<OutSpec> {
    let (text, capacity) = text.split_once('#').map_or((text, None), |(text, capacity)| (text, Some(capacity)));
    let (name, dim_order) = split_dim_order(text);
    let dtype = (!name.is_empty()).then(|| dtype(name)).transpose()?;
    Ok(OutSpec { dtype, dim_order, capacity: capacity.map(str::parse).transpose()? })
}

fn laid_out_tensor(text: &str) -> Result<OwnedTensor> {
    let (text, dim_order) = split_dim_order(text);
    let values = match text.split_once('<') {
        Some((name, rest)) => {
            let (sizes, style) = rest.split_once('>').context("a closing >")?;
            let shape =
                sizes.split('x').filter(|size| !size.is_empty()).map(str::parse).collect::<Result<Vec<_>, _>>()?;
            let value =
                |position: usize| if style == "~" { (position * 7 + 3) as i64 % 11 - 5 } else { position as i64 };
            tensor(dtype(name)?, &shape, value)
        }
        None => literal::tensor(&literal::parse(text)?)?,
    };
    Ok(dim_order.map(|order| in_order(&values, &order)).unwrap_or(values))
}

fn split_dim_order(text: &str) -> (&str, Option<Vec<u8>>) {
    text.split_once('@')
        .map_or((text, None), |(text, order)| (text, Some(order.bytes().map(|dim| dim - b'0').collect())))
}
