//! The graph compiler: what each pass does, which fusions each backend gets, and what happens when it fails.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;

use rushlight::internal::graph::{self, Options, ir::Graph, passes};
use rushlight::internal::prelude::*;
use rushlight::internal::target;
use rushlight::{Device, ErrorKind, Model, OwnedTensor, Program};

use crate::fixtures::Fixture;
use crate::random::builder::{Builder, Id, LENGTH, signed};
use crate::random::{language, reference, sequences};
use crate::results::{gives_every_sample, run};

/// Calls `work` on a model whose methods went through the compiler, but through no pass.
pub fn with_no_passes<R>(program: &Program<'_>, method: &str, work: impl FnOnce(&mut Model<'_>) -> R) -> R {
    let registry = rushlight::registry();
    let methods = program.methods().map(Result::unwrap).collect::<Vec<_>>();
    let compiled = graph::compile(&methods, &registry, target(Device::Cpu), &[], &Options::default()).unwrap();
    let constants = compiled.constants();
    let program = Program::parse(compiled.file()).unwrap().with_constants(&constants);
    work(&mut Model::builder(&program, &registry).method(method).optimize(false).build().unwrap())
}

/// The name of each step of compiling `forward`, and the graph after it.
fn steps(program: &Program<'_>, device: Device) -> Vec<(String, String)> {
    let steps = RefCell::new(Vec::new());
    let observe = |step: &str, graph: &Graph<'_>| steps.borrow_mut().push((step.to_owned(), graph.to_string()));
    let methods = [program.method("forward").unwrap()];
    let options = Options { observe: &observe, ..Options::default() };
    graph::compile(&methods, &rushlight::registry(), target(device), passes::PIPELINE, &options).unwrap();
    steps.into_inner()
}

fn finish(mut b: Builder, result: Id) -> OwnedTensor {
    b.method.outputs.push(result.0);
    reference::file(&b.method)
}

fn convolution_block() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[LENGTH, 16, 8, 8], signed);
    let ones = vec![1i64; 2];
    let twos = vec![2i64; 2];
    let weight = b.weights(&[16, 16, 3, 3], 144);
    let zeros = vec![0i64; 2];
    let padded = b.call("aten::constant_pad_nd.out", &[&x, &vec![0i64, 2, 1, 1], &0.0]);
    let y = b.call("aten::convolution.out", &[&padded, &weight, &(), &ones, &zeros, &ones, &false, &zeros, &1i64]);
    let [mean, variance] = [0.0, 1.0].map(|centre| b.constant(&[16], centre, 0.5));
    let y = b.call("aten::_native_batch_norm_legit_no_training.out", &[&y, &(), &(), &mean, &variance, &0.1, &1e-5]);
    let y = b.call("aten::add.out", &[&y, &x, &1i64]);
    let y = b.call("aten::relu.out", &[&y]);
    let y = b.call("aten::max_pool2d_with_indices.out", &[&y, &twos, &twos, &zeros, &ones, &false]);
    finish(b, y)
}

fn gated_projection() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[128, 64], signed);
    let weight = b.weights(&[128, 64], 64);
    let weight = b.call("aten::permute_copy.out", &[&weight, &vec![1i64, 0]]);
    let x = b.call("aten::clone.out", &[&x, &()]);
    let _unused = b.call("aten::sin.out", &[&x]);
    let both = b.call("aten::mm.out", &[&x, &weight]);
    let [gate, value] = b.split(both, 64, 1);
    let gate = b.call("aten::sigmoid.out", &[&gate]);
    let value = b.call("aten::tanh.out", &[&value]);
    let y = b.call("aten::mul.out", &[&gate, &value]);
    let y = b.call("aten::exp.out", &[&y]);
    let y = b.call("aten::add.out", &[&y, &gate, &1i64]);
    finish(b, y)
}

fn attention_block() -> OwnedTensor {
    let mut b = Builder::new(1, &[7]);
    let x = b.input(&[1, LENGTH, 24], signed);
    let y = sequences::attention(&mut b, x);
    finish(b, y)
}

fn batch_first_projections() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[2, 5, 12], signed);
    let y = sequences::mix_heads_by_length(&mut b, x);
    finish(b, y)
}

fn activated_pixels() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[LENGTH, 4, 5, 6], signed);
    let pixels = b.call("aten::permute_copy.out", &[&x, &vec![0i64, 2, 3, 1]]);
    let y = b.call("aten::relu.out", &[&pixels]);
    finish(b, y)
}

fn batched_gates() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[4, 32], signed);
    let [gate, value] = b.split(x, 16, 1);
    let y = b.call("aten::mul.out", &[&gate, &value]);
    finish(b, y)
}

fn quantized_convolution() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let y = crate::quantized::convolution(&mut b);
    finish(b, y)
}

fn normalized_and_rotated() -> OwnedTensor {
    let mut b = Builder::new(0, &[2]);
    let x = b.input(&[1, LENGTH, 3, 8], signed);
    let y = language::rms_norm(&mut b, x);
    let y = language::rotate_halves(&mut b, y);
    finish(b, y)
}

fn cached_attention() -> OwnedTensor {
    let mut b = Builder::new(0, &[2]);
    let y = language::cached_attention(&mut b);
    finish(b, y)
}

fn repeated_slices() -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[4, 32], signed);
    let rows = [1i64, 1, 2].map(|row| b.call("aten::select_copy.int_out", &[&x, &0i64, &row]));
    let y = b.call("aten::cat.out", &[&rows.to_vec(), &0i64]);
    finish(b, y)
}

/// Each pass is shown on the first example that it changes.
#[test]
fn each_pass_rewrites_its_pattern() {
    let files = [
        gated_projection(),
        convolution_block(),
        attention_block(),
        Fixture::named("kv_cache").pte,
        activated_pixels(),
        batch_first_projections(),
        batched_gates(),
        quantized_convolution(),
        normalized_and_rotated(),
        cached_attention(),
        repeated_slices(),
        Fixture::named("reflected_padding").pte,
    ];
    let examples = files.each_ref().map(|file| steps(&Program::parse(file.bytes()).unwrap(), Device::Cpu));
    let mut changes = BTreeMap::new();
    for [(_, before), (pass, after)] in examples.iter().flat_map(|steps| steps.array_windows()) {
        if before != after {
            changes.entry(pass.as_str()).or_insert_with(|| format!("BEFORE\n{before}\nAFTER\n{after}"));
        }
    }
    // `simplify` ends with `dead_code`, and shows it. `positions` is for a GPU, and `language.rs` tests it.
    for pass in passes::PIPELINE.iter().filter(|pass| !["dead_code", "positions"].contains(&pass.name)) {
        assert!(changes.contains_key(pass.name), "no example shows {}", pass.name);
    }
    changes.into_iter().for_each(|(pass, change)| insta::assert_snapshot!(pass, change));
}

#[test]
fn a_tied_weight_is_packed_only_for_several_rows() {
    for rows in [1, 8] {
        let mut b = Builder::new(0, &[1]);
        let x = b.input(&[rows, 64], signed);
        let table = b.weights(&[64, 64], 64);
        let tokens = b.call("aten::argmax.out", &[&x, &1i64, &false]);
        let hidden = b.call("aten::embedding.out", &[&table, &tokens, &-1i64, &false, &false]);
        let head = b.call("aten::permute_copy.out", &[&table, &vec![1i64, 0]]);
        let logits = b.call("aten::mm.out", &[&hidden, &head]);
        let file = finish(b, logits);
        let (_, graph) = steps(&Program::parse(file.bytes()).unwrap(), Device::Cpu).pop().unwrap();
        assert_eq!(graph.contains("weight=const uint8"), rows > 1, "{graph}");
    }
}

#[test]
fn each_backend_gets_its_fusions() {
    const NAMES: [&str; 9] = [
        "control_flow",
        "digits",
        "dynamic_views",
        "gqa_repeat",
        "half",
        "kv_cache",
        "kws",
        "staged_layouts",
        "transformer",
    ];
    let mut summary = String::new();
    for fixture in NAMES.map(Fixture::named).into_iter().chain(Fixture::delegated()) {
        for device in [Device::Cpu, Device::Cuda] {
            let (_, graph) = fixture.with_program(|program| steps(&program, device)).pop().unwrap();
            let mut counts = BTreeMap::<_, usize>::new();
            let fused = graph.lines().filter_map(|line| line.split_once("fused::")?.1.split(['.', '(']).next());
            fused.for_each(|name| *counts.entry(name).or_default() += 1);
            writeln!(summary, "{} on {device}: {} nodes, {counts:?}", fixture.name, graph.lines().count() - 2).unwrap();
        }
    }
    insta::assert_snapshot!(summary);
}

#[test]
fn compiling_with_no_passes_changes_no_bit() {
    for fixture in Fixture::runnable().filter(|fixture| !fixture.name.starts_with("kws")) {
        let outputs = |model: &mut Model<'_>| {
            let samples = fixture.manifest.samples.iter();
            let outputs = samples.flat_map(|(sample, name)| {
                run(model.select(name).unwrap(), &fixture.tensors(sample, "input")).unwrap()
            });
            outputs.map(|output| (*output, output.bytes().to_vec())).collect::<Vec<_>>()
        };
        fixture.with_program(|program| {
            let first = fixture.first_call().0;
            let mut plain =
                Model::builder(&program, &rushlight::registry()).method(first).optimize(false).build().unwrap();
            assert!(with_no_passes(&program, first, outputs) == outputs(&mut plain), "{}", fixture.name);
        });
    }
}

/// One weight of 64 KiB, applied `times` times.
fn reused_weight(times: usize) -> OwnedTensor {
    let mut b = Builder::new(0, &[1]);
    let mut x = b.input(&[LENGTH, 128], signed);
    let weight = b.weights(&[128, 128], 128);
    for _ in 0..times {
        let transposed = b.call("aten::permute_copy.out", &[&weight, &vec![1i64, 0]]);
        x = b.call("aten::mm.out", &[&x, &transposed]);
    }
    finish(b, x)
}

#[test]
fn a_weight_is_packed_once_however_often_it_is_used() {
    let computed = |times| {
        let file = reused_weight(times);
        let methods = [Program::parse(file.bytes()).unwrap().method("forward").unwrap()];
        let registry = rushlight::registry();
        let options = Options::default();
        graph::compile(&methods, &registry, target(Device::Cpu), passes::PIPELINE, &options).unwrap().computed_bytes()
    };
    assert_eq!([computed(1), computed(50)], [64 << 10; 2]);
}

#[test]
fn a_failure_to_optimise_is_reported_and_the_program_still_runs() {
    let mut b = Builder::new(0, &[1]);
    let x = b.input(&[LENGTH, 512], signed);
    let weight = b.weights(&[512, 512], 512);
    let y = b.call("aten::mm.out", &[&x, &weight]);
    let inputs = std::mem::take(&mut b.inputs);
    let file = finish(b, y);
    let program = Program::parse(file.bytes()).unwrap();
    let builder = Model::builder(&program, &rushlight::registry());
    let mut model = builder.clone().memory_limit(1 << 19).build().unwrap();
    assert_eq!(model.optimizer_error().map(|error| error.error().kind()), Some(ErrorKind::Memory));
    let expected = run(&mut builder.optimize(false).build().unwrap(), &inputs).unwrap();
    assert!(run(&mut model, &inputs).unwrap()[0].bytes() == expected[0].bytes());
}

#[test]
fn a_registry_of_only_the_programs_own_operators_is_enough() {
    let fixture = Fixture::named("digits");
    fixture.with_program(|program| {
        let operators: Vec<_> = program.method("forward").unwrap().operators().map(|(name, _)| name).collect();
        let is_used = |kernel: &&rushlight::Kernel| operators.contains(&kernel.name().split('.').next().unwrap());
        let table: Vec<_> = rushlight::KERNELS.iter().filter(is_used).copied().collect();
        let mut registry = rushlight::Registry::new();
        registry.add_table(&table).unwrap();
        let mut model = Model::builder(&program, &registry).build().unwrap();
        assert!(model.optimizer_error().is_none());
        gives_every_sample(&fixture, &mut model);
    });
}

#[test]
fn a_large_input_is_read_in_place_unless_it_is_viewed_or_returned() {
    let mut b = Builder::new(0, &[1]);
    let [read, viewed, returned] = [(); 3].map(|()| b.input(&[LENGTH, 512, 512], signed));
    let small = b.input(&[512], signed);
    let flat = b.reshape(viewed, vec![512 * 512]);
    let results = [b.call("aten::add.out", &[&read, &small, &1i64]), b.call("aten::neg.out", &[&flat]), returned];
    b.method.outputs.extend(results.map(|result| result.0));
    let file = reference::file(&b.method);
    let program = Program::parse(file.bytes()).unwrap();
    let [mut optimised, mut plain] = [true, false]
        .map(|optimize| Model::builder(&program, &rushlight::registry()).optimize(optimize).build().unwrap());

    let method = rushlight::internal::executed_program(&optimised).method("forward").unwrap();
    assert_eq!(method.inputs().map(|input| input.is_unplanned()).collect::<Vec<_>>(), [true, false, false, false]);
    let inputs: Vec<_> = b.inputs.iter().map(OwnedTensor::as_tensor).collect();
    for (got, want) in optimised.run(&inputs).unwrap().iter().zip(plain.run(&inputs).unwrap()) {
        assert!(got.tensor().unwrap().bytes() == want.tensor().unwrap().bytes());
    }
}
