//! What kernels tell the host: faults in the data, and sizes that depend on it. `status.cuh` is the other end.

use std::ptr;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rushlight_runtime::internal::ops::binary::division_by_zero;
use rushlight_runtime::internal::ops::index_out_of_range;
use rushlight_runtime::internal::ops::indexing::source_too_short;
use rushlight_runtime::internal::ops::repeat::{negative_count, total_overflows, wrong_total};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Error, Result, Schema};

use crate::compiler::{Mirror, fields};
use crate::driver::{HostWords, Memory, Stream};

/// A call's number has its operator's position in [`Status::operators`] in the low bits, then its instruction plus one,
/// and then a count that wraps.
const OPERATOR_BITS: u32 = 12;
const INSTRUCTION_BITS: u32 = 28;

/// A kernel's way to the [`Status`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Reporter {
    status: usize,
    mailbox: usize,
    call: u64,
}

impl Mirror for Reporter {
    fields!(status, mailbox, call);
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    call: u64,
    precedence: u64,
    numbers: [i64; 2],
    fault: u32,
    lock: u32,
    maximum: u64,
}

impl Record {
    fn error(&self, operator: &'static Schema) -> Error {
        let [first, second] = self.numbers;
        let has_indices = operator.params().iter().any(|param| param.name() == "indices");
        let error = match self.fault {
            1 => index_out_of_range(if has_indices { "indices" } else { "index" }, first, second as usize),
            2 => negative_count(first),
            3 => total_overflows(),
            4 => wrong_total(first as usize, second as usize),
            5 => division_by_zero(),
            _ => source_too_short(first as usize, second as usize),
        };
        match ((self.call >> OPERATOR_BITS) % (1 << INSTRUCTION_BITS)).checked_sub(1) {
            Some(instruction) => error.in_operator(operator).at_instruction(instruction as usize),
            None => error.in_operator(operator),
        }
    }
}

pub struct Status {
    record: Memory,
    /// Whether there is a fault, and the last total.
    mailbox: HostWords<2>,
    calls: u64,
    operators: Vec<&'static Schema>,
}

impl Status {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        let record = Memory::new(stream, size_of::<Record>())?;
        record.fill(record.len(), 0)?;
        Ok(Self { record, mailbox: HostWords::new(stream)?, calls: 0, operators: Vec::new() })
    }

    /// For a new call of `operator`, perhaps by a program's `instruction`.
    pub fn reporter(&mut self, operator: &'static Schema, instruction: Option<usize>) -> Reporter {
        let operators = &mut self.operators;
        let position = operators.iter().position(|&known| ptr::eq(known, operator)).unwrap_or_else(|| {
            operators.push(operator);
            operators.len() - 1
        });
        // No call's number is 0.
        self.calls = self.calls % ((1 << (u64::BITS - INSTRUCTION_BITS - OPERATOR_BITS)) - 1) + 1;
        let instruction = instruction.map_or(0, |index| (index as u64 + 1) % (1 << INSTRUCTION_BITS));
        let call = (self.calls << INSTRUCTION_BITS | instruction) << OPERATOR_BITS | position as u64;
        Reporter { status: self.record.address(), mailbox: self.mailbox.address(), call }
    }

    /// Returns and forgets the first fault. The stream must be idle.
    pub fn take_fault(&self, stream: &Stream) -> Result<()> {
        let [1, _] = self.mailbox.get() else { return Ok(()) };
        let mut record = Record::zeroed();
        stream.read(self.record.address(), bytemuck::bytes_of_mut(&mut record))?;
        self.record.fill(self.record.len(), 0)?;
        self.mailbox.clear();
        let operator = self.operators.get((record.call % (1 << OPERATOR_BITS)) as usize);
        operator.map_or(Ok(()), |operator| Err(record.error(operator)))
    }

    /// The size that the last kernel to count something found. The stream must be idle.
    pub fn total(&self) -> usize {
        let [_, total] = self.mailbox.get();
        total as usize
    }
}
