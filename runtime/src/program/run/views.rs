//! Refusing views that the exporter describes wrongly.
//!
//! A static view has no instruction: it is a second tensor planned at its source's offset. The exporter gives it the
//! default dim order whatever the source's is, so a view of a channels-last tensor would read the elements shuffled.

use core::slice;

use super::{Executor, Step};
use crate::program::file::{Slot, TensorSlot, to_index};
use crate::{Error, ErrorKind, ParamRole, Result};

impl<'m> Executor<'m> {
    pub(super) fn refuse_misread_views(&self) -> Result<()> {
        for input in self.tensors(self.plan.inputs) {
            self.follow(input, 0)?;
        }
        for (index, step) in self.steps.iter().enumerate() {
            for (tensor, is_written) in self.uses(step) {
                if is_written {
                    self.follow(tensor, index + 1)?;
                }
            }
        }
        Ok(())
    }

    /// Looks at each reader of `source`'s memory, from instruction `start` until the next write to it.
    fn follow(&self, source: &TensorSlot<'_>, start: usize) -> Result<()> {
        let layout = source.largest_meta();
        if layout.is_contiguous() || layout.is_empty() {
            return Ok(());
        }
        let uses = self.steps.iter().skip(start).flat_map(|step| self.uses(step));
        let outputs = self.tensors(self.plan.outputs).map(|tensor| (tensor, false));
        let misread = (uses.chain(outputs).filter(|(tensor, _)| tensor.place.is_at(source.place)))
            .take_while(|&(tensor, is_written)| !is_written || tensor.room == 0)
            .any(|(tensor, _)| tensor.room == source.room && tensor.largest_meta().is_contiguous());
        let error = "the method has a view of a tensor that is not contiguous, and the file lacks the view's dim \
            order: export with ExecutorchBackendConfig(remove_view_copy=False)";
        if misread { Err(Error::new(ErrorKind::DimOrder, "", error)) } else { Ok(()) }
    }

    /// A step's tensors, the inputs first, each with whether the step overwrites it.
    fn uses(&self, step: &Step<'m>) -> impl Iterator<Item = (&TensorSlot<'m>, bool)> {
        let (params, args) = match *step {
            Step::Call { kernel, args, .. } => (kernel.schema().params(), args),
            _ => (&[][..], &[][..]),
        };
        let moved_to = if let Step::Move { to, .. } = *step { self.values.tensor(to as usize).ok() } else { None };
        let operands = params.iter().zip(args).flat_map(|(param, index)| {
            let indices = match self.values.get(to_index(*index)) {
                Ok(Slot::Tensors(items)) => items,
                _ => slice::from_ref(index),
            };
            self.tensors(indices).map(|tensor| (tensor, param.role() == ParamRole::Output))
        });
        operands.chain(moved_to.map(|tensor| (tensor, true)))
    }

    fn tensors(&self, indices: &[[u8; 4]]) -> impl Iterator<Item = &TensorSlot<'m>> {
        indices.iter().filter_map(|&index| self.values.tensor(to_index(index)).ok())
    }
}
