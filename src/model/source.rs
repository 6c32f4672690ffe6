//! A model's program, and the files that it is read from if the model owns them.

#![cfg_attr(feature = "std", allow(unsafe_code))]

#[cfg(feature = "std")]
use alloc::{sync::Arc, vec::Vec};

#[cfg(feature = "std")]
use super::ModelFile;
use super::borrowed::MayDangle;
use crate::{Program, Result};

/// What a builder is given.
#[derive(Clone)]
pub(super) enum Source<'p> {
    Borrowed(Program<'p>),
    #[cfg(feature = "std")]
    Owned(Arc<ModelFile>),
}

/// A program, and what keeps its bytes alive.
pub(super) struct Opened<'p> {
    /// With owned files it lasts only as long as this struct, whatever `'p` is. So nothing that is read from it may
    /// leave a model with that lifetime.
    pub program: MayDangle<Program<'p>>,
    #[cfg(feature = "std")]
    _files: Vec<Arc<ModelFile>>,
    #[cfg(feature = "std")]
    _data: Vec<&'p [u8]>,
}

impl<'p> Opened<'p> {
    #[cfg(not(feature = "std"))]
    pub fn new(Source::Borrowed(program): Source<'p>) -> Result<Self> {
        Ok(Self { program: MayDangle::new(program) })
    }

    #[cfg(feature = "std")]
    pub fn new(source: Source<'p>, mut files: Vec<Arc<ModelFile>>) -> Result<Self> {
        // SAFETY: a file's bytes never move or change, and the result keeps each file.
        let bytes = |file: &Arc<ModelFile>| -> &'p [u8] { unsafe { &*core::ptr::from_ref(ModelFile::as_ref(file)) } };
        let data: Vec<_> = files.iter().map(bytes).collect();
        let mut program = match source {
            Source::Borrowed(program) => program,
            Source::Owned(file) => Program::parse(bytes(files.push_mut(file)))?,
        };
        if !data.is_empty() {
            // SAFETY: the items are on the heap, where the result keeps them unchanged.
            program = program.with_data(unsafe { &*core::ptr::from_ref(data.as_slice()) })?;
        }
        Ok(Self { program: MayDangle::new(program), _files: files, _data: data })
    }
}
