//! A table in a user's crate, which reaches everything through the `rushlight` facade.

use super::signature::{arguments, boxed_fn, schema_static};
use super::text::{indent, join};
use crate::catalog::Operator;
use crate::device::Device;
use crate::dtypes::DTypes;
use crate::functions::{ArgumentKey, Entry};

pub(crate) fn user_table<'a>(rows: impl Iterator<Item = &'a str>) -> String {
    let rows = indent(&rows.map(|row| format!("{row},\n")).collect::<String>());
    let imports =
        "#[allow(unused_imports)]\nuse ::rushlight::{self as rt, internal::{glue, ops as built_in_checks}};\n";
    format!("{{\n{}}}\n", indent(&format!("{imports}&[\n{rows}]\n")))
}

pub(crate) fn built_in_row(device: Device, operator: &Operator, dtypes: DTypes) -> String {
    let backend = match device {
        Device::Cpu => "portable",
        Device::Cuda => "cuda",
    };
    format!("rt::internal::{backend}::{}::<{:#x}>()", operator.schema().rust_name(), dtypes.0)
}

/// A user's kernel takes the context and the schema's arguments. So does its check, if it has one; failing that, a
/// kernel for a built-in operator gets the built-in check.
pub(crate) fn own_row(entry: &Entry) -> String {
    let schema = &entry.signature.schema;
    let arguments = arguments(schema);
    let argument = entry.kernel.argument.as_ref().map(|argument| format!("::<{argument}>")).unwrap_or_default();
    let run = format!("{}{argument}(context, {arguments})\n", entry.kernel.path);
    let check = match (&entry.check, &entry.built_in) {
        (Some(path), _) => Some(format!("{path}(context, {arguments})\n")),
        (None, Some(operator)) => Some(format!(
            "let _ = context;\nbuilt_in_checks::{}({arguments}).map(|_| rt::ScratchSize::NONE)\n",
            operator.check
        )),
        (None, None) => None,
    };
    let items = [
        Some(schema_static(&entry.signature)),
        Some(boxed_fn("boxed_kernel", "", schema, "()", &run)),
        check.as_ref().map(|body| boxed_fn("boxed_check", "", schema, "rt::ScratchSize", body)),
        Some(format!("rt::Kernel::new(&SCHEMA, boxed_kernel).with_device(rt::Device::{:?})\n", entry.device)),
        check.map(|_| "    .with_check(boxed_check)\n".into()),
        (!entry.key.is_empty())
            .then(|| format!("    .with_key(const {{ &[{}] }})\n", join(entry.key.iter().map(key), ", "))),
    ];
    format!("{{\n{}}}", indent(&items.into_iter().flatten().collect::<String>()))
}

fn key(key: &ArgumentKey) -> String {
    let dtype = key.dtype.map(|dtype| format!(".with_dtype(rt::DType::{dtype})"));
    let order = key.dim_order.as_ref().map(|order| format!(".with_dim_order(&{order:?})"));
    format!("rt::ArgumentKey::new({}){}{}", key.position, dtype.unwrap_or_default(), order.unwrap_or_default())
}
