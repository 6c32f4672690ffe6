//! A call that learns its outputs' sizes from the operator: from its requirements, or else from a capacity error.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::internal::prelude::*;

use super::{Allocator, Block};
use crate::internal::glue;
use crate::{
    Context, DType, Device, Error, ErrorKind, Meta, OwnedTensor, Param, ParamRole, ParamType, Registry, Requirements,
    Result, Scalar, Schema, ScratchSize, Tensor, TensorMut, Value,
};

const MOST_LISTED_OUTPUTS: usize = 1 << 20;

/// What is asked of an output. The operator decides the rest.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct OutSpec {
    pub dtype: Option<DType>,
    pub dim_order: Option<Vec<u8>>,
    pub capacity: Option<usize>,
}

/// What is passed for one parameter.
pub enum Argument<'a> {
    /// Its tensors are on the allocator's device.
    Input(Value<'a, 'static>),
    /// A tensor on the host, of which the operator gets a copy to change.
    InPlace(&'a Tensor<'a>),
    /// A tensor or a number that the operator makes.
    Out(OutSpec),
    /// With no list, it gets as many copies of the spec as the operator asks for.
    Outs(OutSpec, Option<Vec<OutSpec>>),
}

/// What the operator wrote to one parameter.
pub enum Written<T = OwnedTensor> {
    /// One tensor, or a list's.
    Tensors(Vec<T>),
    /// A number.
    Number(Scalar),
}

/// An operator with its arguments, and the memory of its outputs.
pub struct AllocatingCall<'a, A: Allocator> {
    registry: &'a Registry<'a>,
    schema: &'static Schema,
    arguments: Vec<Argument<'a>>,
    /// For each parameter, its output tensors.
    outs: Vec<Vec<Out<A::Block>>>,
    /// For each parameter, the number that it returns, if it does.
    numbers: Vec<Scalar>,
    allocator: A,
}

struct Out<B> {
    spec: OutSpec,
    /// As the last call or query left it.
    meta: Option<Meta>,
    block: Option<B>,
}

impl<'a, A: Allocator> AllocatingCall<'a, A> {
    /// There is an argument for each parameter of `schema`.
    pub fn new(
        registry: &'a Registry<'a>,
        schema: &'static Schema,
        arguments: Vec<Argument<'a>>,
        mut allocator: A,
    ) -> Result<Self> {
        let mut outs = Vec::new();
        for (param, argument) in schema.params().iter().zip(&arguments) {
            outs.push(match argument {
                Argument::InPlace(tensor) if tensor.bytes().len() != tensor.nbytes() => {
                    return Err(Error::invalid(param.name(), "has no data on the CPU").in_operator(schema));
                }
                Argument::InPlace(tensor) => {
                    let mut block = allocator.allocate(tensor)?;
                    block.write(tensor.bytes())?;
                    vec![Out { spec: OutSpec::default(), meta: Some(*tensor.meta()), block: Some(block) }]
                }
                Argument::Out(spec) if param.kind() != ParamType::Scalar => vec![Out::new(spec)],
                Argument::Outs(_, specs) => specs.iter().flatten().map(Out::new).collect(),
                _ => Vec::new(),
            });
        }
        Ok(Self { registry, schema, numbers: vec![Scalar::Int(0); arguments.len()], arguments, outs, allocator })
    }

    /// Allocates the outputs, runs the operator, and returns a copy of what it wrote.
    pub fn run(&mut self) -> Result<Vec<(&'static Param, Written)>> {
        self.allocate_and_call().and_then(|()| self.results()).map_err(|error| error.in_operator(self.schema))
    }

    /// The same with no copy: for each parameter that it wrote, the outputs' own memory with what lies at its start.
    #[allow(clippy::type_complexity)]
    pub fn into_blocks(mut self) -> Result<Vec<Written<(Meta, A::Block)>>> {
        self.allocate_and_call().map_err(|error| error.in_operator(self.schema))?;
        let params = self.schema.params().iter().zip(self.outs.into_iter().zip(self.numbers));
        let written = params.filter(|(param, _)| param.role() != ParamRole::Input);
        let blocks = written.map(|(param, (outs, number))| match param.kind() {
            ParamType::Scalar => Written::Number(number),
            _ => Written::Tensors(outs.into_iter().filter_map(|out| out.meta.zip(out.block)).collect()),
        });
        Ok(blocks.collect())
    }

    /// After a [`run`](Self::run), lends the arguments and a context with their scratch to `work`, to call again.
    pub fn with_arguments<R: Send>(
        &mut self,
        work: impl FnOnce(&mut Context<'_>, &mut [Value<'_, '_>]) -> Result<R> + Send,
    ) -> Result<R> {
        let scratch = self.requirements()?.scratch();
        self.enter(scratch, work)
    }

    /// Gives the tensors that the operator changes in place their first values again.
    pub fn restore_in_place(&mut self) -> Result<()> {
        for (argument, outs) in self.arguments.iter().zip(&mut self.outs) {
            if let (Argument::InPlace(tensor), [Out { block: Some(block), .. }]) = (argument, &mut outs[..]) {
                block.write(tensor.bytes())?;
            }
        }
        Ok(())
    }

    fn allocate_and_call(&mut self) -> Result<()> {
        let planned = match self.requirements() {
            Err(error) => self.grow_list(error).and_then(|()| self.requirements()),
            first => first,
        }?;
        for out in self.outs.iter_mut().flatten().filter(|out| out.block.is_none()) {
            // A bound on a size that depends on the data may be far too large.
            let numel = out.meta.filter(|_| !planned.depends_on_data()).map_or(0, |meta| meta.numel());
            out.allocate(&mut self.allocator, out.spec.capacity.unwrap_or(numel))?;
        }
        self.call().or_else(|error| self.grow_output(error).and_then(|()| self.call()))
    }

    fn requirements(&mut self) -> Result<Requirements> {
        let registry = self.registry;
        let name = self.schema.name();
        self.enter(ScratchSize::NONE, |context, args| registry.resolve(name, args)?.requirements(context, args))
    }

    fn call(&mut self) -> Result<()> {
        let registry = self.registry;
        let name = self.schema.name();
        self.with_arguments(|context, args| registry.call(name, context, args).and(context.finish()))
    }

    /// Meets a capacity error about a list of outputs whose length is ours to choose. Any other error is returned.
    fn grow_list(&mut self, error: Error) -> Result<()> {
        let (position, needed) = self.shortfall(&error).ok_or(error)?;
        let Argument::Outs(spec, None) = &self.arguments[position] else { return Err(error) };
        if needed > MOST_LISTED_OUTPUTS {
            let name = self.schema.params()[position].name();
            let error = Error::new(ErrorKind::Limit, name, "may have at most {} tensors, but needs {}");
            return Err(error.with(MOST_LISTED_OUTPUTS).with(needed));
        }
        self.outs[position] = (0..needed).map(|_| Out::new(spec)).collect();
        Ok(())
    }

    /// The same for an output whose capacity is ours to choose.
    fn grow_output(&mut self, error: Error) -> Result<()> {
        let (position, needed) = self.shortfall(&error).ok_or(error)?;
        let out = self.outs[position].iter_mut().find(|out| out.spec.capacity.is_none()).ok_or(error)?;
        out.allocate(&mut self.allocator, needed)
    }

    /// The position of the parameter that a capacity error is about, and what it needs.
    fn shortfall(&self, error: &Error) -> Option<(usize, usize)> {
        let position = self.schema.params().iter().position(|param| Some(param.name()) == error.argument());
        position.zip(error.needed()).filter(|_| error.kind() == ErrorKind::Capacity)
    }

    /// Lends the arguments to `work`, and notes the shapes that it leaves.
    fn enter<R: Send>(
        &mut self,
        scratch: ScratchSize,
        work: impl FnOnce(&mut Context<'_>, &mut [Value<'_, '_>]) -> Result<R> + Send,
    ) -> Result<R> {
        let device = self.allocator.device();
        let views = self.outs.iter_mut().map(|outs| outs.iter_mut().map(|out| out.view(device)).collect());
        let mut views = views.collect::<Result<Vec<Vec<_>>>>()?;
        let mut values = Vec::new();
        let arguments = self.schema.params().iter().zip(&self.arguments);
        for (((param, argument), views), number) in arguments.zip(&mut views).zip(&mut self.numbers) {
            values.push(match (argument, param.kind()) {
                (Argument::Input(value), _) => glue::input(value),
                (_, ParamType::Scalar) => Value::ScalarOut(number),
                (_, ParamType::Tensors) => Value::Outs(views),
                _ => views.first_mut().into(),
            });
        }
        let result = self.allocator.enter(scratch, |context| work(context, &mut values))??;
        let metas: Vec<Meta> = views.iter().flatten().map(|view| *view.meta()).collect();
        self.outs.iter_mut().flatten().zip(metas).for_each(|(out, meta)| out.meta = Some(meta));
        Ok(result)
    }

    /// A copy of what the last call wrote.
    pub fn results(&self) -> Result<Vec<(&'static Param, Written)>> {
        let mut results = Vec::new();
        for ((param, outs), number) in self.schema.params().iter().zip(&self.outs).zip(&self.numbers) {
            let written = match (param.role(), param.kind()) {
                (ParamRole::Input, _) => continue,
                (_, ParamType::Scalar) => Written::Number(*number),
                _ => Written::Tensors(outs.iter().map(|out| self.read(param, out)).collect::<Result<_>>()?),
            };
            results.push((param, written));
        }
        Ok(results)
    }

    fn read(&self, param: &Param, out: &Out<A::Block>) -> Result<OwnedTensor> {
        let (meta, block) = out.meta.zip(out.block.as_ref()).ok_or(Error::invalid(param.name(), "has no memory"))?;
        match self.arguments.first() {
            // A view is the first argument's data in the result's shape.
            Some(Argument::Input(Value::Tensor(viewed))) if param.role() == ParamRole::View => {
                self.allocator.read_as(viewed, meta)
            }
            _ => block.read(meta),
        }
    }
}

impl<B: Block> Out<B> {
    fn new(spec: &OutSpec) -> Self {
        Self { spec: spec.clone(), meta: None, block: None }
    }

    /// A tensor with no elements, in the dim order asked for.
    fn empty_meta(&self, dtype: DType) -> Result<Meta> {
        match &self.spec.dim_order {
            Some(order) if !order.is_empty() => Meta::new(dtype, &vec![0; order.len()])?.with_dim_order(order),
            _ => Meta::new(dtype, &[0]),
        }
    }

    fn allocate(&mut self, allocator: &mut impl Allocator<Block = B>, capacity: usize) -> Result<()> {
        let planned = self.meta.ok_or(Error::invalid("", "an output's dtype is unknown"))?;
        // The operator may have chosen a dim order where none was asked for.
        self.spec.dim_order.get_or_insert_with(|| planned.dim_order().into());
        self.block = Some(allocator.allocate(&Meta::new(planned.dtype(), &[capacity])?)?);
        self.meta = Some(self.empty_meta(planned.dtype())?);
        Ok(())
    }

    fn view(&mut self, device: Device) -> Result<TensorMut<'_>> {
        let like = self.spec.dtype.map(|dtype| self.empty_meta(dtype)).transpose()?;
        match (self.block.as_mut().zip(self.meta), like, &self.spec.dim_order) {
            (Some((block, meta)), ..) => block.tensor_mut(meta).map(TensorMut::into_bounded),
            (None, Some(meta), _) => Ok(TensorMut::placeholder_like(meta.with_device(device))),
            (None, None, Some(order)) => TensorMut::placeholder(device).with_dim_order(order),
            (None, None, None) => Ok(TensorMut::placeholder(device)),
        }
    }
}
