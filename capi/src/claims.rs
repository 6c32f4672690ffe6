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
    pub fn reading(name: &'static str, memory: NonNull<[u8]>) -> Self {
        // An empty range overlaps nothing, wherever it is.
        let start = if memory.is_empty() { 0 } else { memory.addr().get() };
        Self { name, start, end: start + memory.len(), writes: false }
    }

    pub fn writing(name: &'static str, memory: NonNull<[u8]>) -> Self {
        Self { writes: true, ..Self::reading(name, memory) }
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

/// Checks that no argument that is written overlaps another, or any of `lent`. `count` is at least the number of
/// arguments and tensors together, and `pool` has room for that many claims.
///
/// # Safety
/// The contract.
pub(crate) unsafe fn require_arguments_apart<'a>(
    arguments: impl Iterator<Item = (&'a Param, &'a rushlight_value)>,
    count: usize,
    lent: &[Claim],
    mut pool: Pool<'_>,
) -> Result<()> {
    let claims = pool.fill(count, Claim::default)?;
    let mut len = 0;
    let mut record = |claim: Claim| -> Result<()> {
        if let Some(slot) = claims.get_mut(len).filter(|_| claim.end > 0) {
            claim.require_apart(lent)?;
            (*slot, len) = (claim, len + 1);
        }
        Ok(())
    };
    for (param, value) in arguments.filter(|(param, _)| param.role() != ParamRole::View) {
        let (name, named) = (param.name(), |error: Error| error.in_argument(param.name()));
        record(Claim::reading(name, value.list_memory().map_err(named)?))?;
        // SAFETY: the contract.
        for &tensor in unsafe { value.tensors(name) }?.iter().filter(|tensor| !tensor.is_null()) {
            // SAFETY: the contract.
            let tensor = unsafe { Versioned::new(name, tensor) }?.get();
            let memory = tensor.memory(param.role()).map_err(named)?;
            record(Claim { writes: param.role() != ParamRole::Input, ..Claim::reading(name, memory) })?;
        }
    }

    // In order of address, a claim can only conflict if it does with the reader or the writer that reaches furthest.
    let claims = &mut claims[..len];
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
