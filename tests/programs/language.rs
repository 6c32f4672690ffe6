//! Language models, as they are compiled for a GPU.

use rushlight::cuda::{Gpu, host_instructions};
use rushlight::internal::graph::{self, Options, passes};
use rushlight::internal::prelude::*;
use rushlight::internal::target;
use rushlight::{Device, Model, ModelError, ModelFile, OwnedTensor, Program};

use crate::results::run;

/// One has the `llama::` operators, and the other a mask and `index_put`. Both have 96 slots.
fn files() -> [ModelFile; 2] {
    ["qwen3", "llama_plain"].map(|name| ModelFile::open(format!("llm/tests/data/{name}.pte")).unwrap())
}

fn logits(model: &mut Model<'_>, start: i64, count: usize) -> Result<Vec<f32>, ModelError> {
    let tokens: Vec<i64> = (0..count as i64).map(|offset| (start % 256 * 7 + 31 * offset).rem_euclid(256)).collect();
    let inputs = [OwnedTensor::new(&tokens, &[1, count]).unwrap(), OwnedTensor::new(&[start], &[1]).unwrap()];
    Ok(run(model, &inputs)?[0].as_tensor().data::<f32>().unwrap().to_vec())
}

fn agrees_with_plain_execution(program: &Program<'_>, model: &mut Model<'_>) {
    let mut plain = Model::builder(program, &rushlight::registry()).optimize(false).build().unwrap();
    for (start, count) in [(0, 9), (9, 1), (10, 1), (11, 1), (12, 1), (13, 15), (28, 1), (94, 2)] {
        let [want, got] = [logits(&mut plain, start, count).unwrap(), logits(model, start, count).unwrap()];
        assert_eq!(want.len(), got.len());
        assert!(want.iter().zip(&got).all(|(want, got)| (want - got).abs() < 1e-4), "{count} tokens from {start}");
    }
    for (start, count) in [(95, 2), (96, 1), (-1, 1), (1 << 32, 1), (i64::MAX, 2)] {
        assert!(logits(model, start, count).is_err(), "{count} tokens from {start}");
    }
}

#[test]
fn nothing_is_left_to_the_host_and_the_cpu_gets_the_same_from_a_gpus_program() {
    let registry = rushlight::registry();
    for file in files() {
        let program = Program::parse(file.as_ref()).unwrap();
        let methods = [program.method("forward").unwrap()];
        let output = graph::compile(&methods, &registry, target(Device::Cuda), passes::PIPELINE, &Options::default());
        let output = output.unwrap();
        let constants = output.constants();
        let compiled = Program::parse(output.file()).unwrap().with_constants(&constants);
        assert_eq!(host_instructions(&compiled.method("forward").unwrap(), &registry).unwrap(), []);
        agrees_with_plain_execution(
            &program,
            &mut Model::builder(&compiled, &registry).optimize(false).build().unwrap(),
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_gives_the_cpus_logits_at_every_position() {
    let _shared = crate::gpu::CARD.read();
    let gpu = Gpu::open(0).unwrap();
    for file in files() {
        let program = Program::parse(file.as_ref()).unwrap();
        for optimize in [true, false] {
            let builder = Model::builder(&program, &rushlight::registry()).gpu(&gpu).optimize(optimize);
            agrees_with_plain_execution(&program, &mut builder.build().unwrap());
        }
    }
}
