//! Refusing views that the exporter describes wrongly.
//!
//! A static view has no instruction: it is a second tensor planned at its source's offset. The exporter gives it the
//! default dim order whatever the source's is, so a view of a channels-last tensor would read the elements shuffled.

use core::slice;

use super::{Executor, Pool, Step};
use crate::fault::Fault;
use crate::program::file::{Place, Slot, to_index};
use crate::{ErrorKind, FAVOURS_SIZE, ParamRole};

const MISREAD: &str = "the method has a view of a tensor that is not contiguous, and the file lacks the view's dim \
    order: export with ExecutorchBackendConfig(remove_view_copy=False)";

/// What was last written at one place. A sorted table of these saves searching the steps, where there is room for one.
pub(super) struct LastWrite {
    key: usize,
    /// The tensor's bytes if it is not contiguous, or else 0.
    shuffled_room: usize,
}

fn key(place: Place<'_>) -> usize {
    match place {
        Place::Arena(offset) => offset,
        Place::Output(position) => usize::MAX - 1 - position,
        _ => usize::MAX,
    }
}

fn last_write<'w>(writes: &'w mut [LastWrite], place: Place<'_>) -> Option<&'w mut LastWrite> {
    writes.get_mut(writes.partition_point(|write| write.key < key(place)))
}

impl Executor<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn refuse_misread_views(&mut self) -> Result<(), Fault> {
        if FAVOURS_SIZE {
            return self.check_views(&mut []);
        }
        let tensors =
            || self.values.slots.iter().filter_map(|slot| if let Slot::Tensor(it) = slot { Some(it) } else { None });
        if tensors().all(|tensor| tensor.is_contiguous()) {
            return Ok(());
        }
        let mut pool = core::mem::replace(&mut self.pool, Pool::new(&mut []));
        let writes = pool.reborrow().fill(tensors().count(), || LastWrite { key: 0, shuffled_room: 0 })?;
        writes.iter_mut().zip(tensors()).for_each(|(write, tensor)| write.key = key(tensor.place));
        writes.sort_unstable_by_key(|write| write.key);
        let outcome = self.check_views(writes);
        self.pool = pool;
        outcome
    }

    /// A view is read without having been written, and only such a tensor costs a search for its source.
    #[inline(always)]
    fn check_views(&mut self, writes: &mut [LastWrite]) -> Result<(), Fault> {
        let (mut has_sources, mut is_misread) = (false, false);
        for time in 0..self.steps.len() + 2 {
            self.visit(time, &mut |executor, value, is_written| {
                let Some(tensor) = executor.values.tensor_mut(value) else { return };
                let (is_new, is_contiguous) = (!core::mem::replace(&mut tensor.is_seen, true), tensor.is_contiguous());
                has_sources |= is_written && !is_contiguous;
                if has_sources
                    && is_new
                    && !is_written
                    && is_contiguous
                    && tensor.room > 0
                    && tensor.place.is_writable()
                {
                    let (place, room) = (tensor.place, tensor.room);
                    is_misread |= match FAVOURS_SIZE {
                        true => executor.holds_shuffled(&place, room, time),
                        false => last_write(writes, place).is_some_and(|write| write.shuffled_room == room),
                    };
                }
            });
            if !FAVOURS_SIZE {
                self.note_writes(time, writes);
            }
        }
        if is_misread { Err(Fault::new(&(ErrorKind::DimOrder, MISREAD))) } else { Ok(()) }
    }

    fn note_writes(&mut self, time: usize, writes: &mut [LastWrite]) {
        self.visit(time, &mut |executor, value, is_written| {
            if let Some(tensor) = executor.values.tensor_mut(value).filter(|tensor| is_written && tensor.room > 0)
                && let Some(write) = last_write(writes, tensor.place)
            {
                write.shuffled_room = if tensor.is_contiguous() { 0 } else { tensor.room };
            }
        });
    }

    /// Whether the last tensor written at `place` before `time` has `room` bytes and is not contiguous.
    fn holds_shuffled(&mut self, place: &Place<'_>, room: usize, mut time: usize) -> bool {
        let mut answer = None;
        while answer.is_none() && time > 0 {
            time -= 1;
            self.visit(time, &mut |executor, value, is_written| match executor.values.tensor_mut(value) {
                Some(source) if is_written && source.room > 0 && source.place.is_at(*place) => {
                    answer = Some(source.room == room && !source.is_contiguous());
                }
                _ => {}
            });
        }
        answer == Some(true)
    }

    /// Gives `each` the values used at `time`, and whether they are overwritten. The inputs are written at time 0, the
    /// steps follow, and then the outputs are read.
    fn visit(&mut self, time: usize, each: &mut dyn FnMut(&mut Self, usize, bool)) {
        let mut all = |executor: &mut Self, values: &[[u8; 4]], is_written| {
            values.iter().for_each(|&value| each(executor, to_index(value), is_written));
        };
        match self.steps.get(time.wrapping_sub(1)) {
            None => all(self, if time == 0 { self.plan.inputs } else { self.plan.outputs }, time == 0),
            Some(&Step::Call { kernel, args, .. }) => {
                for (param, arg) in kernel.schema().params().iter().zip(args) {
                    let values = match self.values.get(to_index(*arg)) {
                        Ok(&Slot::Tensors(items)) => items,
                        _ => slice::from_ref(arg),
                    };
                    all(self, values, param.role() == ParamRole::Output);
                }
            }
            Some(&Step::Move { to, .. }) => all(self, &[to.to_le_bytes()], true),
            Some(_) => {}
        }
    }
}
