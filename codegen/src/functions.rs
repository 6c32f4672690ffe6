//! Reading `functions.yaml`, in ExecuTorch's format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::catalog::{AnyDimOrder, Catalog, Operator, Signature};
use crate::device::Device;
use crate::dtypes::DTypes;
use crate::schema::{Schema, is_identifier};
use crate::{Error, yaml};

/// Past this, a list of aliases is more likely a mistake than a table that anyone wants to search.
const MAX_KEYS: usize = 1024;

/// One kernel under one key.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub signature: Signature,
    /// The built-in operator that it implements, for an `op:` entry.
    pub built_in: Option<Operator>,
    pub kernel: KernelName,
    pub check: Option<String>,
    pub scratch: Option<String>,
    pub device: Device,
    pub key: Vec<ArgumentKey>,
}

/// A Rust path, perhaps with a type argument: `unary::float<Exp>`.
#[derive(Clone, Debug)]
pub(crate) struct KernelName {
    pub path: String,
    pub argument: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ArgumentKey {
    pub position: usize,
    /// The name of a `DType` variant.
    pub dtype: Option<&'static str>,
    pub dim_order: Option<Vec<u8>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawEntry {
    op: Option<String>,
    func: Option<String>,
    #[serde(default)]
    type_alias: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    dim_order_alias: BTreeMap<String, DimOrders>,
    kernels: Vec<RawKernel>,
    dtypes: Option<Vec<String>>,
    any_dim_order: Option<AnyDimOrder>,
    /// ExecuTorch's files may say how PyTorch's C++ API exposes the operator.
    #[serde(rename = "variants")]
    _variants: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a dim order alias must be a list of dims, or a list of such lists")]
enum DimOrders {
    One(Vec<u8>),
    Several(Vec<Vec<u8>>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawKernel {
    kernel_name: String,
    arg_meta: Option<BTreeMap<String, Vec<String>>>,
    check: Option<String>,
    scratch: Option<String>,
    device: Option<Device>,
}

/// Reads the file at `path`. `seen` holds the keys of the table so far, since none may come twice.
pub(crate) fn read(path: &Path, catalog: &Catalog, seen: &mut Keys) -> Result<Vec<Entry>, Error> {
    let file = path.display().to_string();
    let text = std::fs::read_to_string(path).map_err(|error| Error::new(&file, error))?;
    let entries = yaml::entries(&file, &text, |raw: RawEntry| {
        let entries = raw.expand(catalog)?;
        for entry in &entries {
            if !seen.insert((entry.signature.schema.name.clone(), entry.device, entry.key.clone())) {
                return Err(format!("`{}` has the same key as an earlier kernel", entry.kernel.path));
            }
        }
        Ok(entries)
    })?;
    Ok(entries.concat())
}

pub(crate) type Keys = BTreeSet<(String, Device, Vec<ArgumentKey>)>;

impl RawEntry {
    fn expand(&self, catalog: &Catalog) -> Result<Vec<Entry>, String> {
        let (built_in, schema) = match (&self.op, &self.func) {
            (Some(name), None) => catalog.get(name).map(|operator| (Some(operator), operator.schema().clone()))?,
            (None, Some(text)) => (None, Schema::parse(text)?),
            _ => return Err("needs either `op`, a built-in operator's name, or `func`, a schema".into()),
        };
        if self.kernels.is_empty() {
            return Err("has no kernels".into());
        }
        let inherited = built_in.map_or(DTypes::ALL, |operator| operator.signature.dtypes);
        let dtypes = self.dtypes.as_deref().map_or(Ok(inherited), DTypes::parse)?;
        let primary = built_in.and_then(|operator| operator.signature.primary);
        let signature = Signature { primary, ..Signature::new(schema, dtypes, self.any_dim_order.as_ref())? };

        let mut entries = Vec::new();
        for kernel in &self.kernels {
            for key in self.keys(&signature.schema, kernel)? {
                let mut signature = signature.clone();
                key.iter()
                    .filter(|key| key.dim_order.is_some())
                    .for_each(|key| signature.any_dim_order[key.position] = true);
                entries.push(Entry {
                    signature,
                    built_in: built_in.cloned(),
                    kernel: KernelName::parse(&kernel.kernel_name)?,
                    check: kernel.check.as_deref().map(rust_path).transpose()?,
                    scratch: kernel.scratch.as_deref().map(rust_path).transpose()?,
                    device: kernel.device.unwrap_or(Device::Cpu),
                    key,
                });
            }
        }
        Ok(entries)
    }

    /// A key for each choice of values for the aliases that `arg_meta` uses. Arguments that share an alias agree.
    fn keys(&self, schema: &Schema, kernel: &RawKernel) -> Result<Vec<Vec<ArgumentKey>>, String> {
        let mut uses = BTreeMap::<&str, Vec<usize>>::new();
        let mut blank = Vec::new();
        for (name, aliases) in kernel.arg_meta.iter().flatten() {
            aliases.iter().for_each(|alias| uses.entry(alias).or_default().push(blank.len()));
            blank.push(ArgumentKey { position: schema.tensor_position(name)?, dtype: None, dim_order: None });
        }
        let mut keys = vec![blank];
        for (alias, slots) in uses {
            let choices = self.choices(alias)?;
            if keys.len() * choices.len() > MAX_KEYS {
                return Err(format!("its aliases make more than {MAX_KEYS} keys"));
            }
            let choose = |key: &Vec<ArgumentKey>, choice: &Choice| {
                let mut key = key.clone();
                slots.iter().for_each(|&slot| choice.apply(&mut key[slot]));
                key
            };
            keys = keys.iter().flat_map(|key| choices.iter().map(|choice| choose(key, choice))).collect();
        }
        Ok(keys)
    }

    fn choices(&self, alias: &str) -> Result<Vec<Choice>, String> {
        if let Some(names) = self.type_alias.get(alias) {
            return Ok(DTypes::parse(names)?.variants().map(Choice::DType).collect());
        }
        let orders = match self.dim_order_alias.get(alias) {
            Some(DimOrders::One(order)) => std::slice::from_ref(order),
            Some(DimOrders::Several(orders)) => orders,
            None => return Err(format!("`{alias}` is in neither `type_alias` nor `dim_order_alias`")),
        };
        let check = |order: &Vec<u8>| match (0..order.len()).all(|dim| order.contains(&(dim as u8))) {
            true => Ok(Choice::DimOrder(order.clone())),
            false => Err(format!("`{alias}` has {order:?}, which is not a permutation of the dims")),
        };
        orders.iter().map(check).collect()
    }
}

enum Choice {
    DType(&'static str),
    DimOrder(Vec<u8>),
}

impl Choice {
    fn apply(&self, key: &mut ArgumentKey) {
        match self {
            Self::DType(dtype) => key.dtype = Some(dtype),
            Self::DimOrder(order) => key.dim_order = Some(order.clone()),
        }
    }
}

impl KernelName {
    fn parse(text: &str) -> Result<Self, String> {
        let (path, argument) = match text.strip_suffix('>').and_then(|text| text.split_once('<')) {
            Some((path, argument)) => (path, Some(rust_path(argument)?)),
            None => (text, None),
        };
        Ok(Self { path: rust_path(path)?, argument })
    }
}

/// Refuses anything but a path, since it is pasted into code.
fn rust_path(text: &str) -> Result<String, String> {
    match text.strip_prefix("::").unwrap_or(text).split("::").all(is_identifier) {
        true => Ok(text.to_owned()),
        false => Err(format!("`{text}` is not a Rust path, like `crate::kernels::scale_out`")),
    }
}
