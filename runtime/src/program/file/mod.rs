//! The `.pte` and `.ptd` formats. Field numbers follow ExecuTorch's `program.fbs` and `flat_tensor.fbs`.

mod container;
mod flatbuffer;
mod plan;
mod value;

use core::fmt;

use container::{Container, Format};
pub(super) use flatbuffer::{Damaged, to_index};
use flatbuffer::{Table, Tables, to_usize};
pub(super) use plan::{Indices, Plan, StoredInstruction};
pub use value::Place;
pub(super) use value::{Slot, TensorSlot};

use super::Method;
use crate::{Error, ErrorKind, Result};

const PTE: Format = Format {
    identifier: *b"ET12",
    header: *b"eh00",
    base_at: 24,
    segments_field: 4,
    refusal: "not an ExecuTorch program: a .pte file has `ET12` at byte 4",
};

const PTD: Format = Format {
    identifier: *b"FT01",
    header: *b"FH01",
    base_at: 32,
    segments_field: 1,
    refusal: "not an ExecuTorch data file: a .ptd file has `FT01` at byte 4",
};

/// A `.pte` file, read in place: nothing is copied out of it, so it may stay in flash or a memory map.
///
/// The bytes must be aligned as the weights in them are; 16 is always enough.
#[derive(Clone, Copy)]
pub struct Program<'p> {
    container: Container<'p>,
    plans: Tables<'p>,
    data_files: &'p [&'p [u8]],
}

impl<'p> Program<'p> {
    /// Reads the file's header. Each method is checked when it is asked for.
    pub fn parse(bytes: &'p [u8]) -> Result<Self> {
        const EXECUTION_PLANS: usize = 1;
        let container = Container::parse(bytes, &PTE)?;
        Ok(Self { container, plans: container.root.tables(EXECUTION_PLANS)?, data_files: &[] })
    }

    /// Gives the program its external weights: the bytes of each `.ptd` file, also read in place.
    pub fn with_data(self, files: &'p [&'p [u8]]) -> Result<Self> {
        files.iter().try_for_each(|file| Container::parse(file, &PTD).map(drop))?;
        Ok(Self { data_files: files, ..self })
    }

    /// The names of the methods.
    pub fn method_names(&self) -> impl Iterator<Item = &'p str> + use<'p> {
        self.plans.iter().filter_map(|plan| plan.and_then(|plan| plan.str(plan::NAME)).ok())
    }

    /// Checks the method called `name`, usually `forward`, and works out the memory that it needs.
    pub fn method(&self, name: &str) -> Result<Method<'p>> {
        for plan in self.plans.iter() {
            let plan = plan?;
            if plan.bytes(plan::NAME)? == name.as_bytes() {
                return Method::new(Plan::new(*self, plan)?);
            }
        }
        Err(Error::invalid("", "the program has no method of that name"))
    }

    /// A constant's data, and whatever follows it.
    fn constant(&self, index: usize) -> Result<&'p [u8], Damaged> {
        const INLINE_BUFFERS: usize = 2;
        const CONSTANT_SEGMENT: usize = 5;
        // Older exporters keep constants inside the FlatBuffer.
        let inline = self.container.root.tables(INLINE_BUFFERS)?;
        match self.container.root.table(CONSTANT_SEGMENT)? {
            Some(offsets) if !offsets.vector::<8>(1)?.is_empty() => self.subsegment(offsets, index),
            _ => inline.get(index)?.bytes(0),
        }
    }

    /// A mutable tensor's first data, and whatever follows it.
    fn initial_state(&self, segment: usize, index: usize) -> Result<&'p [u8], Damaged> {
        const MUTABLE_SEGMENTS: usize = 6;
        self.subsegment(self.container.root.tables(MUTABLE_SEGMENTS)?.get(segment)?, index)
    }

    fn subsegment(&self, offsets: Table<'p>, index: usize) -> Result<&'p [u8], Damaged> {
        let offset = to_usize(*offsets.vector(1)?.get(index).ok_or(Damaged)?)?;
        self.container.segment(offsets.index(0)?)?.get(offset..).ok_or(Damaged)
    }

    /// The data that a `.ptd` file holds under `name`, which must suit `tensor`.
    ///
    /// The search starts at `hint` and moves it on: files list weights in about the order that programs use them.
    fn external(&self, name: &[u8], tensor: &TensorSlot<'_>, hint: &mut usize) -> Result<Option<&'p [u8]>> {
        const NAMED_DATA: usize = 2;
        for file in self.data_files {
            let container = Container::parse(file, &PTD)?;
            let entries = container.root.tables(NAMED_DATA)?;
            let start = (*hint).min(entries.len());
            for index in (start..entries.len()).chain(0..start) {
                let entry = entries.get(index)?;
                if entry.bytes(0)? != name {
                    continue;
                }
                *hint = index + 1;
                if let Some(layout) = entry.table(2)?
                    && !tensor.has_layout(layout.byte(0)?, layout.vector(1)?, layout.bytes(2)?)
                {
                    let error = "the data file is for another program: its tensor {} has another dtype or shape";
                    return Err(Error::new(ErrorKind::Program, "", error).with(index));
                }
                return Ok(Some(container.segment(entry.index(1)?)?));
            }
        }
        Ok(None)
    }
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Program")?;
        f.debug_list().entries(self.method_names()).finish()
    }
}
