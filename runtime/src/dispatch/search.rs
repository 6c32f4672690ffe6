//! Binary search of a table that is sorted by name.

use crate::Kernel;
use crate::internal::prelude::*;

/// A name's first 16 bytes, as numbers that sort as the name does. They compare without a branch.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Prefix([u64; 2]);

impl Prefix {
    #[inline]
    pub const fn of(name: &[u8]) -> Self {
        let mut bytes = [0; 16];
        match name.first_chunk() {
            Some(first) => bytes = *first,
            None => {
                let mut at = 0;
                while at < name.len() {
                    bytes[at % 16] = name[at];
                    at += 1;
                }
            }
        }
        let number = u128::from_be_bytes(bytes);
        Self([(number >> 64) as u64, number as u64])
    }

    #[inline]
    fn number(self) -> u128 {
        u128::from(self.0[0]) << 64 | u128::from(self.0[1])
    }
}

/// The run of kernels called `name`.
pub(super) fn kernels_named<'a>(table: &'a [Kernel], name: &[u8]) -> &'a [Kernel] {
    /// Past this many names with one prefix, as in a long namespace, searching beats looking at each.
    const FEW: usize = 4;
    let from = |table: &'a [Kernel], first: usize| table.get(first..).debug_unwrap();
    let prefix = Prefix::of(name);
    let mut rest = from(table, table.partition_point(|kernel| kernel.prefix.number() < prefix.number()));
    if rest.get(FEW).is_some_and(|kernel| kernel.prefix == prefix) {
        rest = from(rest, rest.partition_point(|kernel| kernel.prefix == prefix && kernel.name().as_bytes() < name));
    }
    let mut candidates = rest.iter().take_while(|kernel| kernel.prefix == prefix).take(FEW + 1);
    let Some(first) = candidates.position(|kernel| kernel.name().as_bytes() == name) else { return &[] };
    let rest = from(rest, first);
    let more =
        rest.iter().skip(1).take_while(|kernel| kernel.prefix == prefix && kernel.name().as_bytes() == name).count();
    rest.get(..=more).debug_unwrap()
}
