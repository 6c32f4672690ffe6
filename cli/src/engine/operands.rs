//! A call's tensors on the device, and the boxed values that view them.

use anyhow::{Context, Result, ensure};
use rushlight::{DType, Meta, OwnedTensor, Param, ParamRole, ParamType, Scalar, Tensor, TensorMut, Value};

use super::device::Backend;
use super::slot::Slot;
use super::{Output, shortfall};
use crate::arguments::{Argument, Call, OutSpec};
use crate::{host, memory};

/// A view and its metadata, each in a list that has just doubled and is being moved.
const BYTES_PER_VIEW: usize = 6 * size_of::<TensorMut<'_>>();

pub struct Operands<'a> {
    call: &'a Call,
    backend: &'a Backend,
    guard: usize,
    operands: Vec<Operand>,
}

enum Operand {
    /// Holds no tensor, so the call's own argument serves.
    Plain,
    Inputs(Vec<Option<Slot>>),
    Outputs(Vec<Out>),
    Number(Scalar),
}

struct Out {
    spec: OutSpec,
    /// As the last call or query left it.
    meta: Option<Meta>,
    slot: Option<Slot>,
}

enum Views<'m> {
    Plain,
    Tensors(Vec<Tensor<'m>>),
    OptionalTensors(Vec<Option<Tensor<'m>>>),
    Outs(Vec<TensorMut<'m>>),
    Number(&'m mut Scalar),
}

impl<'a> Operands<'a> {
    /// Places the inputs. Outputs are placeholders until they are allocated.
    pub fn new(call: &'a Call, backend: &'a Backend, guard: usize) -> Result<Self> {
        let place = |tensor: &OwnedTensor| Slot::holding(backend, tensor, guard);
        let operand = |(param, argument): (&Param, &Argument)| {
            Ok(match argument {
                Argument::Tensor(tensor) if param.role() == ParamRole::InPlace => {
                    Operand::Outputs(vec![Out { slot: Some(place(tensor)?), ..Out::new(&OutSpec::default()) }])
                }
                Argument::Tensor(tensor) => Operand::Inputs(vec![Some(place(tensor)?)]),
                Argument::Tensors(list) => {
                    Operand::Inputs(memory::collect(list.iter().map(|item| item.as_ref().map(place).transpose()))?)
                }
                Argument::Out(_) if param.kind() == ParamType::Scalar => Operand::Number(Scalar::Int(0)),
                Argument::Out(spec) => Operand::Outputs(vec![Out::new(spec)]),
                Argument::Outs(_, specs) => Operand::Outputs(specs.iter().flatten().map(Out::new).collect()),
                _ => Operand::Plain,
            })
        };
        let operands = call.schema.params().iter().zip(&call.arguments).map(operand).collect::<Result<_>>()?;
        Ok(Self { call, backend, guard, operands })
    }

    pub fn name(&self) -> &'static str {
        self.call.schema.name()
    }

    /// Lends the operands to `run` as boxed values, and notes the shapes that it leaves.
    pub fn with_values<R>(&mut self, run: impl FnOnce(&mut [Value<'_, '_>]) -> rushlight::Result<R>) -> Result<R> {
        memory::require(self.operands.iter().map(Operand::tensor_count).sum::<usize>() * BYTES_PER_VIEW)?;
        let (params, device) = (self.call.schema.params(), self.backend.device());
        let views = params.iter().zip(&mut self.operands).map(|(param, operand)| operand.views(param, device));
        let mut views = views.collect::<rushlight::Result<Vec<_>>>()?;
        let values = params.iter().zip(&self.call.arguments).zip(&mut views);
        let outcome =
            run(&mut values.map(|((param, argument), views)| views.value(param, argument)).collect::<Vec<_>>())?;

        let outs = views.iter().flat_map(|views| if let Views::Outs(outs) = views { &outs[..] } else { &[] });
        let metas: Vec<Meta> = outs.map(|out| *out.meta()).collect();
        for ((_, out), meta) in self.outs().zip(metas) {
            out.meta = Some(meta);
            out.slot.iter_mut().for_each(|slot| slot.meta = meta);
        }
        Ok(outcome)
    }

    /// Gives each output the capacity asked for, or else what the last query found; none if that is only a bound.
    pub fn allocate_outputs(&mut self, depends_on_data: bool) -> Result<()> {
        let (backend, guard) = (self.backend, self.guard);
        for (_, out) in self.outs().filter(|(_, out)| out.slot.is_none()) {
            let planned = out.meta.filter(|_| !depends_on_data).map_or(0, |meta| meta.numel());
            out.allocate(backend, out.spec.capacity.unwrap_or(planned), guard)?;
        }
        Ok(())
    }

    /// Meets a capacity error about an output whose capacity is ours to choose. Returns whether it was one.
    pub fn grow_output(&mut self, error: &anyhow::Error) -> Result<bool> {
        let (backend, guard) = (self.backend, self.guard);
        let Some((name, needed)) = shortfall(error) else { return Ok(false) };
        let short = self.outs().find(|(param, out)| param.name() == name && out.spec.capacity.is_none());
        short.map_or(Ok(false), |(_, out)| out.allocate(backend, needed, guard).map(|()| true))
    }

    /// The same for a list of outputs whose length is ours to choose.
    pub fn grow_list(&mut self, error: &anyhow::Error) -> Result<bool> {
        const MAX_LIST: usize = 1 << 20;
        let has_list = self.call.arguments.iter().any(|argument| matches!(argument, Argument::Outs(_, None)));
        let Some((name, needed)) = shortfall(error).filter(|_| has_list) else { return Ok(false) };
        ensure!(
            needed <= MAX_LIST,
            "{}: `{name}` may have at most {MAX_LIST} tensors, but needs {needed}",
            self.name()
        );
        memory::require(needed * size_of::<Out>())?;
        Ok(self.call.arguments.iter().zip(&mut self.operands).any(|(argument, operand)| {
            let Argument::Outs(spec, None) = argument else { return false };
            *operand = Operand::Outputs((0..needed).map(|_| Out::new(spec)).collect());
            true
        }))
    }

    pub fn results(&self) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for (param, operand) in self.call.schema.params().iter().zip(&self.operands) {
            let tensors = match operand {
                Operand::Outputs(outs) => memory::collect(
                    outs.iter().map(|out| out.slot.as_ref().context("an output has no memory")?.read()),
                )?,
                Operand::Number(number) => vec![host::from_scalar(*number)?],
                _ => continue,
            };
            outputs.push(Output { name: param.name(), is_list: param.kind() == ParamType::Tensors, tensors });
        }
        // A view is the first argument's data in the result's shape.
        if let (Some(ParamRole::View), [Argument::Tensor(viewed), ..], [output]) =
            (self.call.schema.params().last().map(Param::role), &self.call.arguments[..], &mut outputs[..])
        {
            output.tensors.iter_mut().for_each(|view| view.bytes_mut().copy_from_slice(viewed.bytes()));
        }
        Ok(outputs)
    }

    fn outs(&mut self) -> impl Iterator<Item = (&'static Param, &mut Out)> {
        self.call.schema.params().iter().zip(&mut self.operands).flat_map(|(param, operand)| {
            let outs = if let Operand::Outputs(outs) = operand { &mut outs[..] } else { &mut [] };
            outs.iter_mut().map(move |out| (param, out))
        })
    }
}

impl Out {
    fn new(spec: &OutSpec) -> Self {
        Self { spec: spec.clone(), meta: None, slot: None }
    }

    /// A tensor with no elements, in the dim order asked for.
    fn empty_meta(&self, dtype: DType) -> rushlight::Result<Meta> {
        match &self.spec.dim_order {
            Some(order) if !order.is_empty() => Meta::new(dtype, &vec![0; order.len()])?.with_dim_order(order),
            _ => Meta::new(dtype, &[0]),
        }
    }

    fn allocate(&mut self, backend: &Backend, capacity: usize, guard: usize) -> Result<()> {
        let planned = self.meta.ok_or_else(|| anyhow::anyhow!("an output's dtype is unknown"))?;
        // The operator may have chosen a dim order where none was asked for.
        self.spec.dim_order.get_or_insert_with(|| planned.dim_order().into());
        self.slot = Some(Slot::new(backend, self.empty_meta(planned.dtype())?, capacity, guard)?);
        Ok(())
    }

    fn view(&mut self, device: rushlight::Device) -> rushlight::Result<TensorMut<'_>> {
        let like = self.spec.dtype.map(|dtype| self.empty_meta(dtype)).transpose()?;
        match (&mut self.slot, like, &self.spec.dim_order) {
            (Some(slot), ..) => slot.tensor_mut().map(TensorMut::into_bounded),
            (None, Some(meta), _) => Ok(TensorMut::placeholder_like(meta.with_device(device))),
            (None, None, Some(order)) => TensorMut::placeholder(device).with_dim_order(order),
            (None, None, None) => Ok(TensorMut::placeholder(device)),
        }
    }
}

impl Operand {
    fn tensor_count(&self) -> usize {
        match self {
            Self::Inputs(slots) => slots.len(),
            Self::Outputs(outs) => outs.len(),
            Self::Plain | Self::Number(_) => 0,
        }
    }

    fn views(&mut self, param: &Param, device: rushlight::Device) -> rushlight::Result<Views<'_>> {
        Ok(match self {
            Self::Plain => Views::Plain,
            Self::Inputs(slots) => {
                let tensors = slots.iter().map(|slot| slot.as_ref().map(Slot::tensor).transpose());
                match param.kind() {
                    ParamType::OptionalTensors => Views::OptionalTensors(tensors.collect::<Result<_, _>>()?),
                    _ => Views::Tensors(tensors.filter_map(Result::transpose).collect::<Result<_, _>>()?),
                }
            }
            Self::Outputs(outs) => Views::Outs(outs.iter_mut().map(|out| out.view(device)).collect::<Result<_, _>>()?),
            Self::Number(number) => Views::Number(number),
        })
    }
}

impl<'m> Views<'m> {
    fn value<'v>(&'v mut self, param: &Param, argument: &'v Argument) -> Value<'v, 'm> {
        let single = param.kind() == ParamType::Tensor;
        match (self, argument) {
            (Self::Tensors(tensors), _) => match single {
                true => Value::Tensor(&tensors[0]),
                false => Value::Tensors(tensors),
            },
            (Self::OptionalTensors(tensors), _) => Value::OptionalTensors(tensors),
            (Self::Outs(outs), _) => match single {
                true => Value::Out(&mut outs[0]),
                false => Value::Outs(outs),
            },
            (Self::Number(number), _) => Value::ScalarOut(number),
            (_, Argument::Scalar(scalar)) => (*scalar).into(),
            (_, Argument::Str(text)) => Value::Str(text),
            (_, Argument::DType(dtype)) => Value::DType(*dtype),
            (_, Argument::MemoryFormat(format)) => Value::MemoryFormat(*format),
            (_, Argument::Ints(items)) => Value::Ints(items),
            (_, Argument::Floats(items)) => Value::Floats(items),
            (_, Argument::Bools(items)) => Value::Bools(items),
            _ => Value::None,
        }
    }
}
