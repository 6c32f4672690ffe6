//! Optimised execution, held to plain execution.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem::MaybeUninit;

use fastrand::Rng;
use rushlight::{
    Context, DType, ErrorKind, Executor, Method, Model, OPTIMIZER, Output, OwnedTensor, Program, Result, ThreadPool,
    Value,
};

use crate::fixtures::{Fixture, aligned};
use crate::random::can_fuse;
use crate::results::run;

/// Loads `method` into exactly the memory that it asks for, less `shortfall` bytes of constants.
pub fn with_executor<R>(
    method: &Method<'_>,
    shortfall: usize,
    work: impl FnOnce(&mut Executor<'_>) -> Result<R>,
) -> Result<R> {
    let (registry, mut slots) = (rushlight::registry(), vec![MaybeUninit::uninit(); OPTIMIZER.slot_bytes(method)]);
    let size = OPTIMIZER.size(method, &registry, &mut slots)?;
    if size.arena_bytes().max(size.constant_bytes()) > 1 << 22 {
        return Err(rushlight::Error::new(ErrorKind::Memory, "", "is too large to try"));
    }
    let (mut arena, mut constants) = (aligned(size.arena_bytes()), aligned(size.constant_bytes() - shortfall));
    arena.bytes_mut().fill(0xA5);
    constants.bytes_mut().fill(0xA5);
    work(&mut OPTIMIZER.load(method, &registry, arena.bytes_mut(), &mut slots, constants.bytes_mut())?)
}

pub fn run_with_least_scratch(executor: &mut Executor<'_>, inputs: &[OwnedTensor]) -> Result<Vec<Output>> {
    let mut scratch = vec![0xFF; executor.scratch_size(&mut Context::new())?.minimum().min(1 << 22)];
    let tensors: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let values: Vec<_> = tensors.iter().map(Value::Tensor).collect();
    Output::copies(&executor.run(&mut Context::new().with_scratch(&mut scratch), &values, &mut [])?)
}

#[test]
fn optimised_programs_agree_with_plain_ones_on_random_inputs() {
    let rng = &mut Rng::with_seed(1);
    for fixture in Fixture::runnable() {
        fixture.with_program(|program| {
            let (name, mut inputs) = fixture.first_call();
            for input in inputs.iter_mut().filter(|input| input.dtype() == DType::F32) {
                bytemuck::cast_slice_mut::<u8, f32>(input.bytes_mut())
                    .iter_mut()
                    .for_each(|value| *value *= 0.5 + rng.f32());
            }
            let [plain, optimised] = [false, true].map(|optimize| {
                let model = Model::builder(&program, &rushlight::registry()).method(name).optimize(optimize).build();
                run(&mut model.unwrap(), &inputs).unwrap()
            });
            assert_eq!(plain.len(), optimised.len());
            for (plain, optimised) in plain.iter().zip(&optimised) {
                assert_eq!(**plain, **optimised, "{}", fixture.name);
                match (plain.as_tensor().data::<f32>(), optimised.as_tensor().data::<f32>()) {
                    (Ok(plain), Ok(optimised)) => plain.iter().zip(optimised).for_each(|(want, got)| {
                        let bound = fixture.manifest.atol + fixture.manifest.rtol * f64::from(want.abs());
                        assert!(f64::from((got - want).abs()) <= bound, "{}: {got} is not {want}", fixture.name);
                    }),
                    _ => assert_eq!(plain.bytes(), optimised.bytes(), "{}", fixture.name),
                }
            }
        });
    }
}

#[test]
fn threads_and_scratch_change_no_bit() {
    let pool = ThreadPool::new(3).unwrap();
    for fixture in ["kws", "transformer"].map(Fixture::named) {
        let (program, inputs) = (Program::parse(fixture.pte.bytes()).unwrap(), fixture.first_call().1);
        let mut model = Model::builder(&program, &rushlight::registry()).parallel(&pool).build().unwrap();
        let threaded = run(&mut model, &inputs).unwrap();
        let cramped = with_executor(model.method(), 0, |executor| run_with_least_scratch(executor, &inputs)).unwrap();
        assert!(
            threaded.iter().zip(&cramped).all(|(a, b)| a.bytes() == b.tensor().unwrap().bytes()),
            "{}",
            fixture.name
        );
    }
}

/// The calls that are left. The fused kernels need AVX2 or NEON.
#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn the_rules_fire() {
    let mut summary = String::new();
    for fixture in ["digits", "digits_int8", "kv_cache", "kws", "transformer"].map(Fixture::named) {
        let method = Program::parse(fixture.pte.bytes()).unwrap().method(fixture.first_call().0).unwrap();
        let mut counts = BTreeMap::new();
        let count = |executor: &mut Executor<'_>| {
            let kernels = (0..method.instruction_count()).filter_map(|index| executor.instruction(index)?.kernel());
            kernels.for_each(|kernel| *counts.entry(kernel.name()).or_insert(0) += 1);
            Ok(())
        };
        with_executor(&method, 0, count).unwrap();
        writeln!(summary, "{}, of {} instructions: {counts:#?}", fixture.name, method.instruction_count()).unwrap();
    }
    insta::assert_snapshot!(if can_fuse() { "the_rules_fire" } else { "the_rules_fire_without_vectors" }, summary);
}

#[test]
fn too_small_a_buffer_is_an_error() {
    let fixture = Fixture::named("digits");
    let method = Program::parse(fixture.pte.bytes()).unwrap().method("forward").unwrap();
    assert_eq!(with_executor(&method, 1, |_| Ok(())).unwrap_err().kind(), ErrorKind::Memory);
}

#[test]
fn damage_gives_errors_and_not_panics() {
    let rng = &mut Rng::with_seed(2);
    for (name, rounds) in [("digits", 600), ("kv_cache", 600), ("transformer", 100)] {
        let (fixture, mut refused) = (Fixture::named(name), 0);
        let (method, inputs) = (
            fixture.first_call().0,
            fixture.tensors(if name == "transformer" { "sample1" } else { "sample0" }, "input"),
        );
        for _ in 0..rounds {
            let mut file = OwnedTensor::new(fixture.pte.bytes(), fixture.pte.shape()).unwrap();
            let words = bytemuck::cast_slice_mut::<u8, u32>(&mut file.bytes_mut()[..fixture.pte.numel() / 4 * 4]);
            // Small numbers are indices and sizes.
            let small: Vec<usize> = (0..words.len()).filter(|&at| words[at] < 400).collect();
            words[small[rng.usize(..small.len())]] = rng.u32(..40);
            let outcome = Program::parse(file.bytes()).and_then(|program| {
                with_executor(&program.method(method)?, 0, |executor| {
                    executor.set_instruction_limit(1000);
                    run_with_least_scratch(executor, &inputs)
                })
            });
            refused += usize::from(outcome.is_err());
        }
        assert!((1..rounds).contains(&refused), "{name}: {refused} refused");
    }
}
