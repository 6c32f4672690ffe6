//! What loading and running say when they fail.

use rushlight::{DType, DTypeSet, ErrorKind, Model, OwnedTensor, Program, Registry, Tensor};

use crate::fixtures::{Fixture, aligned};
use crate::results::{assert_matches, run};

#[test]
fn loading_names_all_that_is_missing() {
    let load = |name: &str, method: &str, registry: &Registry<'static>| {
        let fixture = Fixture::named(name);
        Model::builder(&Program::parse(fixture.pte.bytes()).unwrap(), registry)
            .method(method)
            .build()
            .unwrap_err()
            .to_string()
    };
    static INT_ONLY: rushlight::Kernel =
        rushlight::internal::portable::gt_scalar_out::<{ DTypeSet::of(&[DType::I32]).bits() }>();
    let mut sparse = Registry::new();
    sparse.add(&INT_ONLY).unwrap();

    let fixture = Fixture::named("digits");
    let mut shifted = aligned(fixture.pte.numel() + 1);
    shifted.bytes_mut()[1..].copy_from_slice(fixture.pte.bytes());
    let messages = [
        load("delegated", "forward", &rushlight::registry()),
        load("external_weights", "forward", &rushlight::registry()),
        load("masked_points", "forward", &sparse),
        load("multi_method", "forward", &rushlight::registry()),
        Model::load(&shifted.bytes()[1..]).unwrap_err().to_string(),
        Model::load(b"PK\x03\x04 a zip file").unwrap_err().to_string(),
        Program::parse(fixture.pte.bytes()).unwrap().with_data(&[fixture.pte.bytes()]).unwrap_err().to_string(),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_wrong_input_or_a_failing_instruction_is_described_and_the_next_run_works() {
    let fixture = Fixture::named("length_regulator");
    let (mut model, inputs) = (Model::load(fixture.pte.bytes()).unwrap(), fixture.first_call().1);
    let mut with_counts = |counts: Tensor<'_>| model.run(&[inputs[0].as_tensor(), counts]).unwrap_err().to_string();
    let mut messages = vec![
        with_counts(Tensor::new(&[1i32; 8], &[8]).unwrap()),
        with_counts(Tensor::new(&[1i64; 8], &[2, 4]).unwrap()),
        with_counts(Tensor::new(&[1i64; 7], &[7]).unwrap()),
        with_counts(Tensor::new(&[9i64; 8], &[8]).unwrap()),
        with_counts(Tensor::new(&[-1i64; 8], &[8]).unwrap()),
        model.run(&[]).unwrap_err().to_string(),
    ];
    assert_matches(&fixture, "sample0", &run(&mut model, &inputs).unwrap());

    let fixture = Fixture::named("dynamic_map");
    let too_long = [OwnedTensor::new(&[0f32; 21], &[7, 3]).unwrap(), OwnedTensor::new(&[0f32; 3], &[3]).unwrap()];
    messages.push(run(&mut Model::load(fixture.pte.bytes()).unwrap(), &too_long).unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_run_stopped_inside_a_loop_leaves_no_trace() {
    let fixture = Fixture::named("cond_then_map");
    let (mut model, inputs) = (Model::load(fixture.pte.bytes()).unwrap(), fixture.first_call().1);
    model.set_instruction_limit(20);
    assert_eq!(run(&mut model, &inputs).unwrap_err().error().kind(), ErrorKind::Limit);
    model.set_instruction_limit(100);
    assert_matches(&fixture, "sample0", &run(&mut model, &inputs).unwrap());
}
