//! Every program gives PyTorch's outputs.

use std::fmt::Write;

use rushlight::internal::prelude::*;
use rushlight::{
    Instruction, Model, ModelBuilder, ModelError, ModelFile, Observer, Output, OwnedTensor, ThreadPool, Value,
};
use rushlight_cli::host::{from_scalar, read_number};

use crate::fixtures::Fixture;

pub fn run(model: &mut Model<'_>, inputs: &[OwnedTensor]) -> Result<Vec<OwnedTensor>, ModelError> {
    let outputs = model.run(&inputs.iter().map(OwnedTensor::as_tensor).collect::<Vec<_>>())?;
    Ok(outputs.into_iter().map(into_tensor).collect())
}

pub fn into_tensor(output: Output) -> OwnedTensor {
    match output {
        Output::Tensor(tensor) => tensor,
        Output::Scalar(number) => from_scalar(number).unwrap(),
        other => panic!("{other:?}"),
    }
}

fn values(tensor: &OwnedTensor) -> Vec<f64> {
    tensor.bytes().chunks(tensor.dtype().size()).map(|bytes| read_number(tensor.dtype(), bytes).to_f64()).collect()
}

#[track_caller]
pub fn assert_matches(fixture: &Fixture, sample: &str, got: &[OwnedTensor]) {
    let want = fixture.tensors(sample, "output");
    let what = format!("{} {sample}", fixture.name);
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
    let pool = ThreadPool::new(2).unwrap();
    let mut summary = String::new();
    for fixture in Fixture::runnable() {
        fixture.with_program(|program| {
            let registry = rushlight::registry();
            let mut model =
                Model::builder(&program, &registry).method(fixture.first_call().0).parallel(&pool).build().unwrap();
            for method in program.methods().map(Result::unwrap) {
                let name = method.name();
                let inputs = method.inputs().collect::<Vec<_>>();
                let outputs: Vec<_> = method.outputs().collect();
                writeln!(summary, "{}.{name}: {inputs:?} -> {outputs:?}", fixture.name).unwrap();
                writeln!(
                    summary,
                    "    {} instructions, {} arena bytes",
                    method.instruction_count(),
                    method.arena_bytes()
                )
                .unwrap();
            }
            for (sample, name) in &fixture.manifest.samples {
                let got = run(model.select(name).unwrap(), &fixture.tensors(sample, "input"))
                    .unwrap_or_else(|error| panic!("{}: {error}", fixture.name));
                assert_matches(&fixture, sample, &got);
                let shown = |tensor: &OwnedTensor| match tensor.dtype().is_float() {
                    true => tensor.to_string(),
                    false => rushlight_cli::formats::print::tensor(&tensor.as_tensor()).to_string(),
                };
                writeln!(summary, "    {sample}: {}", got.iter().map(shown).collect::<Vec<_>>().join("; ")).unwrap();
            }
        });
    }
    insta::assert_snapshot!(summary);
}

/// Runs all the samples in order, twice, since `reset` must give the state its first values again.
pub fn gives_every_sample(fixture: &Fixture, model: &mut Model<'_>) {
    for _ in 0..2 {
        for (sample, name) in &fixture.manifest.samples {
            let got = run(model.select(name).unwrap(), &fixture.tensors(sample, "input"));
            assert_matches(fixture, sample, &got.unwrap_or_else(|error| panic!("{}: {error}", fixture.name)));
        }
        model.reset().unwrap();
    }
}

#[test]
fn state_persists_until_it_is_reset_with_the_optimiser_or_without() {
    for fixture in Fixture::runnable().filter(|fixture| !fixture.name.starts_with("kws")) {
        for optimize in [false, true] {
            fixture.with_program(|program| {
                let builder = Model::builder(&program, &rushlight::registry()).method(fixture.first_call().0);
                let mut model = builder.optimize(optimize).build().unwrap();
                assert!(model.optimizer_error().is_none(), "{}: {:?}", fixture.name, model.optimizer_error());
                gives_every_sample(&fixture, &mut model);
            });
        }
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
    let fixture = Fixture::named("masked_points");
    let mut log = Log(Vec::new());
    let inputs = fixture.first_call().1;
    let inputs: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let values: Vec<_> = inputs.iter().map(Value::Tensor).collect();
    Model::load(fixture.pte.bytes()).unwrap().run_with(&values, Some(&mut log), |_| ()).unwrap();
    insta::assert_snapshot!(log.0.join("\n"));
}

#[test]
fn an_observer_can_read_values() {
    struct LastResult(Option<OwnedTensor>);
    impl Observer for LastResult {
        fn after(&mut self, instruction: &Instruction<'_>) {
            self.0 = instruction.values().last().map(|(_, result)| OwnedTensor::contiguous(&result).unwrap());
        }
    }
    let fixture = Fixture::named("lookup");
    let mut last = LastResult(None);
    let inputs = fixture.first_call().1;
    let inputs: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let values: Vec<_> = inputs.iter().map(Value::Tensor).collect();
    Model::load(fixture.pte.bytes()).unwrap().run_with(&values, Some(&mut last), |_| ()).unwrap();
    assert_matches(&fixture, "sample0", &[last.0.unwrap()]);
}

#[test]
fn a_model_that_owns_its_files_and_threads_can_move_to_a_thread() {
    let open = |name: &str| ModelFile::open(format!("tests/programs/data/external_weights/{name}")).unwrap();
    let builder = ModelBuilder::from_file(open("model.pte")).data_file(open("weights.ptd"));
    let mut model: Model<'static> = builder.thread_pool(ThreadPool::new(2).unwrap()).build().unwrap();
    std::thread::spawn(move || gives_every_sample(&Fixture::named("external_weights"), &mut model)).join().unwrap();
}
