//! Binary search of a table that is sorted by name.

use crate::Kernel;

/// A name's first 16 bytes, as numbers that sort as the name does. They compare without a branch.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Prefix([u64; 2]);

impl Prefix {
    #[inline]
    pub const fn of(name: &str) -> Self {
        let mut bytes = [0; 16];
        match name.as_bytes().first_chunk() {
            Some(first) => bytes = *first,
            None => {
                let mut at = 0;
                while at < name.len() {
                    bytes[at % 16] = name.as_bytes()[at];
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
pub(super) fn namesakes<'a>(table: &'a [Kernel], name: &str) -> &'a [Kernel] {
    /// Past this many names with one prefix, as in a long namespace, searching beats looking at each.
    const FEW: usize = 4;
    let prefix = Prefix::of(name);
    let from = |table: &'a [Kernel], first: usize| table.get(first..).unwrap_or_default();
    let mut rest = from(table, table.partition_point(|kernel| kernel.prefix.number() < prefix.number()));
    if rest.get(FEW).is_some_and(|kernel| kernel.prefix == prefix) {
        rest = from(rest, rest.partition_point(|kernel| kernel.prefix == prefix && kernel.name() < name));
    }
    let mut candidates = rest.iter().take_while(|kernel| kernel.prefix == prefix).take(FEW + 1);
    let Some(first) = candidates.position(|kernel| kernel.name() == name) else { return &[] };
    let rest = from(rest, first);
    let more = rest.iter().skip(1).take_while(|kernel| kernel.prefix == prefix && kernel.name() == name).count();
    rest.get(..=more).unwrap_or_default()
}
