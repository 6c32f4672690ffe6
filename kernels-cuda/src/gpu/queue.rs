//! A stream with the state that its kernels share. Whoever holds it queues a whole call without interruption.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rushlight_runtime::Result;

use super::blas::{Blas, Gemm};
use super::cache::Cache;
use super::compiler::{Recipe, compile};
use super::driver::{Card, Function, Stream};
use super::status::Status;
use crate::launch::{Args, Grid, Template};

pub struct Queue {
    pub card: Card,
    pub status: Status,
    stream: Arc<Stream>,
    cache: Cache,
    loaded: HashMap<(&'static str, Args), Function>,
    blas: Option<Blas>,
}

impl Queue {
    pub fn new(stream: Arc<Stream>) -> Result<Self> {
        let (card, status) = (stream.card()?, Status::new(&stream)?);
        Ok(Self { card, status, stream, cache: Cache::from_environment(), loaded: HashMap::new(), blas: None })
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
                let recipe = recipe(template, args, self.card.architecture);
                slot.insert(load(&self.stream, &self.card, &self.cache, &recipe)?)
            }
        };
        let starts_early = template.starts_early && self.card.architecture >= 90;
        stream.launch(function, grid, starts_early, params)
    }

    pub fn gemm(&mut self, stream: &Stream, gemm: &Gemm, allows_tf32: bool) -> Result<()> {
        let blas = match &mut self.blas {
            Some(blas) => blas,
            none => none.insert(Blas::new(&self.stream)?),
        };
        blas.gemm(stream, gemm, allows_tf32)
    }
}

#[cold]
fn load(stream: &Arc<Stream>, card: &Card, cache: &Cache, recipe: &Recipe) -> Result<Function> {
    // The driver may refuse what another version of NVRTC cached.
    if let Some(Ok(function)) = cache.get(recipe).map(|binary| Function::load(stream, card, &binary)) {
        return Ok(function);
    }
    let binary = compile(recipe)?;
    // Without a cache the next process only starts more slowly.
    let _ = cache.put(recipe, &binary);
    Function::load(stream, card, &binary)
}

fn recipe(template: &Template, args: Args, architecture: u32) -> Recipe {
    Recipe::new(template.main(), template.instance(args), architecture)
}

#[cfg(test)]
mod tests {
    use std::{env, thread};

    use super::*;
    use crate::ops::TEMPLATES;

    /// Compiles for `RUSHLIGHT_TEST_ARCHITECTURE`, or else for 90, and leaves the results in the cache.
    #[test]
    #[ignore = "needs NVRTC, but no GPU"]
    fn every_kernel_compiles() {
        let architecture = env::var("RUSHLIGHT_TEST_ARCHITECTURE").map_or(90, |number| number.parse().unwrap());
        let instances = |template: &&'static Template| {
            let template = *template;
            (template.instances)().into_iter().map(move |args| recipe(template, args, architecture))
        };
        let recipes: Vec<_> = TEMPLATES.into_iter().flatten().flat_map(instances).collect();
        let (cache, workers) = (Cache::from_environment(), thread::available_parallelism().unwrap().get());
        thread::scope(|scope| {
            for worker in 0..workers {
                let (cache, share) = (&cache, recipes.iter().skip(worker).step_by(workers));
                scope.spawn(move || {
                    for recipe in share.filter(|recipe| cache.get(recipe).is_none()) {
                        let binary = compile(recipe).unwrap_or_else(|error| panic!("{error}"));
                        assert!(binary.cubin.starts_with(b"\x7fELF"), "{}", recipe.instance);
                        let _ = cache.put(recipe, &binary);
                    }
                });
            }
        });
    }
}
