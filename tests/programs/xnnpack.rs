//! Programs that are delegated to XNNPACK.

use rushlight::{ErrorKind, Model, Program};

use crate::fixtures::Fixture;
use crate::results::gives_every_sample;

#[test]
fn delegated_programs_give_pytorchs_outputs() {
    for fixture in Fixture::delegated() {
        for optimize in [false, true] {
            fixture.with_program(|program| {
                let mut model = Model::builder(&program, &rushlight::registry()).optimize(optimize).build().unwrap();
                gives_every_sample(&fixture, &mut model);
            });
        }
    }
}

#[test]
fn missing_weights_are_named() {
    let fixture = Fixture::delegated().into_iter().find(|fixture| fixture.ptd.is_some()).unwrap();
    let program = Program::parse(fixture.pte.bytes()).unwrap();
    let error = Model::builder(&program, &rushlight::registry()).build().unwrap_err();
    assert_eq!(error.error().kind(), ErrorKind::OperatorMissing);
    assert!(error.to_string().ends_with("(give the .ptd file)"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn delegated_programs_run_on_a_gpu() {
    let _shared = crate::gpu::CARD.read();
    let gpu = rushlight::cuda::Gpu::open(0).unwrap();
    for fixture in Fixture::delegated() {
        fixture.with_program(|program| {
            let mut model = Model::builder(&program, &rushlight::registry()).gpu(&gpu).build().unwrap();
            gives_every_sample(&fixture, &mut model);
        });
    }
}
