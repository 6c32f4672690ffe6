#![no_main]

#[path = "../../tests/fuzzed/program.rs"]
mod program;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    program::check(bytes);
});
