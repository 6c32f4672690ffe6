//! `index` and `index_put`. With a mask among the indices, the host waits for the number of its trues.

use std::ptr;

use rushlight_runtime::internal::ops::Window;
use rushlight_runtime::internal::ops::indexing::{Index as Given, IndexGet, IndexPut, Indices, Selection};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, DType, MAX_RANK, Result, ScratchSize, Tensor, TensorMut};

use super::picks::{Index, put_scratch};
use super::trues::Trues;
use crate::launch::{Call, scratch_bytes};
use crate::layout::loops::{Loop, Loops};
use crate::ops::copy::copy;
use crate::types::data::Data;

/// The indices, each as integers, with the strides that they have once broadcast to the picks.
struct Resolved {
    selection: Selection,
    indices: heapless::Vec<(Index, Window), MAX_RANK>,
    numel: usize,
}

impl Resolved {
    fn new(call: &mut Call<'_>, given: &Indices<'_>) -> Result<Self> {
        let mut lists = heapless::Vec::<_, MAX_RANK>::new();
        let numel = given.indexed_numel();
        for mask in given.iter().filter(Given::is_mask) {
            let loops = Loops::over(&mask.dims.shape, &[&mask.tensor.strides()[..], &mask.dims.strides]);
            let trues = Trues::count(call, mask.tensor, &loops, None)?;
            let offsets = Data::in_scratch(call, mask.tensor.numel(), DType::I64)?;
            trues.list(call, offsets)?;
            lists.extend([(mask.tensor, offsets, trues.total(call)?)]);
        }
        let listed = |mask: &Tensor<'_>| lists.iter().find(|list| ptr::addr_eq(list.0, mask)).copied();
        let selection = given.select(&|mask| listed(mask).map_or(0, |list| list.2))?;
        let picks = selection.picks;
        let resolve = |index: Given<'_>| match listed(index.tensor) {
            Some((_, offsets, count)) => {
                let everywhere = Window::constant(picks);
                let strides = everywhere.strides.replaced(picks.len() - 1, usize::from(count != 1));
                (Index::of_offsets(offsets, usize::MAX), Window { strides, ..everywhere })
            }
            None => {
                let size = index.dims.shape.first().copied().unwrap_or(0);
                let stride = index.dims.stride(0);
                (
                    Index { data: Data::of(index.tensor), size, stride, wraps: true },
                    Window::broadcast(index.tensor, picks),
                )
            }
        };
        Ok(Self { indices: given.iter().map(resolve).collect(), selection, numel })
    }

    /// One index for all, and the loops over `plain`, that index and the indexed tensor. There are none if `plain` is empty.
    fn combine(&self, call: &mut Call<'_>, plain: &Window) -> Result<Option<(Index, Loops<3>)>> {
        let (picked, rest) = self.selection.split(plain);
        let picks = self.selection.picks;
        if picks.contains(&0) || rest.count() == 0 {
            return Ok(None);
        }
        let (index, positions) = match self.indices[..] {
            [only] => only,
            _ => {
                let dense = Window::of(&rushlight_runtime::Meta::new(DType::I64, &picks)?);
                let offsets = Data::in_scratch(call, picks.iter().product(), DType::I64)?;
                for (order, (index, positions)) in self.indices.iter().enumerate() {
                    index.add_to(
                        call,
                        offsets,
                        &Loops::over(&picks, &[&dense.strides[..], &positions.strides]),
                        order > 0,
                    )?;
                }
                (Index::of_offsets(offsets, self.numel), dense)
            }
        };
        let runs = rest
            .loops
            .iter()
            .map(|&Loop { size, strides: [plain, indexed] }| Loop { size, strides: [plain, 0, indexed] });
        Ok(Some((index, Loops::over(&picks, &[&picked.strides[..], &positions.strides]).iter().chain(runs).collect())))
    }
}

/// The scratch for [`Resolved`], and the most picks that there can be.
fn resolving_scratch(indices: &Indices<'_>) -> (usize, usize) {
    let masks = || indices.iter().filter(Given::is_mask).map(|mask| mask.tensor.numel());
    let least = indices.select(&|_| 1).map(|selection| selection.picks).unwrap_or_default();
    // Masks decide only the last dim of the picks, and only if no other index has.
    let grown = if least.last() == Some(&1) { masks().max().unwrap_or(1) } else { 1 };
    let picks = least.iter().fold(grown, |count, &size| count.saturating_mul(size));
    let offsets = |count: usize| scratch_bytes([count.saturating_mul(size_of::<u64>())]);
    let combined = if indices.iter().count() > 1 { offsets(picks) } else { 0 };
    (masks().map(|len| Trues::scratch(len).saturating_add(offsets(len))).fold(combined, usize::saturating_add), picks)
}

pub fn index_scratch(_: &Context<'_>, plan: &IndexGet<'_>) -> ScratchSize {
    ScratchSize::exactly(resolving_scratch(&plan.indices).0)
}

pub fn index<const D: u32>(context: &mut Context<'_>, plan: &IndexGet<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let call = &mut Call::new(context)?;
    let resolved = Resolved::new(call, &plan.indices)?;
    out.resize(&resolved.selection.shape)?;
    let Some((index, loops)) = resolved.combine(call, &Window::of(out))? else { return Ok(()) };
    index.take(call, Data::of_out(out), Data::of(plan.input), &loops.in_memory_order())
}

pub fn index_put_scratch(_: &Context<'_>, plan: &IndexPut<'_>) -> ScratchSize {
    let (bytes, picks) = resolving_scratch(&plan.indices);
    // Padding can make fewer picks take more room, though never more than the next power of two does.
    let picks = picks.min(1 << (usize::BITS - 8)).next_power_of_two();
    ScratchSize::exactly(bytes.saturating_add(put_scratch(picks, plan.indices.indexed_numel())))
}

pub fn index_put<const D: u32>(context: &mut Context<'_>, plan: &IndexPut<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let call = &mut Call::new(context)?;
    let resolved = Resolved::new(call, &plan.indices)?;
    let values = plan.values_in(&resolved.selection)?;
    plan.base.iter().try_for_each(|base| copy(call, base, out))?;
    let Some((index, loops)) = resolved.combine(call, &values)? else { return Ok(()) };
    index.put(call, plan.update, Data::of(plan.values), (Data::of_out(out), out.numel()), &loops)
}
