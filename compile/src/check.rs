//! What is checked at build time: that shapes are static, and that every call passes its operator's check.

use rushlight::internal::graph::ir::{Arg, Graph, Int, NodeId, Type, ValueId};
use rushlight::internal::prelude::*;
use rushlight::{Context, Kernel, Meta, Param, ParamRole, ParamType, Tensor, TensorMut, Value};

use crate::{Error, Result};

/// Fails at the first tensor whose shape may vary.
pub fn require_static(graph: &Graph<'_>) -> Result<()> {
    let is_dynamic = |value: ValueId| graph.tensor_type(value).is_some_and(|tensor| !tensor.is_static());
    let refuse =
        |subject: String| Err(Error::new(format!("{subject} has a dynamic shape, so only the interpreter can run it")));
    if let Some(position) = graph.inputs.iter().position(|input| input.values().any(is_dynamic)) {
        return refuse(format!("input {position}"));
    }
    let node = graph.nodes().into_iter().find(|&node| graph[node].outputs.iter().copied().any(is_dynamic));
    match node.map(|node| graph[node].name) {
        None => Ok(()),
        Some("") => refuse("a piece of state, or what a branch or a loop gives,".into()),
        Some(name) => refuse(format!("the result of `{name}`")),
    }
}

/// What a node gives one parameter of its operator.
pub enum Operand<'g, 'p> {
    Read(&'g Arg<'p>),
    /// An output, a tensor that is updated in place, or a list of either.
    Written(Vec<ValueId>),
}

/// A call of a kernel.
pub struct Call<'g, 'p> {
    pub kernel: &'p Kernel,
    pub operands: Vec<(&'static Param, Operand<'g, 'p>)>,
}

impl<'g, 'p> Call<'g, 'p> {
    pub fn new(graph: &'g Graph<'p>, id: NodeId) -> Result<Self> {
        let node = &graph[id];
        let unknown = || Error::new(format!("`{}` has no CPU kernel", node.name));
        let kernel = graph.registry().find(node.name).next().ok_or_else(unknown)?;
        let mut args = node.args.iter();
        let mut outputs = node.outputs.iter().copied();
        let mut operands = Vec::new();
        for param in kernel.schema().params() {
            let count = match param.role() {
                ParamRole::Input => {
                    operands.push((param, Operand::Read(args.next().unwrap_or(&Arg::None))));
                    continue;
                }
                ParamRole::InPlace => {
                    let target = args.next();
                    debug_assert!(target.is_some(), "a node has an argument for what it changes in place");
                    target.map_or(0, |target| target.values().count())
                }
                ParamRole::Output if param.kind() == ParamType::Tensors => usize::MAX,
                ParamRole::Output => 1,
                _ => return Err(Error::new(format!("`{}` makes a view that depends on the data", node.name))),
            };
            operands.push((param, Operand::Written(outputs.by_ref().take(count).collect())));
        }
        Ok(Self { kernel, operands })
    }
}

/// Runs the check of a node's operator, and gives the least scratch that its kernel needs.
///
/// A call that takes or gives a number which a run computes is checked only by that run.
pub fn scratch_bytes(graph: &Graph<'_>, node: NodeId) -> Result<usize> {
    let call = Call::new(graph, node)?;
    let mut values = graph[node].inputs().chain(graph[node].outputs.iter().copied());
    if values.any(|value| matches!(graph[value], Type::Scalar { .. })) {
        if call.kernel.may_need_scratch() {
            let name = call.kernel.name();
            return Err(Error::new(format!("the scratch of `{name}` depends on a number that a run computes")));
        }
        return Ok(0);
    }
    let mut held: Vec<Held> = call.operands.iter().map(|(_, operand)| Held::new(graph, operand)).collect();
    let boxed = call.operands.iter().zip(&mut held).map(|((param, operand), held)| held.boxed(param, operand));
    let requirements = call.kernel.requirements(&mut Context::new(), &mut boxed.collect::<Vec<_>>())?;
    if requirements.depends_on_data() {
        return Err(Error::new(format!("the shape that `{}` gives depends on the data", call.kernel.name())));
    }
    Ok(requirements.scratch().minimum())
}

/// The placeholders and the integers that one operand's [`Value`] borrows.
#[derive(Default)]
struct Held {
    ints: Vec<i64>,
    tensors: Vec<Tensor<'static>>,
    optional_tensors: Vec<Option<Tensor<'static>>>,
    outs: Vec<TensorMut<'static>>,
}

impl Held {
    fn new(graph: &Graph<'_>, operand: &Operand<'_, '_>) -> Self {
        let meta = |value: ValueId| -> Option<Meta> { graph.meta(value).copied() };
        let mut held = Self::default();
        match operand {
            Operand::Written(values) => {
                held.outs = values.iter().copied().filter_map(meta).map(TensorMut::placeholder_like).collect();
            }
            Operand::Read(Arg::Ints(items)) => {
                held.ints = items.iter().map(|item| if let Int::Fixed(number) = *item { number } else { 0 }).collect();
            }
            Operand::Read(arg) => {
                held.tensors = arg.values().filter_map(meta).map(Tensor::placeholder).collect();
                if let Arg::Tensors(items) = arg {
                    held.optional_tensors =
                        items.iter().map(|item| item.and_then(meta).map(Tensor::placeholder)).collect();
                }
            }
        }
        held
    }

    /// An operand of the wrong kind becomes `None`, which the check refuses by name.
    fn boxed<'v>(&'v mut self, param: &Param, operand: &'v Operand<'_, '_>) -> Value<'v, 'static> {
        match operand {
            Operand::Written(_) if param.kind() == ParamType::Tensors => Value::Outs(&mut self.outs),
            Operand::Written(_) => self.outs.first_mut().into(),
            Operand::Read(Arg::None) => Value::None,
            Operand::Read(Arg::Value(_)) => self.tensors.first().into(),
            Operand::Read(Arg::Scalar(scalar)) => (*scalar).into(),
            Operand::Read(Arg::Str(text)) => Value::Str(text),
            Operand::Read(Arg::Ints(_)) => Value::Ints(&self.ints),
            Operand::Read(Arg::Floats(items)) => Value::Floats(items),
            Operand::Read(Arg::Bools(items)) => Value::Bools(items),
            Operand::Read(Arg::Tensors(_)) if param.kind() == ParamType::OptionalTensors => {
                Value::OptionalTensors(&self.optional_tensors)
            }
            Operand::Read(Arg::Tensors(_)) => Value::Tensors(&self.tensors),
        }
    }
}
