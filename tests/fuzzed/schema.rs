//! Any text as a `functions.yaml`, and as the schema in one.

use std::io::Write;

use rushlight_codegen::Table;
use rushlight_codegen::internal::table_source;

pub fn check(bytes: &[u8]) {
    let schema = serde_json::Value::from(String::from_utf8_lossy(bytes));
    let entry = format!("- {{func: {schema}, kernels: [{{kernel_name: 'crate::kernel'}}]}}");
    for text in [bytes, entry.as_bytes()] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text).unwrap();
        // Text that broke out of a literal or a comment would, sooner or later, unbalance the code.
        if let Ok(source) = table_source(&Table::new().functions(file.path()), &[]) {
            assert!(source.parse::<proc_macro2::TokenStream>().is_ok(), "{source}");
        }
    }
}
