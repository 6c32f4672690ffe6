//! A source and a sink together, for kernels that choose their own way through a tensor.

use bytemuck::Pod;
use rushlight_runtime::internal::Walk;

use super::{Sink, Source, carve};

/// An input, and how it reaches an output of the same shape.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub(crate) source: Source<'a>,
    /// In the memory order of the output.
    pub(crate) walk: &'a Walk,
    pub(crate) sink: Sink,
}

/// A [`Route`] to one thread's part of the output. Positions count from the start of the whole output.
pub(crate) struct Pipe<'a, T, U> {
    route: Route<'a>,
    out: &'a mut [u8],
    origin: usize,
    inputs: &'a mut [T],
    results: &'a mut [U],
}

impl<'a, T: Pod, U: Pod> Pipe<'a, T, U> {
    /// For the part `out` that starts at position `origin`, with all of `stack` for buffers.
    #[inline]
    pub(crate) fn new(route: Route<'a>, out: &'a mut [u8], origin: usize, mut stack: &'a mut [u8]) -> Self {
        let half = stack.len() / 2;
        Self { route, out, origin, inputs: carve(&mut stack, half), results: carve(&mut stack, half) }
    }

    /// The most elements in a block.
    #[inline]
    pub(crate) fn room(&self) -> usize {
        self.inputs.len().min(self.results.len())
    }

    #[inline]
    pub(crate) fn read(&mut self, position: usize, len: usize) -> &[T] {
        self.route.source.view(self.route.walk, position, &mut self.inputs[..len])
    }

    /// Has `compute` make a block of results from the same block of the input.
    #[inline(never)]
    pub(crate) fn pass(&mut self, position: usize, len: usize, compute: &mut dyn FnMut(&[T], &mut [U])) {
        let inputs = self.route.source.view(self.route.walk, position, &mut self.inputs[..len]);
        self.route
            .sink
            .produce(self.out, position - self.origin, len, self.results, |results| compute(inputs, results));
    }

    /// The results of an earlier [`pass`](Self::pass), if the output holds them unconverted.
    #[inline]
    pub(crate) fn results(&mut self, position: usize, len: usize) -> Option<&mut [U]> {
        self.route.sink.is_direct().then(|| &mut crate::cast::elements_mut(self.out)[position - self.origin..][..len])
    }
}
