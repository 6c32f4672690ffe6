//! Writes the core operators' cases, with this machine's results, as Rust for `examples/cortex-m/checks` to repeat.

use std::collections::BTreeSet;

use rushlight::{DType, ErrorKind, ParamRole};
use rushlight_cli::arguments::Call;

use crate::harness::{Argument, Bench, OwnedTensor, Scalar};
use crate::snapshots::{call_on, families};

const CORE: [&str; 4] = ["repeat", "index_select", "nonzero", "mode"];

/// Large enough to fill the batches and blocks of a 32-bit target's kernels, which are smaller than the host's.
const LONGER: &str = "
repeat self=DTYPE<3x5>~ repeats=[2,3,21]
repeat self=DTYPE<70x1>~ repeats=[2,3]
repeat_interleave.self_int_out self=DTYPE<7x41>~ repeats=3
repeat_interleave.self_Tensor_out self=DTYPE<9x21>~@10 repeats=int32<21> dim=1
repeat_interleave.self_Tensor_out self=DTYPE<19x3>~ repeats=int64<19> dim=0 out=@10
repeat_interleave_backward grad_output=DTYPE<3x171>~ repeats=int64<19> dim=1 input_size=19
index_select self=DTYPE<5x75>~ dim=1 index=int32<70>
index_select self=DTYPE<40x37>~@10 dim=0 index=int64<35>
nonzero self=DTYPE<3x7x19>~
nonzero self=DTYPE<23x17>~@10 out=@10
nonzero_static self=DTYPE<300>~ size=290
mode self=DTYPE<9x50>~
mode self=DTYPE<200x3>~ dim=0
mode self=DTYPE<2x700>
";

/// Each has a size that a 32-bit `usize` can't hold, and that would wrap around to a small one.
const OVERFLOWING: &str = "
repeat self=int8<3> repeats=[4294967297]
repeat self=int8<3> repeats=[1431655766]
repeat self=float32<1> repeats=[1073741825]
repeat self=int8<1> repeats=[65536,65536]
repeat_interleave.Tensor_out repeats=[4294967297]
repeat_interleave.Tensor_out repeats=[2147483648,2147483649]
repeat_interleave.Tensor_out repeats=int32:[2147483647,2147483647,3]
repeat_interleave.Tensor_out repeats=[1] output_size=4294967297
repeat_interleave.Tensor_out repeats=[4294967297] output_size=1
repeat_interleave.self_Tensor_out self=int8<2> repeats=[4294967296,1]
repeat_interleave.self_Tensor_out self=int8<2> repeats=[2147483649]
repeat_interleave.self_Tensor_out self=int8<2> repeats=[4294967297,1] output_size=2
repeat_interleave.self_int_out self=int8<2> repeats=4294967297
repeat_interleave.self_int_out self=int8<4> repeats=1073741825
repeat_interleave_backward grad_output=float32<2> repeats=[4294967297,1] dim=0 input_size=2
repeat_interleave_backward grad_output=float32<2> repeats=[1] dim=0 input_size=4294967298
index_select self=int8<3> dim=0 index=[4294967297]
index_select self=int8<3> dim=4294967296 index=[1]
nonzero_static self=[1] size=4294967297
nonzero_static self=[[1]] size=268435457
mode self=[1] dim=4294967296
";

#[test]
fn the_core_operators_have_cases_for_the_emulated_core() {
    let bench = Bench::cpu();
    let families = families();
    let dtypes = [DType::Bool, DType::I8, DType::F16, DType::I32, DType::F32, DType::I64];
    let longer = dtypes.map(|dtype| LONGER.replace("DTYPE", dtype.name())).concat();
    let lines = families.values().chain([&longer]).flat_map(|cases| cases.lines());
    let mut source = String::new();
    let mut succeeding = BTreeSet::new();
    for line in lines.filter(|line| CORE.iter().any(|stem| line.starts_with(stem))) {
        let call = call_on(line).unwrap();
        let outcome = bench.call(&call).map_err(|error| error.downcast_ref::<rushlight::Error>().unwrap().kind());
        succeeding.extend(outcome.is_ok().then(|| call.schema.name()));
        source += &case(line, &call, outcome);
    }
    for (line, call) in OVERFLOWING.lines().filter_map(|line| Some((line, call_on(line)?))) {
        source += &case(line, &call, Err(ErrorKind::InvalidArgument));
    }
    assert_eq!(succeeding.len(), 9, "{succeeding:?}");
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/core_cases.rs"), format!("&[\n{source}]\n")).unwrap();
}

fn case(line: &str, call: &Call, outcome: Result<Vec<(String, OwnedTensor)>, ErrorKind>) -> String {
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let is_input = |&(param, _): &(&rushlight::Param, _)| param.role() == ParamRole::Input;
    let (inputs, outputs): (Vec<_>, Vec<_>) = call.schema.params().iter().zip(&call.arguments).partition(is_input);
    let [inputs, outputs] = [inputs, outputs].map(|each| list(&mut each.into_iter().map(|(_, it)| argument(it))));
    let outcome = match outcome {
        Ok(results) => format!("Ok(&[{}])", list(&mut results.iter().map(|(_, tensor)| stored(tensor)))),
        Err(kind) => format!("Err(ErrorKind::{kind:?})"),
    };
    let operator = call.schema.name();
    format!(
        "Case {{ line: {line:?}, operator: {operator:?}, inputs: &[{inputs}], outputs: &[{outputs}], outcome: {outcome} }},\n"
    )
}

fn argument(argument: &Argument) -> String {
    match argument {
        Argument::None => "Input::None".into(),
        Argument::Scalar(Scalar::Bool(value)) => format!("Input::Bool({value})"),
        Argument::Scalar(Scalar::Int(value)) => format!("Input::Int({value})"),
        Argument::Ints(items) => format!("Input::Ints(&{items:?})"),
        Argument::Tensor(tensor) => format!("Input::Tensor({})", stored(tensor)),
        Argument::Out(spec) => format!(
            "Output {{ dtype: {}, dim_order: &{:?}, capacity: {:?} }}",
            spec.dtype.map_or("None".into(), |dtype| format!("Some(DType::{dtype:?})")),
            spec.dim_order.as_deref().unwrap_or_default(),
            spec.capacity,
        ),
        _ => panic!("no core operator takes such an argument"),
    }
}

fn stored(tensor: &OwnedTensor) -> String {
    let dtype = tensor.dtype();
    let shape = tensor.shape();
    let dim_order = tensor.dim_order();
    let bytes = tensor.bytes().escape_ascii();
    format!(
        "Stored {{ dtype: DType::{dtype:?}, shape: &{shape:?}, dim_order: &{dim_order:?}, bytes: &Aligned(*b\"{bytes}\") }}"
    )
}
