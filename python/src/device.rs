//! The threads and the GPUs that calls run on.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rushlight::cuda::{Buffer, Gpu};
use rushlight::{Context, DType, Meta, OwnedTensor, Result, ScratchSize, ThreadPool};

/// A thread for each core, for every operator and for the models that ask for no number.
pub fn shared_pool() -> Result<&'static Arc<ThreadPool>> {
    static POOL: OnceLock<Result<Arc<ThreadPool>>> = OnceLock::new();
    POOL.get_or_init(|| ThreadPool::new(0).map(Arc::new)).as_ref().map_err(|error| *error)
}

/// A stream of our own on one GPU.
pub struct Cuda {
    pub gpu: Gpu,
    pub ordinal: usize,
    /// It only grows. Holding it also keeps a call's errors from reaching another thread.
    scratch: Mutex<Buffer>,
}

impl Cuda {
    pub fn open(ordinal: usize, allows_tf32: bool) -> Result<Self> {
        let gpu = Gpu::open(ordinal)?.with_tf32(allows_tf32);
        Ok(Self { scratch: Mutex::new(gpu.allocate(0)?), gpu, ordinal })
    }

    /// The stream that every operator on that GPU uses.
    pub fn shared(ordinal: usize) -> Result<&'static Self> {
        static OPENED: Mutex<BTreeMap<usize, &Cuda>> = Mutex::new(BTreeMap::new());
        match OPENED.lock().unwrap_or_else(PoisonError::into_inner).entry(ordinal) {
            Entry::Occupied(entry) => Ok(entry.get()),
            Entry::Vacant(entry) => Ok(entry.insert(Box::leak(Box::new(Self::open(ordinal, false)?)))),
        }
    }
}

/// Calls `work` with a context on `cuda`, or else on the CPU, that has at least the minimum of `need`.
pub fn enter<R>(
    cuda: Option<&Cuda>,
    seed: u64,
    need: ScratchSize,
    work: impl FnOnce(&mut Context<'_>) -> R,
) -> Result<R> {
    let Some(Cuda { gpu, scratch, .. }) = cuda else {
        let zeros = |len| OwnedTensor::zeros(Meta::new(DType::U8, &[len])?);
        let mut scratch = zeros(need.preferred()).or_else(|_| zeros(need.minimum()))?;
        let context = Context::new().with_parallel(&**shared_pool()?).with_scratch(scratch.bytes_mut());
        return Ok(work(&mut context.with_seed(seed)));
    };
    let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
    if scratch.len() < need.preferred() {
        *scratch = gpu.allocate(need.preferred()).or_else(|_| gpu.allocate(need.minimum()))?;
    }
    Ok(work(&mut gpu.context_with_scratch(&mut scratch)?.with_seed(seed)))
}
