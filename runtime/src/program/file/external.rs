//! Weights in `.ptd` files.

use core::cell::Cell;

use super::container::{Container, Format};
use super::flatbuffer::Reader;
use super::{Program, TensorSlot};
use crate::fault::Fault;
use crate::{ErrorKind, Result};

const PTD: Format = Format {
    identifier: *b"FT01",
    header: *b"FH01",
    base_at: 32,
    refusal: Fault::new(&(ErrorKind::Program, "not an ExecuTorch data file: a .ptd file has `FT01` at byte 4")),
};

type Files<'p> = &'p [&'p [u8]];
type Search = for<'p> fn(Files<'p>, &[u8], &TensorSlot<'_>, &Cell<usize>) -> Result<Option<&'p [u8]>, Fault>;

#[derive(Clone, Copy)]
pub(super) struct DataFiles<'p> {
    files: Files<'p>,
    /// A pointer, so that firmware without data files does not link the search.
    search: Search,
}

impl<'p> Program<'p> {
    /// Gives the program its external weights: the bytes of each `.ptd` file, also read in place.
    pub fn with_data(self, files: &'p [&'p [u8]]) -> Result<Self> {
        files.iter().try_for_each(|file| Container::parse(file, &PTD).map(drop))?;
        Ok(Self { data_files: Some(DataFiles { files, search }), ..self })
    }
}

impl<'p> DataFiles<'p> {
    /// The data that one of the files holds under `name`, which must suit `tensor`.
    ///
    /// The search starts at `hint` and moves it on: files list weights in about the order that programs use them.
    pub fn find(&self, name: &[u8], tensor: &TensorSlot<'_>, hint: &Cell<usize>) -> Result<Option<&'p [u8]>, Fault> {
        (self.search)(self.files, name, tensor, hint)
    }
}

fn search<'p>(
    files: Files<'p>,
    name: &[u8],
    tensor: &TensorSlot<'_>,
    hint: &Cell<usize>,
) -> Result<Option<&'p [u8]>, Fault> {
    const SEGMENTS: usize = 1;
    const NAMED_DATA: usize = 2;
    for file in files {
        let (container, reader) = (Container::parse(file, &PTD)?, Reader::new(file));
        let entries = reader.root().tables(NAMED_DATA);
        let start = hint.get().min(entries.len());
        let found = (start..entries.len()).chain(0..start).find(|&index| reader.item(entries, index).bytes(0) == name);
        reader.finish()?;
        let Some(index) = found else { continue };
        hint.set(index + 1);
        let entry = reader.item(entries, index);
        let (layout, data) = (entry.table(2), container.segment(reader.root().item(SEGMENTS, entry.index(1))));
        let suits = !layout.is_present() || tensor.has_layout(layout.byte(0), layout.vector(1), layout.bytes(2));
        reader.finish()?;
        const STRANGER: &str = "the data file is for another program: value {} has another dtype or shape there";
        return if suits { Ok(Some(data)) } else { Err(Fault::new(&(ErrorKind::Program, STRANGER))) };
    }
    Ok(None)
}
