//! Writing the tables of ExecuTorch's `program.fbs`.

use alloc::vec::Vec;

use flatbuffers::{FlatBufferBuilder, Push, TableFinishedWIPOffset, WIPOffset, field_index_to_field_offset};
use rushlight_runtime::internal::file::schema::{
    EXTERNAL, ONLY_FIELD, allocation_details, call, chain, execution_plan, extra_tensor_info, instruction_kind,
    jump_false_call, move_call, operator, program, tensor, union, value_kind,
};
use rushlight_runtime::{Meta, Scalar};

pub type Table = WIPOffset<TableFinishedWIPOffset>;

/// The memory ids of a compiled program's arenas.
#[derive(Clone, Copy)]
pub enum Arena {
    Temporaries = 1,
    State = 2,
}

/// An entry of a method's values. Lists hold the indices of other entries.
pub enum Stored<'a> {
    None,
    Scalar(Scalar),
    Str(&'a str),
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Bools(&'a [bool]),
    Tensors(&'a [i32]),
    Tensor(StoredTensor<'a>),
}

pub struct StoredTensor<'a> {
    pub meta: &'a Meta,
    pub is_dynamic: bool,
    pub place: Option<(Arena, usize)>,
    /// The index of its data, or of its first data if it has a place too.
    pub constant: Option<u32>,
}

pub enum Instruction {
    Call { operator: u32, args: Vec<i32> },
    Move { from: i32, to: i32 },
    JumpFalse { condition: i32, destination: i32 },
}

pub struct StoredMethod<'a> {
    pub name: &'a str,
    pub values: &'a [Table],
    pub inputs: &'a [i32],
    pub outputs: &'a [i32],
    pub instructions: &'a [Instruction],
    pub operators: &'a [&'a str],
    /// By memory id, from 1 on.
    pub arena_bytes: [usize; 2],
}

#[derive(Clone, Copy)]
enum Field {
    Absent,
    Byte(u8),
    Word(u32),
    Long(u64),
    Offset(u32),
}

pub struct Writer(FlatBufferBuilder<'static>);

impl Writer {
    pub fn new() -> Self {
        Self(FlatBufferBuilder::new())
    }

    pub fn value(&mut self, value: &Stored<'_>) -> Table {
        let (variant, field) = match *value {
            Stored::None => (value_kind::NULL, Field::Absent),
            Stored::Scalar(Scalar::Int(number)) => (value_kind::INT, Field::Long(number.cast_unsigned())),
            Stored::Scalar(Scalar::Bool(holds)) => (value_kind::BOOL, Field::Byte(holds.into())),
            Stored::Scalar(number) => (value_kind::DOUBLE, Field::Long(number.to_f64().to_bits())),
            Stored::Tensor(ref tensor) => {
                let fields = self.tensor(tensor);
                return self.union(value_kind::TENSOR, &fields);
            }
            Stored::Str(text) => (value_kind::STRING, self.string(text)),
            Stored::Ints(items) => (value_kind::INT_LIST, self.vector(items)),
            Stored::Floats(items) => (value_kind::DOUBLE_LIST, self.vector(items)),
            Stored::Bools(items) => (value_kind::BOOL_LIST, self.vector(items)),
            Stored::Tensors(items) if items.contains(&-1) => (value_kind::OPTIONAL_TENSOR_LIST, self.vector(items)),
            Stored::Tensors(items) => (value_kind::TENSOR_LIST, self.vector(items)),
        };
        self.union(variant, &[(ONLY_FIELD, field)])
    }

    pub fn plan(&mut self, plan: &StoredMethod<'_>) -> Table {
        let instructions: Vec<Table> = plan.instructions.iter().map(|each| self.instruction(each)).collect();
        let instructions = self.vector(&instructions);
        let chain = self.table(&[(chain::INSTRUCTIONS, instructions)]);
        let operators: Vec<Table> = plan.operators.iter().map(|name| self.operator(name)).collect();

        let name = self.string(plan.name);
        let values = self.vector(plan.values);
        let inputs = self.vector(plan.inputs);
        let outputs = self.vector(plan.outputs);
        let chains = self.vector(&[chain]);
        let operators = self.vector(&operators);
        let arenas = self.vector(&[0, plan.arena_bytes[0] as u64, plan.arena_bytes[1] as u64]);
        self.table(&[
            (execution_plan::NAME, name),
            (execution_plan::VALUES, values),
            (execution_plan::INPUTS, inputs),
            (execution_plan::OUTPUTS, outputs),
            (execution_plan::CHAINS, chains),
            (execution_plan::OPERATORS, operators),
            (execution_plan::NON_CONST_BUFFER_SIZES, arenas),
        ])
    }

    pub fn finish(mut self, plans: &[Table]) -> Vec<u8> {
        let plans = self.vector(plans);
        let program = self.table(&[(program::EXECUTION_PLAN, plans)]);
        self.0.finish(program, Some("ET12"));
        self.0.finished_data().to_vec()
    }

    fn tensor(&mut self, tensor: &StoredTensor<'_>) -> [(usize, Field); 6] {
        let scalar_type = Field::Byte(tensor.meta.dtype().scalar_type());
        let sizes = self.vector(&tensor.meta.shape().iter().map(|&size| size as u32).collect::<Vec<_>>());
        let dim_order =
            if tensor.meta.dim_order().is_sorted() { Field::Absent } else { self.vector(tensor.meta.dim_order()) };
        let allocation = tensor.place.map_or(Field::Absent, |(arena, offset)| {
            let [low, high] = [offset as u64, offset as u64 >> 32].map(|part| Field::Word(part as u32));
            let fields = [
                (allocation_details::MEMORY_ID, Field::Word(arena as u32)),
                (allocation_details::MEMORY_OFFSET_LOW, low),
                (allocation_details::MEMORY_OFFSET_HIGH, high),
            ];
            Field::Offset(self.table(&fields).value())
        });
        let extra = tensor.constant.map_or(Field::Absent, |index| {
            let name = self.vector(&index.to_le_bytes());
            let fields =
                [(extra_tensor_info::FULLY_QUALIFIED_NAME, name), (extra_tensor_info::LOCATION, Field::Byte(EXTERNAL))];
            Field::Offset(self.table(&fields).value())
        });
        [
            (tensor::SCALAR_TYPE, scalar_type),
            (tensor::SIZES, sizes),
            (tensor::DIM_ORDER, dim_order),
            (tensor::ALLOCATION_INFO, allocation),
            (tensor::SHAPE_DYNAMISM, Field::Byte(tensor.is_dynamic.into())),
            (tensor::EXTRA_TENSOR_INFO, extra),
        ]
    }

    fn instruction(&mut self, instruction: &Instruction) -> Table {
        let word = |index: i32| Field::Word(index.cast_unsigned());
        match *instruction {
            Instruction::Call { operator, ref args } => {
                let args = self.vector(args);
                self.union(
                    instruction_kind::KERNEL_CALL,
                    &[(call::CALLEE_INDEX, Field::Word(operator)), (call::ARGS, args)],
                )
            }
            Instruction::Move { from, to } => {
                let fields = [(move_call::MOVE_FROM, word(from)), (move_call::MOVE_TO, word(to))];
                self.union(instruction_kind::MOVE_CALL, &fields)
            }
            Instruction::JumpFalse { condition, destination } => {
                let fields = [
                    (jump_false_call::COND_VALUE_INDEX, word(condition)),
                    (jump_false_call::DESTINATION_INSTRUCTION, word(destination)),
                ];
                self.union(instruction_kind::JUMP_FALSE_CALL, &fields)
            }
        }
    }

    fn operator(&mut self, name: &str) -> Table {
        let (name, overload) = name.split_once('.').unwrap_or((name, ""));
        let fields = [(operator::NAME, self.string(name)), (operator::OVERLOAD, self.string(overload))];
        self.table(&fields)
    }

    /// A table that holds just a union.
    fn union(&mut self, variant: u8, fields: &[(usize, Field)]) -> Table {
        let inner = self.table(fields);
        self.table(&[(union::VARIANT, Field::Byte(variant)), (union::TABLE, Field::Offset(inner.value()))])
    }

    fn table(&mut self, fields: &[(usize, Field)]) -> Table {
        let start = self.0.start_table();
        for &(position, field) in fields {
            let slot = field_index_to_field_offset(position as u16);
            match field {
                Field::Absent => {}
                Field::Byte(byte) => self.0.push_slot_always(slot, byte),
                Field::Word(word) => self.0.push_slot_always(slot, word),
                Field::Long(long) => self.0.push_slot_always(slot, long),
                Field::Offset(offset) => self.0.push_slot_always(slot, Table::new(offset)),
            }
        }
        self.0.end_table(start)
    }

    fn vector<T: Push<Output: 'static>>(&mut self, items: &[T]) -> Field {
        Field::Offset(self.0.create_vector(items).value())
    }

    fn string(&mut self, text: &str) -> Field {
        Field::Offset(self.0.create_string(text).value())
    }
}
