//! Arguments as C describes them.

use core::ffi::c_char;
use core::ptr::NonNull;

use rushlight::{Error, MemoryFormat, Result, Value};

use crate::pointer;
use crate::tensor::{dtype_code, rushlight_tensor};

/// One of `RUSHLIGHT_VALUE_*`: which member of a value is set.
pub type rushlight_value_kind = i32;

/// An optional argument left out.
pub const RUSHLIGHT_VALUE_NONE: rushlight_value_kind = 0;
/// `as.integer`, 0 or 1: a `bool` or a `Scalar`.
pub const RUSHLIGHT_VALUE_BOOL: rushlight_value_kind = 1;
/// `as.integer`: an `int`, a `Scalar`, a dtype, or a `MemoryFormat`: 0 for contiguous, 1 to preserve the input's, and 2
/// or 3 for channels last in 4 or 5 dims.
pub const RUSHLIGHT_VALUE_INT: rushlight_value_kind = 2;
/// `as.real`: a `float` or a `Scalar`.
pub const RUSHLIGHT_VALUE_FLOAT: rushlight_value_kind = 3;
/// `as.text`: `count` bytes of UTF-8, which need no zero after them.
pub const RUSHLIGHT_VALUE_STRING: rushlight_value_kind = 4;
/// `as.bools`: `count` of them, each 0 or 1.
pub const RUSHLIGHT_VALUE_BOOLS: rushlight_value_kind = 5;
/// `as.integers`: `count` of them.
pub const RUSHLIGHT_VALUE_INTS: rushlight_value_kind = 6;
/// `as.reals`: `count` of them.
pub const RUSHLIGHT_VALUE_FLOATS: rushlight_value_kind = 7;
/// `as.tensor`, an input or an output.
pub const RUSHLIGHT_VALUE_TENSOR: rushlight_value_kind = 8;
/// `as.tensors`: `count` pointers. In a `Tensor?[]`, NULL is `None`.
pub const RUSHLIGHT_VALUE_TENSORS: rushlight_value_kind = 9;

/// What a value holds.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(missing_docs, reason = "each kind says which member it uses")]
pub union rushlight_payload {
    pub integer: i64,
    pub real: f64,
    pub text: *const c_char,
    pub bools: *const u8,
    pub integers: *const i64,
    pub reals: *const f64,
    pub tensor: *mut rushlight_tensor,
    pub tensors: *const *mut rushlight_tensor,
}

/// One argument or result. It comes in arrays, so its size is fixed: later versions add only kinds.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_value {
    /// Which member of `as` is set.
    pub kind: rushlight_value_kind,
    /// The value.
    pub r#as: rushlight_payload,
    /// The length of a string or a list.
    pub count: usize,
}

impl rushlight_value {
    pub(crate) const NONE: Self = Self::new(RUSHLIGHT_VALUE_NONE, rushlight_payload { integer: 0 }, 0);

    pub(crate) const fn new(kind: rushlight_value_kind, payload: rushlight_payload, count: usize) -> Self {
        Self { kind, r#as: payload, count }
    }

    pub(crate) fn of_tensor(tensor: *mut rushlight_tensor) -> Self {
        Self::new(RUSHLIGHT_VALUE_TENSOR, rushlight_payload { tensor }, 0)
    }

    /// A value that holds no tensor, which the result borrows from. Any other becomes none.
    pub(crate) fn of_plain(value: &Value<'_, '_>) -> Self {
        use rushlight_payload as payload;
        let int = |integer| Self::new(RUSHLIGHT_VALUE_INT, payload { integer }, 0);
        match *value {
            Value::Bool(flag) => Self { kind: RUSHLIGHT_VALUE_BOOL, ..int(flag.into()) },
            Value::Int(integer) => int(integer),
            Value::DType(dtype) => int(dtype_code(dtype).into()),
            Value::MemoryFormat(MemoryFormat::Contiguous) => int(0),
            Value::MemoryFormat(MemoryFormat::Preserve) => int(1),
            Value::MemoryFormat(MemoryFormat::ChannelsLast) => int(2),
            Value::MemoryFormat(MemoryFormat::ChannelsLast3d) => int(3),
            Value::Float(real) => Self::new(RUSHLIGHT_VALUE_FLOAT, payload { real }, 0),
            Value::Str(text) => Self::new(RUSHLIGHT_VALUE_STRING, payload { text: text.as_ptr().cast() }, text.len()),
            Value::Bools(list) => Self::new(RUSHLIGHT_VALUE_BOOLS, payload { bools: list.as_ptr().cast() }, list.len()),
            Value::Ints(list) => Self::new(RUSHLIGHT_VALUE_INTS, payload { integers: list.as_ptr() }, list.len()),
            Value::Floats(list) => Self::new(RUSHLIGHT_VALUE_FLOATS, payload { reals: list.as_ptr() }, list.len()),
            Value::ScalarOut(&mut scalar) => Self::of_plain(&scalar.into()),
            _ => Self::NONE,
        }
    }

    /// The tensors in the value, of which some may be null.
    ///
    /// # Safety
    /// The member that `kind` names is set, and a list of tensors has `count` items that nothing changes meanwhile.
    #[inline]
    pub(crate) unsafe fn tensors(&self, name: &'static str) -> Result<&[*mut rushlight_tensor]> {
        // SAFETY: the kind says which member is set, and `span` refuses a list that is null, misaligned or too long.
        unsafe {
            Ok(match self.kind {
                RUSHLIGHT_VALUE_TENSOR => core::slice::from_ref(&self.r#as.tensor),
                RUSHLIGHT_VALUE_TENSORS => pointer::span(name, self.r#as.tensors, self.count)?.as_ref(),
                _ => &[],
            })
        }
    }

    /// The bytes of a string or a list.
    #[inline]
    pub(crate) fn list_memory(&self) -> Result<NonNull<[u8]>> {
        let width = match self.kind {
            RUSHLIGHT_VALUE_STRING | RUSHLIGHT_VALUE_BOOLS => 1,
            RUSHLIGHT_VALUE_INTS | RUSHLIGHT_VALUE_FLOATS => 8,
            RUSHLIGHT_VALUE_TENSORS => size_of::<*mut rushlight_tensor>(),
            _ => return pointer::bytes::<u8>("", core::ptr::null(), 0),
        };
        // SAFETY: all these kinds set a pointer, and the pointers of the union share their bytes.
        pointer::bytes("", unsafe { self.r#as.text }, self.count.saturating_mul(width))
    }

    /// A value that holds no tensor.
    ///
    /// # Safety
    /// The member that `kind` names is set, and a string or a list has `count` items that nothing changes for `'a`.
    pub(crate) unsafe fn plain<'a>(&self) -> Result<Value<'a, 'a>> {
        let not_a_bool = |number: i64| Error::invalid("", "has {} for a bool, which must be 0 or 1").with(number);
        // SAFETY: the kind says which member is set, and bytes are taken as bools only once they are known to be.
        unsafe {
            Ok(match self.kind {
                RUSHLIGHT_VALUE_NONE => Value::None,
                RUSHLIGHT_VALUE_BOOL => match self.r#as.integer {
                    number @ 0..=1 => Value::Bool(number == 1),
                    number => return Err(not_a_bool(number)),
                },
                RUSHLIGHT_VALUE_INT => Value::Int(self.r#as.integer),
                RUSHLIGHT_VALUE_FLOAT => Value::Float(self.r#as.real),
                RUSHLIGHT_VALUE_STRING => Value::Str(pointer::utf8("", self.list_memory()?.as_ref())?),
                RUSHLIGHT_VALUE_BOOLS => match self.list_memory()?.as_ref().iter().find(|&&byte| byte > 1) {
                    None => Value::Bools(pointer::span("", self.r#as.bools.cast(), self.count)?.as_ref()),
                    Some(&byte) => return Err(not_a_bool(byte.into())),
                },
                RUSHLIGHT_VALUE_INTS => Value::Ints(pointer::span("", self.r#as.integers, self.count)?.as_ref()),
                RUSHLIGHT_VALUE_FLOATS => Value::Floats(pointer::span("", self.r#as.reals, self.count)?.as_ref()),
                kind => return Err(Error::invalid("", "has the unknown kind {}").with(kind)),
            })
        }
    }
}
