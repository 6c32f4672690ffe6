//! One operator's implementation on one device.

use core::fmt;

use super::admission::{admit, admit_to_stream};
use super::search::Prefix;
use super::shapes::Shapes;
use crate::dtype::dtypes_from_bits;
use crate::fault::Fault;
use crate::internal::prelude::*;
use crate::{
    ArgumentKey, Context, DTypeSet, Device, ErrorKind, IS_SMALL_TARGET, Meta, Requirements, Result, Schema,
    ScratchSize, Value,
};

/// A kernel in boxed form. Its arguments have already been checked against the schema.
pub type KernelFn = fn(&mut Context<'_>, &mut [Value<'_, '_>]) -> Result<()>;

/// A check in boxed form, which returns the scratch needed.
pub type CheckFn = fn(&mut Context<'_>, &mut [Value<'_, '_>]) -> Result<ScratchSize>;

/// An operator's implementation on one device: an entry of a table.
///
/// ```
/// # use rushlight_runtime::*;
/// static PARAMS: [Param; 1] = [Param::new("self", ParamType::Tensor).with_role(ParamRole::InPlace)];
/// static CLEAR: Kernel = Kernel::new(&Schema::new("example::clear_", &PARAMS), |_, args| {
///     if let [Value::Out(tensor)] = args {
///         tensor.bytes_mut().fill(0);
///     }
///     Ok(())
/// });
///
/// let (mut registry, mut data) = (Registry::new(), [1, 2, 3]);
/// registry.add(&CLEAR)?;
/// registry.call("example::clear_", &mut Context::new(), &mut [Value::Out(&mut TensorMut::new(&mut data, &[3])?)])?;
/// assert_eq!(data, [0; 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Kernel {
    /// The start of the name, here so that a search reads only the table.
    pub(super) prefix: Prefix,
    schema: &'static Schema,
    run: KernelFn,
    check: Option<CheckFn>,
    key: &'static [ArgumentKey],
    dtypes: DTypeSet,
    device: Device,
    /// `None` for a user's own kernel.
    built_in: Option<Needs>,
}

/// What a built-in kernel uses besides its arguments' metadata.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// Its check is all of it, as for arithmetic on sizes and for views.
    Nothing,
    /// Its tensors' data.
    Data,
    /// Scratch too, at least for some arguments.
    Scratch,
}

impl Kernel {
    /// A CPU kernel of your own, for all the dtypes of `schema`.
    pub const fn new(schema: &'static Schema, run: KernelFn) -> Self {
        Self {
            prefix: Prefix::of(schema.name().as_bytes()),
            schema,
            run,
            check: None,
            built_in: None,
            key: &[],
            dtypes: schema.dtypes(),
            device: Device::Cpu,
        }
    }

    /// The same for tensors on `device`. Only a CPU kernel of your own changes: the others trust their tensors' device.
    #[must_use]
    pub const fn with_device(self, device: Device) -> Self {
        if self.built_in.is_some() || !matches!(self.device, Device::Cpu) { self } else { Self { device, ..self } }
    }

    /// The same, chosen only for arguments that match all of `key`.
    #[must_use]
    pub const fn with_key(self, key: &'static [ArgumentKey]) -> Self {
        Self { key, ..self }
    }

    /// The same, with a function that [prepares](crate::TensorMut::prepare) the outputs and returns the scratch
    /// needed, reading no data. It runs before the kernel, and answers [`requirements`](Self::requirements).
    ///
    /// A kernel that has a check already keeps it, since it relies on it.
    #[must_use]
    pub const fn with_check(self, check: fn(&mut Context<'_>, &mut [Value<'_, '_>]) -> Result<ScratchSize>) -> Self {
        if self.check.is_some() { self } else { Self { check: Some(check), ..self } }
    }

    /// The operator's schema.
    pub const fn schema(&self) -> &'static Schema {
        self.schema
    }

    /// The operator's name.
    pub const fn name(&self) -> &'static str {
        self.schema.name()
    }

    /// Where its tensors must be.
    pub const fn device(&self) -> Device {
        self.device
    }

    /// Those of the schema's dtypes that it was built for.
    pub const fn dtypes(&self) -> DTypeSet {
        self.dtypes
    }

    /// Checks `args`, resizes the outputs and runs. There is a value for each parameter of the schema, in order.
    ///
    /// After an error in the metadata the outputs are untouched. After one in the data their contents are unspecified.
    /// A CUDA kernel reports errors in the data when the context is [finished](Context::finish).
    pub fn call(&self, context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
        self.enter(args, &mut |args| self.check_and_run(context, args))
    }

    /// Checks `args` as [`call`](Self::call) would and resizes the outputs, but reads and writes no data.
    ///
    /// Any tensor may be a placeholder. Pass [`TensorMut::placeholder`](crate::TensorMut::placeholder) for an output
    /// to learn its dtype and shape. The context matters for its thread count and its device.
    pub fn requirements(&self, context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<Requirements> {
        let mut scratch = ScratchSize::NONE;
        self.enter(args, &mut |args| self.check(context, args).map(|need| scratch = need))?;
        let depends_on_data = args.iter().any(|arg| matches!(arg, Value::Out(out) if out.awaits_data));
        Ok(Requirements { scratch, depends_on_data })
    }

    /// Does `work`. If it fails, the outputs get their shapes back and the error gets the operator's name.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn enter(
        &self,
        args: &mut [Value<'_, '_>],
        work: &mut dyn FnMut(&mut [Value<'_, '_>]) -> Result<()>,
    ) -> Result<()> {
        let mut before = Shapes::default();
        before.note(args);
        let mut outcome = work(args);
        for arg in args.iter_mut() {
            match arg {
                Value::Out(out) => out.param = None,
                Value::Outs(outs) => outs.iter_mut().for_each(|out| out.param = None),
                _ => {}
            }
        }
        if let Err(error) = &mut outcome {
            before.restore(args);
            *error = error.in_operator(self.schema);
            // Hosts have no logger to link, and firmware chooses with `DEFMT_LOG`.
            #[cfg(all(feature = "defmt", target_os = "none"))]
            defmt::warn!("{}", error);
        }
        outcome
    }

    /// [`call`](Self::call) for operands that are thrown away afterwards, and so need nothing undone. Its errors don't
    /// name the operator.
    #[cfg_attr(not(target_os = "none"), inline)]
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn check_and_run(&self, context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<()> {
        self.admit(context, args, false)?;
        if let (Some(check), None) = (self.check, self.built_in) {
            let need = check(context, args)?;
            context.require_scratch(self.device, need)?;
        }
        (self.run)(context, args)
    }

    /// The same for [`requirements`](Self::requirements).
    pub(crate) fn check(&self, context: &mut Context<'_>, args: &mut [Value<'_, '_>]) -> Result<ScratchSize> {
        self.admit(context, args, true)?;
        let unchecked = Fault::new(&(ErrorKind::OperatorMissing, "has no check to tell its requirements"));
        self.check.ok_or(unchecked)?(context, args)
    }

    #[inline(always)]
    fn admit(&self, context: &mut Context<'_>, args: &mut [Value<'_, '_>], takes_placeholders: bool) -> Result<()> {
        context.operator = self.schema;
        admit(self, args, takes_placeholders)?;
        if !IS_SMALL_TARGET && let Some(stream) = context.stream() {
            admit_to_stream(self, args, stream)?;
        }
        Ok(())
    }

    /// Whether `args` match the key.
    pub(super) fn matches(&self, args: &[Value<'_, '_>]) -> bool {
        self.key.iter().all(|key| key.matches(args))
    }

    /// The primary tensor among `args`, if the kernel was not built for its dtype.
    #[inline]
    pub(crate) fn refused_dtype<'v>(&self, args: &'v [Value<'_, '_>]) -> Option<&'v Meta> {
        let primary = args.get(self.schema.primary()).filter(|arg| !matches!(arg, Value::Out(out) if !out.has_dtype()));
        primary?.meta().filter(|meta| !self.dtypes.contains(meta.dtype()))
    }

    /// How well it suits `args`, which match: keyed before not, then users' own before built-in ones. One that would
    /// refuse their dtype or layout comes last, but still beats nothing, since calling it explains the refusal.
    pub(super) fn fitness(&self, args: &[Value<'_, '_>]) -> u32 {
        let takes_layouts = (self.schema.params().iter().zip(args))
            .all(|(param, arg)| param.takes_any_dim_order() || arg.meta().is_none_or(Meta::has_default_order));
        let takes_dtype = self.refused_dtype(args).is_none();
        u32::from_be_bytes([
            takes_dtype.into(),
            takes_layouts.into(),
            self.key.len() as u8,
            (!self.is_built_in()).into(),
        ])
    }

    /// Whether a look-up could never tell it from `other`, which has its name.
    pub(super) fn collides_with(&self, other: &Self) -> bool {
        (self.device, self.is_built_in()) == (other.device, other.is_built_in())
            && self.key.len() == other.key.len()
            && self.key.iter().all(|key| other.key.contains(key))
    }
}

/// An entry of a kernel crate's table. Its `run` starts with the same check step as `check`, for the plan.
///
/// # Safety
/// On a device, `run` may queue work on no memory but its arguments, the scratch and its stream's own: a CUDA graph
/// replays that work long after the call.
#[allow(unsafe_code)]
pub const unsafe fn built_in(
    schema: &'static Schema,
    check: CheckFn,
    run: KernelFn,
    needs: Needs,
    device: Device,
    dtypes: u32,
) -> Kernel {
    let dtypes = schema.dtypes().intersection(dtypes_from_bits(dtypes));
    Kernel { check: Some(check), built_in: Some(needs), dtypes, device, ..Kernel::new(schema, run) }
}

/// What backends and the graph optimiser ask of a kernel.
#[doc(hidden)]
pub trait KernelExt {
    /// Whether it does more than its check, which reads no data.
    fn needs_data(&self) -> bool;

    /// Whether its check may ask for scratch.
    fn may_need_scratch(&self) -> bool;

    /// Whether [`Kernel::requirements`] can be asked: it can of every built-in kernel.
    fn has_check(&self) -> bool;

    /// Whether it is from one of Rushlight's kernel crates.
    fn is_built_in(&self) -> bool;
}

impl KernelExt for Kernel {
    fn needs_data(&self) -> bool {
        !matches!(self.built_in, Some(Needs::Nothing))
    }

    fn may_need_scratch(&self) -> bool {
        self.has_check() && self.built_in.is_none_or(|needs| needs == Needs::Scratch)
    }

    fn has_check(&self) -> bool {
        self.check.is_some()
    }

    fn is_built_in(&self) -> bool {
        self.built_in.is_some()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.name(), self.device)
    }
}
