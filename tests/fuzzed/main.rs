//! The bodies of the targets in `fuzz/`, on seeded inputs.

mod operator;
mod program;
mod schema;

use std::fs;
use std::path::Path;

use fastrand::Rng;

fn files(folder: impl AsRef<Path>) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// Each of `seeds`, and `rounds` copies of it with a few bytes changed to ones from elsewhere in it.
fn mutated(seeds: impl IntoIterator<Item = Vec<u8>>, rounds: usize, check: fn(&[u8])) {
    for seed in seeds {
        let rng = &mut Rng::with_seed(seed.len() as u64);
        check(&seed);
        for mut bytes in std::iter::repeat_n(seed, rounds) {
            for _ in 0..rng.usize(1..4) {
                let [from, to] = [(); 2].map(|()| rng.usize(..bytes.len()));
                bytes[to] = bytes[from];
            }
            check(&bytes);
        }
    }
}

#[test]
fn programs_never_panic() {
    let with_data = |folder: std::path::PathBuf| {
        let mut bytes = fs::read(folder.join("model.pte")).unwrap();
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        let data = files(folder).filter(|path| path.extension().is_some_and(|extension| extension == "ptd"));
        bytes.extend(data.flat_map(|path| fs::read(path).unwrap()));
        bytes
    };
    let folders = files("tests/programs/data").chain(files("tests/programs/xnnpack_data"));
    mutated(folders.map(with_data).filter(|bytes| bytes.len() < 10_000), 100, program::check);
}

#[test]
fn schemas_never_panic_or_break_the_generated_code() {
    let schemas = rushlight::internal::DECLARATIONS.iter().map(|text| text.replacen("::", "s::", 1).into_bytes());
    mutated(schemas, 3, schema::check);
    mutated([fs::read("examples/custom-kernel/functions.yaml").unwrap()], 300, schema::check);
}

#[test]
fn calls_never_panic() {
    let rng = &mut Rng::with_seed(1);
    let bytes = &mut [0; 200];
    let mut attempt = |_: &_| {
        rng.fill(bytes);
        operator::check(bytes)
    };
    let ran = (0..100_000).filter(&mut attempt).count();
    assert!(ran > 10_000, "only {ran} calls got past their checks");
}
