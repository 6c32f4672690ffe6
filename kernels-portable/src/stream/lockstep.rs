//! The broadcasting driver: it takes several inputs through an output's elements, a block at a time.

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Step, Threads, Walk};
use rushlight_runtime::{Result, TensorMut};

use super::{Sink, Source, block_len, run_at, with_stack};

/// The most inputs of a plain operator.
const MAX_INPUTS: usize = 3;

/// Computes a block of values from a block of each input.
pub(crate) type BlockKernel<'k, const N: usize = MAX_INPUTS> =
    &'k (dyn Fn(&[&[u8]; N], &mut [u8]) -> Result<()> + Sync);

pub(crate) struct Input<'a> {
    pub(crate) source: Source<'a>,
    /// In the memory order of the output.
    pub(crate) walk: Walk,
}

/// Runs `kernel` over all of `out`.
pub(crate) fn lockstep<const N: usize>(
    threads: Threads<'_>,
    inputs: &[Input<'_>],
    sink: Sink,
    out: &mut TensorMut<'_>,
    kernel: BlockKernel<'_, N>,
) -> Result<()> {
    let numel = out.numel();
    let bytes_each = inputs.iter().fold(sink.width(), |sum, input| sum + input.source.width());
    let threads = threads.for_cost(numel.saturating_mul(bytes_each));
    if threads.count() == 1 {
        return run_part(inputs, sink, 0, numel, out.bytes_mut(), kernel);
    }
    let len = threads.part_len(numel).next_multiple_of(64);
    threads.try_for_each(out.bytes_mut().chunks_mut(len * sink.width()).enumerate(), |(part, out)| {
        run_part(inputs, sink, part * len, out.len() / sink.width(), out, kernel)
    })
}

/// The blocks for a [`BlockKernel`], if every one is there.
#[inline(always)]
pub(super) fn all_blocks<'a, const N: usize>(found: impl Iterator<Item = Option<&'a [u8]>>) -> Option<[&'a [u8]; N]> {
    let mut blocks: [&[u8]; N] = [&[]; N];
    for (block, found) in blocks.iter_mut().zip(found) {
        *block = found?;
    }
    Some(blocks)
}

/// The buffers that the stack is cut into: one for each input, and one for the results.
fn shares(inputs: &[Input<'_>]) -> usize {
    inputs.len().max(MAX_INPUTS) + 1
}

fn run_part<const N: usize>(
    inputs: &[Input<'_>],
    sink: Sink,
    first: usize,
    len: usize,
    out: &mut [u8],
    kernel: BlockKernel<'_, N>,
) -> Result<()> {
    if sink.is_direct()
        && let Some(whole) = all_blocks(inputs.iter().map(|input| input.in_place(first, len)))
    {
        return kernel(&whole, out);
    }
    let widest = inputs.iter().fold(sink.value_width, |widest, input| widest.max(input.source.width()));
    let mut outcome = Ok(());
    with_stack(len.saturating_mul(widest * shares(inputs)), &mut |stack| {
        outcome = run_blocks(inputs, sink, first, out, stack, widest, kernel);
    });
    outcome
}

fn run_blocks<const N: usize>(
    inputs: &[Input<'_>],
    sink: Sink,
    mut position: usize,
    mut out: &mut [u8],
    stack: &mut [u8],
    widest: usize,
    kernel: BlockKernel<'_, N>,
) -> Result<()> {
    let share = stack.len() / shares(inputs) / 64 * 64;
    let (values, buffers) = stack.split_at_mut(share);
    let mut held = [Held::NOTHING; N];
    let end = position + out.len() / sink.width();
    let room = share / widest;

    // With blocks that are a multiple of its period, an input that repeats is read only once.
    let repeats = |input: &Input<'_>| input.period() <= room / 2;
    let period = inputs.iter().filter(|input| repeats(input)).map(Input::period).max().unwrap_or(1);
    let limit = room - room % period;
    while position < end {
        let changing = inputs.iter().filter(|input| !repeats(input));
        let len = changing.fold(limit.min(end - position), |len, input| block_len(&input.walk, position, len));
        let mut blocks: [&[u8]; N] = [&[]; N];
        let lanes = inputs.iter().zip(buffers.chunks_exact_mut(share)).zip(&mut held);
        for (block, ((input, buffer), held)) in blocks.iter_mut().zip(lanes) {
            *block = input.block(position, len, buffer, held);
        }
        let target = out.split_off_mut(..len * sink.width()).debug_unwrap();
        match sink.convert {
            None => kernel(&blocks, target)?,
            Some(convert) => {
                let values = &mut values[..len * sink.value_width];
                kernel(&blocks, values)?;
                convert(values, target);
            }
        }
        position += len;
    }
    Ok(())
}

/// What an input's buffer holds from an earlier block.
#[derive(Clone, Copy)]
struct Held {
    contents: Contents,
    len: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    /// Copies of the element at this offset.
    Repeated(usize),
    /// The values from this position in the input's period on.
    From(usize),
}

impl Held {
    const NOTHING: Self = Self { contents: Contents::From(0), len: 0 };
}

impl<'a> Input<'a> {
    fn in_place(&self, position: usize, len: usize) -> Option<&'a [u8]> {
        self.source.in_place(&self.walk, position, len)
    }

    /// After how many elements the values start over, if they do.
    fn period(&self) -> usize {
        match self.walk.steps() {
            [Step { stride: 0, .. }, inner @ ..] => inner.iter().map(|step| step.size).product(),
            _ => usize::MAX,
        }
    }

    fn block<'b>(&self, position: usize, len: usize, buffer: &'b mut [u8], held: &mut Held) -> &'b [u8]
    where
        'a: 'b,
    {
        if let Some(data) = self.in_place(position, len) {
            return data;
        }
        let contents = match run_at(&self.walk, position) {
            run if run.stride == 0 && run.len >= len => Contents::Repeated(run.offset),
            _ => Contents::From(position % self.period()),
        };
        let buffer = &mut buffer[..len * self.source.width()];
        if held.contents != contents || held.len < len {
            self.source.read(&self.walk, position, buffer);
            *held = Held { contents, len };
        }
        buffer
    }
}
