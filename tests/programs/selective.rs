//! A firmware's build script refuses a program that it could not run. `.ci/firmware` runs those that it accepts.

use rushlight_codegen::Table;

use crate::fixtures::Fixture;

/// Why the build fails for a fixture whose operators are given other names, which must be no longer.
fn refusal(fixture: &str, renames: &[(&str, &str)]) -> String {
    let stored = |name: &str| [&(name.len() as u32).to_le_bytes(), name.as_bytes()].concat();
    let mut bytes = Fixture::named(fixture).pte.bytes().to_vec();
    for (old, new) in renames.iter().map(|(old, new)| (stored(old), stored(new))) {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..][..new.len()].copy_from_slice(&new);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let error = Table::new().write_program(&file, rushlight::KERNELS, "model.rs").unwrap_err().to_string();
    error.strip_prefix(file.path().to_str().unwrap()).unwrap().into()
}

#[test]
fn what_is_missing_fails_the_build_by_name() {
    assert_eq!(
        refusal("masked_points", &[("aten::nonzero", "acme::hash"), ("aten::index_select", "aten::bitwise_not")]),
        ": needs what Rushlight lacks: operator acme::hash.out, float32 in aten::bitwise_not.out"
    );
    assert!(refusal("other_delegate", &[]).starts_with(": needs what Rushlight lacks: delegate SomeNpuBackend"));
}
