//! An operator's parameters as C describes them.

use core::ffi::c_char;

use rushlight::{Error, Param, ParamRole, ParamType, Result};

use crate::error::Message;
use crate::pointer::Growable;

/// The size of a name's array, with its final zero.
pub const RUSHLIGHT_NAME_BYTES: usize = 128;

/// One of `RUSHLIGHT_PARAM_*`: a parameter's type in its schema.
pub type rushlight_param_kind = i32;

/// `Tensor`
pub const RUSHLIGHT_PARAM_TENSOR: rushlight_param_kind = 0;
/// `Tensor[]`
pub const RUSHLIGHT_PARAM_TENSORS: rushlight_param_kind = 1;
/// `Tensor?[]`
pub const RUSHLIGHT_PARAM_OPTIONAL_TENSORS: rushlight_param_kind = 2;
/// `Scalar`
pub const RUSHLIGHT_PARAM_SCALAR: rushlight_param_kind = 3;
/// `int` or `SymInt`
pub const RUSHLIGHT_PARAM_INT: rushlight_param_kind = 4;
/// `float`
pub const RUSHLIGHT_PARAM_FLOAT: rushlight_param_kind = 5;
/// `bool`
pub const RUSHLIGHT_PARAM_BOOL: rushlight_param_kind = 6;
/// `str`
pub const RUSHLIGHT_PARAM_STRING: rushlight_param_kind = 7;
/// `ScalarType`
pub const RUSHLIGHT_PARAM_DTYPE: rushlight_param_kind = 8;
/// `MemoryFormat`
pub const RUSHLIGHT_PARAM_MEMORY_FORMAT: rushlight_param_kind = 9;
/// `int[]` or `SymInt[]`
pub const RUSHLIGHT_PARAM_INTS: rushlight_param_kind = 10;
/// `float[]`
pub const RUSHLIGHT_PARAM_FLOATS: rushlight_param_kind = 11;
/// `bool[]`
pub const RUSHLIGHT_PARAM_BOOLS: rushlight_param_kind = 12;
/// `Generator?`, which takes only none: the context has the random state.
pub const RUSHLIGHT_PARAM_GENERATOR: rushlight_param_kind = 13;

const KINDS: [(rushlight_param_kind, ParamType); 14] = [
    (RUSHLIGHT_PARAM_TENSOR, ParamType::Tensor),
    (RUSHLIGHT_PARAM_TENSORS, ParamType::Tensors),
    (RUSHLIGHT_PARAM_OPTIONAL_TENSORS, ParamType::OptionalTensors),
    (RUSHLIGHT_PARAM_SCALAR, ParamType::Scalar),
    (RUSHLIGHT_PARAM_INT, ParamType::Int),
    (RUSHLIGHT_PARAM_FLOAT, ParamType::Float),
    (RUSHLIGHT_PARAM_BOOL, ParamType::Bool),
    (RUSHLIGHT_PARAM_STRING, ParamType::Str),
    (RUSHLIGHT_PARAM_DTYPE, ParamType::DType),
    (RUSHLIGHT_PARAM_MEMORY_FORMAT, ParamType::MemoryFormat),
    (RUSHLIGHT_PARAM_INTS, ParamType::Ints),
    (RUSHLIGHT_PARAM_FLOATS, ParamType::Floats),
    (RUSHLIGHT_PARAM_BOOLS, ParamType::Bools),
    (RUSHLIGHT_PARAM_GENERATOR, ParamType::Generator),
];

/// One of `RUSHLIGHT_ROLE_*`: what an operator does with an argument.
pub type rushlight_role = i32;

/// Reads it.
pub const RUSHLIGHT_ROLE_INPUT: rushlight_role = 0;
/// Resizes and overwrites it. For a `Scalar`, the value itself is overwritten with the number returned.
pub const RUSHLIGHT_ROLE_OUTPUT: rushlight_role = 1;
/// Reads it and updates it in place.
pub const RUSHLIGHT_ROLE_IN_PLACE: rushlight_role = 2;
/// Gives it a shape and writes nothing: take it as a view of the first argument's data.
pub const RUSHLIGHT_ROLE_VIEW: rushlight_role = 3;

const ROLES: [(rushlight_role, ParamRole); 4] = [
    (RUSHLIGHT_ROLE_INPUT, ParamRole::Input),
    (RUSHLIGHT_ROLE_OUTPUT, ParamRole::Output),
    (RUSHLIGHT_ROLE_IN_PLACE, ParamRole::InPlace),
    (RUSHLIGHT_ROLE_VIEW, ParamRole::View),
];

/// A parameter's flag: it takes `RUSHLIGHT_VALUE_NONE` too.
pub const RUSHLIGHT_PARAM_FLAG_OPTIONAL: u64 = 1;
/// A parameter's flag: it takes tensors in any dim order.
pub const RUSHLIGHT_PARAM_FLAG_ANY_DIM_ORDER: u64 = 2;

/// One parameter of an operator.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_param {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// Such as `self`.
    pub name: [c_char; RUSHLIGHT_NAME_BYTES],
    /// Its type.
    pub kind: rushlight_param_kind,
    /// What the operator does with the argument.
    pub role: rushlight_role,
    /// `RUSHLIGHT_PARAM_FLAG_*`
    pub flags: u64,
}

// SAFETY: it starts with its size, and holds only integers.
unsafe impl Growable for rushlight_param {}

impl rushlight_param {
    pub(crate) fn of(param: &Param) -> Self {
        let flag = |is_set: bool, flag: u64| if is_set { flag } else { 0 };
        let kind = KINDS.iter().find(|pair| pair.1 == param.kind());
        let role = ROLES.iter().find(|pair| pair.1 == param.role());
        debug_assert!(kind.is_some() && role.is_some(), "every type and role has a number");
        Self {
            struct_size: size_of::<Self>(),
            name: name_array(param.name()),
            kind: kind.map_or(-1, |pair| pair.0),
            role: role.map_or(-1, |pair| pair.0),
            flags: flag(param.is_optional(), RUSHLIGHT_PARAM_FLAG_OPTIONAL)
                | flag(param.takes_any_dim_order(), RUSHLIGHT_PARAM_FLAG_ANY_DIM_ORDER),
        }
    }

    /// The parameter of a caller's kernel, under `name`, which outlives this copy of the struct.
    pub(crate) fn named(&self, name: &'static str) -> Result<Param> {
        let kind = KINDS.iter().find(|pair| pair.0 == self.kind).map(|pair| pair.1);
        let kind = kind.ok_or_else(|| Error::invalid(name, "has the unknown kind {}").with(self.kind))?;
        let role = ROLES.iter().find(|pair| pair.0 == self.role).map(|pair| pair.1);
        let role = role.ok_or_else(|| Error::invalid(name, "has the unknown role {}").with(self.role))?;
        let has = |flag: u64| self.flags & flag != 0;
        if self.flags & !(RUSHLIGHT_PARAM_FLAG_OPTIONAL | RUSHLIGHT_PARAM_FLAG_ANY_DIM_ORDER) != 0 {
            return Err(Error::invalid(name, "has unknown flags in {}").with(self.flags));
        }
        let is_writable = matches!(kind, ParamType::Tensor | ParamType::Tensors) && !has(RUSHLIGHT_PARAM_FLAG_OPTIONAL);
        if role == ParamRole::View || (role != ParamRole::Input && !is_writable) {
            return Err(Error::invalid(name, "must be an input, or else a required `Tensor` or `Tensor[]` to write"));
        }
        let param = Param::new(name, kind).with_role(role);
        let param = if has(RUSHLIGHT_PARAM_FLAG_OPTIONAL) { param.optional() } else { param };
        Ok(if has(RUSHLIGHT_PARAM_FLAG_ANY_DIM_ORDER) { param.any_dim_order() } else { param })
    }
}

pub(crate) fn name_array(name: &str) -> [c_char; RUSHLIGHT_NAME_BYTES] {
    let mut bytes = [0; RUSHLIGHT_NAME_BYTES];
    Message::new(&mut bytes).push(name);
    bytes.map(|byte| byte as c_char)
}
