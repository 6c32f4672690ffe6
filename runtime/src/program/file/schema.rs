//! The positions of the fields of ExecuTorch's `program.fbs` and `flat_tensor.fbs`, with a module for each table, and
//! the numbers of their unions' variants.

/// The first field of the root of both.
pub const VERSION: usize = 0;

/// The field of a table that has just one: a number, a string, a list or a buffer.
pub const ONLY_FIELD: usize = 0;

/// The `TensorDataLocation` of a tensor in a `.ptd` file.
pub const EXTERNAL: u8 = 1;

/// The `DataLocation` of a delegate's data inside the FlatBuffer.
pub const INLINE: u8 = 0;

/// A table that starts with a union, which takes two fields.
pub mod union {
    pub const VARIANT: usize = 0;
    pub const TABLE: usize = 1;
}

pub mod program {
    pub const EXECUTION_PLAN: usize = 1;
    pub const CONSTANT_BUFFER: usize = 2;
    pub const BACKEND_DELEGATE_DATA: usize = 3;
    pub const SEGMENTS: usize = 4;
    pub const CONSTANT_SEGMENT: usize = 5;
    pub const MUTABLE_DATA_SEGMENTS: usize = 6;
    pub const NAMED_DATA: usize = 7;
}

pub mod execution_plan {
    pub const NAME: usize = 0;
    pub const VALUES: usize = 2;
    pub const INPUTS: usize = 3;
    pub const OUTPUTS: usize = 4;
    pub const CHAINS: usize = 5;
    pub const OPERATORS: usize = 6;
    pub const DELEGATES: usize = 7;
    pub const NON_CONST_BUFFER_SIZES: usize = 8;
}

pub mod chain {
    pub const INSTRUCTIONS: usize = 2;
}

pub mod operator {
    pub const NAME: usize = 0;
    pub const OVERLOAD: usize = 1;
}

/// `KernelTypes`
pub mod value_kind {
    pub const NULL: u8 = 1;
    pub const INT: u8 = 2;
    pub const BOOL: u8 = 3;
    pub const DOUBLE: u8 = 4;
    pub const TENSOR: u8 = 5;
    pub const STRING: u8 = 6;
    pub const INT_LIST: u8 = 7;
    pub const DOUBLE_LIST: u8 = 8;
    pub const BOOL_LIST: u8 = 9;
    pub const TENSOR_LIST: u8 = 10;
    pub const OPTIONAL_TENSOR_LIST: u8 = 11;
}

pub mod tensor {
    pub const SCALAR_TYPE: usize = 0;
    pub const STORAGE_OFFSET: usize = 1;
    pub const SIZES: usize = 2;
    pub const DIM_ORDER: usize = 3;
    pub const DATA_BUFFER_IDX: usize = 5;
    pub const ALLOCATION_INFO: usize = 6;
    pub const LAYOUT: usize = 7;
    pub const SHAPE_DYNAMISM: usize = 8;
    pub const EXTRA_TENSOR_INFO: usize = 9;
}

pub mod allocation_details {
    pub const MEMORY_ID: usize = 0;
    pub const MEMORY_OFFSET_LOW: usize = 1;
    pub const MEMORY_OFFSET_HIGH: usize = 2;
}

pub mod extra_tensor_info {
    pub const MUTABLE_DATA_SEGMENTS_IDX: usize = 0;
    pub const FULLY_QUALIFIED_NAME: usize = 1;
    pub const LOCATION: usize = 2;
}

/// `InstructionArguments`
pub mod instruction_kind {
    pub const KERNEL_CALL: u8 = 1;
    pub const DELEGATE_CALL: u8 = 2;
    pub const MOVE_CALL: u8 = 3;
    pub const JUMP_FALSE_CALL: u8 = 4;
    pub const FREE_CALL: u8 = 5;
}

/// `KernelCall` and `DelegateCall`
pub mod call {
    pub const CALLEE_INDEX: usize = 0;
    pub const ARGS: usize = 1;
}

pub mod move_call {
    pub const MOVE_FROM: usize = 0;
    pub const MOVE_TO: usize = 1;
}

pub mod jump_false_call {
    pub const COND_VALUE_INDEX: usize = 0;
    pub const DESTINATION_INSTRUCTION: usize = 1;
}

pub mod backend_delegate {
    pub const ID: usize = 0;
    pub const PROCESSED: usize = 1;
}

/// `BackendDelegateDataReference`
pub mod data_reference {
    pub const LOCATION: usize = 0;
    pub const INDEX: usize = 1;
}

pub mod data_segment {
    pub const OFFSET: usize = 0;
    pub const SIZE: usize = 1;
}

pub mod subsegment_offsets {
    pub const SEGMENT_INDEX: usize = 0;
    pub const OFFSETS: usize = 1;
}

pub mod flat_tensor {
    pub const SEGMENTS: usize = 1;
    pub const NAMED_DATA: usize = 2;
}

/// Only a `.ptd` file has the layout.
pub mod named_data {
    pub const KEY: usize = 0;
    pub const SEGMENT_INDEX: usize = 1;
    pub const TENSOR_LAYOUT: usize = 2;
}

pub mod tensor_layout {
    pub const SCALAR_TYPE: usize = 0;
    pub const SIZES: usize = 1;
    pub const DIM_ORDER: usize = 2;
}

/// As ExecuTorch 0.6 writes it, under the same identifier and version.
pub mod old_flat_tensor {
    pub const SEGMENTS: usize = 3;
}

/// What that has in place of [`named_data`]. It starts with the name too, and shares its segment.
pub mod tensor_metadata {
    pub const SCALAR_TYPE: usize = 1;
    pub const SIZES: usize = 2;
    pub const DIM_ORDER: usize = 3;
    pub const SEGMENT_INDEX: usize = 4;
    pub const OFFSET: usize = 5;
}
