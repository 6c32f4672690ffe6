//! Runs `cases/*.txt` and compares the results with `snapshots/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use rushlight_cli::arguments::Call;
use rushlight_cli::formats::print;

use crate::harness::{Bench, DType, Device, OwnedTensor, copy};
use crate::notation::parse_call;

/// The text of each file of cases, by family.
pub fn families() -> BTreeMap<String, String> {
    // Relative to the package, where Cargo runs tests, so that a test binary also works in a copy of the tree.
    let files = std::fs::read_dir(Path::new("tests/operators/cases")).unwrap().map(|file| file.unwrap().path());
    files
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().into(), std::fs::read_to_string(&path).unwrap()))
        .collect()
}

pub fn call_on(line: &str) -> Option<Call> {
    let is_call = !line.trim().is_empty() && !line.starts_with('#');
    is_call.then(|| parse_call(&rushlight::registry(), line).unwrap_or_else(|error| panic!("{line}: {error:#}")))
}

/// The cases, each followed by its results or its error.
fn transcript<'a>(cases: &str, bench_for: &dyn Fn(&Call) -> &'a Bench) -> String {
    let mut text = String::new();
    for line in cases.lines() {
        writeln!(text, "{line}").unwrap();
        match call_on(line).map(|call| bench_for(&call).call(&call)) {
            Some(Ok(outputs)) => outputs.iter().for_each(|(label, tensor)| {
                writeln!(text, "    {label}: {}", print::tensor(&rounded(tensor).as_tensor())).unwrap();
            }),
            Some(Err(error)) => {
                let kind =
                    error.downcast_ref::<rushlight::Error>().unwrap_or_else(|| panic!("{line}: {error:#}")).kind();
                writeln!(text, "    {} error: {error:#}", kind.name()).unwrap();
            }
            None => {}
        }
    }
    text
}

/// Five significant digits, and nothing finer than 1e-6: the last bits differ between instruction sets.
fn rounded(tensor: &OwnedTensor) -> OwnedTensor {
    use rushlight_cli::host::{read_number, write_number};
    let mut rounded = copy(tensor);
    let dtype = tensor.dtype().real();
    if matches!(dtype, DType::F32 | DType::F64) {
        for bytes in rounded.bytes_mut().chunks_exact_mut(dtype.size()) {
            let value = read_number(dtype, bytes).to_f64();
            let text = if value.abs() < 0.01 { format!("{value:.6}") } else { format!("{value:.4e}") };
            let short: f64 = text.parse().unwrap();
            write_number(dtype, if short == 0.0 && value != 0.0 { 0.0 } else { short }.into(), bytes);
        }
    }
    rounded
}

/// Sizes overflow sooner on a 32-bit host. Each of its messages, with the one that the snapshots have.
const EARLIER_OVERFLOWS: [[&str; 2]; 3] = [
    [
        "`padding` has 9223372036854775807, more than this machine can address",
        "`input` overflows in dim 2 with this padding, stride and dilation",
    ],
    [
        "`stride` has 9223372036854775807, more than this machine can address",
        "`stride` reaches element 9223372036854775807, but `self` has 6",
    ],
    ["overflows at dim 1, of size 65536", "overflows at dim 3, of size 65536"],
];

/// Operators that `device` lacks run on the CPU, so that the snapshots are the same.
fn results_match_the_snapshots(device: Device) {
    let [cpu, tested] = &[Device::Cpu, device].map(Bench::new);
    let has_kernel = |call: &Call| rushlight::registry().find(call.schema.name()).any(|each| each.device() == device);
    for (family, cases) in families() {
        let mut text = transcript(&cases, &|call| if has_kernel(call) { tested } else { cpu });
        if cfg!(target_pointer_width = "32") {
            text = EARLIER_OVERFLOWS.iter().fold(text, |text, [narrow, wide]| text.replace(narrow, wide));
        }
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(family.as_str(), text);
        });
    }
}

#[test]
fn cpu_results_match_the_snapshots() {
    results_match_the_snapshots(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn cuda_results_match_the_snapshots() {
    results_match_the_snapshots(Device::Cuda);
}

#[test]
fn every_operator_has_a_case_that_succeeds() {
    let bench = Bench::cpu();
    let families = families();
    let calls = families.values().flat_map(|cases| cases.lines()).filter_map(call_on);
    let covered: BTreeSet<_> = calls.filter(|call| bench.call(call).is_ok()).map(|call| call.schema.name()).collect();
    let lacking: Vec<_> =
        rushlight::registry().kernels().map(|each| each.name()).filter(|name| !covered.contains(name)).collect();
    assert!(lacking.is_empty(), "add a case to tests/operators/cases for {lacking:?}");
}

#[test]
fn every_operator_of_core_aten_has_a_kernel() {
    let registry = rushlight::registry();
    let list = include_str!("core_aten.txt");
    let rows = list.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once(' ').unwrap());
    let called: Vec<_> = rows.filter(|(_, form)| !matches!(*form, "decomposed" | "storage")).collect();
    let lacking: Vec<_> =
        called.iter().filter(|(_, form)| registry.schema(&format!("aten::{form}")).is_none()).collect();
    assert!(
        called.len() > 150 && lacking.is_empty(),
        "of {} operators, these have no kernel: {lacking:?}",
        called.len()
    );
}
