//! The code that follows from a schema: its `static`, its unboxing and its Rust types.

use super::text::{indent, join};
use crate::catalog::Signature;
use crate::schema::{Kind, Param, Role, Schema};

/// A `static SCHEMA`.
pub(super) fn schema_static(signature: &Signature) -> String {
    let params = signature.schema.params.iter().zip(&signature.any_dim_order).map(|(param, &any_dim_order)| {
        let modifiers = [
            (param.role != Role::Input).then(|| format!(".with_role(rt::ParamRole::{:?})", param.role)),
            param.optional.then(|| ".optional()".into()),
            param.default.as_ref().map(|default| format!(".with_default({default:?})")),
            any_dim_order.then(|| ".any_dim_order()".into()),
        ];
        let modifiers: String = modifiers.into_iter().flatten().collect();
        format!("rt::Param::new({:?}, rt::ParamType::{:?}){modifiers},\n", param.name, param.kind)
    });
    let mut schema = format!(
        "rt::Schema::new({:?}, &[\n{}])\n.with_dtypes(rt::internal::dtypes_from_bits({:#x}))",
        signature.schema.name,
        indent(&params.collect::<String>()),
        signature.dtypes.0,
    );
    if let Some(position) = signature.primary {
        schema = format!("rt::internal::glue::with_primary({schema}, {position})");
    }
    format!("static SCHEMA: rt::Schema = {schema};\n")
}

/// A boxed function that unboxes the arguments into `a0`, `a1`, ... and goes on with `body`.
pub(super) fn boxed_fn(name: &str, more_params: &str, schema: &Schema, returns: &str, body: &str) -> String {
    let unbox = |(index, param): (usize, &Param)| {
        let call = match param.optional {
            true => format!("glue::optional(a{index}, glue::{})", forms(param).0),
            false => format!("glue::{}(a{index})", forms(param).0),
        };
        format!("let Some(a{index}) = {call} else {{ return Err(glue::mismatch()) }};\n")
    };
    let unboxing: String = schema.params.iter().enumerate().map(unbox).collect();
    let slots = format!("let [{}] = args else {{ return Err(glue::mismatch()) }};\n", arguments(schema));
    format!(
        "fn {name}(context: &mut rt::Context<'_>, args: &mut [rt::Value<'_, '_>]{more_params}) -> rt::Result<{returns}> {{\n{}}}\n",
        indent(&[&slots, &unboxing, body].concat())
    )
}

/// All that [`boxed_fn`] unboxes.
pub(super) fn arguments(schema: &Schema) -> String {
    join((0..schema.params.len()).map(|index| format!("a{index}")), ", ")
}

/// The parameter's name in a Rust signature.
pub(super) fn rust_param_name(param: &Param) -> String {
    if param.name == "self" { "input".into() } else { param.name.to_lowercase() }
}

/// The parameter's type in a Rust signature, where `'m` is the lifetime of the outputs' memory.
pub(super) fn rust_type(param: &Param) -> String {
    if param.optional { format!("Option<{}>", forms(param).1) } else { forms(param).1.into() }
}

/// The function in `glue` that unboxes the parameter, and the type that it gives.
fn forms(param: &Param) -> (&'static str, &'static str) {
    match (param.kind, param.role != Role::Input) {
        (Kind::Tensor, true) => ("out", "&mut rt::TensorMut<'m>"),
        (Kind::Tensors, true) => ("outs", "&mut [rt::TensorMut<'m>]"),
        (_, true) => ("scalar_out", "&mut rt::Scalar"),
        (Kind::Tensor, _) => ("tensor", "&rt::Tensor<'_>"),
        (Kind::Tensors, _) => ("tensors", "&[rt::Tensor<'_>]"),
        (Kind::OptionalTensors, _) => ("optional_tensors", "&[Option<rt::Tensor<'_>>]"),
        (Kind::Scalar, _) => ("scalar", "rt::Scalar"),
        (Kind::Int, _) => ("int", "i64"),
        (Kind::Float, _) => ("float", "f64"),
        (Kind::Bool, _) => ("bool", "bool"),
        (Kind::Str, _) => ("str", "&str"),
        (Kind::DType, _) => ("dtype", "rt::DType"),
        (Kind::MemoryFormat, _) => ("memory_format", "rt::MemoryFormat"),
        (Kind::Ints, _) => ("ints", "&[i64]"),
        (Kind::Floats, _) => ("floats", "&[f64]"),
        (Kind::Bools, _) => ("bools", "&[bool]"),
        (Kind::Generator, _) => ("generator", "core::convert::Infallible"),
    }
}
