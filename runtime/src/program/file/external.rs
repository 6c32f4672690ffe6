//! Weights in `.ptd` files.

use super::container::{Container, Format};
use super::flatbuffer::{Reader, Table, to_index};
use super::limits::DETOURS;
use super::schema::{flat_tensor, named_data, old_flat_tensor};
use super::state::State;
use super::{Program, TensorSlot};
use crate::fault::Fault;
use crate::{ErrorKind, IS_SMALL_TARGET, Result};

pub(super) const PTD: Format = Format {
    identifier: *b"FT01",
    header: *b"FH01",
    base_at: 32,
    refusal: Fault::new(&(ErrorKind::Program, "not an ExecuTorch data file: a .ptd file has `FT01` at byte 4")),
};

type Files<'p> = &'p [&'p [u8]];
type Search = for<'p> fn(Files<'p>, &[u8], &TensorSlot<'_>, &mut Bookmarks) -> Result<Option<&'p [u8]>, Fault>;

#[derive(Clone, Copy)]
pub(super) struct DataFiles<'p> {
    pub files: Files<'p>,
    /// A pointer, so that firmware without data files does not link the search.
    search: Search,
}

/// Where to look first in each file: they list weights in about the order that programs use them.
#[derive(Default)]
pub(super) struct Bookmarks {
    /// Further files share these.
    next: [u32; if IS_SMALL_TARGET { 1 } else { 32 }],
    /// How many names were passed over, besides the ones at the bookmarks.
    detours: usize,
}

impl<'p> Program<'p> {
    /// Gives the program its external weights: the bytes of each `.ptd` file, also read in place.
    pub fn with_data(self, files: &'p [&'p [u8]]) -> Result<Self> {
        files.iter().try_for_each(|file| Container::parse(file, &PTD).map(drop))?;
        Ok(Self { data_files: Some(DataFiles { files, search }), ..self })
    }

    pub(crate) fn compiled_with(self, constants: &'p [&'p [u8]]) -> Self {
        let state = State { is_arena_shared: true, ..self.state };
        Self { data_files: Some(DataFiles { files: constants, search: constant }), state, is_compiled: true, ..self }
    }
}

impl<'p> DataFiles<'p> {
    /// The data that one of the files holds under `name`, which must suit `tensor`.
    pub fn find(&self, name: &[u8], tensor: &TensorSlot<'_>, marks: &mut Bookmarks) -> Result<Option<&'p [u8]>, Fault> {
        (self.search)(self.files, name, tensor, marks)
    }

    pub fn bytes(&self) -> usize {
        self.files.iter().map(|file| file.len()).fold(0, usize::saturating_add)
    }
}

fn constant<'p>(
    constants: Files<'p>,
    name: &[u8],
    _: &TensorSlot<'_>,
    _: &mut Bookmarks,
) -> Result<Option<&'p [u8]>, Fault> {
    Ok(name.try_into().ok().and_then(|index| constants.get(to_index(index))).copied())
}

/// Looks ever further to both sides of the bookmarks, so that no file is read through for a name that another has.
fn search<'p>(
    files: Files<'p>,
    name: &[u8],
    tensor: &TensorSlot<'_>,
    marks: &mut Bookmarks,
) -> Result<Option<&'p [u8]>, Fault> {
    let (mut tries, mut has_more) = (0..1, true);
    while core::mem::take(&mut has_more) {
        for (position, file) in files.iter().enumerate() {
            let reader = Reader::new(file);
            let mark = &mut marks.next[position % marks.next.len()];
            let entries = reader.root().tables(flat_tensor::NAMED_DATA);
            let start = (*mark as usize).checked_rem(entries.len()).unwrap_or(0);
            for attempt in tries.start..tries.end.min(entries.len()) {
                let ahead = if attempt % 2 == 0 { attempt / 2 } else { entries.len() - attempt.div_ceil(2) };
                let index = if ahead < entries.len() - start { start + ahead } else { ahead - (entries.len() - start) };
                let entry = reader.item(entries, index);
                if entry.bytes(named_data::KEY) == name {
                    *mark = index as u32 + 1;
                    return data(file, entry, tensor).map(Some);
                }
                marks.detours = marks.detours.saturating_add(usize::from(attempt > 0));
            }
            reader.finish()?;
            has_more |= tries.end < entries.len();
        }
        DETOURS.admit(marks.detours)?;
        tries = tries.end..tries.end.saturating_mul(4);
    }
    Ok(None)
}

fn data<'p>(file: &'p [u8], entry: Table<'_, 'p>, tensor: &TensorSlot<'_>) -> Result<&'p [u8], Fault> {
    const STRANGER: &str = "the data file is for another program: value {} has another dtype or shape there";
    let reader = entry.reader();
    let container = Container::parse(file, &PTD)?;
    let root = reader.root();
    let (data, suits) = if root.table(old_flat_tensor::SEGMENTS).is_present() {
        use super::schema::tensor_metadata::{DIM_ORDER, OFFSET, SCALAR_TYPE, SEGMENT_INDEX, SIZES};
        let segment = container.segment(root.item(old_flat_tensor::SEGMENTS, entry.index(SEGMENT_INDEX)));
        let data = reader.require(segment.get(entry.size(OFFSET)..));
        (data, tensor.has_layout(entry.byte(SCALAR_TYPE), entry.vector(SIZES), entry.bytes(DIM_ORDER)))
    } else {
        use super::schema::tensor_layout::{DIM_ORDER, SCALAR_TYPE, SIZES};
        let data = container.segment(root.item(flat_tensor::SEGMENTS, entry.index(named_data::SEGMENT_INDEX)));
        let layout = entry.table(named_data::TENSOR_LAYOUT);
        let suits = !layout.is_present()
            || tensor.has_layout(layout.byte(SCALAR_TYPE), layout.vector(SIZES), layout.bytes(DIM_ORDER));
        (data, suits)
    };
    reader.finish()?;
    if suits { Ok(data) } else { Err(Fault::new(&(ErrorKind::Program, STRANGER))) }
}
