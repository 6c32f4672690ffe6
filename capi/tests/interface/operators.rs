//! Listing, asking and calling.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use rushlight::{DType, DTypeSet};
use rushlight_c::*;

use crate::caller::*;

#[test]
fn every_operator_is_listed_found_and_described() {
    let listed = (0..).map(|index| unsafe { rushlight_operator_at(null(), index) }).take_while(|op| !op.is_null());
    let mut on_cpu = rushlight::KERNELS.iter();
    for op in listed {
        let (mut info, mut found): (rushlight_operator_info, _) = (blank(), null());
        attempt(|error| unsafe { rushlight_operator_describe(op, &mut info, error) }).unwrap();
        attempt(|error| unsafe { rushlight_operator_find(null(), info.name.as_ptr(), info.device, &mut found, error) })
            .unwrap();
        assert_eq!(found, op);
        let Some(kernel) = on_cpu.next() else { continue };
        assert_eq!(unsafe { CStr::from_ptr(info.name.as_ptr()) }.to_str(), Ok(kernel.name()));
        assert_eq!(info.dtypes.count_ones() as usize, kernel.dtypes().iter().count());
        assert_eq!(info.param_count, kernel.schema().params().len());
        for (index, expected) in kernel.schema().params().iter().enumerate() {
            let mut param: rushlight_param = blank();
            attempt(|error| unsafe { rushlight_operator_param(op, index, &mut param, error) }).unwrap();
            assert_eq!(unsafe { CStr::from_ptr(param.name.as_ptr()) }.to_str(), Ok(expected.name()));
            assert!(param.kind >= 0 && param.role >= 0, "{} has no code for {expected:?}", kernel.name());
        }
        assert!(
            attempt(|error| unsafe { rushlight_operator_param(op, info.param_count, &mut blank(), error) }).is_err()
        );
    }
    assert!(on_cpu.next().is_none());
}

#[test]
fn dtypes_have_pytorchs_numbers() {
    let codes = [
        RUSHLIGHT_DTYPE_BOOL,
        RUSHLIGHT_DTYPE_UINT8,
        RUSHLIGHT_DTYPE_INT8,
        RUSHLIGHT_DTYPE_INT16,
        RUSHLIGHT_DTYPE_INT32,
        RUSHLIGHT_DTYPE_INT64,
        RUSHLIGHT_DTYPE_FLOAT16,
        RUSHLIGHT_DTYPE_BFLOAT16,
        RUSHLIGHT_DTYPE_FLOAT32,
        RUSHLIGHT_DTYPE_FLOAT64,
        RUSHLIGHT_DTYPE_COMPLEX32,
        RUSHLIGHT_DTYPE_COMPLEX64,
        RUSHLIGHT_DTYPE_COMPLEX128,
        RUSHLIGHT_DTYPE_UINT16,
    ];
    assert!(codes.iter().map(|&code| DType::from_scalar_type(code.into()).unwrap()).eq(DTypeSet::ALL.iter()));
    assert_eq!([RUSHLIGHT_DTYPE_BFLOAT16, RUSHLIGHT_DTYPE_INFER].map(|code| rushlight_dtype_size(code)), [2, 0]);
}

#[test]
fn requirements_infer_an_output_and_a_capacity_error_counts_it() {
    let (nonzero, data) = (Operator::named(c"aten::nonzero.out"), &mut [0.0, 2.5, 0.0, -1.0]);
    let (mut input, mut out) = (floats(&mut [], &[2, 2]), bounded::<u8>(RUSHLIGHT_DTYPE_INFER, &mut []));
    let needs = nonzero.ask(null(), &mut [arg(&mut input), arg(&mut out)]).unwrap();
    assert_eq!((out.dtype, shape(&out)), (RUSHLIGHT_DTYPE_INT64, &[4, 2][..]));
    assert_eq!(needs.flags, RUSHLIGHT_REQUIREMENTS_DEPEND_ON_DATA);

    input = floats(data, &[2, 2]);
    let short = nonzero.call(&mut [arg(&mut input), arg(&mut out)]).unwrap_err();
    assert_eq!((short.status, short.needed, shape(&out)), (RUSHLIGHT_ERROR_CAPACITY, 4, &[4, 2][..]));
    let rows = &mut [9i64; 4];
    out = bounded(RUSHLIGHT_DTYPE_INT64, rows);
    nonzero.call(&mut [arg(&mut input), arg(&mut out)]).unwrap();
    assert_eq!((shape(&out), *rows), (&[2, 2][..], [0, 1, 1, 1]));
}

#[test]
fn a_refused_dim_order_is_staged_on_request_in_exactly_the_scratch_stated() {
    let (repeat, data, result) = (Operator::named(c"aten::repeat.out"), &mut [1., 3., 2., 4.], &mut [0.; 8]);
    for flags in [0, RUSHLIGHT_TENSOR_BOUNDED] {
        result.fill(0.0);
        let mut input = rushlight_tensor { dim_order: padded(&[1, 0]), ..floats(data, &[2, 2]) };
        let mut out = rushlight_tensor { dim_order: padded(&[1, 0]), flags, ..floats(result, &[2, 4]) };
        let args = &mut [arg(&mut input), ints(&[1, 2]), arg(&mut out)];
        assert_eq!(repeat.call(args).unwrap_err().status, RUSHLIGHT_ERROR_DIM_ORDER);

        let context = &mut with_scratch(&mut [], RUSHLIGHT_CONTEXT_ANY_DIM_ORDER);
        let needed = repeat.ask(context, args).unwrap().minimum_scratch;
        let short = repeat.call_in(context, args).unwrap_err();
        assert_eq!((short.status, short.needed), (RUSHLIGHT_ERROR_MEMORY, needed));
        let scratch = &mut vec![0; needed + 1];
        repeat.call_in(&mut with_scratch(&mut scratch[1..], RUSHLIGHT_CONTEXT_ANY_DIM_ORDER), args).unwrap();
        assert_eq!((*result, &out.dim_order[..2]), ([1., 3., 2., 4., 1., 3., 2., 4.], &[1, 0][..]));
    }
}

#[test]
fn long_lists_are_described_in_the_scratch() {
    const COUNT: usize = 300;
    let (whole, parts): (&mut Vec<_>, _) = (&mut (0..COUNT).map(|i| i as f32).collect(), &mut [0.0; COUNT]);
    let mut input = floats(whole, &[COUNT]);
    let mut outs: Vec<_> = parts.chunks_mut(1).rev().map(|part| bounded(RUSHLIGHT_DTYPE_FLOAT32, part)).collect();
    let outs: Vec<_> = outs.iter_mut().map(std::ptr::from_mut).collect();
    let (split, args) =
        (Operator::named(c"aten::split_copy.Tensor_out"), &mut [arg(&mut input), int(1), int(0), list(&outs)]);

    let scratch = &mut vec![0; split.ask(null(), args).err().unwrap().needed];
    let context = &mut with_scratch(scratch, 0);
    assert_eq!(split.ask(context, args).unwrap().minimum_scratch, scratch.len());
    split.call_in(context, args).unwrap();
    assert!(parts.iter().rev().eq(whole.iter()));
}

#[test]
fn only_a_list_outgrows_the_stack() {
    for kernel in rushlight::KERNELS {
        let params = kernel.schema().params();
        let tensors = params.iter().filter(|param| param.kind() == rushlight::ParamType::Tensor).count();
        assert!(params.len() <= 20 && tensors <= 11, "{kernel:?}");
    }
}

#[test]
fn optional_tensors_may_be_null() {
    let (data, columns, result) = (&mut [1., 2., 3., 4.], &mut [1i64], &mut [0.; 2]);
    let (mut input, mut index) = (floats(data, &[2, 2]), tensor(RUSHLIGHT_DTYPE_INT64, columns, &[1]));
    let (indices, mut out) = ([null_mut(), &raw mut index], floats(result, &[2, 1]));
    let (op, args) =
        (Operator::named(c"aten::index.Tensor_out"), &mut [arg(&mut input), list(&indices), arg(&mut out)]);
    let scratch = &mut vec![0; op.ask(null(), args).unwrap().minimum_scratch];
    op.call_in(&mut with_scratch(scratch, 0), args).unwrap();
    assert_eq!(*result, [2., 4.]);
}

#[test]
fn a_returned_number_overwrites_its_value() {
    let args = &mut [int(7), int(2), NONE];
    Operator::named(c"executorch_prim::truediv.Scalar").call(args).unwrap();
    assert_eq!((args[2].kind, unsafe { args[2].r#as.real }), (RUSHLIGHT_VALUE_FLOAT, 3.5));
}

#[test]
fn the_context_carries_the_random_sequence() {
    let draw = |context: &mut rushlight_context| {
        let mut data = [0.0; 4];
        let args = &mut [ints(&[4]), NONE];
        let mut out = floats(&mut data, &[4]);
        args[1] = arg(&mut out);
        Operator::named(c"aten::rand.out").call_in(context, args).unwrap();
        data
    };
    let context = &mut rushlight_context { seed: 5, ..blank() };
    let (first, second) = (draw(context), draw(context));
    assert_ne!(first, second);
    assert_eq!(first, draw(&mut rushlight_context { seed: 5, ..blank() }));
}

#[test]
fn work_is_shared_with_the_callers_threads_or_ours() {
    unsafe extern "C" fn in_turn(
        calls: *mut std::ffi::c_void,
        workers: usize,
        work: rushlight_work,
        job: *mut std::ffi::c_void,
    ) {
        unsafe {
            *calls.cast::<usize>() += 1;
            (0..workers).for_each(|_| work(job));
        }
    }
    const LEN: usize = 1 << 18;
    let (mut calls, mut pool) = (0usize, null_mut());
    let own = rushlight_parallel { threads: 3, run: Some(in_turn), user: (&raw mut calls).cast(), ..blank() };
    attempt(|error| unsafe { rushlight_thread_pool_create(2, &mut pool, error) }).unwrap();
    for parallel in [&raw const own, pool] {
        let (data, result) = (&mut vec![2.0; LEN], &mut vec![0.0; LEN]);
        let (mut input, mut out) = (floats(data, &[LEN]), floats(result, &[LEN]));
        let context = &mut rushlight_context { parallel, ..blank() };
        Operator::named(c"aten::neg.out").call_in(context, &mut [arg(&mut input), arg(&mut out)]).unwrap();
        assert!(result.iter().all(|&value| value == -2.0));
    }
    unsafe { rushlight_thread_pool_destroy(pool) };
    assert_eq!(calls, 1);
}
