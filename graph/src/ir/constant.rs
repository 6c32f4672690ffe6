//! The data of constants, which belongs to the program and not to a method.

use alloc::collections::BTreeMap;
use alloc::rc::{Rc, Weak};
use alloc::string::String;
use core::fmt;
use core::ops::Range;

use rushlight_runtime::{Error, ErrorKind, Result};

use crate::{Buffer, Options};

/// Bytes in a file, or computed from such. Cloning copies none.
#[derive(Clone)]
pub enum Data<'p> {
    /// Part of a `.pte` or `.ptd` file.
    File(&'p [u8]),
    /// Part of a buffer.
    Computed {
        /// The same for all data that was computed in the same way from the same data.
        id: usize,
        /// It is freed with the last constant that lies in it.
        buffer: Rc<Buffer>,
        /// Which part.
        range: Range<usize>,
    },
}

impl Data<'_> {
    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File(bytes) => bytes,
            Self::Computed { buffer, range, .. } => &buffer.bytes()[range.clone()],
        }
    }
}

/// Tells apart the data of one compilation, for recipes.
impl fmt::Debug for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(bytes) => write!(f, "{:p}+{}", bytes.as_ptr(), bytes.len()),
            Self::Computed { id, .. } => write!(f, "#{id}"),
        }
    }
}

struct Known {
    id: usize,
    buffer: Weak<Buffer>,
    range: Range<usize>,
}

/// Computes each constant once, however many nodes and methods ask for it.
///
/// A *recipe* is text that says how data is computed, and from which other data.
pub struct Constants<'o> {
    known: BTreeMap<String, Known>,
    allocated: usize,
    options: &'o Options<'o>,
}

impl<'o> Constants<'o> {
    /// With nothing computed yet.
    pub fn new(options: &'o Options<'o>) -> Self {
        Self { known: BTreeMap::new(), allocated: 0, options }
    }

    /// The data that `recipe` gives: `len` bytes, which start as zeros and which `fill` writes if they aren't at hand.
    pub fn compute<'p>(
        &mut self,
        recipe: String,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Data<'p>> {
        if let Some(data) = self.find(&recipe) {
            return Ok(data);
        }
        let mut buffer = self.allocate(len)?;
        fill(buffer.bytes_mut())?;
        Ok(self.remember(recipe, Rc::new(buffer), 0..len))
    }

    /// The data that `recipe` gives, if some constant still holds it.
    pub fn find<'p>(&self, recipe: &str) -> Option<Data<'p>> {
        let known = self.known.get(recipe)?;
        Some(Data::Computed { id: known.id, buffer: known.buffer.upgrade()?, range: known.range.clone() })
    }

    /// Notes that `recipe` gives part of `buffer`.
    pub fn remember<'p>(&mut self, recipe: String, buffer: Rc<Buffer>, range: Range<usize>) -> Data<'p> {
        let id = self.known.get(&recipe).map_or(self.known.len(), |known| known.id);
        self.known.insert(recipe, Known { id, buffer: Rc::downgrade(&buffer), range: range.clone() });
        Data::Computed { id, buffer, range }
    }

    /// Zeroed memory, within the limit.
    pub fn allocate(&mut self, len: usize) -> Result<Buffer> {
        self.allocated = self.allocated.saturating_add(len);
        if self.allocated > self.options.memory_limit {
            let error = Error::new(ErrorKind::Memory, "", "optimising needs {} bytes, but the memory limit leaves {}");
            return Err(error.with(self.allocated).with(self.options.memory_limit));
        }
        Buffer::zeroed(len)
    }

    /// Whether `len` more bytes would leave half of the limit for the constants that can't be done without.
    pub fn has_room_for(&self, len: usize) -> bool {
        self.allocated.saturating_add(len) <= self.options.memory_limit / 2
    }

    /// Says that `data` has been read to make other data, and is unlikely to be read again.
    pub fn release(&self, data: &Data<'_>) {
        if let Data::File(bytes) = data {
            (self.options.release)(bytes);
        }
    }
}
