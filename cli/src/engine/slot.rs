//! One tensor in a device's memory.

use std::ops::Range;

use anyhow::{Result, ensure};
use rushlight::{DType, Meta, OwnedTensor, Tensor, TensorMut};

use super::device::{Backend, Memory, POISON};
use crate::host;

pub struct Slot {
    memory: Memory,
    /// Where the tensor may lie, with a guard as long as `range.start` on both sides.
    range: Range<usize>,
    pub meta: Meta,
}

impl Slot {
    /// Room for `capacity` elements, between `guard` more on each side. `meta` must fit.
    pub fn new(backend: &Backend, meta: Meta, capacity: usize, guard: usize) -> Result<Self> {
        let (len, guard) = (Meta::new(meta.dtype(), &[capacity])?.nbytes(), guard * meta.dtype().alignment());
        Ok(Self { memory: backend.allocate(len + 2 * guard)?, range: guard..guard + len, meta })
    }

    pub fn holding(backend: &Backend, tensor: &OwnedTensor, guard: usize) -> Result<Self> {
        let mut slot = Self::new(backend, **tensor, tensor.numel(), guard)?;
        slot.memory.write(slot.range.start, tensor.bytes())?;
        Ok(slot)
    }

    pub fn tensor(&self) -> rushlight::Result<Tensor<'_>> {
        self.memory.tensor(self.meta, self.range.clone())
    }

    pub fn tensor_mut(&mut self) -> rushlight::Result<TensorMut<'_>> {
        self.memory.tensor_mut(self.meta, self.range.clone())
    }

    pub fn read(&self) -> Result<OwnedTensor> {
        let Range { start: guard, end } = self.range;
        if guard > 0 {
            self.require_poison(0..guard)?;
            self.require_poison(guard + self.meta.nbytes()..end + guard)?;
        }
        let mut tensor = host::zeros(self.meta)?;
        self.memory.read(guard, tensor.bytes_mut())?;
        Ok(tensor)
    }

    fn require_poison(&self, range: Range<usize>) -> Result<()> {
        let mut found = host::zeros(Meta::new(DType::U8, &[range.len()])?)?;
        self.memory.read(range.start, found.bytes_mut())?;
        ensure!(found.bytes().iter().all(|&byte| byte == POISON), "the kernel wrote outside its {} result", self.meta);
        Ok(())
    }
}
