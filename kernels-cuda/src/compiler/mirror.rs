//! Structs that the host and the kernels both declare, and the compile-time proof that the two agree.

/// A member of a kernel's parameter, at any depth.
#[derive(Default)]
pub struct Field {
    /// As C++ names it from the parameter, such as `.loops[0].size`.
    path: String,
    offset: usize,
    size: usize,
}

impl Field {
    /// Lists a member of this field, and all of that one's own. `_get` only gives its type.
    pub fn list_member<S, M: Mirror>(&self, name: &str, offset: usize, _get: fn(&S) -> &M, fields: &mut Vec<Self>) {
        let member = Self { path: format!("{}{name}", self.path), offset: self.offset + offset, size: size_of::<M>() };
        M::list_fields(&member, fields);
        fields.push(member);
    }

    /// A line of C++ that compiles only if `parameter` has this field at the same offset and of the same size.
    pub(super) fn assertion(&self, parameter: &str) -> String {
        let path = self.path.trim_start_matches('.');
        format!("ASSERT_FIELD({parameter}, {path}, {}, {});\n", self.offset, self.size)
    }
}

/// A type that has the same layout, and the same field names, in a `.cu` file.
pub trait Mirror {
    /// Adds the members of `parent`, which has this type. A number has none.
    fn list_fields(_parent: &Field, _fields: &mut Vec<Field>) {}
}

impl Mirror for u32 {}
impl Mirror for u64 {}
impl Mirror for usize {}
impl Mirror for i32 {}
impl Mirror for i64 {}
impl Mirror for f32 {}
impl Mirror for f64 {}

impl<T: Mirror, const N: usize> Mirror for [T; N] {
    fn list_fields(parent: &Field, fields: &mut Vec<Field>) {
        parent.list_member("[0]", 0, |array: &Self| &array[0], fields);
    }
}

/// The body of a struct's `impl Mirror`. It doesn't compile if a field is left out.
macro_rules! fields {
    ($($name:ident),* $(,)?) => {
        fn list_fields(parent: &$crate::compiler::Field, fields: &mut Vec<$crate::compiler::Field>) {
            let _is_complete = |Self { $($name: _),* }: &Self| ();
            $(
                let name = concat!(".", stringify!($name));
                parent.list_member(name, std::mem::offset_of!(Self, $name), |all: &Self| &all.$name, fields);
            )*
        }
    };
}
pub(crate) use fields;
