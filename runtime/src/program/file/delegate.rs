//! What a method hands to other back ends. Only the graph compiler looks inside.

use super::container::Container;
use super::external::{NAMED_DATA, PTD, SEGMENTS};
use super::flatbuffer::{Damaged, Reader};
use super::plan::Plan;
use crate::Result;

// Fields of a `.pte` file's root.
const INLINE_DATA: usize = 3;
const PROGRAM_SEGMENTS: usize = 4;
const PROGRAM_NAMED_DATA: usize = 7;

impl<'p> Plan<'p> {
    /// The name of a delegate's back end.
    pub fn delegate(&self, index: usize) -> Result<&'p str, Damaged> {
        let reader = self.program.reader();
        let name = reader.item(self.delegates, index).str(0);
        reader.finish().map(|()| name)
    }

    /// What the back end made of its part of the graph.
    pub fn delegate_data(&self, index: usize) -> Result<&'p [u8], Damaged> {
        let reader = self.program.reader();
        let reference = reader.item(self.delegates, index).table(1);
        let data = match reference.byte(0) {
            0 => reader.root().item(INLINE_DATA, reference.index(1)).bytes(0),
            _ => self.program.container.segment(reader.root().item(PROGRAM_SEGMENTS, reference.index(1))),
        };
        reader.finish().map(|()| data)
    }

    /// Calls `visit` with the key and bytes of all the data that delegates may name, the program's own first.
    pub fn named_data(&self, visit: &mut dyn FnMut(&'p [u8], &'p [u8])) -> Result<()> {
        visit_named(&self.program.container, [PROGRAM_NAMED_DATA, PROGRAM_SEGMENTS], visit)?;
        for file in self.program.data_files.iter().flat_map(|data| data.files) {
            visit_named(&Container::parse(file, &PTD)?, [NAMED_DATA, SEGMENTS], visit)?;
        }
        Ok(())
    }
}

fn visit_named<'p>(
    container: &Container<'p>,
    [named_data, segments]: [usize; 2],
    visit: &mut dyn FnMut(&'p [u8], &'p [u8]),
) -> Result<(), Damaged> {
    let reader = Reader::new(container.file);
    let entries = reader.root().tables(named_data);
    for entry in (0..entries.len()).map(|index| reader.item(entries, index)) {
        visit(entry.bytes(0), container.segment(reader.root().item(segments, entry.index(1))));
    }
    reader.finish()
}
