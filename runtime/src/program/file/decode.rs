//! Checking a stored value, and finding a tensor's data.

use super::external::Bookmarks;
use super::flatbuffer::{Damaged, Table, to_usize};
use super::{Place, Plan, Slot, TensorSlot};
use crate::fault::Fault;
use crate::program::limits::NAME_BYTES;
use crate::{DType, ErrorKind, FAVOURS_SIZE, Scalar};

/// What reading the values in order carries from one to the next.
#[derive(Default)]
pub struct Cursor<'p> {
    /// The data that the last value starts with, if it is mutable state.
    pub state: &'p [u8],
    bookmarks: Bookmarks,
}

impl<'p> Plan<'p> {
    /// The value at `index`, without looking in any `.ptd` file.
    pub fn value(&self, index: usize) -> Result<Slot<'p>, Fault> {
        let mut slot = Slot::None;
        self.decode(index, None, &mut slot).map(|()| slot)
    }

    /// Puts the value at `index` in `slot`. Only with a cursor does it look in the `.ptd` files.
    pub fn decode(&self, index: usize, cursor: Option<&mut Cursor<'p>>, slot: &mut Slot<'p>) -> Result<(), Fault> {
        let reader = self.program.reader();
        let (variant, fields) = reader.item(self.values, index).union();
        let mut outcome = Ok(());
        match variant {
            1 => *slot = Slot::None,
            2 => *slot = Slot::Scalar(Scalar::Int(i64::from_le_bytes(fields.number(0)))),
            3 => *slot = Slot::Scalar(Scalar::Bool(fields.byte(0) != 0)),
            4 => *slot = Slot::Scalar(Scalar::Float(f64::from_le_bytes(fields.number(0)))),
            5 => {
                *slot = Slot::Tensor(TensorSlot::floats(Place::Unplanned, &[], 0));
                if let Slot::Tensor(tensor) = slot {
                    outcome = lay_out(fields, tensor).and_then(|()| self.place(fields, cursor, tensor));
                }
            }
            6 => *slot = Slot::Str(fields.str(0)),
            7 => *slot = Slot::Ints(fields.vector(0)),
            8 => *slot = Slot::Floats(fields.vector(0)),
            9 => *slot = Slot::Bools(fields.bytes(0)),
            10 | 11 => *slot = Slot::Tensors(fields.vector(0)),
            _ => Err(Damaged)?,
        }
        // Damage comes first, since it explains whatever else seems wrong.
        reader.finish()?;
        // A limit's message has its own number.
        outcome.map_err(|fault| if !FAVOURS_SIZE && fault.is_limit() { fault } else { fault.with(index) })
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn place(
        &self,
        fields: Table<'_, 'p>,
        mut cursor: Option<&mut Cursor<'p>>,
        tensor: &mut TensorSlot<'p>,
    ) -> Result<(), Fault> {
        const EXTERNAL: u8 = 1;
        const MISALIGNED: &str = "value {} is misaligned: the file must start at a multiple of 16 in memory";
        let (buffer, allocation, extra) = (fields.index(5), fields.table(6), fields.table(9));
        let stored = if extra.byte(2) == EXTERNAL {
            let name = extra.bytes(1);
            NAME_BYTES.admit(name.len())?;
            tensor.place = Place::External(name);
            let (Some(files), Some(cursor)) = (&self.program.data_files, &mut cursor) else { return Ok(()) };
            let Some(data) = files.find(name, tensor, &mut cursor.bookmarks)? else { return Ok(()) };
            Some(data)
        } else {
            let state = allocation.is_present().then(|| extra.size(0));
            (buffer != 0).then(|| if tensor.room == 0 { &[] } else { self.stored(fields, state, buffer) })
        };
        let data = stored.map(|data| fields.reader().cut(data, 0, tensor.room));
        let stray_bits = tensor.dtype.alignment() - 1;
        match data {
            _ if allocation.is_present() => {
                let offset = self.arena_offset(allocation, tensor.room).filter(|offset| offset & stray_bits == 0);
                tensor.place = Place::Arena(offset.ok_or(Damaged)?);
                cursor.into_iter().for_each(|cursor| cursor.state = data.unwrap_or_default());
            }
            Some(data) if data.is_empty() || data.as_ptr().addr() & stray_bits == 0 => {
                tensor.place = Place::Constant(data)
            }
            Some(_) => return Err(Fault::new(&(ErrorKind::Program, MISALIGNED))),
            None => tensor.is_alias = true,
        }
        Ok(())
    }

    /// Where an allocation starts among all the arenas, if `room` bytes fit there.
    fn arena_offset(&self, allocation: Table<'_, '_>, room: usize) -> Option<usize> {
        let arena = self.arena(allocation.index(0))?;
        let offset = usize::try_from((allocation.index(2) as u64) << 32 | allocation.index(1) as u64).ok()?;
        (arena.len().checked_sub(offset)? >= room).then(|| arena.start + offset)
    }

    /// A constant's data, or a mutable tensor's first data in the segment of `state`, and whatever follows it.
    #[cfg_attr(target_os = "none", inline(never))]
    fn stored(&self, tensor: Table<'_, 'p>, state: Option<usize>, buffer: usize) -> &'p [u8] {
        const INLINE_BUFFERS: usize = 2;
        const SEGMENTS: usize = 4;
        const CONSTANT_SEGMENT: usize = 5;
        const MUTABLE_SEGMENTS: usize = 6;
        let reader = tensor.reader();
        let root = reader.root();
        let subsegments = state.map_or_else(|| root.table(CONSTANT_SEGMENT), |at| root.item(MUTABLE_SEGMENTS, at));
        match subsegments.vector(1) {
            // Older exporters keep constants inside the FlatBuffer.
            [] if state.is_none() => root.item(INLINE_BUFFERS, buffer).bytes(0),
            offsets => {
                let segment = self.program.container.segment(root.item(SEGMENTS, subsegments.index(0)));
                reader.require(offsets.get(buffer).and_then(|&offset| segment.get(to_usize(offset)..)))
            }
        }
    }
}

#[cfg_attr(target_os = "none", inline(never))]
fn lay_out<'p>(fields: Table<'_, 'p>, tensor: &mut TensorSlot<'p>) -> Result<(), Fault> {
    const UNKNOWN: &str = "value {} has a scalar type that is none of our dtypes";
    const IMPOSSIBLE: &str = "value {} is not a dense tensor, or has impossible sizes or dim order";
    let dtype = DType::from_scalar_type(fields.byte(0).into()).ok_or(Fault::new(&(ErrorKind::Program, UNKNOWN)))?;
    tensor.is_dynamic = fields.byte(8) != 0;
    let (storage_offset, layout) = (fields.index(1), fields.byte(7));
    match tensor.lay_out(dtype, fields.vector(2), fields.bytes(3)) {
        Some(()) if storage_offset == 0 && layout == 0 => Ok(()),
        _ => Err(Fault::new(&(ErrorKind::Program, IMPOSSIBLE))),
    }
}
