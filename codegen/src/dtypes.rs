//! Dtypes by name.

/// PyTorch's name, ExecuTorch's name and the Rust variant, in the order of the runtime's `DType`.
const NAMES: [[&str; 3]; 14] = [
    ["bool", "Bool", "Bool"],
    ["uint8", "Byte", "U8"],
    ["int8", "Char", "I8"],
    ["int16", "Short", "I16"],
    ["int32", "Int", "I32"],
    ["int64", "Long", "I64"],
    ["float16", "Half", "F16"],
    ["bfloat16", "BFloat16", "BF16"],
    ["float32", "Float", "F32"],
    ["float64", "Double", "F64"],
    ["complex32", "ComplexHalf", "Complex32"],
    ["complex64", "ComplexFloat", "Complex64"],
    ["complex128", "ComplexDouble", "Complex128"],
    ["uint16", "UInt16", "U16"],
];

/// Largest first, so that a set is described by the fewest words.
const GROUPS: [(&str, u32); 5] =
    [("all", 0x3fff), ("real", 0x03ff), ("integer", 0x003e), ("floating", 0x03c0), ("complex", 0x1c00)];

/// A set of dtypes, with the bits of the runtime's `DTypeSet`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DTypes(pub u32);

impl DTypes {
    pub const ALL: Self = Self(GROUPS[0].1);

    /// Takes PyTorch's and ExecuTorch's names, and those of groups.
    pub fn parse(names: &[impl AsRef<str>]) -> Result<Self, String> {
        let bits = |name: &str| {
            let single = NAMES.iter().position(|known| known[..2].contains(&name)).map(|index| 1 << index);
            single.or(GROUPS.iter().find(|group| group.0 == name).map(|group| group.1)).ok_or_else(|| {
                format!("`{name}` is no dtype; the dtypes are {}", NAMES.map(|known| known[0]).join(", "))
            })
        };
        match names.iter().try_fold(0, |set, name| bits(name.as_ref()).map(|bits| set | bits))? {
            0 => Err("the list of dtypes is empty".into()),
            set => Ok(Self(set)),
        }
    }

    /// The names of the `DType` variants.
    pub fn variants(self) -> impl Iterator<Item = &'static str> {
        self.names().map(|names| names[2])
    }

    /// Groups, then the dtypes that they leave.
    pub fn describe(self) -> String {
        let mut left = self.0;
        let mut words = Vec::new();
        for (name, bits) in GROUPS {
            if left & bits == bits {
                words.push(name);
                left &= !bits;
            }
        }
        words.extend(Self(left).names().map(|names| names[0]));
        words.join(", ")
    }

    fn names(self) -> impl Iterator<Item = [&'static str; 3]> {
        NAMES.into_iter().enumerate().filter(move |(index, _)| self.0 >> index & 1 != 0).map(|(_, names)| names)
    }
}
