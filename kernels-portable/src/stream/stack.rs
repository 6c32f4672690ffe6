//! Buffers on the stack.

use bytemuck::Pod;
use rushlight_runtime::IS_SMALL_TARGET;
use rushlight_runtime::internal::prelude::*;

use crate::cast::elements_mut;

const SMALL: usize = 1 << 10;
const LARGE: usize = if IS_SMALL_TARGET { SMALL } else { 16 << 10 };

/// The bytes in each of the four blocks that the largest buffer holds.
pub(crate) const BLOCK: usize = LARGE / 4;

#[repr(align(32))]
struct Aligned<const N: usize>([u8; N]);

/// Lends `body` a buffer: of 1 KB if that holds `wanted` bytes, since it has to be cleared, and else of four [`BLOCK`]s.
pub(crate) fn with_stack(wanted: usize, body: &mut dyn FnMut(&mut [u8])) {
    #[inline(never)]
    fn lend<const N: usize>(body: &mut dyn FnMut(&mut [u8])) {
        body(&mut Aligned([0; N]).0);
    }
    if wanted <= SMALL { lend::<SMALL>(body) } else { lend::<LARGE>(body) }
}

/// Takes as many `T`s as fit in the first `bytes` of `buffer`. A multiple of 16 bytes keeps the rest aligned.
#[inline]
pub(crate) fn carve<'a, T: Pod>(buffer: &mut &'a mut [u8], bytes: usize) -> &'a mut [T] {
    let taken = buffer.split_off_mut(..bytes).debug_unwrap();
    let whole = taken.len() - taken.len() % size_of::<T>();
    elements_mut(&mut taken[..whole])
}
