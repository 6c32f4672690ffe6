//! A method's tensors on the GPU.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;

use rushlight_runtime::internal::{Accelerator, Place, RemoteMemory, Site, relayout};
use rushlight_runtime::{Device, Error, ErrorKind, Executor, Meta, Result, Tensor, TensorMut};

use super::host::HostBytes;
use crate::copy::transfer::whole;
use crate::launch::Call;
use crate::types::data::Data;
use crate::{Buffer, Gpu};

/// Everything starts on a cache line, as far as its place in the file or the arena lets it.
const ALIGNMENT: usize = 256;

/// One allocation: the arena, then the unplanned inputs and outputs, then the constants.
pub struct Memory {
    pub gpu: Gpu,
    buffer: Buffer,
    arena_len: usize,
    inputs: BTreeMap<usize, Range<usize>>,
    outputs: BTreeMap<usize, Range<usize>>,
    /// By their address on the host. Constants that overlap there share one range here.
    constants: BTreeMap<usize, Range<usize>>,
}

impl Memory {
    /// Uploads the constants. The arena has yet to be [`reset`](Self::reset).
    pub fn new(gpu: Gpu, executor: &Executor<'_>) -> Result<Self> {
        let (mut inputs, mut outputs, mut constants) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        executor.sites(&mut |site| {
            let (ranges, key) = match site.place {
                Place::Input(position) => (&mut inputs, position),
                Place::Output(position) => (&mut outputs, position),
                Place::Constant(bytes) => (&mut constants, bytes.as_ptr().addr()),
                _ => return,
            };
            let len = if let Place::Constant(bytes) = site.place { bytes.len() } else { site.room };
            let range: &mut Range<usize> = ranges.entry(key).or_default();
            range.end = range.end.max(len);
        });
        let (mut constants, arena_len) = (merged(constants), executor.arena_len());
        let mut len = arena_len;
        for range in [&mut inputs, &mut outputs, &mut constants].into_iter().flat_map(BTreeMap::values_mut) {
            let start = len.checked_next_multiple_of(ALIGNMENT).unwrap_or(len).saturating_add(range.start);
            len = start.saturating_add(range.len());
            *range = start..len;
        }
        let mut memory = Self { buffer: gpu.allocate(len)?, gpu, arena_len, inputs, outputs, constants };
        let (mut outcome, mut uploaded) = (Ok(()), BTreeMap::new());
        executor.sites(&mut |site| {
            if let (Place::Constant(bytes), Ok(()), Some(range)) = (site.place, &outcome, memory.range(site.place)) {
                let done = uploaded.entry(range.start).or_insert(0);
                if *done < bytes.len() {
                    (outcome, *done) = (memory.gpu.write(&mut memory.buffer, range.start, bytes), bytes.len());
                }
            }
        });
        outcome.map(|()| memory)
    }

    /// Clears the arena, and gives mutable state its first values.
    pub fn reset(&mut self, executor: &mut Executor<'_>) -> Result<()> {
        let mut outcome = self.gpu.clear(&mut self.buffer, self.arena_len);
        executor.first_state(&mut |offset, state| {
            if outcome.is_ok() && !state.is_empty() {
                outcome = self.gpu.write(&mut self.buffer, offset, state);
            }
        })?;
        outcome
    }

    /// From a place to the end of its memory.
    fn range(&self, place: Place<'_>) -> Option<Range<usize>> {
        match place {
            Place::Arena(offset) => Some(offset..self.arena_len),
            Place::Input(position) => self.inputs.get(&position).cloned(),
            Place::Output(position) => self.outputs.get(&position).cloned(),
            Place::Constant(bytes) => {
                let (host, range) = self.constants.range(..=bytes.as_ptr().addr()).next_back()?;
                let start = range.start + (bytes.as_ptr().addr() - host);
                Some(start..range.end.min(start + bytes.len()))
            }
            _ => None,
        }
    }

    /// The addresses of the first `len` bytes at `place`.
    pub fn addresses(&self, place: Place<'_>, len: usize, writes: bool) -> Result<Range<usize>> {
        let is_allowed = !writes || matches!(place, Place::Arena(_) | Place::Output(_));
        match self.range(place).filter(|range| is_allowed && range.len() >= len) {
            _ if len == 0 => Ok(self.buffer.address()..self.buffer.address()),
            Some(range) => self.buffer.address_of(&range).map(|start| start..start + len),
            None => Err(Error::new(
                ErrorKind::Program,
                "",
                "the memory plan gives a tensor too little memory, or none to write",
            )),
        }
    }

    /// Copies an input, from the host or the GPU, to where the method reads it.
    pub fn put(&self, input: &Tensor<'_>, site: &Site<'_>) -> Result<()> {
        let address = self.addresses(site.place, input.nbytes(), false)?.start;
        if input.cuda_address().is_some() {
            input.owner().require(self.gpu.stream(), "")?;
            let (call, target) = (&mut Call::new(&self.gpu.context())?, Data::at(address, input.dtype()));
            return whole(call, (target, &site.meta), (Data::of(input), input));
        }
        if input.bytes().len() != input.nbytes() {
            return Err(Error::invalid("", "is a placeholder, with no data"));
        }
        if input.same_layout(&site.meta) {
            return self.gpu.write_at(address, input.bytes());
        }
        let mut laid_out = HostBytes::zeroed(input.nbytes())?;
        relayout(input, input.bytes(), site.meta.dim_order(), laid_out.bytes_mut());
        self.gpu.write_at(address, laid_out.bytes())
    }
}

/// Joins the host's ranges that overlap. Each comes back starting at its address modulo 16, to keep its alignment.
fn merged(lens: BTreeMap<usize, Range<usize>>) -> BTreeMap<usize, Range<usize>> {
    let mut merged: BTreeMap<usize, Range<usize>> = BTreeMap::new();
    for (address, Range { end: len, .. }) in lens {
        match merged.iter_mut().next_back() {
            Some((&first, range)) if address < first + range.len() => {
                range.end = range.end.max(range.start + address - first + len)
            }
            _ => drop(merged.insert(address, address % 16..address % 16 + len)),
        }
    }
    merged
}

/// A tensor at `addresses`, which a [`Memory`] or its owner's other buffers hold.
pub fn input<'a>(meta: Meta, addresses: &Range<usize>) -> Result<Tensor<'a>> {
    // SAFETY: those buffers are used only in stream order, and wait for the stream before they are freed.
    unsafe { Tensor::from_cuda(meta.with_device(Device::Cuda), addresses.start) }
}

/// The same to write. The caller has checked that no other operand of the call overlaps it.
pub fn output<'a>(meta: Meta, addresses: &Range<usize>) -> Result<TensorMut<'a>> {
    // SAFETY: as above.
    unsafe { TensorMut::from_cuda(meta, addresses.start, addresses.len()) }
}

impl RemoteMemory for Memory {
    fn tensor(&self, site: &Site<'_>) -> Result<Tensor<'_>> {
        input(site.meta, &self.addresses(site.place, site.meta.nbytes(), false)?)
    }

    fn read(&self, tensor: &Tensor<'_>, bytes: &mut [u8]) -> Result<()> {
        self.gpu.download(tensor, bytes)
    }
}
