//! A stream with the state that its kernels share. Whoever holds it queues a whole call without interruption.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rushlight_runtime::Result;

use super::status::Status;
use crate::compiler::{Args, Cache, Recipe, Template, compile};
use crate::driver::{Blas, BlasGemm, Function, Grid, Stream};

pub struct Queue {
    pub status: Status,
    stream: Arc<Stream>,
    cache: Cache,
    loaded: HashMap<(&'static str, Args), Function>,
    blas: Option<Blas>,
}

impl Queue {
    pub fn new(stream: Arc<Stream>) -> Result<Self> {
        let status = Status::new(&stream)?;
        Ok(Self { status, stream, cache: Cache::from_environment(), loaded: HashMap::new(), blas: None })
    }

    /// An instantiation is fetched from the cache, or compiled, when it is first launched.
    pub fn launch<P>(
        &mut self,
        stream: &Stream,
        template: &Template,
        args: Args,
        grid: Grid,
        params: &P,
    ) -> Result<()> {
        let function = match self.loaded.entry((template.name, args)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let recipe = template.recipe(&slot.key().1, stream.card.architecture);
                slot.insert(load(&self.stream, &self.cache, &recipe)?)
            }
        };
        let starts_early = template.starts_early && stream.card.architecture >= 90;
        function.launch(stream, grid, starts_early, params)
    }

    pub fn gemm(&mut self, stream: &Stream, gemm: &BlasGemm, allows_tf32: bool) -> Result<()> {
        let blas = match &mut self.blas {
            Some(blas) => blas,
            none => none.insert(Blas::new(&self.stream)?),
        };
        blas.gemm(stream, gemm, allows_tf32)
    }
}

#[cold]
fn load(stream: &Arc<Stream>, cache: &Cache, recipe: &Recipe) -> Result<Function> {
    // The driver may refuse what another version of NVRTC cached.
    if let Some(Ok(function)) = cache.get(recipe).map(|binary| Function::load(stream, &binary)) {
        return Ok(function);
    }
    let binary = compile(recipe)?;
    // Without a cache the next process only starts more slowly.
    let _ = cache.put(recipe, &binary);
    Function::load(stream, &binary)
}
