//! `rushlight ops`

use std::io::Write;

use anyhow::{Result, ensure};
use rushlight::internal::DECLARATIONS;
use rushlight::{DType, KERNELS, Param, ParamType, Registry, Schema};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Options {
    /// List only the operators whose names contain this
    pattern: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    name: &'static str,
    schema: &'static str,
    backends: Vec<&'static str>,
    dtypes: Vec<&'static str>,
    /// `any` or `default`, for each tensor argument.
    dim_orders: std::collections::BTreeMap<&'static str, &'static str>,
}

pub fn run(options: &Options, stdout: &mut dyn Write) -> Result<()> {
    let registry = rushlight::registry();
    let pattern = options.pattern.as_deref().unwrap_or("").to_lowercase();
    let listings: Vec<Listing> = (KERNELS.iter().zip(DECLARATIONS))
        .filter(|(kernel, _)| kernel.name().to_lowercase().contains(&pattern))
        .map(|(kernel, declaration)| Listing::new(&registry, kernel.schema(), declaration))
        .collect();
    if options.json {
        return Ok(writeln!(stdout, "{}", serde_json::to_string(&listings)?)?);
    }
    ensure!(!listings.is_empty(), "no operator's name contains `{pattern}`");
    for listing in listings {
        let orders: Vec<_> = listing.dim_orders.iter().map(|(name, order)| format!("{name} {order}")).collect();
        writeln!(stdout, "{}", listing.schema)?;
        writeln!(stdout, "    backends:   {}", listing.backends.join(", "))?;
        writeln!(stdout, "    dtypes:     {}", listing.dtypes.join(", "))?;
        writeln!(stdout, "    dim orders: {}", orders.join(", "))?;
    }
    Ok(())
}

impl Listing {
    fn new(registry: &Registry<'_>, schema: &Schema, declaration: &'static str) -> Self {
        use ParamType::{OptionalTensors, Tensor, Tensors};
        let tensors = schema.params().iter().filter(|param| matches!(param.kind(), Tensor | Tensors | OptionalTensors));
        let order = |param: &Param| (param.name(), if param.takes_any_dim_order() { "any" } else { "default" });
        Self {
            name: schema.name(),
            schema: declaration,
            backends: registry.find(schema.name()).map(|kernel| kernel.device().name()).collect(),
            dtypes: schema.dtypes().iter().map(DType::name).collect(),
            dim_orders: tensors.map(order).collect(),
        }
    }
}
