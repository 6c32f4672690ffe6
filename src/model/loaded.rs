//! An executor together with the heap memory that it borrows.

#![allow(unsafe_code)]

use alloc::vec::Vec;
use core::mem::{MaybeUninit, needs_drop};

#[cfg(feature = "cuda")]
use rushlight_kernels_cuda::{Gpu, internal::Resident};

use crate::buffer::Buffer;
use crate::{
    Context, Error, ErrorKind, Executor, Method, Observer, Outputs, OwnedTensor, Port, Registry, Result, Value,
};

/// An executor whose borrows the compiler doesn't take to be valid while their owner is moved or dropped.
struct Borrower<'p>(MaybeUninit<Executor<'p>>);

const _: () = assert!(!needs_drop::<Executor<'_>>());

impl<'p> Borrower<'p> {
    fn get(&mut self) -> &mut Executor<'p> {
        // SAFETY: it is made from an executor, whose memory lives as long as the `Loaded` that holds this.
        unsafe { self.0.assume_init_mut() }
    }
}

pub(crate) struct Loaded<'p> {
    /// It borrows the two buffers below for less than `'p`, so nothing that it returns may leave this type's methods
    /// with that lifetime.
    executor: Borrower<'p>,
    _arena: Buffer,
    _slots: Vec<u8>,
    unplanned: Vec<OwnedTensor>,
    /// With this, the tensors are on a GPU, and the host's arena is left untouched.
    #[cfg(feature = "cuda")]
    resident: Option<Resident>,
}

impl<'p> Loaded<'p> {
    pub(crate) fn new(method: &Method<'p>, registry: &Registry<'p>) -> Result<Self> {
        let unplanned = method.outputs().filter(Port::is_unplanned).filter_map(|port| port.meta());
        let unplanned = unplanned.map(OwnedTensor::zeros).collect::<Result<_>>()?;
        let (mut slots, slot_bytes) = (Vec::new(), method.slot_bytes());
        let no_memory = |_| Error::new(ErrorKind::Memory, "", "could not allocate {} bytes").with(slot_bytes);
        slots.try_reserve_exact(slot_bytes).map_err(no_memory)?;
        let mut arena = Buffer::zeroed(method.arena_bytes())?;
        let lent = (&raw mut *arena.bytes_mut(), &raw mut *slots.spare_capacity_mut());
        // SAFETY: all are on the heap, so they stay put when their vectors move into `Self`. Nothing else touches
        // those vectors until they are dropped, and the executor does not outlive them.
        let lent = unsafe { (&mut *lent.0, &mut *lent.1) };
        let executor = method.load_zeroed(registry, lent.0, lent.1)?;
        Ok(Self {
            executor: Borrower(MaybeUninit::new(executor)),
            _arena: arena,
            _slots: slots,
            unplanned,
            #[cfg(feature = "cuda")]
            resident: None,
        })
    }

    /// `work` must take an executor of any lifetime, so it can neither keep this one's borrows nor swap it out.
    pub(crate) fn with<R>(&mut self, work: impl for<'m> FnOnce(&mut Executor<'m>) -> R) -> R {
        work(self.executor.get())
    }

    pub(crate) fn reset(&mut self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(resident) = &mut self.resident {
            return resident.reset(self.executor.get());
        }
        self.executor.get().reset()
    }

    pub(crate) fn run<R>(
        &mut self,
        context: &mut Context<'_>,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
        read: impl FnOnce(Outputs<'_>) -> R,
    ) -> Result<R> {
        #[cfg(feature = "cuda")]
        if let Some(resident) = &mut self.resident {
            return resident.run(self.executor.get(), context, inputs, observer).map(read);
        }
        let mut unplanned: Vec<_> = self.unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
        match observer {
            Some(observer) => self.executor.get().run_observed(context, inputs, &mut unplanned, observer),
            None => self.executor.get().run(context, inputs, &mut unplanned),
        }
        .map(read)
    }
}

#[cfg(feature = "cuda")]
impl<'p> Loaded<'p> {
    pub(crate) fn choose_cuda_kernels(&mut self, registry: &Registry<'p>) {
        self.executor.get().move_to(crate::Device::Cuda, registry);
    }

    pub(crate) fn move_to(&mut self, gpu: &Gpu, registry: &Registry<'p>) -> Result<()> {
        self.choose_cuda_kernels(registry);
        self.resident = Some(Resident::new(gpu, self.executor.get())?);
        Ok(())
    }
}
