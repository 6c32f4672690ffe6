//! Putting a node's arguments in the boxed form that kernels and their checks take.

use alloc::vec::Vec;

use rushlight_runtime::{Context, Device, Meta, ParamRole, ParamType, Result, Schema, Tensor, TensorMut, Value};

use super::{Arg, Graph, Int, NodeId, ValueId};

/// What one argument's [`Value`] borrows.
#[derive(Default)]
struct Held<'t> {
    ints: Vec<i64>,
    tensors: Vec<Tensor<'t>>,
    optional_tensors: Vec<Option<Tensor<'t>>>,
}

impl Graph<'_> {
    /// Calls `work` on a node's arguments, with the tensors that `tensor` gives and with `outs` for its results.
    ///
    /// It gives `None` for a node that takes a number which a run computes, returns one, or updates a tensor in place.
    pub fn with_boxed<'t, R>(
        &self,
        node: NodeId,
        tensor: &dyn Fn(ValueId) -> Option<Tensor<'t>>,
        outs: &mut [TensorMut<'_>],
        work: impl FnOnce(&mut [Value<'_, '_>]) -> R,
    ) -> Option<R> {
        with_boxed(self.schema(node)?, &self[node].args, tensor, outs, work)
    }

    /// [`with_boxed`](Self::with_boxed) with placeholders of the largest shapes.
    pub fn with_placeholders<R>(&self, node: NodeId, work: impl FnOnce(&mut [Value<'_, '_>]) -> R) -> Option<R> {
        let outs = self[node].outputs.iter().map(|&out| self.meta(out).copied().map(TensorMut::placeholder_like));
        let mut outs = outs.collect::<Option<Vec<_>>>()?;
        self.with_boxed(node, &|value| self.meta(value).copied().map(Tensor::placeholder), &mut outs, work)
    }

    /// Runs the check of the operator `name` at the largest shapes, in the default dim order, and so gives `outs` their
    /// shapes. It gives `None` where [`with_boxed`](Self::with_boxed) does.
    pub fn check(&self, name: &str, args: &[Arg<'_>], outs: &mut [TensorMut<'_>]) -> Option<Result<()>> {
        let kernel = self.registry().find(name).find(|kernel| kernel.device() == Device::Cpu)?;
        let plain = |value| self.meta(value).and_then(|meta| Meta::new(meta.dtype(), meta.shape()).ok());
        let ask = |args: &mut [Value<'_, '_>]| kernel.requirements(&mut Context::new(), args).map(drop);
        with_boxed(kernel.schema(), args, &|value| plain(value).map(Tensor::placeholder), outs, ask)
    }
}

fn with_boxed<'t, R>(
    schema: &Schema,
    args: &[Arg<'_>],
    tensor: &dyn Fn(ValueId) -> Option<Tensor<'t>>,
    mut outs: &mut [TensorMut<'_>],
    work: impl FnOnce(&mut [Value<'_, '_>]) -> R,
) -> Option<R> {
    let held = args.iter().map(|arg| hold(arg, tensor)).collect::<Option<Vec<_>>>()?;
    let mut inputs = args.iter().zip(&held);
    let mut boxed = Vec::new();
    for param in schema.params() {
        boxed.push(match (param.role(), param.kind()) {
            (ParamRole::Input, kind) => inputs.next().and_then(|(arg, held)| box_input(arg, held, kind))?,
            (ParamRole::InPlace, _) => return None,
            (_, ParamType::Tensor) => Value::Out(outs.split_off_first_mut()?),
            (_, ParamType::Tensors) => Value::Outs(core::mem::take(&mut outs)),
            _ => return None,
        });
    }
    Some(work(&mut boxed))
}

fn hold<'t>(arg: &Arg<'_>, tensor: &dyn Fn(ValueId) -> Option<Tensor<'t>>) -> Option<Held<'t>> {
    let mut held = Held::default();
    match arg {
        Arg::Value(value) => held.tensors.push(tensor(*value)?),
        Arg::Ints(items) => {
            let fixed = |item: &Int| if let Int::Fixed(number) = *item { Some(number) } else { None };
            held.ints = items.iter().map(fixed).collect::<Option<_>>()?;
        }
        Arg::Tensors(items) => {
            let optional = |item: &Option<ValueId>| item.map_or(Some(None), |value| tensor(value).map(Some));
            held.optional_tensors = items.iter().map(optional).collect::<Option<_>>()?;
            held.tensors = held.optional_tensors.iter().flatten().copied().collect();
        }
        _ => {}
    }
    Some(held)
}

fn box_input<'v, 'm>(arg: &'v Arg<'_>, held: &'v Held<'_>, kind: ParamType) -> Option<Value<'v, 'm>> {
    Some(match arg {
        Arg::None => Value::None,
        Arg::Value(_) => Value::Tensor(held.tensors.first()?),
        Arg::Scalar(scalar) => (*scalar).into(),
        Arg::Str(text) => Value::Str(text),
        Arg::Ints(_) => Value::Ints(&held.ints),
        Arg::Floats(items) => Value::Floats(items),
        Arg::Bools(items) => Value::Bools(items),
        Arg::Tensors(_) if kind == ParamType::OptionalTensors => Value::OptionalTensors(&held.optional_tensors),
        Arg::Tensors(items) if items.len() == held.tensors.len() => Value::Tensors(&held.tensors),
        Arg::Tensors(_) => return None,
    })
}
