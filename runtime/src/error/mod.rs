//! Errors as small values: static text with holes, and the numbers that fill them.

mod message;

use core::fmt;
use core::num::NonZeroU32;

pub use message::Number;

use crate::Schema;

/// The result of anything in Rushlight that can fail.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u32)]
pub enum ErrorKind {
    /// An argument, or the data in it, is not one that the operator takes.
    InvalidArgument,
    /// No registered kernel serves this operator, on this device, in this dtype.
    OperatorMissing,
    /// A tensor's dim order is not a permutation, or not one that the operator takes.
    DimOrder,
    /// An output is too small. [`Error::needed`] gives the number.
    Capacity,
    /// The scratch, or other memory that the caller provides, is too small. [`Error::needed`] gives the bytes.
    Memory,
    /// The registry is full, or already has a kernel with this key.
    Registry,
    /// The accelerator or its driver failed.
    Device,
    /// A `.pte` or `.ptd` file is damaged, or asks for something impossible.
    Program,
    /// A program is past a limit on its size, or a run reached its limit on instructions.
    Limit,
}

impl ErrorKind {
    /// The kind in snake case, such as `dim_order`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::InvalidArgument => "invalid_argument",
            Self::OperatorMissing => "operator_missing",
            Self::DimOrder => "dim_order",
            Self::Capacity => "capacity",
            Self::Memory => "memory",
            Self::Registry => "registry",
            Self::Device => "device",
            Self::Program => "program",
            Self::Limit => "limit",
        }
    }
}

/// A failure, with the operator, the argument and the numbers at fault. It needs no heap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Error {
    numbers: [i64; 3],
    argument: &'static str,
    template: &'static str,
    operator: Option<&'static Schema>,
    /// The index plus one, so that having none takes no more room.
    instruction: Option<NonZeroU32>,
    filled: u32,
    /// A whole word, and the last: `Result` keeps its tag here, and `?` then copies the rest in one piece.
    kind: ErrorKind,
}

impl Error {
    /// An error about `argument`, which may be empty. The message reads on from the argument's name.
    ///
    /// ```
    /// # use rushlight_runtime::{Error, ErrorKind};
    /// let error = Error::new(ErrorKind::InvalidArgument, "k", "is {}, but must be at most {}").with(9).with(4);
    /// assert_eq!(error.to_string(), "`k` is 9, but must be at most 4");
    /// ```
    #[cold]
    #[cfg_attr(target_os = "none", inline(always))]
    pub const fn new(kind: ErrorKind, argument: &'static str, message: &'static str) -> Self {
        Self { kind, filled: 0, instruction: None, operator: None, argument, template: message, numbers: [0; 3] }
    }

    /// Short for [`new`](Self::new) with [`ErrorKind::InvalidArgument`].
    #[cold]
    #[cfg_attr(target_os = "none", inline(always))]
    pub const fn invalid(argument: &'static str, message: &'static str) -> Self {
        Self::new(ErrorKind::InvalidArgument, argument, message)
    }

    /// Fills the message's next hole, of three at most.
    ///
    /// `{}` takes an integer, `{float}` an `f64`, `{dtype}` a [`DType`](crate::DType), `{dtypes}` a
    /// [`DTypeSet`](crate::DTypeSet) and `{device}` a [`Device`](crate::Device).
    #[must_use]
    #[cfg_attr(target_os = "none", inline(always))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub fn with(mut self, number: impl Number) -> Self {
        if let Some(slot) = self.numbers.get_mut(self.filled as usize) {
            *slot = number.encode();
            self.filled += 1;
        }
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The operator that failed, if one did.
    pub fn operator(&self) -> Option<&'static str> {
        self.operator.map(Schema::name)
    }

    /// The index of the program's instruction that failed, if one did.
    pub fn instruction(&self) -> Option<usize> {
        self.instruction.map(|number| number.get() as usize - 1)
    }

    /// The argument at fault, by its name in the schema.
    pub fn argument(&self) -> Option<&'static str> {
        Some(self.argument).filter(|name| !name.is_empty())
    }

    /// How much would have been enough: elements after [`ErrorKind::Capacity`] (tensors, for a list of outputs), and
    /// bytes after [`ErrorKind::Memory`].
    pub fn needed(&self) -> Option<usize> {
        let counted = matches!(self.kind, ErrorKind::Capacity | ErrorKind::Memory) && self.filled > 0;
        counted.then(|| usize::try_from(self.numbers[0]).unwrap_or(usize::MAX))
    }

    /// Adds to the bytes that a memory error says are needed, and to those that it says were there.
    #[cold]
    #[must_use]
    pub(crate) fn besides(mut self, bytes: usize) -> Self {
        if self.kind == ErrorKind::Memory {
            self.numbers.iter_mut().take(2).for_each(|number| *number = number.saturating_add(bytes as i64));
        }
        self
    }
}

/// How Rushlight's crates say where an error arose.
#[doc(hidden)]
pub trait ErrorExt {
    /// Names the operator, unless one is named already: a device reports an earlier call's error late.
    #[must_use]
    fn in_operator(self, schema: &'static Schema) -> Self;

    /// Likewise names the instruction.
    #[must_use]
    fn at_instruction(self, index: usize) -> Self;

    /// Names the argument, in place of any named before.
    #[must_use]
    fn in_argument(self, argument: &'static str) -> Self;
}

impl ErrorExt for Error {
    #[cold]
    #[inline(never)]
    fn in_operator(mut self, schema: &'static Schema) -> Self {
        self.operator.get_or_insert(schema);
        self
    }

    #[cold]
    #[inline(never)]
    fn at_instruction(self, index: usize) -> Self {
        Self { instruction: self.instruction.or(NonZeroU32::new((index as u32).wrapping_add(1))), ..self }
    }

    #[cold]
    #[inline(never)]
    fn in_argument(mut self, argument: &'static str) -> Self {
        self.argument = argument;
        self
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        let parts = |error: &Self| (error.kind, error.operator(), error.argument, error.template, error.numbers);
        parts(self) == parts(other) && self.instruction == other.instruction
    }
}

impl Eq for Error {}

impl core::error::Error for Error {}
