//! How much scratch a method needs.
//!
//! Every tensor is taken at the bound that the exporter recorded for it, and no shape is carried from call to call: a
//! tensor need not be at its largest when the inputs are. A check that is given such tensors tells its worst case.

use super::frame::{Access, Frame};
use super::host::Host;
use super::interpreter::Interpreter;
use super::step::{LoadedInstruction, ViewCall};
use crate::internal::prelude::*;
use crate::program::file::{Indices, Slot, to_index};
use crate::{Context, Error, ErrorKind, Kernel, Result, ScratchSize, Value};

const UNBOUNDED: &str = "has no known bound on its scratch: its check fails at the exported bounds, or depends on \
    numbers that a run computes";

impl Interpreter<'_> {
    /// See [`Method::scratch_size`](crate::Method::scratch_size).
    pub fn scratch_size(&mut self, context: &mut Context<'_>) -> Result<ScratchSize> {
        let (need, unbounded) = self.estimate_scratch(context)?;
        unbounded.map_or(Ok(need), Err)
    }

    /// The scratch of the calls that can tell theirs, and an error for the first that can't.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn estimate_scratch(&mut self, context: &mut Context<'_>) -> Result<(ScratchSize, Option<Error>)> {
        self.values.rewind(&self.plan)?;
        self.next = 0;
        let mut most = ScratchSize::NONE;
        let mut unbounded = None;
        let blank = &mut Context::new();
        let host = &mut Host::without_memory(blank);
        for (index, &step) in self.steps.iter().enumerate() {
            let frame = &mut Frame::new(&mut self.values, self.pool.reborrow(), host, Access::Metadata);
            let mut need = ScratchSize::NONE;
            match step {
                LoadedInstruction::Call { kernel, args } => match kernel_scratch(kernel, args, frame, context) {
                    Some(found) => need = found,
                    None => {
                        let error = Error::new(ErrorKind::Limit, "", UNBOUNDED);
                        unbounded.get_or_insert(error.in_operator(kernel.schema()).at_instruction(index));
                    }
                },
                LoadedInstruction::Move { from, to } => {
                    let (from, to) = (from as usize, to as usize);
                    // If a move is wrong, the run says so.
                    _ = match *frame.values.get(from)? {
                        Slot::Tensor(source) => {
                            frame.assign(ViewCall { from, to, is_reshape: false }, &source.largest_meta())
                        }
                        plain => frame.values.set(to, plain),
                    };
                }
                LoadedInstruction::JumpFalse { .. } | LoadedInstruction::Nothing => {}
            }
            let with_copies = |bytes: usize| bytes.saturating_add(frame.staged_bytes);
            most = most.max(ScratchSize::new(with_copies(need.minimum()), with_copies(need.preferred())));
        }
        Ok((most, unbounded))
    }
}

/// What the kernel itself needs at most. Arithmetic on sizes is done on the way, for the calls that take its results.
fn kernel_scratch<'f, 'm: 'f>(
    kernel: &Kernel,
    args: Indices<'_>,
    frame: &mut Frame<'f, 'm, Host<'_, '_>>,
    context: &mut Context<'_>,
) -> Option<ScratchSize> {
    let values = frame.values.view();
    let mut tensors = args.iter().flat_map(|arg| values.items(arg)).filter_map(|&item| values.tensor(to_index(item)));
    if tensors.any(|tensor| tensor.is_dynamic) {
        frame.access = Access::Bounds;
    }
    let operands = frame.operands(kernel.schema(), args).ok()?;
    if let Some(view) = ViewCall::of(kernel, args) {
        frame.values.alias(view.from, view.to, view.is_reshape).ok()?;
    }
    if !kernel.needs_data() && kernel.check(context, operands).is_ok() {
        for (operand, &index) in operands.iter().zip(args) {
            if let Value::ScalarOut(scalar) = operand {
                frame.values.set(to_index(index), Slot::Scalar(**scalar)).ok()?;
            }
        }
    }
    if !kernel.may_need_scratch() {
        return Some(ScratchSize::NONE);
    }
    let need = kernel.check(context, operands).ok()?;
    // A result that falls short of its bound shows that some number was not at its largest.
    let reaches_bound = |(operand, &index): (&Value<'_, '_>, &[u8; 4])| match operand {
        Value::Out(out) => {
            out.awaits_data || frame.values.tensor(to_index(index)).is_ok_and(|slot| out.nbytes() >= slot.room)
        }
        _ => true,
    };
    operands.iter().zip(args).all(reaches_bound).then_some(need)
}
