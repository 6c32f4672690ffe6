//! What firmware needs of one `.pte` file: its bytes, its kernels and its buffers' sizes.

use std::mem::MaybeUninit;
use std::path::Path;

use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{dtype_bits, dtypes_from_bits, glue};
use rushlight_runtime::{
    Context, DTypeSet, Kernel, Method, Missing, Param, ParamRole, ParamType, Program, Registry, Schema,
};

use crate::cargo::write_output;
use crate::catalog::{Catalog, Signature};
use crate::functions::{self, Keys};
use crate::schema::{Kind, Role};
use crate::{Error, Table};

/// What a program's bytes must be aligned to.
const ALIGNMENT: usize = 16;

impl Table {
    /// Writes the items that run the program at `path` to the file `name` in `OUT_DIR`. Needs the `program` feature.
    ///
    /// - `KERNELS`: this table, plus the built-in operators that the program calls, in the dtypes that it calls them.
    /// - `PROGRAM`: the file's bytes, aligned.
    /// - `ARENA_BYTES`, `SLOT_BYTES` and `SCRATCH_BYTES`: the least that all its methods run in, on the target and on
    ///   one thread. The scratch leaves out what kernels of your own need.
    ///
    /// `built_in` is `rushlight::KERNELS`, whose checks tell the scratch. It fails, naming them all, if the program has
    /// delegates, or calls operators or dtypes that neither they nor your own kernels have. It also fails at a call
    /// whose scratch has no bound.
    pub fn write_program(&self, path: impl AsRef<Path>, built_in: &[Kernel], name: &str) -> Result<(), Error> {
        let path = path.as_ref();
        println!("cargo::rerun-if-changed={}", path.display());
        let fault = |problem: &dyn std::fmt::Display| Error::new(path.display(), problem);
        let file = std::fs::read(path).map_err(|error| fault(&error))?;
        let mut buffer = vec![0; file.len() + ALIGNMENT];
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let bytes = &mut buffer[start..][..file.len()];
        bytes.copy_from_slice(&file);

        let stand_ins = self.stand_ins(built_in)?;
        let mut registry = Registry::new();
        let mut needs = Needs { table: self.clone(), ..Needs::default() };
        let mut measure = || {
            registry.add_table(built_in)?;
            registry.add_table(&stand_ins)?;
            Program::parse(bytes)?.methods().try_for_each(|method| needs.add(&method?, built_in, &registry))
        };
        measure().map_err(|error| fault(&error))?;
        if !needs.missing.is_empty() {
            return Err(fault(&format_args!("needs what Rushlight lacks: {}", needs.missing.join(", "))));
        }
        let Needs { table, arena_bytes, scratch_bytes, slot_counts, .. } = needs;
        let source = format!(
            "\
pub static KERNELS: &[::rushlight::Kernel] = {kernels};

pub static PROGRAM: &[u8] = {{
    #[repr(C, align({ALIGNMENT}))]
    struct Aligned([u8; {len}]);
    static BYTES: Aligned = Aligned(*include_bytes!({path:?}));
    &BYTES.0
}};

pub const ARENA_BYTES: usize = {arena_bytes};
pub const SLOT_BYTES: usize = ::rushlight::internal::slot_bytes_for(&[{slots}]);
pub const SCRATCH_BYTES: usize = {scratch_bytes};
",
            kernels = table.linked_source()?.trim_end(),
            len = file.len(),
            path = std::path::absolute(path).map_err(|error| fault(&error))?,
            slots = slot_counts.join(", "),
        );
        write_output(name, &source)
    }

    /// Kernels that take the place of the user's own, which a build script can't reach, where no built-in one can.
    fn stand_ins(&self, built_in: &[Kernel]) -> Result<Vec<Kernel>, Error> {
        let catalog = Catalog::load()?;
        let mut keys = Keys::new();
        let mut kernels = Vec::new();
        for path in &self.functions {
            for entry in functions::read(path, catalog, &mut keys)? {
                let overridden = built_in.iter().find(|kernel| kernel.name() == entry.signature.schema.name);
                let dtypes = dtypes_from_bits(!overridden.map_or(0, |kernel| dtype_bits(kernel.dtypes())));
                let schema = Box::new(schema_of(entry.signature).with_dtypes(dtypes));
                kernels.push(Kernel::new(Box::leak(schema), |_, _| Ok(())));
            }
        }
        kernels.sort_by_key(Kernel::name);
        kernels.dedup_by_key(|kernel| kernel.name());
        Ok(kernels)
    }
}

/// What the methods seen so far need.
#[derive(Default)]
struct Needs {
    table: Table,
    missing: Vec<String>,
    arena_bytes: usize,
    scratch_bytes: usize,
    /// For each method, as Rust source: only the target knows how large its slots are.
    slot_counts: Vec<String>,
}

impl Needs {
    fn add<'p>(
        &mut self,
        method: &Method<'p>,
        built_in: &[Kernel],
        registry: &Registry<'p>,
    ) -> rushlight_runtime::Result<()> {
        // The firmware gives the data files when it runs.
        method.missing(registry, |item| {
            self.missing.extend((!matches!(item, Missing::Data(_))).then(|| item.to_string()))
        });
        if !self.missing.is_empty() {
            return Ok(());
        }
        let kernel = |(stem, overload): (&str, &str)| {
            let name = if overload.is_empty() { stem.to_owned() } else { format!("{stem}.{overload}") };
            built_in.iter().find(|kernel| kernel.name() == name)
        };
        let kernels: Vec<_> = method.operators().map(kernel).collect();
        let schemas: Vec<_> = kernels.iter().map(|kernel| kernel.map(Kernel::schema)).collect();
        let mut mixed = vec![DTypeSet::of(&[]); kernels.len()];
        method.dtypes_mixed(&schemas, &mut mixed);
        for (kernel, mixed) in kernels.into_iter().zip(mixed) {
            let Some(kernel) = kernel else { continue };
            let dtypes: Vec<_> = mixed.iter().map(|dtype| dtype.name()).collect();
            let table = std::mem::take(&mut self.table);
            self.table = match mixed.intersection(kernel.dtypes()).iter().count() {
                // It takes no tensor.
                _ if dtypes.is_empty() => table.operator(kernel.name()),
                // A kernel of the user's own serves it.
                0 => table,
                _ => table.operator_in(kernel.name(), &dtypes),
            };
        }
        let mut calls = Vec::new();
        let tables = method.slot_counts(&mut |call| calls.push(call))?;
        calls.sort_unstable();
        calls.dedup();
        self.slot_counts.push(format!("({tables:?}, &{calls:?})"));
        self.arena_bytes = self.arena_bytes.max(method.arena_bytes());
        // No kernel's least scratch is larger on the target than here.
        let slots = &mut vec![MaybeUninit::uninit(); method.slot_bytes()];
        self.scratch_bytes =
            self.scratch_bytes.max(method.scratch_size(registry, &mut Context::new(), slots)?.minimum());
        Ok(())
    }
}

fn schema_of(signature: Signature) -> Schema {
    let first_tensor = signature.schema.params.iter().position(|param| param.kind.holds_tensors());
    let params = signature.schema.params.into_iter().zip(signature.any_dim_order).map(|(param, any_dim_order)| {
        // Only these decide how a query passes an argument.
        let kind = if param.kind == Kind::OptionalTensors { ParamType::OptionalTensors } else { ParamType::Tensor };
        let role = match param.role {
            Role::Input => ParamRole::Input,
            Role::InPlace => ParamRole::InPlace,
            Role::Output => ParamRole::Output,
            Role::View => ParamRole::View,
        };
        let plain = Param::new("", kind).with_role(role);
        if any_dim_order { plain.any_dim_order() } else { plain }
    });
    let schema = Schema::new(signature.schema.name.leak(), params.collect::<Vec<_>>().leak());
    glue::with_primary(schema, signature.primary.or(first_tensor).map_or(u8::MAX, |position| position as u8))
}
