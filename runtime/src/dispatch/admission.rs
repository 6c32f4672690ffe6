//! The checks that every call passes, driven by its schema: argument types, devices, dim orders and the dtype.

use super::glue;
use crate::ops::{needs_default_order, require_dtype};
use crate::{Device, Error, ErrorKind, Kernel, Meta, Param, ParamRole, ParamType, Result, Tensor, TensorMut, Value};

/// Checks `args` against the kernel's schema, and tells each output which parameter it is passed for.
///
/// Tensors need no data when the kernel is only `queried`.
pub(super) fn admit(kernel: &Kernel, args: &mut [Value<'_, '_>], queried: bool) -> Result<()> {
    let schema = kernel.schema();
    if args.len() != schema.params().len() {
        let error = Error::invalid("", "takes {} arguments, but was given {}");
        return Err(error.with(schema.params().len()).with(args.len()));
    }
    for (param, arg) in schema.params().iter().zip(args.iter_mut()) {
        let gate = Gate { param, device: kernel.device(), queried };
        match (param.kind(), param.role() == ParamRole::Input, arg) {
            (ParamType::Tensor, true, Value::Tensor(tensor)) => gate.input(tensor)?,
            (ParamType::Tensor, false, Value::Out(out)) => gate.output(out)?,
            (ParamType::Tensors, true, Value::Tensors(list)) => list.iter().try_for_each(|each| gate.input(each))?,
            (ParamType::Tensors, false, Value::Outs(list)) => list.iter_mut().try_for_each(|each| gate.output(each))?,
            (ParamType::OptionalTensors, true, Value::OptionalTensors(list)) => {
                list.iter().flatten().try_for_each(|each| gate.input(each))?;
            }
            (_, false, Value::ScalarOut(_)) if param.kind() != ParamType::Tensor => {}
            (_, true, Value::None) if param.is_optional() => {}
            (kind, true, arg) if holds_plain(kind, arg) => {}
            _ => return Err(wrong_type(param)),
        }
    }
    admit_dtype(kernel, args)
}

fn admit_dtype(kernel: &Kernel, args: &[Value<'_, '_>]) -> Result<()> {
    let schema = kernel.schema();
    let (Some(param), Some(arg)) = (schema.params().get(schema.primary()), args.get(schema.primary())) else {
        return Ok(());
    };
    let Some(meta) = arg.meta().filter(|meta| !kernel.dtypes().contains(meta.dtype())) else { return Ok(()) };
    if matches!(arg, Value::Out(out) if !out.has_dtype()) {
        return Ok(());
    }
    require_dtype(param.name(), meta, schema.dtypes())?;
    let error = Error::new(ErrorKind::OperatorMissing, param.name(), "is {dtype}, but this build has only {dtypes}");
    Err(error.with(meta.dtype()).with(kernel.dtypes()))
}

struct Gate {
    param: &'static Param,
    device: Device,
    queried: bool,
}

impl Gate {
    fn input(&self, tensor: &Tensor<'_>) -> Result<()> {
        self.place(tensor, tensor.is_placeholder())?;
        self.layout(tensor)
    }

    fn output(&self, out: &mut TensorMut<'_>) -> Result<()> {
        (out.param, out.awaits_data) = (Some(self.param), false);
        self.place(out, out.is_placeholder() && self.param.role() != ParamRole::View)?;
        // An output's layout is checked when it gets its shape, since dims of size 1 don't count.
        if self.param.role() == ParamRole::InPlace { self.layout(out) } else { Ok(()) }
    }

    fn place(&self, meta: &Meta, lacks_data: bool) -> Result<()> {
        if meta.device() != self.device {
            let error = Error::invalid(self.param.name(), "is on {device}, but the kernel runs on {device}");
            return Err(error.with(meta.device()).with(self.device));
        }
        if lacks_data && !self.queried {
            return Err(Error::invalid(self.param.name(), "is a placeholder, with no data"));
        }
        Ok(())
    }

    fn layout(&self, meta: &Meta) -> Result<()> {
        if meta.is_contiguous() || self.param.takes_any_dim_order() {
            return Ok(());
        }
        Err(needs_default_order(self.param.name()))
    }
}

fn holds_plain(kind: ParamType, arg: &Value<'_, '_>) -> bool {
    match kind {
        ParamType::Scalar => glue::scalar(arg).is_some(),
        ParamType::Int => glue::int(arg).is_some(),
        ParamType::Float => matches!(arg, Value::Float(_) | Value::Int(_)),
        ParamType::Bool => glue::bool(arg).is_some(),
        ParamType::Str => glue::str(arg).is_some(),
        ParamType::DType => glue::dtype(arg).is_some(),
        ParamType::MemoryFormat => glue::memory_format(arg).is_some(),
        ParamType::Ints => glue::ints(arg).is_some(),
        ParamType::Floats => glue::floats(arg).is_some(),
        ParamType::Bools => glue::bools(arg).is_some(),
        ParamType::Tensor | ParamType::Tensors | ParamType::OptionalTensors => false,
    }
}

fn wrong_type(param: &Param) -> Error {
    let message = match param.kind() {
        _ if param.role() != ParamRole::Input => "must be an output that can be written",
        ParamType::Tensor => "must be a tensor",
        ParamType::Tensors | ParamType::OptionalTensors => "must be a list of tensors",
        ParamType::Scalar | ParamType::Float => "must be a number",
        ParamType::Int => "must be an integer",
        ParamType::Bool => "must be true or false",
        ParamType::Str => "must be a string",
        ParamType::DType => "must be a known dtype",
        ParamType::MemoryFormat => "must be a memory format",
        ParamType::Ints => "must be a list of integers",
        ParamType::Floats => "must be a list of numbers",
        ParamType::Bools => "must be a list of bools",
    };
    Error::invalid(param.name(), message)
}
