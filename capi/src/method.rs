//! A loaded method: its ports, and running it.

use core::iter;

use rushlight::internal::prelude::*;
use rushlight::internal::{Pool, relayout};
use rushlight::{
    Device, Error, ErrorKind, Executor, Meta, Method, Outputs, Param, ParamRole, ParamType, Port, Result, ScratchSize,
    Tensor, TensorMut, Value,
};

use crate::call::rushlight_requirements;
use crate::claims::{Claim, require_arguments_apart};
use crate::context::{Lent, rushlight_context};
use crate::error::{Message, boundary, rushlight_error, rushlight_status};
use crate::operands::{Operands, Tensors, operand_bytes};
use crate::pointer::{self, Versioned};
use crate::tensor::{RUSHLIGHT_TENSOR_BOUNDED, rushlight_tensor};
use crate::value::{RUSHLIGHT_VALUE_NONE, RUSHLIGHT_VALUE_TENSOR, RUSHLIGHT_VALUE_TENSORS, rushlight_value};

static INPUT: Param = Param::new("inputs", ParamType::Tensor).any_dim_order();
static OUTPUT: Param = Param::new("outputs", ParamType::Tensor).with_role(ParamRole::Output).any_dim_order();

/// A program's method, ready to run. Its mutable state persists from run to run.
pub struct rushlight_method {
    pub(crate) description: Method<'static>,
    pub(crate) engine: Engine,
    /// Room for a run's inputs and outputs.
    pub(crate) operands: Pool<'static>,
    /// The memory that the caller lent it, which a run's tensors must keep out of.
    pub(crate) claims: [Claim; 3],
}

#[allow(clippy::large_enum_variant, reason = "there may be no heap to box an executor on")]
pub(crate) enum Engine {
    Lent(Executor<'static>),
    #[cfg(feature = "std")]
    Owned(core::ptr::NonNull<crate::model::Owned>),
}

impl rushlight_method {
    pub(crate) fn operand_bytes(description: &Method<'_>) -> usize {
        let ports = description.inputs().len().saturating_add(description.outputs().len());
        operand_bytes(ports, ports)
    }

    /// # Safety
    /// The contract.
    unsafe fn run(
        &mut self,
        lent: &Lent<'_>,
        inputs: &[rushlight_value],
        outputs: &mut [rushlight_value],
        message: &mut Message<'_>,
    ) -> Result<()> {
        require_values("inputs", inputs, self.description.inputs().len())?;
        require_values("outputs", outputs, self.description.outputs().len())?;
        let ([scratch, device_scratch], [slots, arena, file]) = (lent.claims(), self.claims);
        scratch.require_apart(&self.claims)?;
        let arguments = iter::repeat(&INPUT).zip(inputs).chain(iter::repeat(&OUTPUT).zip(&*outputs));
        let (count, others) = (inputs.len() + outputs.len(), [scratch, device_scratch, slots, arena, file]);
        // SAFETY: the contract.
        unsafe { require_arguments_apart(arguments, 2 * count, &others, self.operands.reborrow()) }?;

        let mut pool = self.operands.reborrow();
        let values = pool.fill(inputs.len(), || Value::None)?;
        let mut operands = Operands { pool, tensors: Tensors { is_query: false, staging: None } };
        for (value, input) in values.iter_mut().zip(inputs) {
            // SAFETY: the contract, and the arguments are apart.
            *value = unsafe { operands.operand(&INPUT, input) }?;
        }
        let writes_in_place = |port: &Port<'_>| port.is_unplanned() && matches!(self.engine, Engine::Lent(_));
        let in_place = self.description.outputs().filter(writes_in_place).count();
        let unplanned = operands.pool.fill(in_place, || TensorMut::placeholder(Device::Cpu))?;
        let mut free = unplanned.iter_mut();
        for (port, output) in self.description.outputs().zip(&*outputs) {
            // SAFETY: as above.
            let out = unsafe { admit_output(&port, output, writes_in_place(&port)) };
            if let Some(out) = out.map_err(|error| error.in_argument(OUTPUT.name()))?.filter(|_| writes_in_place(&port))
            {
                free.next().into_iter().zip([out]).for_each(|(slot, out)| *slot = out);
            }
        }

        match &mut self.engine {
            Engine::Lent(executor) => {
                // SAFETY: the contract, and nothing overlaps the scratch.
                let scratch = unsafe { { lent.scratch }.as_mut() };
                let in_place = self.description.outputs().map(|port| port.is_unplanned());
                let outcome = lent.enter(scratch, |context| {
                    // SAFETY: the contract, and only the outputs that were written in place are borrowed.
                    unsafe { deliver(&executor.run(context, values, unplanned)?, outputs, in_place) }
                });
                outcome.map_err(|error| match error.instruction().and_then(|index| executor.instruction(index)) {
                    Some(instruction) => message.explain(error, format_args!("in {instruction}")),
                    None => error,
                })
            }
            #[cfg(feature = "std")]
            // SAFETY: the method owns it, and no output is borrowed.
            Engine::Owned(owned) => unsafe { owned.as_mut().run(values, outputs, message) },
        }
    }
}

fn require_values(name: &'static str, values: &[rushlight_value], count: usize) -> Result<()> {
    if values.len() != count {
        return Err(Error::invalid(name, "has {} values, but the method has {}").with(values.len()).with(count));
    }
    if values.iter().any(|value| value.kind == RUSHLIGHT_VALUE_TENSORS) {
        return Err(Error::invalid(name, "has a list of tensors, which no method takes or gives"));
    }
    Ok(())
}

/// Checks an output before the run, so that a mistake leaves the method's state alone. Returns its tensor, if any.
unsafe fn admit_output<'a>(port: &Port<'_>, value: &rushlight_value, in_place: bool) -> Result<Option<TensorMut<'a>>> {
    let Some(largest) = port.meta().filter(|_| in_place || value.kind != RUSHLIGHT_VALUE_NONE) else { return Ok(None) };
    if value.kind != RUSHLIGHT_VALUE_TENSOR {
        return Err(Error::invalid("", "needs a tensor where it has a value of kind {}").with(value.kind));
    }
    // SAFETY: the caller's.
    let mut out = unsafe { Versioned::new("", value.r#as.tensor)?.get().output(ParamRole::Output) }?;
    if out.device() != Device::Cpu {
        return Err(Error::invalid("", "must be on the CPU"));
    }
    match port.is_dynamic() && !in_place {
        true => out.prepare_later(largest.dtype(), largest.shape())?,
        false => out.prepare(largest.dtype(), largest.shape())?,
    }
    if in_place && !out.same_layout(&largest) {
        return Err(Error::new(
            ErrorKind::DimOrder,
            "",
            "has a tensor that is written in place, but in another dim order",
        ));
    }
    Ok(Some(out))
}

/// Gives the caller a run's results. Those that were written `in_place` lack only their shapes.
///
/// # Safety
/// The contract. The outputs have been admitted, and nothing borrows the others' data.
pub(crate) unsafe fn deliver(
    results: &Outputs<'_>,
    outputs: &mut [rushlight_value],
    in_place: impl Iterator<Item = bool>,
) -> Result<()> {
    for ((position, output), in_place) in outputs.iter_mut().enumerate().zip(in_place) {
        if !results.is_tensor(position) {
            let plain = results.scalar(position).map(Value::from).or(results.str(position).map(Value::Str));
            *output = rushlight_value::of_plain(&plain.unwrap_or(Value::None));
        } else if output.kind == RUSHLIGHT_VALUE_TENSOR {
            // SAFETY: the caller's.
            let (home, result) = (unsafe { Versioned::new("", output.r#as.tensor) }?, results.tensor(position)?);
            let mut meta = *result.meta();
            if !in_place {
                // SAFETY: the caller's.
                let mut out = unsafe { home.get().output(ParamRole::Output) }?;
                out.prepare(result.dtype(), result.shape()).map_err(|error| error.in_argument(OUTPUT.name()))?;
                meta = *out.meta();
                copy_result(results, &result, &mut out)?;
            }
            home.set(home.get().shaped_as(&meta));
        }
    }
    Ok(())
}

/// Copies one of `results` to `out`, which has its shape.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
fn copy_result(results: &Outputs<'_>, result: &Tensor<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let meta = *out.meta();
    #[cfg(feature = "cuda")]
    if let Some(gpu) = results.device_tensors() {
        if meta.same_layout(result) {
            return gpu.read(result, out.bytes_mut());
        }
        let mut copy = rushlight::OwnedTensor::zeros(*result.meta())?;
        gpu.read(result, copy.bytes_mut())?;
        relayout(&copy, copy.bytes(), meta.dim_order(), out.bytes_mut());
        return Ok(());
    }
    relayout(result, result.bytes(), meta.dim_order(), out.bytes_mut());
    Ok(())
}

/// Describes the port that `find` picks, as a value that suits it.
unsafe fn describe_port(
    method: *const rushlight_method,
    find: &dyn Fn(&Method<'static>) -> Result<Port<'static>>,
    value: *mut rushlight_value,
    tensor: *mut rushlight_tensor,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |_| {
            let port = find(&pointer::checked("method", method)?.as_ref().description)?;
            let (value, home) = (pointer::checked("value", value)?, Versioned::new("tensor", tensor)?);
            let Some(meta) = port.meta() else {
                value.write(rushlight_value::of_plain(&port.scalar().into()));
                return Ok(());
            };
            let meta = if port.is_unplanned() { meta } else { Meta::new(meta.dtype(), meta.shape())? };
            let flags = if port.is_dynamic() { RUSHLIGHT_TENSOR_BOUNDED } else { 0 };
            home.set(rushlight_tensor { capacity: meta.nbytes(), flags, ..rushlight_tensor::of(&meta) });
            value.write(rushlight_value::of_tensor(tensor));
            Ok(())
        })
    }
}

/// How many inputs the method has, or 0 if it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_input_count(method: *const rushlight_method) -> usize {
    // SAFETY: the contract.
    pointer::checked("", method).map_or(0, |method| unsafe { method.as_ref() }.description.inputs().len())
}

/// How many outputs the method has, or 0 if it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_output_count(method: *const rushlight_method) -> usize {
    // SAFETY: the contract.
    pointer::checked("", method).map_or(0, |method| unsafe { method.as_ref() }.description.outputs().len())
}

/// Sets `value` to one that suits the input at `index`: `tensor`, or the number that it was exported with. Any other
/// kind of input, such as a string, gives `RUSHLIGHT_VALUE_NONE`.
///
/// The tensor gets its dtype and largest shape, and lacks only `capacity` bytes of `data`. It is bounded if its sizes
/// may vary. Its dim order is the default, unless the method uses it in place and so needs its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_input(
    method: *const rushlight_method,
    index: usize,
    value: *mut rushlight_value,
    tensor: *mut rushlight_tensor,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe { describe_port(method, &|method| pointer::item(method.inputs(), index), value, tensor, error) }
}

/// The same for the output at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_output(
    method: *const rushlight_method,
    index: usize,
    value: *mut rushlight_value,
    tensor: *mut rushlight_tensor,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe { describe_port(method, &|method| pointer::item(method.outputs(), index), value, tensor, error) }
}

/// Scratch that is enough for every input within the bounds, with the threads of `context`. If a call's need has no
/// bound, it fails with `RUSHLIGHT_ERROR_LIMIT`; a run that has too little then says how much it `needed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_requirements(
    method: *mut rushlight_method,
    context: *const rushlight_context,
    requirements: *mut rushlight_requirements,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |_| {
            let (lent, home) = (Lent::new(context)?, Versioned::new("requirements", requirements)?);
            let scratch = match &mut pointer::checked("method", method)?.as_mut().engine {
                Engine::Lent(executor) => lent.enter(&mut [], |context| executor.scratch_size(context))?,
                #[cfg(feature = "std")]
                Engine::Owned(_) => ScratchSize::NONE,
            };
            home.set(rushlight_requirements::new(scratch, ScratchSize::NONE, false));
            Ok(())
        })
    }
}

/// Runs the method, with a value for each input and each output.
///
/// A tensor result is written to your tensor, in your dim order; `RUSHLIGHT_VALUE_NONE` drops it, unless the method
/// writes it in place. For any other result, pass a value of zeros, which it overwrites. After an error, the next run
/// works.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_run(
    method: *mut rushlight_method,
    context: *mut rushlight_context,
    inputs: *const rushlight_value,
    input_count: usize,
    outputs: *mut rushlight_value,
    output_count: usize,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |message| {
            let inputs = pointer::span("inputs", inputs, input_count)?.as_ref();
            let outputs = pointer::span("outputs", outputs, output_count)?.as_mut();
            pointer::checked("method", method)?.as_mut().run(&Lent::new(context)?, inputs, outputs, message)
        })
    }
}

/// Gives mutable state its first values again, that of the other selected methods included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_reset(
    method: *mut rushlight_method,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the contract.
    unsafe {
        boundary(error, &mut |_| match &mut pointer::checked("method", method)?.as_mut().engine {
            Engine::Lent(executor) => executor.reset(),
            #[cfg(feature = "std")]
            Engine::Owned(owned) => owned.as_mut().reset(),
        })
    }
}
