//! `docs/operators.md`

use std::collections::BTreeMap;

use super::text::join;
use crate::Error;
use crate::backend::Backend;
use crate::catalog::{Catalog, Operator, Signature};
use crate::device::Device;

const INTRODUCTION: &str = "\
# Operators

Generated from `codegen/operators/` and each kernel crate's `functions.yaml`; `rushlight ops` prints the same, with
full schemas. [Semantics](semantics.md) has the rules that they share.

- **Dtypes** are those of the first tensor, or of the one named. `integer` is uint8, int8, int16, int32 and int64;
  `floating` is float16, bfloat16, float32 and float64; `real` is both and bool; `all` adds the three `complex` ones.
- **Dim orders** says which tensors may be in any dim order. The others must be in the default one, or the call is
  refused with a `dim_order` error.
- **Scratch** says whether the CPU kernel may ask for [working memory](rust.md#scratch-threads-and-calls-by-name).
- Each operator is also [a Rust function](rust.md#operators).
";

/// The page that lists every operator, by family.
pub fn operator_page(backends: &[Backend]) -> Result<String, Error> {
    let catalog = Catalog::load()?;
    let mut families = BTreeMap::<_, String>::new();
    for operator in catalog.operators().filter(|operator| !operator.is_internal()) {
        families.entry(operator.family).or_default().push_str(&row(operator, backends));
    }
    let section = |(family, rows)| {
        format!(
            "\n## {family}\n\n| Operator | Dtypes | Dim orders | Scratch | Backends |\n|---|---|---|---|---|\n{rows}"
        )
    };
    Ok(INTRODUCTION.to_owned() + &families.into_iter().map(section).collect::<String>())
}

fn row(operator: &Operator, backends: &[Backend]) -> String {
    let Signature { schema, dtypes, primary, any_dim_order } = &operator.signature;
    let primary = primary.map(|position| format!("`{}`: ", schema.params[position].name)).unwrap_or_default();
    let tensors = || schema.params.iter().zip(any_dim_order).filter(|(param, _)| param.kind.holds_tensors());
    let free: Vec<_> = tensors().filter(|(_, any)| **any).map(|(param, _)| format!("`{}`", param.name)).collect();
    let orders = match free.len() {
        all if all == tensors().count() => "any".into(),
        0 => "default".into(),
        _ => format!("any for {}", free.join(", ")),
    };
    let mut on_cpu =
        backends.iter().filter(|backend| backend.device == Device::Cpu).flat_map(|backend| &backend.kernels);
    let uses_scratch = on_cpu.any(|(other, entry)| other.schema().name == schema.name && entry.scratch.is_some());
    let scratch = if uses_scratch { "yes" } else { "no" };
    let backends = backends.iter().filter(|backend| backend.has(&schema.name));
    let backends = join(backends.map(|backend| format!("{:?}", backend.device).to_lowercase()), ", ");
    format!("| `{}` | {primary}{} | {orders} | {scratch} | {backends} |\n", schema.name, dtypes.describe())
}
