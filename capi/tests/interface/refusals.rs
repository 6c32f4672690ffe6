//! Mistakes are errors with a message, and change nothing.

use std::ptr::{null, null_mut};

use rushlight_c::*;

use crate::caller::*;

/// A sound call of `repeat`, for a case to spoil.
struct Call {
    input: rushlight_tensor,
    out: rushlight_tensor,
    context: rushlight_context,
    repeats: rushlight_value,
    op: Operator,
}

#[test]
fn a_spoilt_call_is_refused_with_its_reason() {
    type Case = (fn(&mut Call), &'static str);
    let cases: &[Case] = &[
        (|call| call.op = Operator(null()), "`op` is null"),
        (|call| call.input.data = null_mut(), "`self` has null for its data"),
        (|call| call.out.data = null_mut(), "`out` has null for its data"),
        (|call| call.input.data = call.input.data.wrapping_byte_add(1), "`self` float32 data must be aligned to 4"),
        (|call| call.out.data = call.out.data.wrapping_byte_add(2), "`out` float32 data must be aligned to 4"),
        (|call| call.input.dtype = 12, "`self` has the unknown dtype 12"),
        (|call| call.out.dtype = RUSHLIGHT_DTYPE_INFER, "`out` has the unknown dtype -1"),
        (|call| call.input.device = 7, "`self` names the unknown device 7"),
        (|call| call.input.device = RUSHLIGHT_DEVICE_CUDA, "`self` is on cuda, but the kernel runs on cpu"),
        (|call| call.input.flags = 6, "`self` has the unknown flags 6"),
        (|call| call.input.rank = 17, "`self` has 17 dims"),
        (|call| call.input.shape[0] = usize::MAX, "`self` a tensor's size in bytes overflows"),
        (|call| call.input.dim_order[0] = 1, "`self` a dim order must name each"),
        (|call| call.input.struct_size = 0, "`self` has a `struct_size` of 0"),
        (|call| (call.input.flags, call.input.capacity) = (1, 4), "`self` has 8 bytes, but a capacity of 4"),
        (|call| (call.out.flags, call.out.capacity) = (1, usize::MAX), "which no memory holds"),
        (|call| call.out.shape[0] = 3, "`out` is static"),
        (|call| call.repeats.kind = 99, "`repeats` has the unknown kind 99"),
        (|call| call.repeats.kind = RUSHLIGHT_VALUE_FLOAT, "`repeats` must be a list of integers"),
        (|call| call.repeats.kind = RUSHLIGHT_VALUE_BOOL, "which must be 0 or 1"),
        (|call| call.repeats.kind = RUSHLIGHT_VALUE_BOOLS, "`repeats` has 2 for a bool"),
        (|call| call.repeats.count = usize::MAX, "which no memory holds"),
        (|call| call.repeats.r#as.integers = null(), "`repeats` is null"),
        (|call| call.repeats.r#as.integers = call.input.data.wrapping_byte_add(1).cast(), "`repeats` must be aligned"),
        (|call| call.repeats = arg(null_mut()), "`repeats` is null"),
        (|call| call.repeats = list(&[]), "`repeats` must be a list of integers"),
        (|call| call.input.data = call.out.data, "`out` overlaps an input"),
        (|call| call.input.data = call.out.data.wrapping_byte_add(12), "`out` overlaps an input"),
        (|call| call.out.data = call.input.data.wrapping_byte_add(4), "`out` overlaps an input"),
        (|call| call.repeats.r#as.integers = call.out.data.cast(), "`out` overlaps an input"),
        (
            |call| (call.context.scratch, call.context.scratch_bytes) = (call.input.data, 1),
            "`scratch` overlaps an input",
        ),
        (|call| (call.context.scratch, call.context.scratch_bytes) = (call.out.data, 1), "`out` overlaps other memory"),
        (|call| call.out.data = (&raw mut call.input).cast(), "`out` overlaps an input"),
        (|call| call.out.data = (&raw mut call.context).cast(), "`out` overlaps an input"),
        (
            |call| (call.context.scratch, call.context.scratch_bytes) = ((&raw mut call.out).cast(), 1),
            "`scratch` overlaps an input",
        ),
        (|call| call.context.scratch_bytes = 1, "`scratch` is null"),
        (|call| call.context.flags = 8, "`context` has the unknown flags 8"),
        (|call| call.context.struct_size = 1 << 20, "`context` has a `struct_size` of 1048576"),
    ];
    for (spoil, reason) in cases {
        let (data, result) = (&mut [1.0; 8], &mut [9.0; 8]);
        let op = Operator::named(c"aten::repeat.out");
        let mut call =
            Call { input: floats(data, &[2]), out: floats(result, &[4]), context: blank(), repeats: ints(&[2]), op };
        spoil(&mut call);
        let args = &mut [arg(&mut call.input), call.repeats, arg(&mut call.out)];
        let failure = call.op.call_in(&mut call.context, args).unwrap_err();
        assert!(failure.message.contains(reason), "{failure:?} lacks {reason:?}");
        assert_eq!((*data, *result), ([1.0; 8], [9.0; 8]), "{reason}");
    }
}

#[test]
fn inputs_may_overlap_and_an_output_may_touch_them() {
    let memory = &mut [1.0, 2.0, 0.0, 0.0];
    let (data, result) = memory.split_at_mut(2);
    let (mut input, mut out) = (floats(data, &[2]), floats(result, &[2]));
    let input = arg(&mut input);
    Operator::named(c"aten::mul.out").call(&mut [input, input, arg(&mut out)]).unwrap();
    assert_eq!(*memory, [1.0, 2.0, 1.0, 4.0]);
}

#[test]
fn outputs_may_not_overlap_each_other() {
    let (data, result) = (&mut [1.0, 2.0], &mut [0.0]);
    let (mut input, mut out) = (floats(data, &[2]), floats(result, &[1]));
    let outs = [&raw mut out; 2];
    let failure =
        Operator::named(c"aten::split_copy.Tensor_out").call(&mut [arg(&mut input), int(1), int(0), list(&outs)]);
    assert!(failure.unwrap_err().message.ends_with("`out` overlaps other memory that is written"));
}

#[test]
fn the_array_of_values_may_not_be_an_output_or_scratch() {
    let neg = Operator::named(c"aten::neg.out");
    let mut input = floats(&mut [], &[0]);
    let mut out = bounded::<f32>(RUSHLIGHT_DTYPE_FLOAT32, &mut []);
    let out = &raw mut out;
    let mut args = [arg(&mut input), arg(out)];
    let array = &raw mut args;
    let call = |context| attempt(|error| unsafe { rushlight_operator_call(neg.0, context, array.cast(), 2, error) });

    let mut context = rushlight_context { scratch: array.cast(), scratch_bytes: 8, ..blank() };
    assert!(call(&raw mut context).unwrap_err().message.ends_with("`args` overlaps other memory that is written"));
    unsafe { *out = rushlight_tensor { data: array.cast(), capacity: 8, ..*out } };
    assert!(call(null_mut()).unwrap_err().message.ends_with("`out` overlaps other memory that is written"));
}

/// A long list is described in the scratch, so this overlap must be found before that is written.
#[test]
fn scratch_that_overlaps_a_long_list_is_left_untouched() {
    let cat = Operator::named(c"aten::cat.out");
    let mut part = floats(&mut [], &[0]);
    let mut out = floats(&mut [], &[0]);
    let part = &raw mut part;
    let mut pointers = vec![part; 1 << 14];
    let mut context = rushlight_context {
        scratch: pointers.as_mut_ptr().cast(),
        scratch_bytes: size_of_val(&pointers[..]),
        ..blank()
    };
    let args = &mut [list(&pointers[..64]), int(0), arg(&mut out)];
    for failure in [cat.call_in(&mut context, args).err(), cat.ask(&context, args).err()] {
        assert!(failure.unwrap().message.ends_with("`scratch` overlaps an input"));
        assert!(pointers.iter().all(|&pointer| pointer == part));
    }
}

#[test]
fn a_name_may_not_be_in_the_message() {
    let mut buffer = [0u8; 64];
    buffer[..4].copy_from_slice(b"nope");
    let name = buffer.as_mut_ptr().cast();
    let mut error = rushlight_error { message: name, message_bytes: buffer.len(), ..blank() };
    let status = unsafe { rushlight_operator_find(null(), name, 0, &mut null(), &mut error) };
    assert_eq!(status, RUSHLIGHT_ERROR_INVALID_ARGUMENT);
    assert!(buffer.starts_with(b"`message` overlaps an input\0"));
}

#[test]
fn every_function_survives_nulls() {
    let statuses = unsafe {
        [
            rushlight_operator_find(null(), null(), 0, null_mut(), null_mut()),
            rushlight_operator_find(null(), c"aten::neg.out".as_ptr(), 0, null_mut(), null_mut()),
            rushlight_operator_describe(null(), null_mut(), null_mut()),
            rushlight_operator_param(null(), 0, null_mut(), null_mut()),
            rushlight_operator_call(Operator::named(c"aten::neg.out").0, null_mut(), null_mut(), 2, null_mut()),
            rushlight_operator_requirements(null(), null(), null_mut(), 0, null_mut(), null_mut()),
            rushlight_registry_init(null_mut(), 1 << 20, &mut null_mut(), null_mut()),
            rushlight_registry_add(null_mut(), null(), null_mut()),
            rushlight_program_method_name(null(), 0, null_mut(), 0, null_mut()),
            rushlight_program_slot_bytes(null(), null_mut(), null_mut()),
            rushlight_program_measure(null(), null_mut(), null_mut()),
            rushlight_method_load(null(), null(), null_mut(), null_mut()),
            rushlight_method_create(null(), null(), null_mut(), null_mut()),
            rushlight_method_input(null(), 0, null_mut(), null_mut(), null_mut()),
            rushlight_method_output(null(), 0, null_mut(), null_mut(), null_mut()),
            rushlight_method_requirements(null_mut(), null(), null_mut(), null_mut()),
            rushlight_method_run(null_mut(), null_mut(), null(), 0, null_mut(), 0, null_mut()),
            rushlight_method_reset(null_mut(), null_mut()),
            rushlight_thread_pool_create(1, null_mut(), null_mut()),
            rushlight_gpu_open(0, null_mut(), null_mut()),
            rushlight_gpu_open_on_stream(0, null_mut(), null_mut(), null_mut()),
            rushlight_gpu_allow_tf32(null_mut(), 1, null_mut()),
            rushlight_gpu_finish(null(), null_mut()),
        ]
    };
    assert_eq!(statuses, [RUSHLIGHT_ERROR_INVALID_ARGUMENT; 23]);
    unsafe {
        assert_eq!((rushlight_method_input_count(null()), rushlight_method_output_count(null())), (0, 0));
        rushlight_method_destroy(null_mut());
        rushlight_thread_pool_destroy(null_mut());
        rushlight_gpu_close(null_mut());
        assert_eq!(rushlight_tensor_numel(null()), 0);
    }
}

#[test]
fn a_gpu_that_cannot_be_opened_is_a_device_error_in_any_build() {
    let mut gpu = null_mut();
    let failure = attempt(|error| unsafe { rushlight_gpu_open(9999, &mut gpu, error) }).unwrap_err();
    assert_eq!((failure.status, gpu), (RUSHLIGHT_ERROR_DEVICE, null_mut()));
    assert_eq!(failure.message.contains("`cuda` feature"), !cfg!(feature = "cuda"), "{failure:?}");
}

#[test]
fn only_a_possible_shape_has_elements() {
    let numel = |tensor: rushlight_tensor| unsafe { rushlight_tensor_numel(&tensor) };
    let shapes: [&[usize]; 5] = [&[], &[2, 3], &[2, 0], &[usize::MAX, 2], &[1; 17]];
    assert_eq!(shapes.map(|shape| numel(floats(&mut [], shape))), [1, 6, 0, 0, 0]);
}

#[test]
fn a_message_is_cut_to_its_buffer() {
    assert_eq!(Operator::find(null(), c"aten::nope").err().unwrap().message, "no cpu kernel has this name: aten::nope");
    let mut buffer = *b"########";
    for (message_bytes, expected) in [(0, b"########"), (1, b"\0#######"), (7, b"no cpu\0#")] {
        let mut error = rushlight_error { message: buffer.as_mut_ptr().cast(), message_bytes, ..blank() };
        let status = unsafe { rushlight_operator_find(null(), c"nope".as_ptr(), 0, &mut null(), &mut error) };
        assert_eq!((status, &buffer), (RUSHLIGHT_ERROR_OPERATOR_MISSING, expected));
    }
}
