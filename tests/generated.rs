//! What `rushlight-codegen` writes, and how it refuses.

use std::path::Path;

use rushlight_codegen::Table;
use rushlight_codegen::internal::{Backend, Device, operator_page, table_source};

fn backends() -> [Backend; 2] {
    [(Device::Cpu, "kernels-portable/functions.yaml"), (Device::Cuda, "kernels-cuda/functions.yaml")]
        .map(|(device, path)| Backend::read(device, Path::new(path)).unwrap())
}

/// Runs `generate` on a `functions.yaml` that holds `text`, and returns its source or its error.
fn with_file(text: &str, generate: impl Fn(&Path) -> Result<String, rushlight_codegen::Error>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("functions.yaml");
    std::fs::write(&path, text).unwrap();
    generate(&path).unwrap_or_else(|error| error.to_string().replace(path.to_str().unwrap(), "functions.yaml"))
}

fn own_table(text: &str) -> String {
    with_file(text, |path| table_source(&Table::new().functions(path), &[]))
}

#[test]
fn a_kernel_crates_table() {
    let text =
        "- {op: mode.values, kernels: [{arg_meta: null, kernel_name: 'sorting::mode', scratch: 'sorting::need'}]}";
    insta::assert_snapshot!(with_file(text, |path| Ok(Backend::read(Device::Cpu, path)?.source())));
}

#[test]
fn a_users_table() {
    let table = Table::new().operator("repeat.out").operator_in("aten::mode.values", &["int32", "Float"]).with_cuda();
    let table = table.functions("examples/custom-kernel/functions.yaml");
    insta::assert_snapshot!(table_source(&table, &backends()).unwrap());
}

#[test]
fn a_file_saved_on_windows_gives_the_same_table() {
    let text = std::fs::read_to_string("examples/custom-kernel/functions.yaml").unwrap();
    assert_eq!(own_table(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), own_table(&text));
}

#[test]
fn text_from_a_schema_stays_text() {
    let source = own_table(
        r#"- func: my::f.out(str s='"); evil(); ("', *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{kernel_name: f}]"#,
    );
    assert!(source.contains(r#".with_default("'\"); evil(); (\"'")"#), "{source}");
}

#[test]
fn a_bad_entry_is_refused_by_file_and_name() {
    let keyed = |aliases: &str, meta: &str| {
        format!("- {{op: repeat.out, {aliases}, kernels: [{{kernel_name: k, arg_meta: {{{meta}}}}}]}}")
    };
    let func = |schema: &str| format!("- {{func: '{schema}', kernels: [{{kernel_name: k}}]}}");
    let files = [
        "op: repeat.out".into(),
        "- {op: repeat.out, kernel: []}".into(),
        "- {op: repeat.out, kernels: []}".into(),
        "- {kernels: [{kernel_name: k}]}".into(),
        "- {op: nonzero, kernels: [{kernel_name: k}]}".into(),
        "- {op: repeat.out, kernels: [{kernel_name: 'k(); evil'}]}".into(),
        "- {op: repeat.out, kernels: [{kernel_name: a}]}\n- {op: repeat.out, kernels: [{kernel_name: b}]}".into(),
        keyed("type_alias: {T0: [Real]}", "self: [T0]"),
        keyed("type_alias: {T0: [Int]}", "self: [T1]"),
        keyed("type_alias: {T0: [Int]}", "repeats: [T0]"),
        keyed("dim_order_alias: {D0: [0, 2]}", "self: [D0]"),
        func("my::f.out(Tensor self"),
        func("my::f(Tensor self) -> Tensor"),
        func("my::f.out(Widget w, *, Tensor(a!) out) -> Tensor(a!)"),
        func("my::f.out(int[ x, *, Tensor(a!) out) -> Tensor(a!)"),
        func("my::f.out(int x, int x, *, Tensor(a!) out) -> Tensor(a!)"),
    ];
    let tables = [Table::new().operator("aten::nothing.out"), Table::new().operator_in("mode.values", &["complex64"])];
    let errors = files
        .iter()
        .map(|text| own_table(text))
        .chain(tables.map(|table| table_source(&table, &[]).unwrap_err().to_string()));
    insta::assert_snapshot!(errors.collect::<Vec<_>>().join("\n"));
}

/// `INSTA_UPDATE=always` rewrites the page, as it does the snapshots.
#[test]
fn the_operator_page_is_current() {
    let path = "docs/operators.md";
    let page = operator_page(&backends()).unwrap();
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "{path} is stale: rerun with INSTA_UPDATE=always");
}
