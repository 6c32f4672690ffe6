//! Kernels written in C.

use core::ffi::{CStr, c_char, c_void};
use core::mem::{MaybeUninit, offset_of};
use core::ptr;

use rushlight::internal::Pool;
use rushlight::internal::prelude::*;
use rushlight::{Context, Error, Kernel, Param, ParamType, Result, Schema, ScratchSize, Tensor, TensorMut, Value};

use crate::claims::Claim;
use crate::error::{RUSHLIGHT_OK, kind_of, rushlight_status};
use crate::param::{RUSHLIGHT_NAME_BYTES, rushlight_param};
use crate::pointer::{self, Growable, Versioned};
use crate::tensor::{RUSHLIGHT_TENSOR_BOUNDED, rushlight_tensor};
use crate::value::{RUSHLIGHT_VALUE_TENSORS, rushlight_payload, rushlight_value};

/// A call's arguments are described on the stack, which these bound.
const MOST_PARAMS: usize = 32;
const MOST_TENSORS: usize = 16;

/// What your kernel is called with.
#[repr(C)]
pub struct rushlight_kernel_call {
    /// The library's `sizeof` this struct.
    pub struct_size: usize,
    /// The kernel's `user`.
    pub user: *mut c_void,
    /// A value for each parameter, of the kind that it takes. An output has `capacity` bytes to write, and you set its
    /// `rank` and `shape`. In `check`, set its `dtype` too; `data` may be NULL there. They last until the step returns.
    pub args: *const rushlight_value,
    /// How many there are.
    pub arg_count: usize,
    /// Working memory for `run`, at any alignment.
    pub scratch: *mut c_void,
    /// Its size. `check` finds 0 here, and sets what `run` will need.
    pub scratch_bytes: usize,
    /// On failure, you may point this to a string that lasts as long as the registry.
    pub message: *const c_char,
}

/// A step of your kernel. It must not throw, `longjmp` out, or use the method or the context that called it.
pub type rushlight_kernel_step = Option<unsafe extern "C" fn(call: *mut rushlight_kernel_call) -> rushlight_status>;

/// A kernel of your own, with at most 32 parameters. A call may pass it at most 16 tensors.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_kernel {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// Such as `my_ops::scale.out`. It must last as long as the registry.
    pub name: *const c_char,
    /// An array, which must last as long as the registry.
    pub params: *const rushlight_param,
    /// Its length.
    pub param_count: usize,
    /// Describes the outputs and the scratch, reading no data. It comes before `run`, and answers for requirements.
    /// If it is NULL, `run` must check that the result fits.
    pub check: rushlight_kernel_step,
    /// Writes the outputs.
    pub run: rushlight_kernel_step,
    /// Passed to both.
    pub user: *mut c_void,
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_kernel {}

/// A kernel is a plain function, which learns only the schema that it is called under. So the rest is kept beside that.
pub(crate) struct Definition {
    schema: Schema,
    kernel: rushlight_kernel,
}

impl rushlight_kernel {
    /// # Safety
    /// While the result is used, `name` is a C string and `params` has `param_count` structs of one size, and nothing
    /// changes them. `pool` is within `registry`.
    pub(crate) unsafe fn define(self, pool: &mut Pool<'static>, registry: Claim) -> Result<&'static Kernel> {
        // SAFETY: the name is a C string that outlives the kernel.
        let name = unsafe { pointer::text("name", self.name) }?;
        registry.require_apart(&[Claim::of_text("name", name)])?;
        if name.is_empty() || name.len() >= RUSHLIGHT_NAME_BYTES {
            return Err(Error::invalid("name", "must have 1 to {} bytes").with(RUSHLIGHT_NAME_BYTES - 1));
        }
        if self.run.is_none() {
            return Err(Error::invalid("run", "is null"));
        }
        if !(1..=MOST_PARAMS).contains(&self.param_count) {
            return Err(Error::invalid("param_count", "is {}, but must be 1 to {}")
                .with(self.param_count)
                .with(MOST_PARAMS));
        }
        // All are checked first, so that a refusal uses none of the pool.
        // SAFETY: the array has `param_count` structs, and outlives the kernel.
        let params = || (0..self.param_count).map(|index| unsafe { self.param(index, registry) });
        params().try_for_each(|param| param.map(drop))?;
        let schema = Schema::new(name, pool.collect(params())?);
        let definition = &*pool.put(Definition { schema, kernel: self })?;
        ptr::from_ref(definition).expose_provenance();
        let kernel = Kernel::new(&definition.schema, run);
        Ok(pool.put(if self.check.is_some() { kernel.with_check(check) } else { kernel })?)
    }

    /// # Safety
    /// `params` has more than `index` structs, each of the size that the first states, and they outlive the result.
    unsafe fn param(&self, index: usize, registry: Claim) -> Result<Param> {
        // SAFETY: the struct at `index` is that many times the first one's size into the array, and is only read.
        let param = unsafe {
            let size = Versioned::new("params", self.params)?.size();
            Versioned::new("params", self.params.byte_add(index * size))?
        };
        registry.require_apart(&[Claim::reading("params", param.memory())])?;
        // SAFETY: every version of the struct has its `name`, which the caller keeps unchanged.
        let name = unsafe {
            param.memory().byte_add(offset_of!(rushlight_param, name)).cast::<[u8; RUSHLIGHT_NAME_BYTES]>().as_ref()
        };
        let name = CStr::from_bytes_until_nul(name).map_or(&name[..], CStr::to_bytes);
        param.get().named(pointer::utf8("params", name)?)
    }
}

fn check(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
    let kernel = kernel_of(context);
    invoke(kernel.check, kernel.user, context.operator(), &mut [], args).map(ScratchSize::exactly)
}

fn run(context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
    let kernel = kernel_of(context);
    invoke(kernel.run, kernel.user, context.operator(), context.scratch_mut(), args).map(drop)
}

fn kernel_of(context: &Context<'_>) -> rushlight_kernel {
    let address = ptr::from_ref(context.operator()).addr() - offset_of!(Definition, schema);
    // SAFETY: `check` and `run` are only ever paired with the schema of a definition, whose provenance is exposed.
    unsafe { (*ptr::with_exposed_provenance::<Definition>(address)).kernel }
}

/// Calls `step`, gives the outputs the shapes that it set, and returns its `scratch_bytes`.
fn invoke(
    step: rushlight_kernel_step,
    user: *mut c_void,
    schema: &Schema,
    scratch: &mut [u8],
    args: &mut [Value<'_, '_>],
) -> Result<usize> {
    let Some(step) = step else { return Ok(0) };
    const TENSOR: usize = Pool::bytes_for::<rushlight_tensor>(1) + Pool::bytes_for::<*mut rushlight_tensor>(1);
    const BYTES: usize = Pool::SLACK + Pool::bytes_for::<rushlight_value>(MOST_PARAMS) + MOST_TENSORS * TENSOR;
    let tensors: usize = args.iter().map(tensor_count).sum();
    if tensors > MOST_TENSORS {
        return Err(Error::invalid("", "was given {} tensors, but a C kernel takes {}")
            .with(tensors)
            .with(MOST_TENSORS));
    }
    let mut stack = [MaybeUninit::uninit(); BYTES];
    let pool = &mut Pool::new(&mut stack);
    let values = pool.fill(args.len(), || rushlight_value::NONE)?;
    for ((value, param), arg) in values.iter_mut().zip(schema.params()).zip(&mut *args) {
        *value = match (param.kind(), arg) {
            // An integer is admitted for these, but the kernel is promised the parameter's own kind.
            (ParamType::Float, &mut Value::Int(number)) => rushlight_value::of_plain(&Value::Float(number as f64)),
            (ParamType::Ints, Value::Int(item)) => rushlight_value::of_plain(&Value::Ints(core::slice::from_ref(item))),
            (_, arg) => describe(arg, pool)?,
        };
    }

    let mut call = rushlight_kernel_call {
        struct_size: size_of::<rushlight_kernel_call>(),
        user,
        args: values.as_ptr(),
        arg_count: values.len(),
        scratch: scratch.as_mut_ptr().cast(),
        scratch_bytes: scratch.len(),
        message: ptr::null(),
    };
    // SAFETY: the values, tensors and scratch of `call` are borrowed until the step returns. The header has it write
    // only the scratch and the outputs, within their capacity, and not unwind.
    let status = unsafe { step(&mut call) };
    if status != RUSHLIGHT_OK {
        // SAFETY: the header has `message` be null, or a C string that lasts as long as the registry.
        return Err(Error::new(kind_of(status), "", unsafe { pointer::text("", call.message) }.unwrap_or("failed")));
    }
    for (value, arg) in values.iter().zip(args) {
        let outs = match arg {
            Value::Out(out) => core::slice::from_mut(*out),
            Value::Outs(outs) => outs,
            _ => continue,
        };
        // SAFETY: `describe` made this value, whose tensors are in the pool.
        for (&described, out) in unsafe { value.tensors("") }?.iter().zip(outs) {
            // SAFETY: `output` put this tensor in the pool, which is alive, and any bytes that the step left are one.
            let meta = rushlight_tensor { dim_order: Default::default(), ..unsafe { *described } }.meta();
            let meta = meta.map_err(|error| error.in_argument(out.name()))?;
            out.prepare(meta.dtype(), meta.shape())?;
        }
    }
    Ok(call.scratch_bytes)
}

fn tensor_count(arg: &Value<'_, '_>) -> usize {
    match arg {
        Value::Tensors(list) => list.len(),
        Value::OptionalTensors(list) => list.len(),
        Value::Outs(list) => list.len(),
        single => single.meta().is_some().into(),
    }
}

type Described = Result<*mut rushlight_tensor>;

fn describe(arg: &mut Value<'_, '_>, pool: &mut Pool<'_>) -> Result<rushlight_value> {
    let pointers = pool.fill(if is_list(arg) { tensor_count(arg) } else { 0 }, ptr::null_mut)?;
    let mut slots = pointers.iter_mut();
    let mut push = |tensor: Described| tensor.map(|tensor| slots.next().into_iter().for_each(|slot| *slot = tensor));
    match arg {
        Value::Tensor(tensor) => return input(tensor, pool).map(rushlight_value::of_tensor),
        Value::Out(out) => return output(out, pool).map(rushlight_value::of_tensor),
        Value::Tensors(list) => list.iter().try_for_each(|each| push(input(each, pool)))?,
        Value::Outs(list) => list.iter_mut().try_for_each(|each| push(output(each, pool)))?,
        Value::OptionalTensors(list) => list
            .iter()
            .try_for_each(|each| push(each.as_ref().map_or(Ok(ptr::null_mut()), |each| input(each, pool))))?,
        plain => return Ok(rushlight_value::of_plain(plain)),
    }
    Ok(rushlight_value::new(RUSHLIGHT_VALUE_TENSORS, rushlight_payload { tensors: pointers.as_ptr() }, pointers.len()))
}

fn is_list(arg: &Value<'_, '_>) -> bool {
    matches!(arg, Value::Tensors(_) | Value::OptionalTensors(_) | Value::Outs(_))
}

fn input(tensor: &Tensor<'_>, pool: &mut Pool<'_>) -> Described {
    let described = over(rushlight_tensor::of(tensor), ptr::from_ref(tensor.bytes()).cast_mut());
    Ok(pool.put(described)?)
}

fn output(out: &mut TensorMut<'_>, pool: &mut Pool<'_>) -> Described {
    let described = rushlight_tensor { flags: RUSHLIGHT_TENSOR_BOUNDED, ..rushlight_tensor::of(out) };
    Ok(pool.put(over(described, out.room_mut()))?)
}

fn over(tensor: rushlight_tensor, bytes: *mut [u8]) -> rushlight_tensor {
    rushlight_tensor {
        data: if bytes.is_empty() { ptr::null_mut() } else { bytes.cast() },
        capacity: bytes.len(),
        ..tensor
    }
}
