//! Nodes and their arguments.

use alloc::vec::Vec;

use rushlight_runtime::Scalar;
use rushlight_runtime::internal::Dims;

use super::{Op, ValueId};

/// A node of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

/// Where a jump leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabelId(pub usize);

/// One operation.
pub struct Node<'p> {
    /// What it does.
    pub op: Op,
    /// The operator that it calls, if any.
    pub name: &'static str,
    /// An argument for each parameter that the operator reads or updates in place.
    pub args: Vec<Arg<'p>>,
    /// What the operator writes, in the order of its parameters. A tensor updated in place becomes a new value.
    pub outputs: Vec<ValueId>,
    /// Whether it must run even if nothing uses its results, since some run may end in its error.
    pub may_fail: bool,
    /// Its basic block.
    pub block: u32,
    /// Of two nodes, one with a lower position runs first. An inserted node has that of the node after it.
    pub(super) position: u32,
}

impl<'p> Node<'p> {
    /// The argument at `position`, or `None` past the last.
    pub fn arg(&self, position: usize) -> &Arg<'p> {
        self.args.get(position).unwrap_or(&Arg::None)
    }

    /// The argument at `position`, if it is a value.
    pub fn input(&self, position: usize) -> Option<ValueId> {
        self.arg(position).value()
    }

    /// Every value that it reads, as often as it names it.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> {
        self.args.iter().flat_map(Arg::values)
    }

    /// The first result.
    pub fn output(&self) -> Option<ValueId> {
        self.outputs.first().copied()
    }
}

/// An item of a list of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Int {
    /// Known before a run.
    Fixed(i64),
    /// Computed by a run.
    Value(ValueId),
}

/// An argument: a value, an attribute that is known before a run, or a list.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Arg<'p> {
    None,
    Value(ValueId),
    Scalar(Scalar),
    Str(&'p str),
    Ints(Vec<Int>),
    Floats(Vec<f64>),
    Bools(Vec<bool>),
    Tensors(Vec<Option<ValueId>>),
}

impl Arg<'_> {
    /// An integer.
    pub fn from_int(number: i64) -> Self {
        Self::Scalar(Scalar::Int(number))
    }

    /// A bool.
    pub fn from_bool(holds: bool) -> Self {
        Self::Scalar(Scalar::Bool(holds))
    }

    /// A float.
    pub fn from_float(number: f64) -> Self {
        Self::Scalar(Scalar::Float(number))
    }

    /// A list of integers.
    pub fn from_ints(items: &[i64]) -> Self {
        Self::Ints(items.iter().copied().map(Int::Fixed).collect())
    }

    /// A list of sizes or dims.
    pub fn from_sizes(items: &[usize]) -> Self {
        Self::Ints(items.iter().map(|&item| Int::Fixed(item as i64)).collect())
    }

    /// The value, if it is one.
    pub fn value(&self) -> Option<ValueId> {
        if let Self::Value(value) = *self { Some(value) } else { None }
    }

    /// The number or bool, if it is known before a run.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar) = *self { Some(scalar) } else { None }
    }

    /// The integer, if it is known before a run.
    pub fn int(&self) -> Option<i64> {
        if let Self::Scalar(Scalar::Int(number)) = *self { Some(number) } else { None }
    }

    /// Whether it is known to be `number`. A bool counts as 0 or 1.
    pub fn is(&self, number: f64) -> bool {
        self.scalar().is_some_and(|scalar| scalar.to_f64() == number)
    }

    /// A short list of integers, if all are known before a run. One integer counts as a list.
    pub fn ints(&self) -> Option<Dims<i64>> {
        let Self::Ints(items) = self else { return Some(self.int()?).map(|item| [item].into_iter().collect()) };
        let mut list = Dims::new();
        for item in items {
            let Int::Fixed(number) = *item else { return None };
            list.push(number).ok()?;
        }
        Some(list)
    }

    /// Every value in it.
    pub fn values(&self) -> impl Iterator<Item = ValueId> {
        let ints = if let Self::Ints(items) = self { &items[..] } else { &[] };
        let tensors = if let Self::Tensors(items) = self { &items[..] } else { &[] };
        let computed = ints.iter().filter_map(|item| if let Int::Value(value) = *item { Some(value) } else { None });
        self.value().into_iter().chain(computed).chain(tensors.iter().flatten().copied())
    }

    /// Replaces every value in it with what `replace` gives.
    pub fn map_values(&mut self, replace: &mut impl FnMut(ValueId) -> ValueId) {
        match self {
            Self::Value(value) => *value = replace(*value),
            Self::Tensors(items) => items.iter_mut().flatten().for_each(|value| *value = replace(*value)),
            Self::Ints(items) => {
                for item in items {
                    if let Int::Value(value) = item {
                        *value = replace(*value);
                    }
                }
            }
            _ => {}
        }
    }
}

impl From<ValueId> for Arg<'_> {
    fn from(value: ValueId) -> Self {
        Self::Value(value)
    }
}

impl From<Option<ValueId>> for Arg<'_> {
    fn from(value: Option<ValueId>) -> Self {
        value.map_or(Self::None, Self::Value)
    }
}
