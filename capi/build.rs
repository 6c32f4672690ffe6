//! Generates the table of the operators that `RUSHLIGHT_OPERATORS` selects, such as `relu.out mode.values=int32,int64`.

use std::env;

use rushlight_codegen::{Error, Table};

fn main() -> Result<(), Error> {
    // Without a name, programs would record the path that they were linked with.
    if env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/librushlight_c.dylib");
    } else if env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librushlight_c.so");
    }

    println!("cargo::rerun-if-env-changed=RUSHLIGHT_OPERATORS");
    println!("cargo::rustc-check-cfg=cfg(selected_operators)");
    let Some(selection) = env::var_os("RUSHLIGHT_OPERATORS") else { return Ok(()) };
    println!("cargo::rustc-cfg=selected_operators");
    let mut table = if cfg!(feature = "cuda") { Table::new().with_cuda() } else { Table::new() };
    for item in selection.to_string_lossy().split_whitespace() {
        table = match item.split_once('=') {
            Some((name, dtypes)) => table.operator_in(name, &dtypes.split(',').collect::<Vec<_>>()),
            None => table.operator(item),
        };
    }
    table.write("kernels.rs")
}
