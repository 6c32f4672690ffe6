//! Symbolic sizes.
//!
//! A file gives only an upper bound for a dynamic tensor, and two tensors with the same bound may differ in a run. Sizes
//! are equal in every run if their [`Dim`]s are equal, so those are what a pass compares.

use alloc::collections::BTreeMap;
use core::fmt;

const MAX_SYMBOLS: usize = 5;

/// A number times a few symbols, each of which stands for an unknown size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dim {
    factor: usize,
    /// In descending order, and then zeros.
    symbols: [u32; MAX_SYMBOLS],
}

impl Dim {
    /// The size 1.
    pub const ONE: Self = Self::fixed(1);

    /// A size that is known.
    pub const fn fixed(size: usize) -> Self {
        Self { factor: size, symbols: [0; MAX_SYMBOLS] }
    }

    /// The size, if it is known.
    pub fn as_fixed(self) -> Option<usize> {
        (self.symbols[0] == 0).then_some(self.factor)
    }

    /// The product, unless it is too large or has too many symbols.
    pub fn times(mut self, other: Self) -> Option<Self> {
        self.factor = self.factor.checked_mul(other.factor)?;
        if self.factor == 0 {
            return Some(Self::fixed(0));
        }
        for symbol in other.symbols() {
            *self.symbols.iter_mut().find(|slot| **slot == 0)? = symbol;
        }
        Some(self.sorted())
    }

    /// The quotient, if it is exact.
    pub fn over(mut self, divisor: Self) -> Option<Self> {
        if self.factor.checked_rem(divisor.factor)? != 0 {
            return None;
        }
        self.factor /= divisor.factor;
        for symbol in divisor.symbols() {
            *self.symbols.iter_mut().find(|slot| **slot == symbol)? = 0;
        }
        Some(self.sorted())
    }

    /// The product of all `dims`.
    pub fn product(dims: &[Self]) -> Option<Self> {
        dims.iter().try_fold(Self::ONE, |product, &dim| product.times(dim))
    }

    fn symbols(self) -> impl Iterator<Item = u32> {
        self.symbols.into_iter().filter(|&symbol| symbol != 0)
    }

    fn sorted(mut self) -> Self {
        self.symbols.sort_unstable_by(|a, b| b.cmp(a));
        self
    }
}

/// Like `8`, `s1` or `2*s1*s3`.
impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        if self.factor != 1 || self.as_fixed().is_some() {
            write!(f, "{}", self.factor)?;
            separator = "*";
        }
        for symbol in self.symbols() {
            write!(f, "{separator}s{symbol}")?;
            separator = "*";
        }
        Ok(())
    }
}

/// A size that is a function of others, and so is equal to every size that has the same formula.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Formula {
    Broadcast(Dim, Dim),
    Sum(Dim, Dim),
    /// How many windows fit: `(size + slack) / stride + 1`.
    Windows {
        size: Dim,
        slack: i64,
        stride: i64,
    },
}

/// Makes symbols.
#[derive(Default)]
pub(super) struct Symbols {
    count: u32,
    formulas: BTreeMap<Formula, Dim>,
}

impl Symbols {
    /// A size that is equal to no other.
    pub fn fresh(&mut self) -> Dim {
        self.count += 1;
        let mut dim = Dim::ONE;
        dim.symbols[0] = self.count;
        dim
    }

    pub fn of(&mut self, formula: Formula) -> Dim {
        if let Some(&dim) = self.formulas.get(&formula) {
            return dim;
        }
        let dim = self.fresh();
        self.formulas.insert(formula, dim);
        dim
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_equal_in_any_order_and_divide_exactly() {
        let symbols = &mut Symbols::default();
        let (batch, length) = (symbols.fresh(), symbols.fresh());
        let numel = Dim::product(&[batch, length, Dim::fixed(24)]).unwrap();
        assert_eq!(Dim::product(&[Dim::fixed(3), length, batch, Dim::fixed(8)]), Some(numel));
        assert_eq!(numel.over(batch.times(Dim::fixed(24)).unwrap()), Some(length));
        assert_eq!([numel.over(Dim::fixed(5)), batch.over(length), batch.over(Dim::fixed(0))], [None; 3]);
    }
}
