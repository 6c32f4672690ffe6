//! Files and requests that ask for too much, given to a command that has little memory.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Standard output, or standard error after a failure that is no crash.
fn capped(folder: &Path, line: &str) -> Result<String, String> {
    let script = format!("ulimit -v 400000 && exec \"$0\" {line}");
    let mut command = Command::new("sh");
    let done = command.args(["-c", &script, env!("CARGO_BIN_EXE_rushlight")]).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(done.status.code(), Some(0 | 1)), "{}: {stderr}", done.status);
    if done.status.success() { Ok(stdout) } else { Err(stderr) }
}

fn with_file(name: &str, bytes: &[u8], line: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    capped(folder.path(), &format!("{line} --threads 1"))
}

fn assert_refused(outcome: Result<String, String>, complaint: &str) {
    let message = outcome.map(drop).unwrap_err();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn a_huge_arena_is_described_but_not_attempted() {
    let file = std::fs::read("../tests/programs/data/chain/model.pte").unwrap();
    let arena = rushlight::Program::parse(&file).unwrap().method("forward").unwrap().arena_bytes() as u64;
    // The list of the arenas' sizes: its length, one that is unused, and ours.
    let sizes = [&2u32.to_le_bytes()[..], &[0; 8], &arena.to_le_bytes()].concat();
    let at = file.windows(sizes.len()).position(|window| window == sizes).unwrap() + 12;
    let declaring = |bytes: u64| [&file[..at], &bytes.to_le_bytes(), &file[at + 8..]].concat();
    let run = |bytes| with_file("m.pte", &declaring(bytes), "run m.pte [1.0,1] [1.0,1] --no-optimize");
    let limited =
        with_file("m.pte", &declaring(100 << 20), "run m.pte [1.0,1] [1.0,1] --no-optimize --memory-limit 99M");
    assert_refused(limited, "the memory limit is 103809024");
    run(100 << 20).unwrap();
    assert_refused(run(500 << 20), "could not allocate");
    // A 32-bit host can't count that far.
    if cfg!(target_pointer_width = "32") {
        return assert!(run(1 << 40).is_err() && run(u64::MAX).is_err());
    }
    assert_refused(run(1 << 40), "the memory limit is 68719476736");
    assert_refused(run(u64::MAX), "bytes of memory");
    // The optimiser plans an arena of its own.
    with_file("m.pte", &declaring(1 << 40), "run m.pte [1.0,1] [1.0,1] --memory-limit 1M").unwrap();
    assert!(with_file("m.pte", &declaring(1 << 40), "inspect m.pte").unwrap().contains("1099511627776 bytes"));
}

/// The start of a file of bytes, with `shape` padded to give its header `len` bytes.
fn npy_header(shape: &str, len: usize) -> Vec<u8> {
    let text = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}");
    [b"\x93NUMPY\x02\x00", &(len as u32).to_le_bytes()[..], format!("{text:0$}\n", len - 1).as_bytes()].concat()
}

#[test]
fn npy_headers_are_limited() {
    let read = |file: &[u8]| with_file("x.npy", file, "call nonzero self=x.npy");
    read(&npy_header("(0,)", 10_000)).unwrap();
    assert_refused(read(&npy_header("(0,)", 10_001)), "at most 10000 bytes");
    assert_refused(read(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "at most 10000 bytes");
    assert_refused(read(&npy_header(&"(".repeat(9000), 10_000)), "nested");
    read(&npy_header(&format!("({})", "0,".repeat(16)), 200)).unwrap();
    assert_refused(read(&npy_header(&format!("({})", "0,".repeat(17)), 200)), "16");
    assert_refused(read(&npy_header("(1073741824,)", 100)), "is truncated");
}

#[test]
fn an_archive_is_unpacked_no_further_than_its_array() {
    let read = |spare: usize| {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        archive.start_file("x.npy", zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&[npy_header("(4,)", 100), vec![0; 4 + spare]].concat()).unwrap();
        with_file("x.npz", archive.finish().unwrap().get_ref(), "call nonzero self=x.npz")
    };
    read(0).unwrap();
    assert_refused(read(1), "more data than");
}

#[test]
fn literals_are_limited() {
    let call = |literal: &str| capped(Path::new("."), &format!("call nonzero 'self={literal}' --threads 1"));
    let nested = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    call(&nested(16)).unwrap();
    assert_refused(call(&nested(17)), "more than 16 deep");
    assert_refused(call(&nested(33)), "more than 32 deep");
    assert_refused(call(&nested(60_000)), "more than 32 deep");
    assert_refused(call("[&a [1, 1], *a]"), "not a JSON or Python literal");
}

#[test]
fn results_that_are_too_large_are_refused() {
    let call = |line: &str| capped(Path::new("."), &format!("call {line} --threads 1"));
    assert_refused(call("full size=[200000000] fill_value=1.0"), "could not allocate");
    assert_refused(call("full size=[1000] fill_value=1.0 --memory-limit 3K"), "needs 4000 bytes of memory");
    let split = |len: usize| {
        let file = [npy_header(&format!("({len},)"), 100), vec![0; len]].concat();
        with_file("x.npy", &file, "call split_copy self=x.npy split_size=1")
    };
    assert_refused(split((1 << 20) + 1), "at most 1048576 tensors");
}

#[test]
fn batch_outlives_requests_that_are_too_large() {
    let wordy = format!(r#"{{"op": "full", "args": {{"size": [{}0]}}}}"#, "0,".repeat(10_000_000));
    let deep = "[".repeat(1000);
    let large = r#"{"op": "full", "args": {"size": [45000000], "fill_value": 1.0}}"#;
    let misspelt = format!(r#"{{"op": "{}"}}"#, "x".repeat(1_000_000));
    let good = r#"{"op": "full", "args": {"size": [], "fill_value": 1.0}}"#;
    let lines = [&wordy, &deep, large, &misspelt, good].join("\n");
    let replies = with_file("requests", lines.as_bytes(), "batch --memory-limit 100M < requests").unwrap();
    let expected = [r#""kind":"memory""#, "recursion limit", r#""kind":"memory""#, "no operator", r#""out""#];
    assert_eq!(replies.lines().count(), expected.len());
    assert!(replies.lines().zip(expected).all(|(reply, part)| reply.contains(part)), "{replies:.2000}");
}
