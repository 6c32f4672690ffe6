//! The adapter's table. `.ci/link` checks the header, which takes cbindgen.

use std::path::Path;

use rushlight_codegen::internal::{Backend, Device, executorch_operators};

/// `INSTA_UPDATE=always` rewrites the table, as it does the snapshots.
#[test]
fn the_adapters_table_is_current() {
    let backend = Backend::read(Device::Cpu, Path::new("../kernels-portable/functions.yaml")).unwrap();
    let (path, table) = ("executorch/operators.inc", executorch_operators(&backend));
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path, &table).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == table, "{path} is stale: rerun with INSTA_UPDATE=always");
}
