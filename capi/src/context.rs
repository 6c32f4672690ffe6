//! What a call may use besides its arguments.

use core::ffi::c_void;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, Ordering};

use rushlight::internal::prelude::*;
use rushlight::{Context, Error, Parallel, Result};

use crate::claims::{Claim, require_all_apart};
use crate::error::without_unwinding;
use crate::pointer::{self, Growable, Versioned};

/// A context's flag: a CPU tensor in a dim order that the operator refuses goes through a copy in scratch. Methods
/// always do this.
pub const RUSHLIGHT_CONTEXT_ANY_DIM_ORDER: u32 = 1;

/// One stream of work on an NVIDIA GPU.
pub struct rushlight_gpu(#[cfg(feature = "cuda")] pub(crate) rushlight::cuda::Gpu);

/// A share of a kernel's work.
pub type rushlight_work = unsafe extern "C" fn(job: *mut c_void);

/// Threads that kernels may share their work with. Results are the same with any number of them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_parallel {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// How many threads there are.
    pub threads: usize,
    /// Calls `work(job)` at least once and at most `workers` times, on any threads, and returns when every call has.
    /// It is called on the thread that called the library.
    pub run: Option<unsafe extern "C" fn(user: *mut c_void, workers: usize, work: rushlight_work, job: *mut c_void)>,
    /// Passed to `run`.
    pub user: *mut c_void,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_parallel {}

/// What kernels may use besides their arguments.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_context {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// `RUSHLIGHT_CONTEXT_*`
    pub flags: u32,
    /// The random operators' seed.
    pub seed: u64,
    /// How far along that seed's sequence they are. Calls advance it.
    pub drawn: u64,
    /// Working memory on the host, at any alignment.
    pub scratch: *mut c_void,
    /// Its size.
    pub scratch_bytes: usize,
    /// Threads, or NULL for the caller's alone.
    pub parallel: *const rushlight_parallel,
    /// The GPU that CUDA kernels are queued on, or NULL.
    pub gpu: *const rushlight_gpu,
    /// Working memory on that GPU. It is in use until the queued work has finished.
    pub device_scratch: *mut c_void,
    /// Its size.
    pub device_scratch_bytes: usize,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_context {}

/// The caller's threads, once checked.
#[derive(Clone, Copy)]
pub(crate) struct Threads(rushlight_parallel);

// SAFETY: the header lets threads share a pool, and says that `run` is called from whichever makes a call.
unsafe impl Sync for Threads {}

struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    has_panicked: AtomicBool,
}

impl Parallel for Threads {
    fn threads(&self) -> usize {
        self.0.threads
    }

    fn run(&self, workers: usize, work: &(dyn Fn() + Sync)) {
        unsafe extern "C" fn take_part(job: *mut c_void) {
            // SAFETY: this is the job below, which outlives the pool's `run`.
            let job = unsafe { &*job.cast::<Job<'_>>() };
            if without_unwinding(job.work).is_none() {
                job.has_panicked.store(true, Ordering::Relaxed);
            }
        }
        let Some(run) = self.0.run else { return work() };
        let job = Job { work, has_panicked: AtomicBool::new(false) };
        // SAFETY: the header has `run` return only when every call of `work` has, so none outlives `job`.
        unsafe { run(self.0.user, workers, take_part, (&raw const job).cast_mut().cast()) };
        // The panic could not unwind through the caller's pool, so it goes on from here.
        assert!(!job.has_panicked.load(Ordering::Relaxed), "a worker panicked");
    }
}

/// A caller's context, once checked.
pub(crate) struct Lent<'a> {
    home: Option<Versioned<rushlight_context>>,
    given: rushlight_context,
    pub scratch: NonNull<[u8]>,
    device_scratch: NonNull<[u8]>,
    pub threads: Option<Threads>,
    #[cfg_attr(not(feature = "std"), allow(dead_code))]
    pub gpu: Option<&'a rushlight_gpu>,
}

impl Lent<'_> {
    /// # Safety
    /// While the result is used, `context` and its `parallel` have the sizes that they state, its scratch buffers have
    /// theirs, and its `gpu` is open. It must be writable if a kernel is run. Any of these may be null.
    pub unsafe fn new(context: *const rushlight_context) -> Result<Self> {
        // SAFETY: `context` has the size that it states, and only a kernel that draws numbers has it written.
        let home = unsafe { Versioned::optional("context", context) }?;
        let given = home.map_or(Growable::zeroed(), Versioned::get);
        let unknown = given.flags & !RUSHLIGHT_CONTEXT_ANY_DIM_ORDER;
        if unknown != 0 {
            return Err(Error::invalid("context", "has the unknown flags {}").with(unknown));
        }
        // SAFETY: `parallel` has the size that it states, and is only read.
        let threads =
            unsafe { Versioned::optional("parallel", given.parallel) }?.map(|parallel| Threads(parallel.get()));
        if threads.is_some_and(|threads| threads.0.run.is_none()) {
            return Err(Error::invalid("parallel", "has null for `run`"));
        }
        // SAFETY: `gpu` is open, and only `rushlight_gpu_allow_tf32` changes it, which needs it to have no other user.
        let gpu = (!given.gpu.is_null()).then(|| unsafe { pointer::handle("gpu", given.gpu) }).transpose()?;
        let lent = Self {
            home,
            given,
            scratch: pointer::bytes("scratch", given.scratch, given.scratch_bytes)?,
            device_scratch: pointer::bytes("device_scratch", given.device_scratch, given.device_scratch_bytes)?,
            threads,
            gpu,
        };
        require_all_apart(&lent.claims()).map(|()| lent)
    }

    pub fn claims(&self) -> [Claim; 3] {
        let context = self.home.map_or(Claim::default(), |home| Claim::reading("context", home.memory()));
        [Claim::writing("scratch", self.scratch), Claim::writing("device_scratch", self.device_scratch), context]
    }

    pub fn takes_any_dim_order(&self) -> bool {
        self.given.flags & RUSHLIGHT_CONTEXT_ANY_DIM_ORDER != 0
    }

    #[cfg(feature = "std")]
    pub fn seed(&self) -> u64 {
        self.given.seed
    }

    /// Calls `work` with the context, given what is left of its scratch.
    pub fn enter<R>(&self, scratch: &mut [u8], work: impl FnOnce(&mut Context<'_>) -> R) -> R {
        let mut context = self.on_device().with_scratch(scratch).with_seed(self.given.seed);
        if let Some(threads) = &self.threads {
            context = context.with_parallel(threads);
        }
        context.draw(self.given.drawn);
        let result = work(&mut context);
        let (_, drawn) = context.draw(0);
        if let Some(home) = self.home.filter(|_| drawn != self.given.drawn) {
            home.set(rushlight_context { drawn, ..self.given });
        }
        result
    }

    fn on_device(&self) -> Context<'_> {
        #[cfg(feature = "cuda")]
        if let Some(rushlight_gpu(gpu)) = self.gpu {
            let address = self.given.device_scratch.addr();
            let len = self.device_scratch.len();
            // SAFETY: the header has `device_scratch` be this GPU's, and lends it until the queued work has finished.
            return gpu.context().with_device_scratch(unsafe { rushlight::internal::DeviceMemory::new(address, len) });
        }
        Context::new()
    }
}
