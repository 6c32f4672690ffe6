//! Memory that shows a kernel's mistakes: it starts poisoned, and may lie between guards.

use std::ops::Range;

use rushlight::internal::call::Block;
use rushlight::{DType, Error, ErrorKind, Meta, OwnedTensor, Result, Tensor, TensorMut};

use super::device::{Backend, Memory};

/// With this in fresh memory, a kernel that skips an element, or trusts its scratch, gives a wrong result.
const POISON: u8 = 0xA5;

pub struct Guarded {
    pub memory: Memory,
    /// Where the tensor may lie, with a guard as long as `range.start` on both sides.
    range: Range<usize>,
}

impl Guarded {
    /// Room for `largest`. With a `guard`, it is poisoned, and lies between that many more elements on each side.
    pub fn new(backend: &Backend, largest: &Meta, guard: Option<usize>) -> Result<Self> {
        let start = guard.unwrap_or(0) * largest.dtype().alignment();
        let mut memory = backend.allocate(largest.nbytes() + 2 * start)?;
        if guard.is_some() {
            memory.fill(POISON)?;
        }
        Ok(Self { memory, range: start..start + largest.nbytes() })
    }

    pub fn tensor(&self, meta: Meta) -> Result<Tensor<'_>> {
        self.memory.tensor(meta, self.range.clone())
    }

    fn require_poison(&self, range: Range<usize>) -> Result<()> {
        let mut found = OwnedTensor::zeros(Meta::new(DType::U8, &[range.len()])?)?;
        self.memory.read(range.start, found.bytes_mut())?;
        if found.bytes().iter().any(|&byte| byte != POISON) {
            return Err(Error::new(ErrorKind::Program, "", "the kernel wrote outside its result"));
        }
        Ok(())
    }
}

impl Block for Guarded {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.memory.write(self.range.start, bytes)
    }

    fn tensor_mut(&mut self, meta: Meta) -> Result<TensorMut<'_>> {
        self.memory.tensor_mut(meta, self.range.clone())
    }

    fn read(&self, meta: Meta) -> Result<OwnedTensor> {
        let Range { start: guard, end } = self.range;
        if guard > 0 {
            self.require_poison(0..guard)?;
            self.require_poison(guard + meta.nbytes()..end + guard)?;
        }
        let mut tensor = OwnedTensor::zeros(meta)?;
        self.memory.read(guard, tensor.bytes_mut())?;
        Ok(tensor)
    }
}
