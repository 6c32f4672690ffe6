//! What rules may do to a method.

use super::super::frame::Frame;
use super::super::memory::Memory;
use super::super::{Step, call};
use super::Graph;
use super::survey::visit;
use crate::program::file::{Damaged, Indices, Place, Slot, TensorSlot, to_index};
use crate::{Context, Error, ErrorKind, Kernel, ParamRole, Result, Scalar, ScratchSize};

/// Each constant starts on a cache line, if the buffer does.
const ALIGNMENT: usize = 64;

impl<'m> Graph<'m> {
    /// Makes a node call `kernel` on `args`, whose tensors must be stable. Each node may be replaced once.
    pub fn replace(&mut self, node: usize, kernel: &'static Kernel, args: &[usize]) -> Result<()> {
        let args = self.pool.collect(args.iter().map(|&arg| Ok((arg as u32).to_le_bytes())))?;
        *self.executor.steps.get_mut(node).ok_or(Damaged)? = Step::Call { kernel, args, is_plain: false };
        self.note_late_reads(node);
        self.is_surveyed = false;
        Ok(())
    }

    /// Removes a node whose work another has taken over.
    pub fn remove(&mut self, node: usize) {
        self.executor.steps.get_mut(node).into_iter().for_each(|step| *step = Step::Nothing);
        self.is_surveyed = false;
    }

    /// Removes the nodes that `is_pure` and that write only tensors which nothing reads.
    pub fn remove_unread(&mut self, is_pure: impl Fn(&Self, usize) -> bool) {
        self.survey();
        for node in self.nodes().rev() {
            let (mut writes, mut is_needed) = (false, false);
            visit(&self.executor, node, &mut |value, role| {
                writes |= role != ParamRole::Input;
                is_needed |=
                    role != ParamRole::Input && (self.stable_tensor(value).is_none() || self.facts[value].reads > 0);
            });
            if !writes || is_needed || !is_pure(self, node) {
                continue;
            }
            visit(&self.executor, node, &mut |mut value, role| {
                while let Some(facts) =
                    self.facts.get_mut(value).filter(|facts| role == ParamRole::Input && facts.reads > 0)
                    && self.effort.spend(1)
                {
                    facts.reads -= 1;
                    value = if facts.source == value { usize::MAX } else { facts.source };
                }
            });
            self.remove(node);
        }
        self.survey();
    }

    /// Removes a node that copies `from` to `to` without moving an element, if `to` can be a view of `from`.
    ///
    /// Dynamic tensors must have the same sizes in every run.
    pub fn make_view(&mut self, node: usize, from: usize, to: usize) {
        let (Some(source), Some(view)) = (self.stable_tensor(from), self.stable_tensor(to)) else { return };
        let (old, new) = (source.largest_meta(), view.largest_meta());
        let is_reshape = !view.is_dynamic && old.is_contiguous() && new.is_contiguous() && old.numel() == new.numel();
        let is_same = old.shape() == new.shape() && old.dim_order() == new.dim_order();
        let can_move = view.is_alias || self.is_in_arena(to);
        if can_move && old.dtype() == new.dtype() && source.is_dynamic == view.is_dynamic && (is_same || is_reshape) {
            (self.facts[to].source, self.facts[to].shares_sizes) = (from, view.is_dynamic);
            // Until the next survey, its list lacks the readers of the view.
            let (end, owner) = (self.nodes().end, &mut self.facts[self.owner(from)]);
            (owner.is_shared, owner.last_reader) = (true, end);
            self.remove(node);
        }
    }

    /// Lays a tensor out in another order. Every node that names it must take that order, and nothing else may see it.
    pub fn set_dim_order(&mut self, value: usize, dim_order: &'static [u8]) {
        if let Some(tensor) = self.stable_tensor(value).filter(|tensor| tensor.rank() == dim_order.len()) {
            self.executor.values.set(value, Slot::Tensor(tensor.in_order(dim_order)));
        }
    }

    /// A new constant of `len` floats, which `fill` writes unless only sizes are wanted.
    pub fn add_constant(&mut self, len: usize, fill: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<usize> {
        let size = i32::try_from(len).map_err(|_| Damaged)?;
        let room = len.checked_mul(4).ok_or(Damaged)?;
        let mut bytes = self.reserve(room)?;
        if let Some(bytes) = &mut bytes {
            fill(bytemuck::try_cast_slice_mut(bytes).map_err(|_| Damaged)?)?;
        }
        let sizes = core::slice::from_ref(self.pool.put(size.to_le_bytes())?);
        let tensor = TensorSlot::floats(Place::Constant(bytes.unwrap_or_default()), sizes, room);
        self.add_value(Slot::Tensor(tensor))
    }

    /// A new number. It must not depend on the data of a constant.
    pub fn add_scalar(&mut self, scalar: Scalar) -> Result<usize> {
        self.add_value(Slot::Scalar(scalar))
    }

    fn add_value(&mut self, slot: Slot<'m>) -> Result<usize> {
        *self.executor.values.slots.get_mut(self.next_value).ok_or(Damaged)? = slot;
        self.next_value += 1;
        Ok(self.next_value - 1)
    }

    /// Runs a node now and removes it, if all that it reads is known, it writes one tensor and needs no scratch, and
    /// `is_worth` the bytes that it reads and writes.
    pub fn evaluate(&mut self, node: usize, is_worth: impl Fn(usize, usize) -> bool) -> Result<()> {
        let (mut is_known, mut read, mut written) = (true, 0usize, None);
        visit(&self.executor, node, &mut |value, role| match (role, self.executor.values.get(value)) {
            (ParamRole::Input, Ok(Slot::Tensor(tensor))) => {
                is_known &= self.constant(value).is_some();
                read = read.saturating_add(tensor.room);
            }
            (ParamRole::Input, _) => is_known &= self.is_stable(value),
            (ParamRole::Output, _) => {
                is_known &= written.replace(value).is_none() && self.is_static(value) && self.is_in_arena(value)
            }
            _ => is_known = false,
        });
        let (Some(&Step::Call { kernel, args, .. }), Some(value), true) =
            (self.executor.steps.get(node), written, is_known)
        else {
            return Ok(());
        };
        let out = *self.executor.values.tensor(value)?;
        let frame =
            &mut Frame { values: &mut self.executor.values, pool: self.pool.reborrow(), lender: None, staging: None };
        if !is_worth(read, out.room)
            || call(kernel, args, frame, &mut Context::new()).map(ScratchSize::minimum).ok() != Some(0)
        {
            return Ok(());
        }
        self.place_viewed_operands(args);
        let mut bytes = self.reserve(out.room)?;
        if let Some(bytes) = &mut bytes {
            self.executor.values.set(value, Slot::Tensor(out.at(Place::Arena(0))));
            let mut pool = self.pool.reborrow();
            let mut memory = Memory::new(bytes, &[], &mut [], &mut pool)?;
            let frame = &mut Frame {
                values: &mut self.executor.values,
                pool: pool.reborrow(),
                lender: Some(memory.lender()),
                staging: None,
            };
            call(kernel, args, frame, &mut Context::new()).map_err(|error| error.at_instruction(node))?;
        }
        self.executor.values.set(value, Slot::Tensor(out.at(Place::Constant(bytes.unwrap_or_default()))));
        self.remove(node);
        Ok(())
    }

    fn place_viewed_operands(&mut self, args: Indices<'m>) {
        for arg in args {
            let items = match self.executor.values.get(to_index(*arg)) {
                Ok(&Slot::Tensors(items)) => items,
                _ => core::slice::from_ref(arg),
            };
            items.iter().for_each(|&item| self.place_view(to_index(item)));
        }
    }

    fn reserve(&mut self, len: usize) -> Result<Option<&'m mut [u8]>> {
        let padded = len.checked_next_multiple_of(ALIGNMENT).ok_or(Damaged)?;
        self.constant_bytes = self.constant_bytes.checked_add(padded).ok_or(Damaged)?;
        let Some(rest) = &mut self.constants else { return Ok(None) };
        if padded > 0 && !rest.as_ptr().addr().is_multiple_of(16) {
            return Err(Error::invalid("", "the buffer for constants must start at a multiple of 16 bytes"));
        }
        let too_small =
            Error::new(ErrorKind::Memory, "", "the constants need at least {} bytes").with(self.constant_bytes);
        Ok(rest.split_off_mut(..padded).ok_or(too_small)?.get_mut(..len))
    }
}
