//! The delegate's data: an `XH00` header, a FlatBuffer, and constants.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use rushlight_runtime::internal::file::schema::ONLY_FIELD;
use rushlight_runtime::internal::file::{Indices, Reader, Table, to_index, to_usize};
use rushlight_runtime::internal::{Dims, Shape};
use rushlight_runtime::{DType, MAX_RANK, Result};

use super::damaged;
use super::schema::{
    QUANTIZED_TENSOR, constant_data, constant_pad, datatype, graph, header, node, output_min_max, per_channel,
    per_channel_group, per_tensor, per_token_dynamic, quant_params_kind, quantized_tensor, reshape, slice, tensor,
};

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
        use datatype::*;
        match self.datatype {
            FP32 => Ok(DType::F32),
            FP16 => Ok(DType::F16),
            BF16 => Ok(DType::BF16),
            QINT8 | QCINT8 | QDINT8 => Ok(DType::I8),
            QUINT8 | QCINT4 | QBINT4 => Ok(DType::U8),
            QINT32 | QCINT32 | INT32 => Ok(DType::I32),
            QPINT8 => Err("qpint8"),
            PFP32 => Err("pfp32"),
            _ => Err("an unknown datatype"),
        }
    }

    /// Whether it has two elements to a byte, the low nibble first, each with 8 added.
    pub fn is_int4(&self) -> bool {
        matches!(self.datatype, datatype::QCINT4 | datatype::QBINT4)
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
    /// The first `N` fields.
    pub fn leading_fields<const N: usize>(&self) -> [u32; N] {
        self.fields(0)
    }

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
        const IDENTIFIER_AT: usize = 4;
        let (flatbuffer, appended) = split(data)?;
        let reader = Reader::new(flatbuffer);
        if !matches!(&reader.array(IDENTIFIER_AT), b"XN00" | b"XN01") {
            return Err(damaged("has data in a format that is not `XN00` or `XN01`"));
        }
        let root = reader.root();
        let (nodes, values) = (root.tables(graph::NODES), root.tables(graph::VALUES));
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
        const IS_INPUT: usize = 1;
        const IS_OUTPUT: usize = 2;
        let (variant, outer) = value.union();
        let fields = if variant == QUANTIZED_TENSOR { outer.table(quantized_tensor::TENSOR_VALUE) } else { outer };
        let buffer = fields.index(tensor::CONSTANT_BUFFER_IDX);
        let position = fields.index(tensor::EXTERNAL_ID);
        let flags = fields.index(tensor::FLAGS);
        let id = fields.index(tensor::ID_OUT) as u32;
        if fields.number::<2>(tensor::DQ_DATATYPE) != [0; 2] {
            return Err(damaged("quantizes an input as exporters did before 2024: export the model again"));
        }
        let tensor = Tensor {
            datatype: u16::from_le_bytes(fields.number(tensor::DATATYPE)),
            dims: list(fields, tensor::DIMS)?,
            constant: (buffer != 0).then(|| constants.get(buffer)),
            quantization: if variant == QUANTIZED_TENSOR { quantization(outer, constants) } else { Quantization::None },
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
    let reader = Reader::new(data);
    if &reader.array(header::MAGIC) != b"XH00" {
        return Ok((data, None));
    }
    let word = |at| to_index(reader.array(at));
    let flatbuffer = reader.cut(data, word(header::FLATBUFFER_OFFSET), word(header::FLATBUFFER_SIZE));
    let constants = match to_usize(reader.array(header::CONSTANT_DATA_SIZE)) {
        0 => &[],
        len => reader.cut(data, word(header::CONSTANT_DATA_OFFSET), len),
    };
    reader.finish()?;
    Ok((flatbuffer, Some(constants)))
}

struct Constants<'r, 'p> {
    root: Table<'r, 'p>,
    appended: Option<&'p [u8]>,
    named: &'r dyn Fn(&[u8]) -> Option<&'p [u8]>,
}

impl<'p> Constants<'_, 'p> {
    fn get(&self, index: usize) -> Constant<'p> {
        let Some(appended) = self.appended else {
            return Constant::Found(self.root.item(graph::CONSTANT_BUFFER, index).bytes(ONLY_FIELD));
        };
        let entry = self.root.item(graph::CONSTANT_DATA, index);
        match entry.bytes(constant_data::NAMED_KEY) {
            [] => {
                let (offset, size) = (entry.size(constant_data::OFFSET), entry.size(constant_data::SIZE));
                Constant::Found(entry.reader().cut(appended, offset, size))
            }
            key => (self.named)(key).map_or(Constant::Missing(key), Constant::Found),
        }
    }
}

fn quantization<'p>(quantized: Table<'_, 'p>, constants: &Constants<'_, 'p>) -> Quantization<'p> {
    let fields = quantized.table(quantized_tensor::QUANT_PARAMS);
    let inline_floats = |field| Constant::Found(fields.vector::<4>(field).as_flattened());
    match quantized.byte(quantized_tensor::QUANT_PARAMS_KIND) {
        quant_params_kind::PER_CHANNEL => {
            let buffer = fields.index(per_channel::SCALE_BUFFER_IDX);
            let scales = if buffer == 0 { inline_floats(per_channel::SCALE) } else { constants.get(buffer) };
            Quantization::PerChannel { scales, dim: fields.index(per_channel::CHANNEL_DIM) }
        }
        quant_params_kind::PER_TENSOR => Quantization::PerTensor {
            scale: f32::from_le_bytes(fields.number(per_tensor::SCALE)),
            zero_point: i32::from_le_bytes(fields.number(per_tensor::ZERO_POINT)),
        },
        quant_params_kind::PER_TOKEN_DYNAMIC => {
            Quantization::PerToken { dims: fields.index(per_token_dynamic::NUM_NONBATCH_DIMS) }
        }
        quant_params_kind::PER_CHANNEL_GROUP => {
            let buffer = fields.index(per_channel_group::SCALE_BUFFER_IDX);
            let (scales, dtype) = match (buffer, fields.vector::<2>(per_channel_group::SCALE_BF16)) {
                (0, []) => (inline_floats(per_channel_group::SCALE), DType::F32),
                (0, inline) => (Constant::Found(inline.as_flattened()), DType::BF16),
                _ => (constants.get(buffer), DType::BF16),
            };
            Quantization::PerGroup { scales, dtype, group_size: fields.index(per_channel_group::GROUP_SIZE) }
        }
        _ => Quantization::None,
    }
}

fn node(table: Table<'_, '_>) -> Result<Node> {
    let (variant, fields) = table.union();
    let kind = KINDS.get(usize::from(variant).wrapping_sub(1)).copied().ok_or(variant);
    let lists = match kind {
        Ok(Kind::Transpose | Kind::Reshape) => [list(fields, reshape::NEW_SHAPE)?, Dims::new()],
        Ok(Kind::ConstantPad) => {
            [list(fields, constant_pad::PRE_PADDINGS)?, list(fields, constant_pad::POST_PADDINGS)?]
        }
        Ok(Kind::Slice) => [list(fields, slice::OFFSETS)?, list(fields, slice::SIZES)?],
        _ => [Dims::new(); 2],
    };
    let bounds = table.table(node::OUTPUT_MIN_MAX);
    let clamp = if bounds.is_present() {
        [output_min_max::MIN, output_min_max::MAX].map(|field| f32::from_le_bytes(bounds.number(field)))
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
