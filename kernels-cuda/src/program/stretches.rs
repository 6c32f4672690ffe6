//! The stretches of a method that the host need not wait in, and their graphs.
//!
//! What a run does depends only on its inputs' shapes and numbers, and on what each wait for the GPU has found. So a
//! stretch is known by the one before it and the findings in between.

use std::collections::HashMap;

use crate::driver::Graph;

/// Past this, those that have no graph are forgotten, and then if need be all.
const MOST_STRETCHES: usize = 256;

/// The number of the stretch before, or 0 at the start of a run, and the findings.
pub type Key = (u64, Vec<u64>);

pub struct Stretch {
    pub number: u64,
    /// How many steps it has, besides the one that waits.
    pub steps: u64,
    pub ends_in_wait: bool,
    /// Recorded when the stretch comes round again, so that a shape which never does costs nothing.
    pub graph: Option<Graph>,
}

#[derive(Default)]
pub struct Stretches {
    known: HashMap<Key, Stretch>,
    added: u64,
}

impl Stretches {
    pub fn get(&mut self, key: &Key) -> Option<&mut Stretch> {
        self.known.get_mut(key)
    }

    /// Returns the new stretch's number.
    pub fn add(&mut self, key: Key, steps: u64, ends_in_wait: bool) -> u64 {
        if self.known.len() >= MOST_STRETCHES {
            self.known.retain(|_, stretch| stretch.graph.is_some());
            if self.known.len() > MOST_STRETCHES * 3 / 4 {
                self.known.clear();
            }
        }
        self.added += 1;
        self.known.insert(key, Stretch { number: self.added, steps, ends_in_wait, graph: None });
        self.added
    }

    pub fn drop_graphs(&mut self) {
        self.known.values_mut().for_each(|stretch| stretch.graph = None);
    }
}
