//! What loading and running say when they fail.

use rushlight::internal::dtype_bits;
use rushlight::{DType, DTypeSet, ErrorKind, Model, OwnedTensor, Program, Registry, Tensor};

use crate::fixtures::{Fixture, aligned};
use crate::random::pte::{Field, File, Table, indices, table, text, variant, vector};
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
        rushlight::internal::portable::gt_scalar_out::<{ dtype_bits(DTypeSet::of(&[DType::I32])) }>();
    let mut sparse = Registry::new();
    sparse.add(&INT_ONLY).unwrap();

    let fixture = Fixture::named("digits");
    let mut shifted = aligned(fixture.pte.numel() + 1);
    shifted.bytes_mut()[1..].copy_from_slice(fixture.pte.bytes());
    let messages = [
        load("other_delegate", "forward", &rushlight::registry()),
        load("external_weights", "forward", &rushlight::registry()),
        load("masked_points", "forward", &sparse),
        load("lost_view", "forward", &rushlight::registry()),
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
    let mut model = Model::load(fixture.pte.bytes()).unwrap();
    let inputs = fixture.first_call().1;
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
    let mut model = Model::load(fixture.pte.bytes()).unwrap();
    let inputs = fixture.first_call().1;
    model.set_instruction_limit(20);
    assert_eq!(run(&mut model, &inputs).unwrap_err().error().kind(), ErrorKind::Limit);
    model.set_instruction_limit(100);
    assert_matches(&fixture, "sample0", &run(&mut model, &inputs).unwrap());
}

/// A method `forward` with these values, and perhaps one call.
fn handmade(values: impl Fn(&mut File<'_>) -> Vec<Table>, call: Option<(&str, &[usize])>) -> OwnedTensor {
    let file = &mut File::new();
    let values = values(file);
    let mut fields = vec![(0, text(file, "forward")), (2, vector(file, &values)), (3, indices(file, &[0]))];
    if let Some((name, args)) = call {
        let parts = [(0, text(file, name)), (1, text(file, "out"))];
        let operator = table(file, &parts);
        let args = [(1, indices(file, args))];
        let call = variant(file, 1, &args);
        let instructions = [(2, vector(file, &[call]))];
        let chain = table(file, &instructions);
        fields.extend([(5, vector(file, &[chain])), (6, vector(file, &[operator]))]);
    }
    let plan = table(file, &fields);
    let plans = [(1, vector(file, &[plan]))];
    let root = table(file, &plans);
    file.finish(root, Some("ET12"));
    OwnedTensor::new(file.finished_data(), &[file.finished_data().len()]).unwrap()
}

#[test]
fn an_unknown_dtype_is_described_and_named() {
    const FLOAT8_E4M3FN: u8 = 24;
    let file = handmade(|file| vec![variant(file, 5, &[(0, Field::Byte(FLOAT8_E4M3FN))]); 2], None);
    let method = Program::parse(file.bytes()).unwrap().method("forward").unwrap();
    assert_eq!(method.inputs().next().unwrap().to_string(), "a tensor of dtype float8_e4m3fn");
    let error = Model::load(file.bytes()).unwrap_err().to_string();
    assert!(error.ends_with("is missing: dtype float8_e4m3fn"), "{error}");
}

#[test]
fn an_older_exporters_schema_is_refused_at_load_by_name() {
    // Up to 1.3 it had neither `ceil_mode` nor `scratch`, and 1.4 added only the second.
    for inputs in [7, 8] {
        let args: Vec<_> = [vec![0; inputs], vec![1, 1]].concat();
        let int8_tensors = |file: &mut File<'_>| vec![variant(file, 5, &[(0, Field::Byte(1))]); 2];
        let file = handmade(int8_tensors, Some(("cortex_m::quantized_avg_pool2d", &args)));
        let error = Model::load(file.bytes()).unwrap_err().to_string();
        assert!(error.contains("quantized_avg_pool2d.out with the arguments of an older exporter"), "{error}");
    }
}
