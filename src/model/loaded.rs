//! One of a model's methods, with the heap memory that its interpreter borrows.

#![allow(unsafe_code)]

use alloc::vec::Vec;

#[cfg(feature = "cuda")]
use rushlight_kernels_cuda::internal::{GpuMethod, GpuProgram};

use rushlight_runtime::internal::prelude::*;

use super::borrowed::MayDangle;
use super::budget::{Budget, reserve};
use super::inputs::{reordered_inputs, with_tensors};
use crate::internal::run::{Host, HostMemory, Interpreter, Span, Unobserved};
use crate::{
    Context, Device, Error, ErrorKind, Meta, Method, Observer, Outputs, OwnedTensor, Port, Program, Registry, Result,
    Value,
};
use rushlight_graph::Buffer;

/// The memory that a model's methods share.
pub(super) enum Shared {
    Host {
        state: Buffer,
        scratch: Buffer,
    },
    #[cfg(feature = "cuda")]
    Gpu(alloc::boxed::Box<GpuProgram>),
}

impl Shared {
    pub fn on_host(program: &Program<'_>, budget: &mut Budget) -> Result<Self> {
        budget.take(program.shared_state_bytes())?;
        let mut state = Buffer::sparse(program.shared_state_bytes())?;
        program.first_shared_state(&mut |offset, bytes| store(&mut state, offset, bytes))?;
        Ok(Self::Host { state, scratch: Buffer::default() })
    }

    #[cfg(feature = "cuda")]
    pub fn on_gpu(gpu: &crate::cuda::Gpu, program: &Program<'_>) -> Result<Self> {
        Ok(Self::Gpu(GpuProgram::new(gpu, program)?.into()))
    }

    pub fn device(&self) -> Device {
        if matches!(self, Self::Host { .. }) { Device::Cpu } else { Device::Cuda }
    }

    pub fn reset(&mut self, program: &Program<'_>) -> Result<()> {
        match self {
            Self::Host { state, .. } => {
                // New memory costs nothing until it is used, and a long cache seldom is.
                *state = Buffer::sparse(state.bytes().len())?;
                Ok(program.first_shared_state(&mut |offset, bytes| store(state, offset, bytes))?)
            }
            #[cfg(feature = "cuda")]
            Self::Gpu(gpu) => gpu.reset(program),
        }
    }
}

fn store(buffer: &mut Buffer, offset: usize, bytes: &[u8]) {
    let target = buffer.bytes_mut().get_mut(offset..).unwrap_or_default();
    debug_assert!(bytes.len() <= target.len(), "loading has checked that state lies within its buffer");
    let len = bytes.len().min(target.len());
    target[..len].copy_from_slice(&bytes[..len]);
}

/// An interpreter in slots of its own.
pub(crate) struct Steps<'p> {
    /// It borrows the slots for less than `'p`, so nothing that it returns may leave a model with that lifetime.
    pub interpreter: MayDangle<Interpreter<'p>>,
    _slots: Vec<u8>,
}

impl<'p> Steps<'p> {
    pub fn new(method: &Method<'p>, device: Device, registry: &Registry<'p>) -> Result<Self> {
        let mut slots = Vec::new();
        reserve(&mut slots, method.slot_bytes())?;
        // SAFETY: the slots are on the heap, so they stay put when their vector moves into `Self`. Nothing else touches
        // that until it is dropped, and the interpreter does not outlive it.
        let lent = unsafe { &mut *core::ptr::from_mut(slots.spare_capacity_mut()) };
        Ok(Self { interpreter: MayDangle::new(method.interpreter(device, registry, lent)?), _slots: slots })
    }
}

pub(super) struct Loaded<'p> {
    /// As the user's file has it. The steps may be those of its compiled form.
    pub method: Method<'p>,
    pub steps: Steps<'p>,
    /// All of the arena but the shared state. On a GPU these four are empty.
    arena: Buffer,
    ports: Vec<Span>,
    unplanned: Vec<OwnedTensor>,
    /// The unplanned inputs, each with its position.
    read_in_place: Vec<(usize, Meta)>,
    #[cfg(feature = "cuda")]
    on_gpu: Option<GpuMethod>,
}

impl<'p> Loaded<'p> {
    /// Loads `executed`, which does what `method` does. After an error, `budget` counts more than is held.
    pub fn new(
        method: Method<'p>,
        executed: &Method<'p>,
        registry: &Registry<'p>,
        shared: &mut Shared,
        budget: &mut Budget,
        context: &mut Context<'_>,
    ) -> Result<Self> {
        budget.take(executed.slot_bytes())?;
        // The copies that `Model::run` returns.
        executed.outputs().filter_map(|port| port.meta()).try_for_each(|meta| budget.take(meta.nbytes()))?;
        let mut loaded = Self {
            method,
            steps: Steps::new(executed, shared.device(), registry)?,
            arena: Buffer::default(),
            ports: Vec::new(),
            unplanned: Vec::new(),
            read_in_place: Vec::new(),
            #[cfg(feature = "cuda")]
            on_gpu: None,
        };
        loaded.steps.interpreter.require_weights()?;
        match shared {
            Shared::Host { scratch, .. } => {
                loaded.allocate(executed, budget)?;
                // This is only a start: a run that needs more gets it.
                let (need, _) = loaded.steps.interpreter.estimate_scratch(context)?;
                _ = budget.grow(scratch, need.preferred());
            }
            #[cfg(feature = "cuda")]
            Shared::Gpu(gpu) => loaded.on_gpu = Some(gpu.load(&loaded.steps.interpreter, executed.arena_bytes())?),
        }
        Ok(loaded)
    }

    fn allocate(&mut self, executed: &Method<'_>, budget: &mut Budget) -> Result<()> {
        budget.grow(&mut self.arena, executed.arena_bytes().saturating_sub(executed.shared_state_bytes()))?;
        for meta in executed.outputs().filter(Port::is_unplanned).filter_map(|port| port.meta()) {
            budget.take(meta.nbytes())?;
            self.unplanned.push(OwnedTensor::zeros(meta)?);
        }
        let inputs = executed.inputs().enumerate().filter(|(_, port)| port.is_unplanned());
        self.read_in_place.extend(inputs.filter_map(|(position, port)| Some((position, port.meta()?))));
        let ports = executed.inputs().len() + executed.outputs().len();
        reserve(&mut self.ports, ports)?;
        self.ports.resize(ports, Span::EMPTY);
        self.store_first_state()
    }

    /// Gives the state that is this method's alone its first values.
    pub fn reset(&mut self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(on_gpu) = &mut self.on_gpu {
            return on_gpu.reset(&self.steps.interpreter);
        }
        self.arena.bytes_mut().fill(0);
        self.store_first_state()
    }

    fn store_first_state(&mut self) -> Result<()> {
        let plan = self.steps.interpreter.plan();
        Ok(plan.first_own_state(&mut |offset, bytes| store(&mut self.arena, offset - plan.state_bytes(), bytes))?)
    }

    /// `shared` is what it was loaded with.
    pub fn run<R>(
        &mut self,
        shared: &mut Shared,
        budget: &mut Budget,
        context: &mut Context<'_>,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R> {
        #[allow(clippy::infallible_destructuring_match, reason = "without CUDA there is one arm")]
        let (state, scratch) = match shared {
            Shared::Host { state, scratch } => (state, scratch),
            #[cfg(feature = "cuda")]
            Shared::Gpu(gpu) => {
                let on_gpu = self.on_gpu.as_mut().ok_or(Error::invalid("", "the method is not on the GPU"))?;
                // SAFETY: a model has one `Shared`, which loaded this method from this interpreter.
                return unsafe { on_gpu.run(gpu, &mut self.steps.interpreter, context, inputs, observer) }.map(read);
            }
        };
        let copies = reordered_inputs(&self.read_in_place, inputs)?;
        let views: Vec<_> = copies.iter().map(|(position, copy)| (*position, copy.as_tensor())).collect();
        let replaced = (!views.is_empty()).then(|| with_tensors(inputs, &views));
        match &replaced {
            Some(inputs) => self.run_on_host(state, scratch, budget, context, inputs, observer, read),
            None => self.run_on_host(state, scratch, budget, context, inputs, observer, read),
        }
    }

    fn run_on_host<R>(
        &mut self,
        state: &mut Buffer,
        scratch: &mut Buffer,
        budget: &mut Budget,
        context: &mut Context<'_>,
        inputs: &[Value<'_, '_>],
        mut observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R> {
        let interpreter = &mut *self.steps.interpreter;
        let mut unplanned: Vec<_> = self.unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
        let state = state.bytes_mut();
        let arena = self.arena.bytes_mut();
        let mut memory = HostMemory::new(interpreter, state, arena, &mut self.ports, inputs, &mut unplanned)?;
        interpreter.begin(&mut Host::new(&mut memory, context), inputs)?;
        loop {
            let outcome = context.lend_scratch(scratch.bytes_mut(), |context| {
                advance(interpreter, &mut Host::new(&mut memory, context), &mut observer)
            });
            match outcome {
                Ok(()) => return Ok(read(memory.into_outputs(interpreter))),
                Err(error) => grow_scratch(scratch, budget, error)?,
            }
        }
    }
}

fn advance(
    interpreter: &mut Interpreter<'_>,
    host: &mut Host<'_, '_>,
    observer: &mut Option<&mut dyn Observer>,
) -> Result<()> {
    match observer {
        Some(observer) => interpreter.advance(host, &mut **observer),
        None => interpreter.advance(host, &mut Unobserved),
    }
}

/// Gives a step that failed for want of scratch what it asked for. Any other error is returned.
fn grow_scratch(scratch: &mut Buffer, budget: &mut Budget, error: Error) -> Result<()> {
    let held = scratch.bytes().len();
    let needed = error.needed().filter(|&needed| error.kind() == ErrorKind::Memory && needed > held).ok_or(error)?;
    // Room to spare serves a cache that grows by a token a run, and lets kernels work in larger blocks.
    let grown = budget.grow(scratch, needed.saturating_mul(2)).or_else(|_| budget.grow(scratch, needed));
    grown.map_err(|refusal| error.instruction().map_or(refusal, |index| refusal.at_instruction(index)))
}
