//! Refusing calls whose memory overlaps, before any of it is borrowed.

use core::ptr::NonNull;

use rushlight::internal::Pool;
use rushlight::internal::prelude::*;
use rushlight::{Error, Param, ParamRole, Result};

use crate::pointer::Versioned;
use crate::value::rushlight_value;

/// Addresses that a call uses. CUDA keeps a device's apart from the host's, so one range type serves both.
#[derive(Clone, Copy, Default)]
pub(crate) struct Claim {
    name: &'static str,
    start: usize,
    end: usize,
    writes: bool,
}

impl Claim {
    #[inline]
    pub fn reading<T>(name: &'static str, memory: NonNull<[T]>) -> Self {
        // An empty range overlaps nothing, wherever it is.
        let start = if memory.is_empty() { 0 } else { memory.addr().get() };
        Self { name, start, end: start + memory.len() * size_of::<T>(), writes: false }
    }

    #[inline]
    pub fn writing<T>(name: &'static str, memory: NonNull<[T]>) -> Self {
        Self { writes: true, ..Self::reading(name, memory) }
    }

    pub fn of_text(name: &'static str, text: &str) -> Self {
        Self::reading(name, NonNull::from(text.as_bytes()))
    }

    /// Where a function stores its result.
    pub fn of_result<T>(name: &'static str, result: NonNull<T>) -> Self {
        Self::writing(name, NonNull::slice_from_raw_parts(result, 1))
    }

    #[inline]
    pub fn require_apart(&self, others: &[Self]) -> Result<()> {
        let overlaps =
            |other: &&Self| (self.writes || other.writes) && self.start < other.end && other.start < self.end;
        let Some(other) = others.iter().find(overlaps) else { return Ok(()) };
        Err(match (self.writes, other.writes) {
            (true, true) => Error::invalid(self.name, "overlaps other memory that is written"),
            (true, false) => Error::invalid(self.name, "overlaps an input"),
            (false, _) => Error::invalid(other.name, "overlaps an input"),
        })
    }
}

/// Checks that none of a few `claims` conflicts with another.
pub(crate) fn require_all_apart(claims: &[Claim]) -> Result<()> {
    claims.iter().enumerate().try_for_each(|(index, claim)| claim.require_apart(&claims[..index]))
}

/// A call's values, each with its parameter.
pub(crate) struct Arguments<I>(I);

impl<'a, I: Iterator<Item = (&'a Param, &'a rushlight_value)> + Clone> Arguments<I> {
    /// # Safety
    /// While the result is used, each value's list of tensors has `count` items, and each tensor that is neither null
    /// nor misaligned has as many bytes as it states.
    pub unsafe fn new(arguments: I) -> Self {
        Self(arguments)
    }

    /// Checks the arguments against `lent` alone, which takes no memory. A query's tensors have no data.
    pub fn require_apart_from(&self, lent: &[Claim], has_data: bool) -> Result<()> {
        self.for_each_claim(has_data, &mut |claim| claim.require_apart(lent))
    }

    /// Checks that no argument that is written overlaps another, or any of `lent`. `pool` has room for a claim on each
    /// of the `values`, and for two on each of the `tensors`.
    pub fn require_apart(&self, values: usize, tensors: usize, lent: &[Claim], mut pool: Pool<'_>) -> Result<()> {
        let claims = pool.fill(values + 2 * tensors, Claim::default)?;
        let mut len = 0;
        self.for_each_claim(true, &mut |claim| {
            if claim.end > 0 {
                claim.require_apart(lent)?;
                *claims.get_mut(len).ok_or(Error::invalid("", "the arguments changed during the call"))? = claim;
                len += 1;
            }
            Ok(())
        })?;
        require_many_apart(&mut claims[..len])
    }

    /// Visits the memory of each list, of each tensor's struct and, if it `has_data`, of its elements.
    #[inline]
    fn for_each_claim(&self, has_data: bool, visit: &mut impl FnMut(Claim) -> Result<()>) -> Result<()> {
        for (param, value) in self.0.clone() {
            let name = param.name();
            let named = |error: Error| error.in_argument(name);
            visit(Claim::reading(name, value.list_memory().map_err(named)?))?;
            // SAFETY: `new` requires that a list has `count` items.
            for &tensor in unsafe { value.tensors(name) }? {
                // SAFETY: `new` requires that a tensor has as many bytes as it states, and it is only read.
                let Some(tensor) = unsafe { Versioned::optional(name, tensor) }? else { continue };
                visit(Claim::reading(name, tensor.memory()))?;
                if has_data && param.role() != ParamRole::View {
                    let data = tensor.get().memory(param.role()).map_err(named)?;
                    visit(Claim { writes: param.role() != ParamRole::Input, ..Claim::reading(name, data) })?;
                }
            }
        }
        Ok(())
    }
}

fn require_many_apart(claims: &mut [Claim]) -> Result<()> {
    // In order of address, a claim can only conflict if it does with the reader or the writer that reaches furthest.
    claims.sort_unstable_by_key(|claim| claim.start);
    let mut furthest = [Claim::default(); 2];
    for claim in claims {
        claim.require_apart(&furthest)?;
        let leader = &mut furthest[usize::from(claim.writes)];
        if claim.end > leader.end {
            *leader = *claim;
        }
    }
    Ok(())
}
