//! From graphs to a program that the executor loads like any other. It is never stored, so its layouts may change.

mod flatbuffer;
mod method;

use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::Range;

use rushlight_runtime::{Error, ErrorKind, Result};

use crate::Buffer;
use crate::ir::{Data, Graph, Type};
use crate::memory::ALIGNMENT;

/// Devices ask this of each arena.
const ARENA_ALIGNMENT: usize = 256;

/// A compiled program: a `.pte` file whose weights lie outside it.
pub struct Compiled<'p> {
    file: Vec<u8>,
    constants: Vec<Constant<'p>>,
    buffers: Vec<Buffer>,
}

enum Constant<'p> {
    File(&'p [u8]),
    Computed { buffer: usize, range: Range<usize> },
}

impl Compiled<'_> {
    /// The bytes of the program.
    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// What the program must be given through `Program::with_constants`.
    pub fn constants(&self) -> Vec<&[u8]> {
        let constants = self.constants.iter().map(|constant| match *constant {
            Constant::File(bytes) => bytes,
            Constant::Computed { buffer, ref range } => &self.buffers[buffer].bytes()[range.clone()],
        });
        constants.collect()
    }

    /// The bytes of the constants that were computed.
    pub fn computed_bytes(&self) -> usize {
        self.buffers.iter().map(|buffer| buffer.bytes().len()).sum()
    }
}

/// The constants of all methods, each once.
#[derive(Default)]
struct ConstantTable<'p> {
    constants: Vec<Constant<'p>>,
    indices: BTreeMap<(usize, usize), u32>,
    buffers: Vec<Rc<Buffer>>,
    buffer_indices: BTreeMap<*const Buffer, usize>,
}

impl<'p> ConstantTable<'p> {
    /// The index of `data` from the byte `skipped` on.
    fn index(&mut self, data: &Data<'p>, skipped: usize) -> u32 {
        let bytes = &data.bytes()[skipped..];
        *self.indices.entry((bytes.as_ptr().addr(), bytes.len())).or_insert_with(|| {
            self.constants.push(match data {
                Data::File(bytes) => Constant::File(&bytes[skipped..]),
                Data::Computed { buffer, range, .. } => {
                    let buffer = *self.buffer_indices.entry(Rc::as_ptr(buffer)).or_insert_with(|| {
                        self.buffers.push(buffer.clone());
                        self.buffers.len() - 1
                    });
                    Constant::Computed { buffer, range: range.start + skipped..range.end }
                }
            });
            self.constants.len() as u32 - 1
        })
    }
}

/// The offset of each graph's variables in the arena of state, and that arena's size.
fn lay_out_state(graphs: &[Graph<'_>]) -> Option<(Vec<Vec<usize>>, usize)> {
    let room = |ty: &Type| if let Type::Tensor(tensor) = ty { tensor.meta.nbytes() } else { 0 };
    // Shared state keeps its offsets, so that methods agree on it however each one views it.
    let variables = graphs.iter().flat_map(|graph| &graph.variables);
    let mut len = variables.filter_map(|variable| Some(variable.shared_at? + room(&variable.ty))).max().unwrap_or(0);
    let mut offsets = Vec::new();
    for graph in graphs {
        let mut own = Vec::new();
        for variable in &graph.variables {
            let start = len.checked_next_multiple_of(ALIGNMENT)?;
            own.push(variable.shared_at.unwrap_or(start));
            if variable.shared_at.is_none() {
                len = start.checked_add(room(&variable.ty))?;
            }
        }
        offsets.push(own);
    }
    Some((offsets, len.checked_next_multiple_of(ARENA_ALIGNMENT)?))
}

pub fn program(graphs: Vec<Graph<'_>>) -> Result<Compiled<'_>> {
    let too_large = || Error::new(ErrorKind::Limit, "", "the program's state needs more memory than can be addressed");
    let (state_offsets, state_bytes) = lay_out_state(&graphs).ok_or_else(too_large)?;
    let mut writer = flatbuffer::Writer::new();
    let mut table = ConstantTable::default();
    let mut plans = Vec::new();
    for (graph, offsets) in graphs.into_iter().zip(state_offsets) {
        plans.push(method::write(&graph, &offsets, state_bytes, &mut table, &mut writer)?);
    }
    // The graphs are gone, and with them every other owner of a buffer.
    let buffers = table.buffers.into_iter().map(|buffer| Rc::into_inner(buffer).expect("a buffer has one owner"));
    Ok(Compiled { file: writer.finish(&plans), constants: table.constants, buffers: buffers.collect() })
}
