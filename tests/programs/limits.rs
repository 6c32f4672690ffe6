//! Programs that are just within each limit, and just past it.

use rushlight::internal::prelude::*;
use rushlight::{ErrorKind, Program, Result};

use crate::random::pte::{Field, File, Table, indices, table, text, variant, vector};

/// The fields of a method, by their position in the schema.
type Fields = Vec<(u16, Field)>;

/// A program with `copies` of one method, and with `padding` bytes that nothing reads.
fn program(copies: usize, padding: usize, method: impl Fn(&mut File<'_>) -> Fields) -> Vec<u8> {
    let file = &mut File::new();
    vector(file, &vec![0u8; padding]);
    let fields = method(file);
    let plan = table(file, &fields);
    let fields = [(1, vector(file, &vec![plan; copies]))];
    let root = table(file, &fields);
    file.finish(root, Some("ET12"));
    file.finished_data().to_vec()
}

fn check(file: &[u8]) -> Result<()> {
    Program::parse(file)?.methods().try_for_each(|method| method.map(drop))
}

fn assert_refused(outcome: Result<()>, complaint: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(complaint), "{error}");
}

fn assert_limit(most: usize, things: &str, write: impl Fn(usize) -> Vec<u8>) {
    check(&write(most)).unwrap();
    assert_refused(check(&write(most + 1)), &format!("at most {most} {things}"));
}

fn assert_method_limit(most: usize, things: &str, method: impl Fn(&mut File<'_>, usize) -> Fields) {
    assert_limit(most, things, |count| program(1, 0, |file| method(file, count)));
}

fn nones(file: &mut File<'_>, count: usize) -> (u16, Field) {
    let none = variant(file, 1, &[]);
    (2, vector(file, &vec![none; count]))
}

fn chain(file: &mut File<'_>, instructions: &[Table]) -> (u16, Field) {
    let fields = [(2, vector(file, instructions))];
    let chain = table(file, &fields);
    (5, vector(file, &[chain]))
}

fn operators(file: &mut File<'_>, count: usize) -> (u16, Field) {
    let operator = table(file, &[]);
    (6, vector(file, &vec![operator; count]))
}

#[test]
fn values_are_limited() {
    assert_method_limit(1 << 22, "values", |file, count| vec![nones(file, count)]);
}

#[test]
fn instructions_are_limited() {
    assert_method_limit(1 << 20, "instructions", |file, count| {
        let free = variant(file, 5, &[]);
        vec![chain(file, &vec![free; count])]
    });
}

#[test]
fn the_other_parts_of_a_program_are_limited() {
    assert_limit(4096, "methods", |count| program(count, 0, |_| Vec::new()));
    assert_method_limit(1024, "bytes", |file, len| vec![(0, text(file, &"m".repeat(len)))]);
    assert_method_limit(4096, "operators", |file, count| vec![operators(file, count)]);
    assert_method_limit(64, "arenas", |file, count| vec![(8, vector(file, &vec![0i64; 1 + count]))]);
    for (field, things) in [(3, "inputs"), (4, "outputs")] {
        assert_method_limit(1 << 16, things, |file, count| {
            vec![nones(file, 1), (field, indices(file, &vec![0; count]))]
        });
    }
    // The lists of integers, floats, bools, tensors and optional tensors.
    for kind in 7..=11 {
        assert_method_limit(1 << 16, "items", |file, count| {
            let fields = [(0, vector(file, &vec![0i64; count]))];
            let list = variant(file, kind, &fields);
            vec![(2, vector(file, &[list]))]
        });
    }
}

#[test]
fn a_small_file_may_not_describe_a_huge_program() {
    // A thousand calls that are one table, with a thousand arguments.
    let calls = |file: &mut File<'_>| {
        let fields = [(1, indices(file, &[0; 1000]))];
        let call = variant(file, 1, &fields);
        vec![nones(file, 1), operators(file, 1), chain(file, &[call; 1000])]
    };
    let strings = |file: &mut File<'_>| {
        let fields = [(0, text(file, &"s".repeat(1000)))];
        let string = variant(file, 6, &fields);
        vec![(2, vector(file, &[string; 1000]))]
    };
    let methods = |file: &mut File<'_>| vec![nones(file, 500)];
    for (copies, method) in [(1, &calls as &dyn Fn(&mut File<'_>) -> Fields), (1, &strings), (1000, &methods)] {
        check(&program(copies, 250_000, method)).unwrap();
        assert_refused(check(&program(copies, 240_000, method)), "at most 4 items for each of its bytes");
    }
}

/// Each weight has no elements, and a shape that tells it from the others.
fn shape(file: &mut File<'_>, weight: usize) -> [Field; 3] {
    [Field::Byte(6), indices(file, &[0, weight]), vector(file, &[0u8, 1])]
}

fn data_file(weights: impl Iterator<Item = usize>) -> Vec<u8> {
    let file = &mut File::new();
    let entry = |weight: usize| {
        let fields: Fields = (0..).zip(shape(file, weight)).collect();
        let fields = [(2, Field::Offset(table(file, &fields).value())), (0, text(file, &weight.to_string()))];
        table(file, &fields)
    };
    let entries = weights.map(entry).collect::<Vec<_>>();
    let segment = table(file, &[]);
    let fields = [(1, vector(file, &[segment])), (2, vector(file, &entries))];
    let root = table(file, &fields);
    file.finish(root, Some("FT01"));
    file.finished_data().to_vec()
}

fn external_weight(file: &mut File<'_>, name: &str, weight: usize) -> Table {
    let fields = [(1, text(file, name)), (2, Field::Byte(1))];
    let mut fields = vec![(9, Field::Offset(table(file, &fields).value()))];
    fields.extend([0, 2, 3].into_iter().zip(shape(file, weight)));
    variant(file, 5, &fields)
}

#[test]
fn a_weights_name_is_limited() {
    assert_method_limit(1024, "bytes", |file, len| {
        let weight = external_weight(file, &"w".repeat(len), 0);
        vec![(2, vector(file, &[weight]))]
    });
}

/// How many of the first `count` weights the data files lack.
fn lacking(count: usize, data: &[&[u8]]) -> Result<usize> {
    let file = program(1, 0, |file| {
        let tensors: Vec<_> = (0..count).map(|weight| external_weight(file, &weight.to_string(), weight)).collect();
        vec![(2, vector(file, &tensors))]
    });
    let mut missing = 0;
    Program::parse(&file)?.with_data(data)?.method("")?.missing(&rushlight::registry(), |_| missing += 1);
    Ok(missing)
}

#[test]
fn weights_are_found_in_any_file_and_order() {
    let mut shuffled: Vec<_> = (0..300).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut shuffled);
    let [some, others] = [&shuffled[..101], &shuffled[101..]].map(|weights| data_file(weights.iter().copied()));
    assert_eq!(lacking(300, &[&some, &data_file(0..0), &others]).unwrap(), 0);
    assert_eq!(lacking(300, &[&others]).unwrap(), 101);
    // Reading one file through for each weight of the other would be past the limit.
    let [even, odd] = [data_file((0..40_000).step_by(2)), data_file((1..40_000).step_by(2).rev())];
    assert_eq!(lacking(40_000, &[&even, &odd]).unwrap(), 0);
}

#[test]
#[ignore = "takes a minute unless built for release"]
fn the_search_for_weights_is_limited() {
    let strangers = data_file(10_000..18_193);
    assert_eq!(lacking(4096, &[&strangers]).unwrap(), 4096);
    assert_refused(lacking(4097, &[&strangers]).map(drop), "at most 33554432 names");
}
