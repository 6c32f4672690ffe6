//! The delegate's data: an `XH00` header, a FlatBuffer, and constants.
//!
//! Field numbers follow `schema.fbs` and `runtime_schema.fbs` in ExecuTorch's `backends/xnnpack/serialization`.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use rushlight_runtime::internal::file::{Indices, Reader, Table, to_index, to_usize};
use rushlight_runtime::internal::{Dims, Shape};
use rushlight_runtime::{DType, MAX_RANK, Result};

use super::damaged;

/// What an absent operand's id is.
pub const NO_VALUE: u32 = u32::MAX;

/// The most fields that any kind of node has.
const MAX_FIELDS: usize = 20;

/// One call's worth of nodes.
pub struct Subgraph<'p> {
    pub tensors: BTreeMap<u32, Tensor<'p>>,
    pub nodes: Vec<Node>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// A tensor that is one of the call's arguments.
pub struct Port {
    pub id: u32,
    position: usize,
}

impl Port {
    /// The program's value that a call with `args` passes for it.
    pub fn index_among(&self, args: Indices<'_>) -> Result<usize> {
        args.get(self.position).copied().map(to_index).ok_or_else(|| damaged("is passed too few arguments"))
    }
}

pub struct Tensor<'p> {
    /// The format's number for its type. [`Tensor::dtype`] says which it is.
    pub datatype: u16,
    /// Those of the sample that was exported. A run's may differ.
    pub dims: Shape,
    pub constant: Option<Constant<'p>>,
    pub quantization: Quantization<'p>,
}

/// The bytes of a constant.
#[derive(Clone, Copy)]
pub enum Constant<'p> {
    Found(&'p [u8]),
    /// No file has data with this key.
    Missing(&'p [u8]),
}

#[derive(Clone, Copy)]
pub enum Quantization<'p> {
    None,
    PerTensor {
        scale: f32,
        zero_point: i32,
    },
    PerChannel {
        scales: Constant<'p>,
        dim: usize,
    },
    /// Of a matrix, in runs along its rows.
    PerGroup {
        scales: Constant<'p>,
        dtype: DType,
        group_size: usize,
    },
    /// Chosen in a run, for each slice of this many last dims.
    PerToken {
        dims: usize,
    },
}

impl Tensor<'_> {
    /// The dtype of its elements, or else the name of a type that Rushlight lacks.
    pub fn dtype(&self) -> Result<DType, &'static str> {
        match self.datatype {
            1 => Ok(DType::F32),
            2 => Ok(DType::F16),
            14 => Ok(DType::BF16),
            3 | 6 | 9 => Ok(DType::I8),
            4 | 8 | 10 => Ok(DType::U8),
            5 | 7 | 12 => Ok(DType::I32),
            11 => Err("qpint8"),
            13 => Err("pfp32"),
            _ => Err("an unknown datatype"),
        }
    }

    /// Whether it has two elements to a byte, the low nibble first, each with 8 added.
    pub fn is_int4(&self) -> bool {
        matches!(self.datatype, 8 | 10)
    }
}

macro_rules! kinds {
    ($($kind:ident),*) => {
        /// The variants of `XNodeUnion`, in its order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($kind),* }

        const KINDS: &[Kind] = &[$(Kind::$kind),*];
    };
}

kinds!(
    Add,
    FullyConnected,
    Softmax,
    Sigmoid,
    Transpose,
    Clamp,
    Conv2d,
    Div,
    ResizeBilinear2d,
    ConstantPad,
    AvgPooling2d,
    Minimum,
    DepthwiseConv2d,
    MaxPooling2d,
    Multiply,
    Subtract,
    Floor,
    Convert,
    GlobalAvgPooling2d,
    Reshape,
    ArgMaxPooling2d,
    SquareRoot,
    Ceiling,
    Hardswish,
    LeakyRelu,
    Maximum,
    Negate,
    Square,
    Elu,
    Abs,
    Prelu,
    Concatenate2,
    Concatenate3,
    Concatenate4,
    Slice,
    Attention,
    BatchMatrixMultiply,
    Concatenate5,
    ConvTranspose2d,
    ReciprocalSquareRoot,
    Log,
    Gelu,
    Tanh,
    Exp,
    Sin,
    Copy,
    Cos,
    ApproxGelu
);

pub struct Node {
    /// Or else the number of a variant that is newer than these.
    pub kind: Result<Kind, u8>,
    /// By position. Each is a number of four bytes, but for the lists.
    fields: [u32; MAX_FIELDS],
    pub lists: [Dims<usize>; 2],
    /// The least and the greatest result.
    pub clamp: [f32; 2],
}

impl Node {
    /// The `N` fields from `first` on.
    pub fn fields<const N: usize>(&self, first: usize) -> [u32; N] {
        core::array::from_fn(|field| self.fields[first + field])
    }
}

impl<'p> Subgraph<'p> {
    /// `named` gives the data that the program's files hold under a key. `admit` is told of each node and tensor before
    /// any is read.
    pub fn read(
        data: &'p [u8],
        named: &dyn Fn(&[u8]) -> Option<&'p [u8]>,
        admit: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Self> {
        const NODES: usize = 1;
        const VALUES: usize = 2;
        let (flatbuffer, appended) = split(data)?;
        let reader = Reader::new(flatbuffer);
        if !matches!(&reader.array(4), b"XN00" | b"XN01") {
            return Err(damaged("has data in a format that is not `XN00` or `XN01`"));
        }
        let root = reader.root();
        let (nodes, values) = (root.tables(NODES), root.tables(VALUES));
        admit(nodes.len().saturating_add(values.len()))?;

        let constants = Constants { root, appended, named };
        let mut subgraph =
            Self { tensors: BTreeMap::new(), nodes: Vec::new(), inputs: Vec::new(), outputs: Vec::new() };
        for index in 0..values.len() {
            subgraph.add_tensor(reader.item(values, index), &constants)?;
        }
        for index in 0..nodes.len() {
            subgraph.nodes.push(node(reader.item(nodes, index))?);
        }
        reader.finish()?;
        Ok(subgraph)
    }

    fn add_tensor(&mut self, value: Table<'_, 'p>, constants: &Constants<'_, 'p>) -> Result<()> {
        const QUANTIZED: u8 = 2;
        const IS_INPUT: usize = 1;
        const IS_OUTPUT: usize = 2;
        let (variant, outer) = value.union();
        let fields = if variant == QUANTIZED { outer.table(0) } else { outer };
        let [buffer, position, flags, id] = [3, 4, 5, 6].map(|field| fields.index(field));
        let id = id as u32;
        if fields.number::<2>(7) != [0; 2] {
            return Err(damaged("quantizes an input as exporters did before 2024: export the model again"));
        }
        let tensor = Tensor {
            datatype: u16::from_le_bytes(fields.number(0)),
            dims: list(fields, 2)?,
            constant: (buffer != 0).then(|| constants.get(buffer)),
            quantization: if variant == QUANTIZED { quantization(outer, constants) } else { Quantization::None },
        };
        if flags & IS_INPUT != 0 {
            self.inputs.push(Port { id, position });
        }
        if flags & IS_OUTPUT != 0 {
            self.outputs.push(Port { id, position });
        }
        self.tensors.insert(id, tensor);
        Ok(())
    }
}

/// The FlatBuffer, and the constants after it. The oldest files have no header, and keep those inside it.
fn split(data: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let header = Reader::new(data);
    if &header.array(4) != b"XH00" {
        return Ok((data, None));
    }
    let flatbuffer = header.cut(data, to_index(header.array(10)), to_index(header.array(14)));
    let constants = match to_usize(header.array(22)) {
        0 => &[],
        len => header.cut(data, to_index(header.array(18)), len),
    };
    header.finish()?;
    Ok((flatbuffer, Some(constants)))
}

struct Constants<'r, 'p> {
    root: Table<'r, 'p>,
    appended: Option<&'p [u8]>,
    named: &'r dyn Fn(&[u8]) -> Option<&'p [u8]>,
}

impl<'p> Constants<'_, 'p> {
    fn get(&self, index: usize) -> Constant<'p> {
        const INLINE_BUFFERS: usize = 6;
        const ENTRIES: usize = 8;
        let Some(appended) = self.appended else {
            return Constant::Found(self.root.item(INLINE_BUFFERS, index).bytes(0));
        };
        let entry = self.root.item(ENTRIES, index);
        match entry.bytes(2) {
            [] => Constant::Found(entry.reader().cut(appended, entry.size(0), entry.size(1))),
            key => (self.named)(key).map_or(Constant::Missing(key), Constant::Found),
        }
    }
}

fn quantization<'p>(quantized: Table<'_, 'p>, constants: &Constants<'_, 'p>) -> Quantization<'p> {
    let fields = quantized.table(2);
    let inline_floats = || Constant::Found(fields.vector::<4>(0).as_flattened());
    match quantized.byte(1) {
        1 => {
            let scales = if fields.index(2) == 0 { inline_floats() } else { constants.get(fields.index(2)) };
            Quantization::PerChannel { scales, dim: fields.index(1) }
        }
        2 => Quantization::PerTensor {
            scale: f32::from_le_bytes(fields.number(0)),
            zero_point: i32::from_le_bytes(fields.number(1)),
        },
        3 => Quantization::PerToken { dims: fields.index(0) },
        4 => {
            let (scales, dtype) = match (fields.index(4), fields.vector::<2>(3)) {
                (0, []) => (inline_floats(), DType::F32),
                (0, inline) => (Constant::Found(inline.as_flattened()), DType::BF16),
                (buffer, _) => (constants.get(buffer), DType::BF16),
            };
            Quantization::PerGroup { scales, dtype, group_size: fields.index(2) }
        }
        _ => Quantization::None,
    }
}

fn node(table: Table<'_, '_>) -> Result<Node> {
    const OUTPUT_MIN_MAX: usize = 3;
    let (variant, fields) = table.union();
    let kind = KINDS.get(usize::from(variant).wrapping_sub(1)).copied().ok_or(variant);
    let lists = match kind {
        Ok(Kind::Transpose | Kind::Reshape) => [list(fields, 1)?, Dims::new()],
        Ok(Kind::ConstantPad) => [list(fields, 0)?, list(fields, 1)?],
        Ok(Kind::Slice) => [list(fields, 1)?, list(fields, 2)?],
        _ => [Dims::new(); 2],
    };
    let bounds = table.table(OUTPUT_MIN_MAX);
    let clamp = if bounds.is_present() {
        [0, 1].map(|field| f32::from_le_bytes(bounds.number(field)))
    } else {
        [f32::NEG_INFINITY, f32::INFINITY]
    };
    let read = |field| if kind.is_ok() { u32::from_le_bytes(fields.number(field)) } else { 0 };
    Ok(Node { kind, fields: core::array::from_fn(read), lists, clamp })
}

fn list(table: Table<'_, '_>, field: usize) -> Result<Shape> {
    match table.vector(field) {
        items if items.len() > MAX_RANK => Err(damaged("has a tensor of more than 16 dims")),
        items => Ok(items.iter().copied().map(to_index).collect()),
    }
}
