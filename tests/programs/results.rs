//! Every program gives PyTorch's outputs.

use std::fmt::Write;

use rushlight::{Instruction, Model, ModelError, Observer, Output, OwnedTensor, ThreadPool, Value};
use rushlight_cli::host::{from_scalar, read_number};

use crate::fixtures::Fixture;

pub fn run(model: &mut Model<'_>, inputs: &[OwnedTensor]) -> Result<Vec<OwnedTensor>, ModelError> {
    let outputs = model.run(&inputs.iter().map(OwnedTensor::as_tensor).collect::<Vec<_>>())?;
    let as_tensor = |output| match output {
        Output::Tensor(tensor) => tensor,
        Output::Scalar(number) => from_scalar(number).unwrap(),
        other => panic!("{other:?}"),
    };
    Ok(outputs.into_iter().map(as_tensor).collect())
}

fn values(tensor: &OwnedTensor) -> Vec<f64> {
    tensor.bytes().chunks(tensor.dtype().size()).map(|bytes| read_number(tensor.dtype(), bytes).to_f64()).collect()
}

#[track_caller]
pub fn assert_matches(fixture: &Fixture, sample: &str, got: &[OwnedTensor]) {
    let (want, what) = (fixture.tensors(sample, "output"), format!("{} {sample}", fixture.name));
    assert_eq!(got.len(), want.len(), "{what}");
    for (got, want) in got.iter().zip(&want) {
        assert_eq!(**got, **want, "{what}");
        for (got, want) in values(got).into_iter().zip(values(want)) {
            let bound = fixture.manifest.atol + fixture.manifest.rtol * want.abs();
            assert!((got - want).abs() <= bound, "{what}: {got} is not {want}");
        }
    }
}

/// The snapshot has what is exact on every machine: each method's ports and operators, and its outputs' shapes.
#[test]
fn every_program_gives_pytorchs_outputs() {
    let (pool, mut summary) = (ThreadPool::new(2).unwrap(), String::new());
    for fixture in Fixture::runnable() {
        fixture.with_program(|program| {
            for name in program.method_names() {
                let mut model =
                    Model::builder(&program, &rushlight::registry()).method(name).parallel(&pool).build().unwrap();
                let method = *model.method();
                let (inputs, outputs): (Vec<_>, Vec<_>) = (method.inputs().collect(), method.outputs().collect());
                writeln!(summary, "{}.{name}: {inputs:?} -> {outputs:?}", fixture.name).unwrap();
                writeln!(
                    summary,
                    "    {} instructions, {} arena bytes",
                    method.instruction_count(),
                    method.arena_bytes()
                )
                .unwrap();
                for (sample, _) in fixture.manifest.samples.iter().filter(|(_, method)| *method == name) {
                    let got = run(&mut model, &fixture.tensors(sample, "input"))
                        .unwrap_or_else(|error| panic!("{}: {error}", fixture.name));
                    assert_matches(&fixture, sample, &got);
                    let shown = |tensor: &OwnedTensor| match tensor.dtype().is_float() {
                        true => tensor.to_string(),
                        false => rushlight_cli::formats::print::tensor(&tensor.as_tensor()).to_string(),
                    };
                    writeln!(summary, "    {sample}: {}", got.iter().map(shown).collect::<Vec<_>>().join("; "))
                        .unwrap();
                }
            }
        });
    }
    insta::assert_snapshot!(summary);
}

#[test]
fn state_persists_until_it_is_reset() {
    let fixture = Fixture::named("kv_cache");
    let mut model = Model::load(fixture.pte.bytes()).unwrap();
    for _ in 0..2 {
        for sample in ["sample0", "sample1", "sample2"] {
            assert_matches(&fixture, sample, &run(&mut model, &fixture.tensors(sample, "input")).unwrap());
        }
        model.reset().unwrap();
    }
}

#[test]
fn an_observer_sees_every_call() {
    struct Log(Vec<String>);
    impl Observer for Log {
        fn before(&mut self, instruction: &Instruction<'_>) {
            self.0.push(format!("{} begins", instruction.index()));
        }

        fn after(&mut self, instruction: &Instruction<'_>) {
            self.0.push(instruction.to_string());
        }
    }
    let (fixture, mut log) = (Fixture::named("masked_points"), Log(Vec::new()));
    let inputs = fixture.first_call().1;
    let inputs: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let values: Vec<_> = inputs.iter().map(Value::Tensor).collect();
    Model::load(fixture.pte.bytes()).unwrap().run_with(&values, Some(&mut log), |_| ()).unwrap();
    insta::assert_snapshot!(log.0.join("\n"));
}
