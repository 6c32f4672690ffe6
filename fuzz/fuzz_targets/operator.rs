#![no_main]

#[path = "../../tests/fuzzed/operator.rs"]
mod operator;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    operator::check(bytes);
});
