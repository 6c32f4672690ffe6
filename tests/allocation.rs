//! Calling operators, and loading and running programs, allocate nothing.

#![allow(unsafe_code)]

#[allow(dead_code)]
#[path = "programs/fixtures.rs"]
mod fixtures;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fixtures::{Fixture, Memory, laid_out_for};
use rushlight::{Context, OwnedTensor, Program, Tensor, TensorMut, ThreadPool, Value};

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps `GlobalAlloc`'s contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations that any thread makes while `work` runs.
fn allocations_in(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Relaxed);
    work();
    ALLOCATIONS.load(Relaxed) - before
}

const ROWS: usize = 600;

/// The nine core operators by name, on inputs large enough for threads, and a call that fails.
fn core_operators(context: &mut Context<'_>, values: &[f32], ones: &[i64], floats: &mut [f32], ints: &mut [i64]) {
    let registry = rushlight::registry();
    let (input, ones) = (&Tensor::new(values, &[ROWS, ROWS]).unwrap(), &Tensor::new(ones, &[ROWS]).unwrap());
    let (floats, ints) = (&mut TensorMut::bounded(floats), &mut TensorMut::bounded(ints));
    let mut call = |name, args: &mut [Value<'_, '_>]| registry.call(name, context, args);
    let (x, ones) = (|| Value::Tensor(input), || Value::Tensor(ones));
    let zero = || Value::Int(0);
    let rows = ROWS as i64;
    let outcomes = [
        call("aten::repeat.out", &mut [x(), Value::Ints(&[2, 1]), floats.into()]),
        call("aten::repeat_interleave.Tensor_out", &mut [ones(), Value::None, ints.into()]),
        call("rushlight::repeat_interleave.self_Tensor_out", &mut [x(), ones(), zero(), Value::None, floats.into()]),
        call("rushlight::repeat_interleave.self_int_out", &mut [x(), 2.into(), zero(), Value::None, floats.into()]),
        call("rushlight::repeat_interleave_backward.out", &mut [x(), ones(), zero(), rows.into(), floats.into()]),
        call("aten::index_select.out", &mut [x(), zero(), ones(), floats.into()]),
        call("aten::nonzero.out", &mut [x(), ints.into()]),
        call("aten::nonzero_static.out", &mut [x(), rows.into(), zero(), ints.into()]),
        call("aten::mode.values", &mut [x(), 1.into(), false.into(), floats.into(), ints.into()]),
    ];
    assert_eq!(outcomes, [Ok(()); 9]);
    assert!(call("aten::nonzero.out", &mut [x(), floats.into()]).is_err());
}

/// The allocations made from the file's bytes to the first sample's result.
fn program(fixture: &Fixture) -> usize {
    let (name, inputs) = fixture.first_call();
    let data = fixture.ptd.as_ref().map(OwnedTensor::bytes);
    let memory = fixture.with_program(|program| Memory::exactly(&program.method(name)?, &rushlight::registry()));
    let Memory { arena, slots, scratch, unplanned } = &mut memory.unwrap();
    let inputs = fixture.with_program(|program| laid_out_for(&program.method(name).unwrap(), &inputs));
    let inputs: Vec<_> = inputs.iter().map(OwnedTensor::as_tensor).collect();
    let inputs: Vec<_> = inputs.iter().map(Value::Tensor).collect();
    let mut unplanned: Vec<_> = unplanned.iter_mut().map(OwnedTensor::as_tensor_mut).collect();
    allocations_in(|| {
        let program = Program::parse(fixture.pte.bytes()).unwrap().with_data(data.as_slice()).unwrap();
        let mut executor =
            program.method(name).unwrap().load(&rushlight::registry(), arena.bytes_mut(), slots).unwrap();
        executor.run(&mut Context::new().with_scratch(scratch), &inputs, &mut unplanned).unwrap();
    })
}

/// One test, since the count is shared by all threads.
#[test]
fn nothing_allocates() {
    assert_eq!(allocations_in(|| drop(std::hint::black_box(Box::new(0)))), 1);

    Fixture::with_bounded_scratch().for_each(|fixture| assert_eq!(program(&fixture), 0, "{}", fixture.name));

    let values: Vec<f32> = (0..ROWS * ROWS).map(|at| ((at % 91).pow(2) % 91) as f32).collect();
    let (ones, mut scratch) = (vec![1; ROWS], vec![0; 1 << 20]);
    let (mut floats, mut ints) = (vec![0.0; 2 * values.len()], vec![0; 2 * values.len()]);
    let mut calls = |context: Context<'_>| {
        allocations_in(|| {
            core_operators(&mut context.with_scratch(&mut scratch), &values, &ones, &mut floats, &mut ints)
        })
    };
    assert_eq!(calls(Context::new()), 0);

    let pool = ThreadPool::new(2).unwrap();
    // A pool's threads allocate as they start, whenever that is, so any one clean round proves the point.
    assert!((0..20).any(|_| calls(Context::new().with_parallel(&pool)) == 0));
}
