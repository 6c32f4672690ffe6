//! What firmware needs of one `.pte` file: its bytes, its kernels and its buffers' sizes.

use std::path::Path;

use rushlight_runtime::{Missing, Program, Registry};

use crate::backend::write_output;
use crate::catalog::Catalog;
use crate::{Error, Table};

/// What a program's bytes must be aligned to.
const ALIGNMENT: usize = 16;

impl Table {
    /// Writes the items that run the program at `path` to the file `name` in `OUT_DIR`. Needs the `program` feature.
    ///
    /// - `KERNELS`: this table, plus the built-in operators that the program calls, in the dtypes that it calls them.
    /// - `PROGRAM`: the file's bytes, aligned.
    /// - `ARENA_BYTES` and `SLOT_BYTES`: what its largest method needs, on the target.
    ///
    /// It fails, naming them all, if the program has delegates or calls operators that the table can't have.
    pub fn write_program(&self, path: impl AsRef<Path>, name: &str) -> Result<(), Error> {
        let path = path.as_ref();
        println!("cargo::rerun-if-changed={}", path.display());
        let fault = |problem: &dyn std::fmt::Display| Error::new(path.display(), problem);
        let file = std::fs::read(path).map_err(|error| fault(&error))?;
        let mut buffer = vec![0; file.len() + ALIGNMENT];
        let start = buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let bytes = &mut buffer[start..][..file.len()];
        bytes.copy_from_slice(&file);
        let program = Program::parse(bytes).map_err(|error| fault(&error))?;

        let catalog = Catalog::load()?;
        let (own, mut table, mut missing) = (self.own_operators(&catalog)?, self.clone(), Vec::new());
        let (mut arena_bytes, mut slot_counts) = (0, Vec::new());
        for method in program.method_names() {
            let method = program.method(method).map_err(|error| fault(&error))?;
            method.missing(&Registry::new(), |item| {
                missing.extend(matches!(item, Missing::Delegate(_)).then(|| item.to_string()))
            });
            for (index, (stem, overload)) in method.operators().enumerate() {
                let name = if overload.is_empty() { stem.to_owned() } else { format!("{stem}.{overload}") };
                let Ok(operator) = catalog.get(&name) else {
                    missing.extend((!own.contains(&name)).then(|| format!("operator {name}")));
                    continue;
                };
                let used = method.dtypes_used(index, operator.signature.primary.unwrap_or(0));
                let (built, lacking): (Vec<_>, Vec<_>) =
                    used.iter().partition(|&dtype| operator.signature.dtypes.0 >> dtype as u32 & 1 == 1);
                if !own.contains(&name) {
                    missing.extend(lacking.iter().map(|dtype| format!("{dtype} in {name}")));
                }
                let names: Vec<_> = built.iter().map(|dtype| dtype.name()).collect();
                table = match (&names[..], &lacking[..]) {
                    // It takes no tensor.
                    ([], []) => table.operator(&name),
                    ([], _) => table,
                    _ => table.operator_in(&name, &names),
                };
            }
            let mut calls = Vec::new();
            let tables = method.slot_counts(&mut |call| calls.push(call)).map_err(|error| fault(&error))?;
            calls.sort_unstable();
            calls.dedup();
            slot_counts.push(format!("({tables:?}, &{calls:?})"));
            arena_bytes = arena_bytes.max(method.arena_bytes());
        }
        if !missing.is_empty() {
            return Err(fault(&format_args!("needs what Rushlight lacks: {}", missing.join(", "))));
        }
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
pub const SLOT_BYTES: usize = ::rushlight::Method::slot_bytes_for(&[{slots}]);
",
            kernels = table.linked_source()?.trim_end(),
            len = file.len(),
            path = std::path::absolute(path).map_err(|error| fault(&error))?,
            slots = slot_counts.join(", "),
        );
        write_output(name, &source)
    }

    /// The operators that the user's own kernels are for.
    fn own_operators(&self, catalog: &Catalog) -> Result<Vec<String>, Error> {
        let (mut keys, mut names) = (crate::functions::Keys::new(), Vec::new());
        for path in &self.functions {
            let entries = crate::functions::read(path, catalog, &mut keys)?;
            names.extend(entries.into_iter().map(|entry| entry.signature.schema.name));
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_missing_fails_the_build_by_name() {
        let error = Table::new().write_program("../tests/programs/data/delegated/model.pte", "model.rs").unwrap_err();
        assert!(error.to_string().contains("needs what Rushlight lacks: delegate XnnpackBackend"), "{error}");
    }
}
