//! The positions of the fields of `schema.fbs` and `runtime_schema.fbs` in ExecuTorch's
//! `backends/xnnpack/serialization`, with a module for each table, and the numbers of their enums and unions.

/// The variant of `XValueUnion` that is a [`quantized_tensor`].
pub const QUANTIZED_TENSOR: u8 = 2;

/// Byte offsets in the header that comes before the FlatBuffer.
pub mod header {
    pub const MAGIC: usize = 4;
    pub const FLATBUFFER_OFFSET: usize = 10;
    pub const FLATBUFFER_SIZE: usize = 14;
    pub const CONSTANT_DATA_OFFSET: usize = 18;
    pub const CONSTANT_DATA_SIZE: usize = 22;
}

pub mod graph {
    pub const NODES: usize = 1;
    pub const VALUES: usize = 2;
    pub const CONSTANT_BUFFER: usize = 6;
    pub const CONSTANT_DATA: usize = 8;
}

pub mod constant_data {
    pub const OFFSET: usize = 0;
    pub const SIZE: usize = 1;
    pub const NAMED_KEY: usize = 2;
}

pub mod datatype {
    pub const FP32: u16 = 1;
    pub const FP16: u16 = 2;
    pub const QINT8: u16 = 3;
    pub const QUINT8: u16 = 4;
    pub const QINT32: u16 = 5;
    pub const QCINT8: u16 = 6;
    pub const QCINT32: u16 = 7;
    pub const QCINT4: u16 = 8;
    pub const QDINT8: u16 = 9;
    pub const QBINT4: u16 = 10;
    pub const QPINT8: u16 = 11;
    pub const INT32: u16 = 12;
    pub const PFP32: u16 = 13;
    pub const BF16: u16 = 14;
}

pub mod tensor {
    pub const DATATYPE: usize = 0;
    pub const DIMS: usize = 2;
    pub const CONSTANT_BUFFER_IDX: usize = 3;
    pub const EXTERNAL_ID: usize = 4;
    pub const FLAGS: usize = 5;
    pub const ID_OUT: usize = 6;
    pub const DQ_DATATYPE: usize = 7;
}

pub mod quantized_tensor {
    pub const TENSOR_VALUE: usize = 0;
    pub const QUANT_PARAMS_KIND: usize = 1;
    pub const QUANT_PARAMS: usize = 2;
}

pub mod quant_params_kind {
    pub const PER_CHANNEL: u8 = 1;
    pub const PER_TENSOR: u8 = 2;
    pub const PER_TOKEN_DYNAMIC: u8 = 3;
    pub const PER_CHANNEL_GROUP: u8 = 4;
}

pub mod per_channel {
    pub const SCALE: usize = 0;
    pub const CHANNEL_DIM: usize = 1;
    pub const SCALE_BUFFER_IDX: usize = 2;
}

pub mod per_tensor {
    pub const SCALE: usize = 0;
    pub const ZERO_POINT: usize = 1;
}

pub mod per_token_dynamic {
    pub const NUM_NONBATCH_DIMS: usize = 0;
}

pub mod per_channel_group {
    pub const SCALE: usize = 0;
    pub const GROUP_SIZE: usize = 2;
    pub const SCALE_BF16: usize = 3;
    pub const SCALE_BUFFER_IDX: usize = 4;
}

pub mod node {
    pub const OUTPUT_MIN_MAX: usize = 3;
}

pub mod output_min_max {
    pub const MIN: usize = 0;
    pub const MAX: usize = 1;
}

/// A node with nothing but its input and output.
pub mod unary {
    pub const INPUT_ID: usize = 0;
    pub const OUTPUT_ID: usize = 1;
}

/// `XNNELU` and `XNNLeakyReLU`
pub mod activation {
    pub const ALPHA: usize = 0;
    pub const INPUT_ID: usize = 1;
}

/// And `XNNStaticTranspose`, whose list is the permutation.
pub mod reshape {
    pub const NEW_SHAPE: usize = 1;
    pub const INPUT_ID: usize = 2;
}

pub mod constant_pad {
    pub const PRE_PADDINGS: usize = 0;
    pub const POST_PADDINGS: usize = 1;
    pub const PADDING_VALUE: usize = 2;
    pub const INPUT_ID: usize = 3;
}

pub mod slice {
    pub const OFFSETS: usize = 1;
    pub const SIZES: usize = 2;
    pub const INPUT_ID: usize = 3;
}

/// What convolutions and pools start with. Each height is followed by a width.
pub mod window {
    pub const PADDING_TOP: usize = 0;
    pub const KERNEL_HEIGHT: usize = 4;
    pub const STRIDE_HEIGHT: usize = 6;
    pub const DILATION_HEIGHT: usize = 8;
}

pub mod convolution {
    pub const GROUPS: usize = 12;
    pub const ADJUSTMENT_HEIGHT: usize = 13;
    pub const INPUT_ID: usize = 15;
    pub const FILTER_ID: usize = 16;
    pub const OUTPUT_ID: usize = 18;
}

pub mod pooling {
    pub const INPUT_ID: usize = 10;
    pub const OUTPUT_ID: usize = 11;
}

pub mod arg_max_pooling {
    pub const INPUT_ID: usize = 6;
}

pub mod resize {
    pub const NEW_HEIGHT: usize = 0;
    pub const INPUT_ID: usize = 2;
    pub const OUTPUT_ID: usize = 3;
}
