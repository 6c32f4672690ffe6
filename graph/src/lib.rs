//! Rushlight's graph compiler. Depend on the `rushlight` crate, whose `Model` calls it: all of this may change in any
//! release.
//!
//! ```text
//! .pte ─► import ─► Graph ─► passes ─► memory plan ─► emit ─► a program for the executor
//!                          ask the Target
//! ```

#![no_std]

extern crate alloc;

mod buffer;
mod emit;
mod import;
pub mod ir;
pub mod memory;
pub mod passes;
mod target;

use alloc::vec::Vec;

pub use buffer::Buffer;
pub use emit::Compiled;
pub use import::xnnpack::{BACKEND as XNNPACK, missing as missing_in_xnnpack};
use ir::{Constants, Graph};
use rushlight_runtime::{Method, Registry, Result};
pub use target::{Call, IntegerWeight, Packing, Reordering, Target};

/// The name of the step after which a graph is emitted.
pub const LAST_STEP: &str = "memory";

/// How to compile.
pub struct Options<'a> {
    /// The most bytes that the constants which are computed may take.
    pub memory_limit: usize,
    /// Called on bytes of the program's files that were copied, so that their pages can be given back.
    pub release: &'a dyn Fn(&[u8]),
    /// Called on a method's graph after it is imported and after each pass, with that step's name.
    pub observe: &'a dyn Fn(&str, &Graph<'_>),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { memory_limit: usize::MAX, release: &|_| {}, observe: &|_, _| {} }
    }
}

/// Compiles methods of one program into one program, in which they share their weights and state.
///
/// With no `passes` the methods compute the same bits as before. [`passes::PIPELINE`] is all of them.
pub fn compile<'p>(
    methods: &[Method<'p>],
    registry: &Registry<'p>,
    target: &dyn Target,
    passes: &[passes::Pass],
    options: &Options<'_>,
) -> Result<Compiled<'p>> {
    emit::program(optimize(methods, registry, target, passes, options)?)
}

/// The graphs of methods of one program after `passes`, ready for a memory plan.
pub fn optimize<'p>(
    methods: &[Method<'p>],
    registry: &Registry<'p>,
    target: &dyn Target,
    passes: &[passes::Pass],
    options: &Options<'_>,
) -> Result<Vec<Graph<'p>>> {
    let context = &mut passes::Context { target, constants: Constants::new(options) };
    let mut graphs = Vec::new();
    for method in methods {
        let mut graph = import::method(method, registry)?;
        (options.observe)("import", &graph);
        for pass in passes {
            (pass.run)(&mut graph, context)?;
            (options.observe)(pass.name, &graph);
        }
        memory::copy_shared_targets(&mut graph);
        (options.observe)(LAST_STEP, &graph);
        graphs.push(graph);
    }
    Ok(graphs)
}
