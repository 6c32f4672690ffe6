//! A kernel crate's `table.rs`: an entry for each operator, the table of them all, and the typed functions.

use super::signature::{arguments, boxed_fn, rust_param_name, rust_type, schema_static};
use super::text::{indent, join};
use crate::Error;
use crate::backend::Backend;
use crate::cargo::{cargo_path, write_output};
use crate::catalog::Operator;
use crate::device::Device;
use crate::dtypes::DTypes;
use crate::functions::Entry;
use crate::schema::{Kind, Param, Role};

/// The kernel of the operators that need no data.
const FINISHED_BY_CHECK: &str = "symbolic::done";

const NO_SCRATCH: &str = "rt::ScratchSize::NONE";

impl Backend {
    /// All of a kernel crate's build script: writes `table.rs`, and hands `functions.yaml` on through `links`.
    pub fn build(device: Device) -> Result<(), Error> {
        let path = cargo_path("CARGO_MANIFEST_DIR")?.join("functions.yaml");
        println!("cargo::rerun-if-changed=functions.yaml");
        println!("cargo::metadata=functions={}", path.display());
        write_output("table.rs", &Self::read(device, &path)?.source())
    }

    /// The Rust source of the table.
    pub fn source(&self) -> String {
        table(self)
    }
}

fn table(backend: &Backend) -> String {
    let operators = || backend.kernels.iter().map(|(operator, _)| operator);
    let entries = backend.kernels.iter().map(|(operator, entry)| table_entry(backend.device, operator, entry));
    let rows = operators().map(|operator| format!("{},\n", full_entry(operator)));
    let declarations = operators().map(|operator| format!("{:?},\n", operator.schema().text));
    format!(
        "\
/// Each operator's table entry, built for the dtypes in `D`.
#[allow(missing_docs, unsafe_code)]
pub mod entries {{
    use rushlight_runtime as rt;
    use rushlight_runtime::internal::prelude::*;
    use rushlight_runtime::internal::{{glue, ops as checks}};

{entries}}}

/// Every kernel of this crate, in all its dtypes, sorted by name.
pub static KERNELS: &[rushlight_runtime::Kernel] = &[
{rows}];

/// The schemas of [`KERNELS`] as PyTorch writes them.
pub static DECLARATIONS: &[&str] = &[
{declarations}];

/// The operators as typed functions, named after their schemas: `aten::mode.values` is `mode_values`.
#[allow(clippy::needless_lifetimes)]
pub mod typed {{
    use rushlight_runtime as rt;

    use super::entries;

{typed}}}
",
        entries = indent(&join(entries, "\n")),
        rows = indent(&rows.collect::<String>()),
        declarations = indent(&declarations.collect::<String>()),
        typed = indent(&join(operators().map(typed_fn), "\n")),
    )
}

fn full_entry(operator: &Operator) -> String {
    format!("entries::{}::<{:#x}>()", operator.schema().rust_name(), DTypes::ALL.0)
}

/// `check` unboxes, checks and tells the scratch. `run` goes on to the kernel, unless there is nothing to write. They
/// share one body, since a second copy of the unboxing would take some 250 bytes of flash for each operator.
///
/// The plan is borrowed where the check left it: `?` would move up to a kilobyte.
fn table_entry(device: Device, operator: &Operator, entry: &Entry) -> String {
    let schema = operator.schema();
    let written = || schema.params.iter().enumerate().filter(|(_, param)| param.role != Role::Input);
    let has_work = |(index, param): (usize, &Param)| match param.kind {
        Kind::Tensor => format!("glue::has_work(a{index})"),
        _ => format!("a{index}.iter().any(glue::has_work)"),
    };
    let always = operator.checks_data || written().any(|(_, param)| param.kind == Kind::Scalar);
    let has_work = if always { "true".into() } else { join(written().map(has_work), " || ") };
    let module = entry.kernel.path.rsplit_once("::").map_or("", |(module, _)| module);
    let argument = entry.kernel.argument.as_ref().map(|argument| format!(", crate::ops::{module}::{argument}"));
    let (needs, scratch) = match &entry.scratch {
        Some(path) => {
            ("Scratch", format!("if has_work {{ crate::ops::{path}(context, plan) }} else {{ {NO_SCRATCH} }}"))
        }
        None if entry.kernel.path == FINISHED_BY_CHECK => ("Nothing", NO_SCRATCH.into()),
        None => ("Data", NO_SCRATCH.into()),
    };
    let body = format!(
        "\
let checked = checks::{check}({arguments});
let plan = checked.as_ref().map_err(|error| *error)?;
let has_work = {has_work};
let need = {scratch};
let Some(answer) = answer else {{
    context.require_scratch(rt::Device::{device:?}, need)?;
    return if has_work {{ crate::ops::{kernel}::<D{argument}>(context, plan, {outs}) }} else {{ Ok(()) }};
}};
*answer = need;
Ok(())
",
        check = operator.check,
        arguments = arguments(schema),
        kernel = entry.kernel.path,
        argument = argument.unwrap_or_default(),
        outs = join(written().map(|(index, _)| format!("a{index}")), ", "),
    );
    let items = [
        schema_static(&operator.signature),
        "#[cfg_attr(target_os = \"none\", inline(never))]\n".into(),
        boxed_fn("body<const D: u32>", ", answer: Option<&mut rt::ScratchSize>", schema, "()", &body),
        "let check: glue::CheckFn = |context, args| glue::scratch_told(context, args, body::<D>);\n".into(),
        "let run: rt::KernelFn = |context, args| body::<D>(context, args, None);\n".into(),
        "// SAFETY: this crate's kernels use only the memory that a call gives them.\n".into(),
        format!("unsafe {{ glue::built_in(&SCHEMA, check, run, glue::Needs::{needs}, rt::Device::{device:?}, D) }}\n"),
    ];
    format!("pub const fn {}<const D: u32>() -> rt::Kernel {{\n{}}}\n", schema.rust_name(), indent(&items.concat()))
}

fn typed_fn(operator: &Operator) -> String {
    let schema = operator.schema();
    // A generator can only be `None`, so callers are not asked for it.
    let is_given = |param: &&Param| param.kind != Kind::Generator;
    let value = |param: &Param| match is_given(&param) {
        true => format!("{}.into()", rust_param_name(param)),
        false => "rt::Value::None".into(),
    };
    let params =
        schema.params.iter().filter(is_given).map(|param| format!("{}: {}", rust_param_name(param), rust_type(param)));
    let params = join(params, ", ");
    format!(
        "#[doc = {doc:?}]\n{hidden}#[inline]\npub fn {name}{lifetime}(context: &mut rt::Context<'_>, {params}) -> rt::Result<()> {{
    const {{ {entry} }}.call(context, &mut [{values}])\n}}\n",
        doc = format!("`{}`", schema.text),
        hidden = if operator.is_internal() { "#[doc(hidden)]\n" } else { "" },
        name = schema.rust_name(),
        lifetime = if params.contains("'m") { "<'m>" } else { "" },
        entry = full_entry(operator),
        values = join(schema.params.iter().map(value), ", "),
    )
}
