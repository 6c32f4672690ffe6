//! Running a method whose tensors live on a device. The executor keeps the shapes, the numbers and the order of the
//! steps; a kernel crate keeps the data.

use super::frame::Frame;
use super::io::input_name;
use super::values::View;
use super::{Executor, Outputs, Step, past_limit, view_made};
use crate::program::file::{Indices, Place, Slot, TensorSlot, to_index};
use crate::{Device, Kernel, Meta, Registry, Result, Tensor, Value};

/// Where the memory plan puts a tensor.
#[derive(Clone, Copy)]
pub struct Site<'p> {
    /// Which memory it is in, and where.
    pub place: Place<'p>,
    /// With its current sizes.
    pub meta: Meta,
    /// The bytes that it takes at its largest.
    pub room: usize,
    /// Whether a call may resize it.
    pub is_dynamic: bool,
}

/// Does what a step needs done to data.
pub trait Remote {
    /// Calls `kernel`. The tensors in `operands` are placeholders for those at `sites`, in order, and the outputs
    /// among them must get the shapes of the results.
    fn call<'s>(
        &mut self,
        kernel: &Kernel,
        operands: &mut [Value<'_, '_>],
        sites: &mut dyn Iterator<Item = Site<'s>>,
    ) -> Result<()>;

    /// Copies between tensors of one shape and dtype, in any dim orders.
    fn copy(&mut self, from: &Site<'_>, to: &Site<'_>) -> Result<()>;

    /// Whether all of a bool tensor is true.
    fn holds(&mut self, condition: &Site<'_>) -> Result<bool>;
}

/// Shows the results of a run.
pub trait RemoteMemory {
    /// The tensor at `site`, on the device.
    fn tensor(&self, site: &Site<'_>) -> Result<Tensor<'_>>;

    /// Copies such a tensor's data to the host.
    fn read(&self, tensor: &Tensor<'_>, bytes: &mut [u8]) -> Result<()>;
}

impl View<'_> {
    pub(super) fn site<'p>(&self, tensor: &TensorSlot<'p>) -> Site<'p> {
        Site { place: tensor.place, meta: self.meta(tensor), room: tensor.room, is_dynamic: tensor.is_dynamic }
    }
}

/// For Rushlight's own kernel crates.
#[doc(hidden)]
impl<'m> Executor<'m> {
    /// Gives each call that has one a kernel on `device`. From then on the method runs only through [`Self::step`].
    pub fn move_to(&mut self, device: Device, registry: &Registry<'m>) {
        for step in self.steps.iter_mut() {
            let Step::Call { kernel, args, .. } = step else { continue };
            let mut frame = Frame::without_memory(&mut self.values, self.pool.reborrow());
            let Ok(operands) = frame.operands(kernel.schema(), args) else { continue };
            let takes_dtype = |found: &&Kernel| found.refused_dtype(operands).is_none();
            *kernel = registry.resolve_on(device, kernel.name(), operands).filter(takes_dtype).unwrap_or(kernel);
        }
    }

    /// The size of the arena.
    pub fn arena_len(&self) -> usize {
        self.arena.len()
    }

    /// Every tensor that a run names, some more than once.
    pub fn sites(&self, each: &mut dyn FnMut(Site<'_>)) {
        let values = self.values.view();
        for step in self.steps.iter() {
            match *step {
                Step::Call { kernel, args, .. } => sites(values, kernel, args).for_each(&mut *each),
                Step::Move { from: index, .. } | Step::JumpFalse { condition: index, .. } => {
                    site(values, index as usize).into_iter().for_each(&mut *each);
                }
                Step::Nothing => {}
            }
        }
        let ports = self.plan.inputs.iter().chain(self.plan.outputs);
        ports.filter_map(|&index| site(values, to_index(index))).for_each(each);
    }

    /// Passes each piece of stored state, with its arena offset, to `state`.
    pub fn first_state(&mut self, state: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        Ok(self.values.reset(&self.plan, state)?)
    }

    /// Starts a run: checks the inputs, and tells `put` where each tensor among them belongs.
    pub fn begin(
        &mut self,
        inputs: &[Value<'_, '_>],
        put: &mut dyn FnMut(&Tensor<'_>, &Site<'_>) -> Result<()>,
    ) -> Result<()> {
        self.start()?;
        self.require_input_count(inputs)?;
        for (position, (input, &index)) in inputs.iter().zip(self.plan.inputs).enumerate() {
            let accepted = match (*self.values.get(to_index(index))?, input) {
                (Slot::Tensor(slot), Value::Tensor(tensor)) => {
                    self.take_shape(to_index(index), tensor).and_then(|()| put(tensor, &self.values.view().site(&slot)))
                }
                _ => self.accept_input(to_index(index), input),
            };
            accepted.map_err(|error| error.in_argument(input_name(position)))?;
        }
        Ok(())
    }

    /// Runs the instruction at `index`, after `executed` others. Returns the next one's index.
    pub fn step(&mut self, index: usize, executed: u64, remote: &mut dyn Remote) -> Result<usize> {
        let outcome = match executed < self.instruction_limit {
            true => self.execute_remotely(index, remote),
            false => Err(past_limit(self.instruction_limit)),
        };
        Ok(outcome.map_err(|error| error.at_instruction(index))?.unwrap_or(index + 1))
    }

    /// Ends a run that has passed its last instruction.
    pub fn end<'r>(&'r mut self, memory: &'r dyn RemoteMemory) -> Outputs<'r> {
        self.interrupted = false;
        Outputs::remote(&self.plan, self.values.view(), memory)
    }

    fn execute_remotely(&mut self, index: usize, remote: &mut dyn Remote) -> Result<Option<usize>> {
        let frame = &mut Frame::without_memory(&mut self.values, self.pool.reborrow());
        match self.steps.get(index).copied().unwrap_or(Step::Nothing) {
            Step::Call { kernel, args, .. } => {
                call(kernel, args, frame, remote).map_err(|error| error.in_operator(kernel.schema()))?;
            }
            Step::Move { from, to } => match *frame.values.get(from as usize)? {
                Slot::Tensor(source) => assign(frame, from as usize, to as usize, &frame.values.meta(&source), remote)?,
                plain => frame.values.set(to as usize, plain),
            },
            Step::JumpFalse { condition, destination } => {
                let holds =
                    frame.values.holds(condition as usize, |flags| remote.holds(&frame.values.view().site(flags)))?;
                return Ok((!holds).then_some(destination as usize));
            }
            Step::Nothing => {}
        }
        Ok(None)
    }
}

fn call<'f, 'm: 'f>(
    kernel: &Kernel,
    args: Indices<'_>,
    frame: &mut Frame<'f, 'm>,
    remote: &mut dyn Remote,
) -> Result<()> {
    let schema = kernel.schema();
    let operands = frame.operands(schema, args)?;
    remote.call(kernel, operands, &mut sites(frame.values.view(), kernel, args))?;
    frame.store(schema, args, operands)?;
    view_made(schema, args, operands).map_or(Ok(()), |(from, to, view)| assign(frame, from, to, view, remote))
}

/// [`Frame::assign`], which without memory leaves the copy undone.
fn assign(frame: &mut Frame<'_, '_>, from: usize, to: usize, meta: &Meta, remote: &mut dyn Remote) -> Result<()> {
    frame.assign(from, to, meta)?;
    let (source, target, values) = (frame.values.tensor(from)?, frame.values.tensor(to)?, frame.values.view());
    match target.is_alias || source.place.is_at(target.place) {
        true => Ok(()),
        false => remote.copy(&Site { meta: *meta, ..values.site(source) }, &values.site(target)),
    }
}

fn site(values: View<'_>, index: usize) -> Option<Site<'_>> {
    if let Slot::Tensor(tensor) = values.slots.get(index)? { Some(values.site(tensor)) } else { None }
}

fn sites<'v>(values: View<'v>, kernel: &Kernel, args: Indices<'v>) -> impl Iterator<Item = Site<'v>> + use<'v> {
    let items = move |index: &'v [u8; 4]| match values.slots.get(to_index(*index)) {
        Some(&Slot::Tensors(items)) => items,
        _ => core::slice::from_ref(index),
    };
    let passed = args.iter().take(kernel.schema().params().len());
    passed.flat_map(items).filter_map(move |&item| site(values, to_index(item)))
}
