//! What an operator takes.

use crate::DTypeSet;

/// An operator's name and parameters.
#[derive(Debug)]
pub struct Schema {
    name: &'static str,
    params: &'static [Param],
    dtypes: DTypeSet,
    /// The position of the tensor that `dtypes` speaks of.
    primary: u8,
}

impl Schema {
    pub(crate) const NONE: Self = Self::new("", &[]);

    /// The operator `name`, such as `my_ops::scale.out`, which takes every dtype.
    pub const fn new(name: &'static str, params: &'static [Param]) -> Self {
        let mut primary = 0;
        while primary < params.len() && !params[primary].kind.holds_tensors() {
            primary += 1;
        }
        Self { name, params, dtypes: DTypeSet::ALL, primary: primary as u8 }
    }

    /// Refuses calls whose [primary](Self::primary) tensor has another dtype.
    #[must_use]
    pub const fn with_dtypes(self, dtypes: DTypeSet) -> Self {
        Self { dtypes, ..self }
    }

    /// The name, with its namespace and overload: `aten::add.out`.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The parameters, in the order that a boxed call gives its values.
    pub const fn params(&self) -> &'static [Param] {
        self.params
    }

    /// The dtypes that the [primary](Self::primary) tensor may have.
    pub const fn dtypes(&self) -> DTypeSet {
        self.dtypes
    }

    /// The position of the tensor whose dtype is "the operator's dtype": the first, unless that is a mask or an index.
    pub const fn primary(&self) -> usize {
        self.primary as usize
    }
}

/// Makes the parameter at `position` the [primary](Schema::primary) one.
pub const fn with_primary(schema: Schema, position: u8) -> Schema {
    Schema { primary: position, ..schema }
}

/// One parameter of an operator.
#[derive(Debug)]
pub struct Param {
    name: &'static str,
    default: Option<&'static str>,
    kind: ParamType,
    role: ParamRole,
    optional: bool,
    any_dim_order: bool,
}

/// The type of a parameter, by its name in a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamType {
    /// `Tensor`
    Tensor,
    /// `Tensor[]`
    Tensors,
    /// `Tensor?[]`
    OptionalTensors,
    /// `Scalar`
    Scalar,
    /// `int` or `SymInt`
    Int,
    /// `float`
    Float,
    /// `bool`
    Bool,
    /// `str`
    Str,
    /// `ScalarType`
    DType,
    /// `MemoryFormat`
    MemoryFormat,
    /// `int[]` or `SymInt[]`
    Ints,
    /// `float[]`
    Floats,
    /// `bool[]`
    Bools,
    /// `Generator?`, which takes only `None`: the [`Context`](crate::Context) has the random state.
    Generator,
}

impl ParamType {
    const fn holds_tensors(self) -> bool {
        matches!(self, Self::Tensor | Self::Tensors | Self::OptionalTensors)
    }
}

/// What an operator does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamRole {
    /// Reads it.
    Input,
    /// Reads it and updates it in place, as `copy_` does `self`.
    InPlace,
    /// Resizes and overwrites it.
    Output,
    /// Gives it a shape and writes nothing: the caller takes it as a view of the first argument's data.
    View,
}

impl Param {
    /// A required input, in the default dim order if it is a tensor.
    pub const fn new(name: &'static str, kind: ParamType) -> Self {
        Self { name, default: None, kind, role: ParamRole::Input, optional: false, any_dim_order: false }
    }

    /// The same with another role.
    #[must_use]
    pub const fn with_role(self, role: ParamRole) -> Self {
        Self { role, ..self }
    }

    /// The same with a default, spelt as in a schema: `1`, `None`, `[0, 1]`.
    #[must_use]
    pub const fn with_default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The same, taking [`Value::None`](crate::Value::None) too.
    #[must_use]
    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// The same, taking tensors in any dim order.
    #[must_use]
    pub const fn any_dim_order(self) -> Self {
        Self { any_dim_order: true, ..self }
    }

    /// The name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The type.
    pub const fn kind(&self) -> ParamType {
        self.kind
    }

    /// What the operator does with the argument.
    pub const fn role(&self) -> ParamRole {
        self.role
    }

    /// The default, spelt as in a schema. A boxed call gives every argument all the same.
    pub const fn default(&self) -> Option<&'static str> {
        self.default
    }

    /// Whether it takes [`Value::None`](crate::Value::None).
    pub const fn is_optional(&self) -> bool {
        self.optional
    }

    /// Whether it takes tensors that are not contiguous.
    pub const fn takes_any_dim_order(&self) -> bool {
        self.any_dim_order
    }
}
