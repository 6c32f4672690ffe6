//! What one step of a method does on the GPU.

use std::iter;
use std::ops::Range;

use rushlight_runtime::internal::{Remote, Site};
use rushlight_runtime::{Context, Error, ErrorKind, Kernel, Meta, ParamRole, Result, Scalar, Value};

use super::host::{self, HostBytes, needs_no_data, runs_on_host};
use super::memory::{self, Memory};
use super::operands::{Operand, Tensors, locate, require_apart};
use crate::copy::transfer::whole;
use crate::launch::Call;
use crate::types::data::Data;
use crate::{Buffer, Gpu};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Kernels are queued.
    Run,
    /// They are added to a graph.
    Record,
    /// A graph is running them, and only the shapes need bringing up to date.
    Follow,
}

/// Device memory that grows to the most that any call has needed.
pub struct Workspace {
    scratch: Buffer,
    staging: Buffer,
    /// Set when either moves, which outdates every graph.
    pub has_moved: bool,
}

impl Workspace {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self { scratch: gpu.allocate(0)?, staging: gpu.allocate(0)?, has_moved: false })
    }
}

pub struct Stepper<'a, 'c> {
    pub mode: Mode,
    /// Where kernels go.
    pub gpu: &'a Gpu,
    pub memory: &'a Memory,
    pub workspace: &'a mut Workspace,
    /// For kernels on the host.
    pub context: &'a mut Context<'c>,
    /// If the step waited for the GPU: all that it learnt which can change the later steps.
    pub findings: Option<Vec<u64>>,
}

impl Remote for Stepper<'_, '_> {
    fn call<'s>(
        &mut self,
        kernel: &Kernel,
        values: &mut [Value<'_, '_>],
        sites: &mut dyn Iterator<Item = Site<'s>>,
    ) -> Result<()> {
        if needs_no_data(kernel) {
            return kernel.requirements(self.context, values).map(drop);
        }
        let (operands, staged) = locate(self.memory, kernel.schema(), values, sites)?;
        if self.mode == Mode::Follow {
            let resizes = operands.iter().any(|operand| operand.is_written() && operand.is_dynamic);
            if resizes {
                self.check(kernel, values, &operands, &self.passed(&operands)?)?;
            }
            return Ok(());
        }
        require_apart(operands.iter().map(|operand| (operand.addresses.clone(), operand.is_written())))?;
        self.reserve(|workspace| &mut workspace.staging, staged)?;
        let passed = self.passed(&operands)?;
        for (operand, (meta, addresses)) in iter::zip(&operands, &passed) {
            if operand.stand_in.is_some() && operand.role != ParamRole::Output {
                self.copy_between((addresses, meta), (&operand.addresses, &operand.meta))?;
            }
        }
        let waits = self.gpu.waits();
        let results = match runs_on_host(kernel) {
            true => host::call(self.gpu, self.context, kernel, values, &operands, &passed)?,
            false => self.launch(kernel, values, &operands, &passed)?,
        };
        let written = iter::zip(&operands, &passed).filter(|(operand, _)| operand.is_written());
        for ((operand, (_, addresses)), result) in
            written.zip(&results).filter(|((operand, _), _)| operand.stand_in.is_some())
        {
            operand.require_room_for(result)?;
            self.copy_between(
                (&operand.addresses, &result.with_dim_order(operand.meta.dim_order())?),
                (addresses, result),
            )?;
        }
        // Someone else's CUDA kernel may do anything, so it is no more recorded than one that waits.
        if runs_on_host(kernel) || self.gpu.waits() != waits || !kernel.is_built_in() {
            let sizes = results.iter().flat_map(|result| result.shape()).map(|&size| size as u64);
            let numbers = values
                .iter()
                .filter_map(|value| if let Value::ScalarOut(scalar) = value { Some(bits(**scalar)) } else { None });
            self.findings = Some(sizes.chain(numbers).collect());
        }
        Ok(())
    }

    fn copy(&mut self, from: &Site<'_>, to: &Site<'_>) -> Result<()> {
        if self.mode == Mode::Follow {
            return Ok(());
        }
        let len = from.meta.nbytes();
        let (source, target) =
            (self.memory.addresses(from.place, len, false)?, self.memory.addresses(to.place, len, true)?);
        require_apart([(source.clone(), false), (target.clone(), true)].into_iter())?;
        self.copy_between((&target, &to.meta), (&source, &from.meta))
    }

    fn holds(&mut self, condition: &Site<'_>) -> Result<bool> {
        let addresses = self.memory.addresses(condition.place, condition.meta.nbytes(), false)?;
        let mut flags = HostBytes::zeroed(addresses.len())?;
        self.gpu.read_at(addresses.start, flags.bytes_mut())?;
        let holds = !flags.bytes().contains(&0);
        self.findings = Some(vec![holds.into()]);
        Ok(holds)
    }
}

pub fn bits(scalar: Scalar) -> u64 {
    if let Scalar::Float(value) = scalar { value.to_bits() } else { scalar.to_i64() as u64 }
}

/// An operand as its kernel sees it, which may be a stand-in.
type Passed = (Meta, Range<usize>);

fn tensors(operands: &[Operand], passed: &[Passed]) -> Result<Tensors<'static>> {
    let mut tensors = Tensors::default();
    for (operand, (meta, addresses)) in iter::zip(operands, passed) {
        match operand.is_written() {
            true => tensors.add_output(operand, memory::output(*meta, addresses)?),
            false => tensors.inputs.push(memory::input(*meta, addresses)?),
        }
    }
    Ok(tensors)
}

impl Stepper<'_, '_> {
    fn passed(&self, operands: &[Operand]) -> Result<Vec<Passed>> {
        operands.iter().map(|operand| operand.passed(self.workspace.staging.address())).collect()
    }

    /// Resizes the outputs, and returns the scratch needed.
    fn check(
        &self,
        kernel: &Kernel,
        values: &mut [Value<'_, '_>],
        operands: &[Operand],
        passed: &[Passed],
    ) -> Result<usize> {
        let needs = tensors(operands, passed)?
            .stand_for(values, |values| kernel.requirements(&mut self.gpu.context(), values))?;
        Ok(needs.scratch().preferred())
    }

    fn launch(
        &mut self,
        kernel: &Kernel,
        values: &mut [Value<'_, '_>],
        operands: &[Operand],
        passed: &[Passed],
    ) -> Result<Vec<Meta>> {
        if kernel.has_check() {
            let scratch = self.check(kernel, values, operands, passed)?;
            self.reserve(|workspace| &mut workspace.scratch, scratch)?;
        }
        let mut tensors = tensors(operands, passed)?;
        tensors.stand_for(values, |values| {
            kernel.call(&mut self.gpu.context_with_scratch(&mut self.workspace.scratch)?, values)
        })?;
        Ok(tensors.outputs.iter().map(|out| *out.meta()).collect())
    }

    fn reserve(&mut self, part: fn(&mut Workspace) -> &mut Buffer, len: usize) -> Result<()> {
        let held = part(self.workspace).len();
        if len <= held {
            return Ok(());
        }
        if self.mode == Mode::Record {
            return Err(Error::new(ErrorKind::Program, "", "needs more memory than it did for the same shapes before"));
        }
        // The old buffer goes first, in case there is no room for both. Doubling keeps rising shapes from moving it often.
        self.workspace.has_moved = true;
        *part(self.workspace) = self.gpu.allocate(0)?;
        *part(self.workspace) = self.gpu.allocate(len.max(2 * held)).or_else(|_| self.gpu.allocate(len))?;
        Ok(())
    }

    fn copy_between(&self, (target, to): (&Range<usize>, &Meta), (source, from): (&Range<usize>, &Meta)) -> Result<()> {
        let [target, source] = [target, source].map(|addresses| Data::at(addresses.start, to.dtype()));
        whole(&mut Call::new(&self.gpu.context())?, (target, to), (source, from))
    }
}
