//! Finding kernels by name.

use super::search::kernels_named;
use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::{Context, Device, Error, ErrorKind, Kernel, Result, Schema, Value};

const CAPACITY: usize = 32;
const FULL: Fault = Fault::new(&(ErrorKind::Registry, "the registry is full, with {} tables"));

/// Up to 32 tables of kernels, searched by name.
///
/// A call goes to a kernel for its tensors' device. Among several, a keyed one that matches comes first, then one of
/// your own, then a built-in one, and on a tie the one registered last.
#[derive(Clone, Debug, Default)]
pub struct Registry<'a> {
    tables: heapless::Vec<&'a [Kernel], CAPACITY>,
}

impl<'a> Registry<'a> {
    /// A registry with no kernels.
    pub const fn new() -> Self {
        Self { tables: heapless::Vec::new() }
    }

    /// Adds a table that is sorted by name, as generated ones are. On an error nothing is added.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn add_table(&mut self, table: &'a [Kernel]) -> Result<()> {
        let refusal = |what, kernel: &Kernel| Error::from(Fault::new(what)).in_operator(kernel.schema());
        let mut rest = table;
        while let [kernel, later @ ..] = rest {
            let name = kernel.name().as_bytes();
            let collides =
                |table: &&[Kernel]| kernels_named(table, name).iter().any(|other| other.collides_with(kernel));
            if later.first().is_some_and(|next| next.name().as_bytes() < name) {
                return Err(refusal(
                    &(ErrorKind::Registry, "is out of order in a table that must be sorted by name"),
                    kernel,
                ));
            }
            if collides(&later) || self.tables.iter().any(collides) {
                return Err(refusal(&(ErrorKind::Registry, "already has a kernel with this device and key"), kernel));
            }
            rest = later;
        }
        Ok(self.tables.push(table).or(Err(FULL.with(CAPACITY)))?)
    }

    /// Adds one kernel, which takes the place of a table.
    pub fn add(&mut self, kernel: &'a Kernel) -> Result<()> {
        self.add_table(core::slice::from_ref(kernel))
    }

    /// Every kernel.
    pub fn kernels(&self) -> impl Iterator<Item = &'a Kernel> {
        self.tables.iter().copied().flatten()
    }

    /// The kernels for the operator `name`, such as `aten::add.out`.
    pub fn find(&self, name: &str) -> impl Iterator<Item = &'a Kernel> {
        self.tables.iter().flat_map(move |table| kernels_named(table, name.as_bytes()))
    }

    /// The schema of the operator `name`.
    pub fn schema(&self, name: &str) -> Option<&'static Schema> {
        self.schema_of_bytes(name.as_bytes())
    }

    pub(crate) fn schema_of_bytes(&self, name: &[u8]) -> Option<&'static Schema> {
        self.tables.iter().find_map(|table| kernels_named(table, name).first()).map(Kernel::schema)
    }

    /// The kernel for `name` that suits the devices, dtypes and dim orders of `args`. Keep it to skip the look-up.
    pub fn resolve(&self, name: &str, args: &[Value<'_, '_>]) -> Result<&'a Kernel> {
        let on_device = |arg: &Value<'_, '_>| arg.meta().map(|meta| meta.device()).filter(|&at| at != Device::Cpu);
        let device = args.iter().find_map(on_device).unwrap_or(Device::Cpu);
        self.resolve_on(device, name, args).ok_or_else(|| self.missing(name, device))
    }

    #[cfg_attr(not(target_os = "none"), inline)]
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn resolve_on(&self, device: Device, name: &str, args: &[Value<'_, '_>]) -> Option<&'a Kernel> {
        let mut best: Option<&Kernel> = None;
        for table in &self.tables {
            for kernel in kernels_named(table, name.as_bytes()) {
                let fits = kernel.device() == device && kernel.matches(args);
                if fits && best.is_none_or(|best| kernel.fitness(args) >= best.fitness(args)) {
                    best = Some(kernel);
                }
            }
        }
        best
    }

    /// [Resolves](Self::resolve) `name` and [calls](Kernel::call) it.
    pub fn call(&self, name: &str, context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
        self.resolve(name, args)?.call(context, args)
    }

    #[cold]
    fn missing(&self, name: &str, device: Device) -> Error {
        match self.schema(name) {
            Some(schema) => Error::new(ErrorKind::OperatorMissing, "", "has no {device} kernel for these arguments")
                .with(device)
                .in_operator(schema),
            None => Error::new(ErrorKind::OperatorMissing, "", "no operator of that name is registered"),
        }
    }
}

/// For the kernel crates' own tables.
#[doc(hidden)]
pub trait RegistryExt<'a>: Sized {
    /// A registry of the kernel crates' own tables, which their build has checked.
    fn of_built_in(tables: &[&'a [Kernel]]) -> Self;

    /// This registry with those tables of `built_in` that it lacks, which win a tie with its own.
    fn completed_by(&self, built_in: &Self) -> Result<Self>;
}

impl<'a> RegistryExt<'a> for Registry<'a> {
    fn of_built_in(tables: &[&'a [Kernel]]) -> Self {
        Self { tables: heapless::Vec::from_slice(tables).debug_unwrap() }
    }

    fn completed_by(&self, built_in: &Self) -> Result<Self> {
        let mut tables = self.tables.clone();
        for &table in built_in.tables.iter().filter(|&&table| !self.tables.iter().any(|&own| core::ptr::eq(own, table)))
        {
            tables.push(table).or(Err(FULL.with(CAPACITY)))?;
        }
        Ok(Self { tables })
    }
}
