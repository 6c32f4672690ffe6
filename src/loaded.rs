//! An executor together with the heap memory that it borrows.

#![allow(unsafe_code)]

use alloc::vec::Vec;

use crate::buffer::Buffer;
use crate::{
    Context, Error, ErrorKind, Executor, Method, Observer, Outputs, OwnedTensor, Port, Registry, Result, Value,
};

pub(crate) struct Loaded<'p> {
    /// It borrows the two buffers below for less than `'p`, so nothing that it returns may leave this type's methods
    /// with that lifetime.
    executor: Executor<'p>,
    _arena: Buffer,
    _slots: Vec<u8>,
    unplanned: Vec<OwnedTensor>,
}

impl<'p> Loaded<'p> {
    pub(crate) fn new(method: &Method<'p>, registry: &Registry<'p>) -> Result<Self> {
        let unplanned = method.outputs().filter(Port::is_unplanned).filter_map(|port| port.meta());
        let unplanned = unplanned.map(OwnedTensor::zeros).collect::<Result<_>>()?;
        let (mut arena, mut slots) = (Buffer::zeroed(method.arena_bytes())?, Vec::new());
        let no_memory = |_| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(method.slot_bytes());
        slots.try_reserve_exact(method.slot_bytes()).map_err(no_memory)?;
        let (arena_bytes, slot_bytes) = (&raw mut *arena.bytes_mut(), &raw mut *slots.spare_capacity_mut());
        // SAFETY: both are on the heap, so they stay put when their vectors move into `Self`. Nothing else touches
        // those vectors until they are dropped, and the executor does not outlive them.
        let executor = unsafe { method.load_zeroed(registry, &mut *arena_bytes, &mut *slot_bytes) }?;
        Ok(Self { executor, _arena: arena, _slots: slots, unplanned })
    }

    /// `work` must take an executor of any lifetime, so it can neither keep this one's borrows nor swap it out.
    pub(crate) fn with<R>(&mut self, work: impl for<'m> FnOnce(&mut Executor<'m>) -> R) -> R {
        work(&mut self.executor)
    }

    pub(crate) fn run<R>(
        &mut self,
        context: &mut Context<'_>,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R> {
        let mut unplanned: Vec<_> = self.unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
        match observer {
            Some(observer) => self.executor.run_observed(context, inputs, &mut unplanned, observer),
            None => self.executor.run(context, inputs, &mut unplanned),
        }
        .map(read)
    }
}
