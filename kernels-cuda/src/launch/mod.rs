//! How an operator gets scratch for its kernels and queues them.

mod template;

use std::ops::Range;
use std::sync::MutexGuard;

use rushlight_runtime::{Context, DType, Error, ErrorKind, Result, Tensor, TensorMut};
pub use template::{Arg, Args, Kernel, Params, Template};

use crate::Gpu;
use crate::common::data::Data;
use crate::gpu::{Card, Gemm, Queue, Reporter};

/// The size of a block, unless a kernel says otherwise.
pub const THREADS: usize = 256;
pub const MAX_THREADS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: usize,
    pub threads: usize,
    /// Besides what the kernel declares.
    pub shared_bytes: usize,
}

impl Grid {
    pub fn of(blocks: usize) -> Self {
        Self { blocks, threads: THREADS, shared_bytes: 0 }
    }

    /// A thread for each of `count` things.
    pub fn for_each(count: usize) -> Self {
        Self::of(count.div_ceil(THREADS))
    }

    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

const SCRATCH_ALIGNMENT: usize = 16;

/// The scratch, at any address, from which [`Call::take_scratch`] can take these numbers of bytes.
pub fn scratch_bytes<const N: usize>(parts: [usize; N]) -> usize {
    parts.into_iter().fold(0, |sum: usize, part| sum.saturating_add(part).saturating_add(SCRATCH_ALIGNMENT - 1))
}

/// One call of an operator.
pub struct Call<'a> {
    gpu: &'a Gpu,
    queue: MutexGuard<'a, Queue>,
    reporter: Reporter,
    scratch: Range<usize>,
}

impl<'a> Call<'a> {
    pub fn new(context: &Context<'a>) -> Result<Self> {
        let no_gpu = || Error::new(ErrorKind::Device, "", "runs on CUDA, so its context must come from a `Gpu`");
        let scratch = context.device_scratch();
        let gpu = context.accelerator::<Gpu>().ok_or_else(no_gpu)?;
        let mut queue = gpu.queue();
        Ok(Self { gpu, reporter: queue.status.reporter(context.operator(), gpu.instruction()), queue, scratch })
    }

    pub fn card(&self) -> &Card {
        &self.queue.card
    }

    pub fn reporter(&self) -> Reporter {
        self.reporter
    }

    pub fn scratch_left(&self) -> usize {
        self.scratch.len()
    }

    /// The address of `bytes` bytes of scratch, which hold whatever the last kernel left there.
    pub fn take_scratch(&mut self, bytes: usize) -> Result<usize> {
        let address = self.scratch.start.next_multiple_of(SCRATCH_ALIGNMENT);
        if address.saturating_add(bytes) > self.scratch.end {
            return Err(Error::new(ErrorKind::Memory, "", "needs {} more bytes of scratch").with(bytes));
        }
        self.scratch.start = address + bytes;
        Ok(address)
    }

    /// The same for `count` elements.
    pub fn take_elements(&mut self, count: usize, dtype: DType) -> Result<Data> {
        self.take_scratch(count.saturating_mul(dtype.size())).map(|address| Data::at(address, dtype))
    }

    pub fn gemm(&mut self, gemm: &Gemm) -> Result<()> {
        self.queue.gemm(self.gpu.launch_stream(), gemm, self.gpu.allows_tf32())
    }

    /// An empty grid launches nothing.
    pub fn launch<P>(&mut self, kernel: &Kernel<P>, args: impl Into<Args>, grid: Grid, params: &P) -> Result<()> {
        match grid.blocks {
            0 => Ok(()),
            _ => self.queue.launch(self.gpu.launch_stream(), &kernel.template, args.into(), grid, params),
        }
    }

    /// Waits for the size that a queued kernel counts. A call that does this cannot be captured in a graph.
    pub fn wait_for_total(&mut self) -> Result<usize> {
        self.gpu.finish_with(&self.queue)?;
        Ok(self.queue.status.total())
    }
}

/// The registry lets only tensors on the GPU reach a kernel.
pub fn address(tensor: &Tensor<'_>) -> usize {
    tensor.cuda_address().unwrap_or_default()
}

pub fn out_address(out: &TensorMut<'_>) -> usize {
    out.cuda_address().unwrap_or_default()
}
