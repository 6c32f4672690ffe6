//! Checking a stored value, and finding a tensor's data.

use super::external::Bookmarks;
use super::flatbuffer::{Damaged, Table, to_usize};
use super::limits::NAME_BYTES;
use super::state::buffer_name;
use super::{Place, Plan, Slot, TensorSlot};
use crate::fault::Fault;
use crate::{DType, ErrorKind, IS_SMALL_TARGET, Scalar};

/// The variant of a value that is a tensor, and its fields.
pub(super) const TENSOR: u8 = 5;
const BUFFER_INDEX: usize = 5;
pub(super) const ALLOCATION: usize = 6;
pub(super) const EXTRA_INFO: usize = 9;

/// The name of a tensor whose data is in a `.ptd` file.
pub(super) fn external_name<'p>(tensor: Table<'_, 'p>) -> Option<&'p [u8]> {
    const EXTERNAL: u8 = 1;
    let extra = tensor.table(EXTRA_INFO);
    (extra.byte(2) == EXTERNAL).then(|| extra.bytes(1))
}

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
            TENSOR if DType::from_scalar_type(fields.byte(0).into()).is_none() => {
                *slot = Slot::Unsupported(fields.byte(0));
            }
            TENSOR => {
                *slot = Slot::Tensor(TensorSlot::BLANK);
                if let Slot::Tensor(tensor) = slot {
                    outcome = tensor.read_layout(fields).and_then(|()| self.place(fields, cursor, tensor));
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
        outcome.map_err(|fault| if !IS_SMALL_TARGET && fault.is_limit() { fault } else { fault.with(index) })
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn place(
        &self,
        fields: Table<'_, 'p>,
        mut cursor: Option<&mut Cursor<'p>>,
        tensor: &mut TensorSlot<'p>,
    ) -> Result<(), Fault> {
        const MISALIGNED: &str = "value {} is misaligned: the file must start at a multiple of 16 in memory";
        let (buffer, allocation) = (fields.index(BUFFER_INDEX), fields.table(ALLOCATION));
        let stored = if let Some(name) = external_name(fields) {
            NAME_BYTES.admit(name.len())?;
            tensor.place = Place::External(name);
            let (Some(files), Some(cursor)) = (&self.program.data_files, &mut cursor) else { return Ok(()) };
            let Some(data) = files.find(name, tensor, &mut cursor.bookmarks)? else { return Ok(()) };
            Some(data)
        } else {
            let state = allocation.is_present().then(|| fields.table(EXTRA_INFO).size(0));
            (buffer != 0).then(|| if tensor.room == 0 { &[] } else { self.stored(fields, state, buffer) })
        };
        let data = stored.map(|data| fields.reader().cut(data, 0, tensor.room));
        let stray_bits = tensor.dtype.alignment() - 1;
        let name = buffer_name(fields);
        NAME_BYTES.admit(name.len())?;
        match data {
            _ if allocation.is_present() || !name.is_empty() => {
                let offset = if allocation.is_present() {
                    self.arena_offset(allocation, tensor).filter(|offset| offset & stray_bits == 0).ok_or(Damaged)?
                } else {
                    self.program.find_unplanned(name, tensor.room).0
                };
                tensor.place = Place::Arena(offset);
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

    /// Where an allocation starts among all the arenas, if the tensor fits there.
    fn arena_offset(&self, allocation: Table<'_, '_>, tensor: &TensorSlot<'_>) -> Option<usize> {
        // A view's recorded bound may be far above its source's. Each use is checked against the arena's end.
        let room = if tensor.is_dynamic { 0 } else { tensor.room };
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
