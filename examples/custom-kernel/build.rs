//! Generates a table of one built-in operator, in one dtype, and the kernels in `functions.yaml`.

fn main() -> Result<(), rushlight_codegen::Error> {
    rushlight_codegen::Table::new()
        .operator_in("aten::nonzero.out", &["float32"])
        .functions("functions.yaml")
        .write("kernels.rs")
}
