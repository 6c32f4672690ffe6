//! The built-in operators: the files in `operators/`, one for each family.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::dtypes::DTypes;
use crate::schema::{Schema, qualified};
use crate::{Error, yaml};

macro_rules! families {
    ($($family:ident),* $(,)?) => {
        &[$((stringify!($family), include_str!(concat!("../operators/", stringify!($family), ".yaml")))),*]
    };
}

const FAMILIES: &[(&str, &str)] = families!(
    binary,
    comparison,
    conversion,
    convolution,
    copy,
    cortex_m,
    distance,
    factory,
    fused,
    indexing,
    llama,
    matrix,
    normalization,
    padding,
    pooling,
    quantized,
    random,
    reduction,
    repeat,
    sampling,
    sorting,
    spectral,
    symbolic,
    unary
);

/// A schema, with what every call is checked for before the operator's own check step.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub schema: Schema,
    pub dtypes: DTypes,
    /// The tensor that `dtypes` speaks of, if it is not the first.
    pub primary: Option<usize>,
    /// For each parameter.
    pub any_dim_order: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) struct Operator {
    pub signature: Signature,
    pub family: &'static str,
    /// The check step's path under the runtime's `ops`.
    pub check: String,
    /// Whether the kernel runs even for empty outputs, since it may find errors in the data.
    pub checks_data: bool,
}

/// The tensors that may be in any dim order.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`any_dim_order` must be true, false or a list of argument names")]
pub(crate) enum AnyDimOrder {
    All(bool),
    Named(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawOperator {
    func: String,
    dtypes: Vec<String>,
    primary: Option<String>,
    any_dim_order: Option<AnyDimOrder>,
    check: Option<String>,
    #[serde(default)]
    checks_data: bool,
}

impl Signature {
    pub fn new(schema: Schema, dtypes: DTypes, any_dim_order: Option<&AnyDimOrder>) -> Result<Self, String> {
        let all = matches!(any_dim_order, Some(AnyDimOrder::All(true)));
        let mut flags: Vec<bool> = schema.params.iter().map(|param| all && param.kind.holds_tensors()).collect();
        if let Some(AnyDimOrder::Named(names)) = any_dim_order {
            for name in names {
                flags[schema.tensor_position(name)?] = true;
            }
        }
        Ok(Self { schema, dtypes, primary: None, any_dim_order: flags })
    }
}

pub(crate) struct Catalog(BTreeMap<String, Operator>);

impl Catalog {
    pub fn load() -> Result<&'static Self, Error> {
        static PARSED: OnceLock<Catalog> = OnceLock::new();
        PARSED.get().map_or_else(|| Self::parse().map(|catalog| PARSED.get_or_init(|| catalog)), Ok)
    }

    fn parse() -> Result<Self, Error> {
        let mut operators = BTreeMap::new();
        for &(family, text) in FAMILIES {
            yaml::entries(&format!("operators/{family}.yaml"), text, |raw| {
                let operator = Operator::new(family, raw)?;
                let earlier = operators.insert(operator.signature.schema.name.clone(), operator);
                earlier.map_or(Ok(()), |earlier| Err(format!("is declared in `{}` too", earlier.family)))
            })?;
        }
        Ok(Self(operators))
    }

    pub fn get(&self, name: &str) -> Result<&Operator, String> {
        let name = qualified(name)?;
        self.0.get(&name).ok_or_else(|| {
            let stem = |name: &str| name.split('.').next().map(str::to_owned);
            let overloads: Vec<_> = self.0.keys().filter(|known| stem(known) == stem(&name)).cloned().collect();
            let hint = if overloads.is_empty() { String::new() } else { format!("; try {}", overloads.join(" or ")) };
            format!("`{name}` is not a built-in operator{hint}")
        })
    }

    /// Sorted by name.
    pub fn operators(&self) -> impl Iterator<Item = &Operator> {
        self.0.values()
    }
}

impl Operator {
    fn new(family: &'static str, raw: RawOperator) -> Result<Self, String> {
        let schema = Schema::parse(&raw.func)?;
        let primary = raw.primary.map(|name| schema.tensor_position(&name)).transpose()?;
        let check = match raw.check.unwrap_or_else(|| schema.rust_name()) {
            path if path.contains("::") => path,
            name => format!("{family}::{name}"),
        };
        let signature = Signature::new(schema, DTypes::parse(&raw.dtypes)?, raw.any_dim_order.as_ref())?;
        Ok(Self { signature: Signature { primary, ..signature }, family, check, checks_data: raw.checks_data })
    }

    /// Whether only the graph compiler calls it.
    pub fn is_internal(&self) -> bool {
        self.family == "fused"
    }

    pub fn schema(&self) -> &Schema {
        &self.signature.schema
    }
}
