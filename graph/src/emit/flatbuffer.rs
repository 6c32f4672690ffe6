//! Writing the tables of ExecuTorch's `program.fbs`. Each function lists a table's fields by their positions there.

use alloc::vec::Vec;

use flatbuffers::{FlatBufferBuilder, Push, TableFinishedWIPOffset, WIPOffset, field_index_to_field_offset};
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

pub struct Plan<'a> {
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
            Stored::None => (1, Field::Absent),
            Stored::Scalar(Scalar::Int(number)) => (2, Field::Long(number.cast_unsigned())),
            Stored::Scalar(Scalar::Bool(holds)) => (3, Field::Byte(holds.into())),
            Stored::Scalar(number) => (4, Field::Long(number.to_f64().to_bits())),
            Stored::Tensor(ref tensor) => {
                let fields = self.tensor(tensor);
                return self.union(5, &fields);
            }
            Stored::Str(text) => (6, self.string(text)),
            Stored::Ints(items) => (7, self.vector(items)),
            Stored::Floats(items) => (8, self.vector(items)),
            Stored::Bools(items) => (9, self.vector(items)),
            Stored::Tensors(items) => (if items.contains(&-1) { 11 } else { 10 }, self.vector(items)),
        };
        self.union(variant, &[field])
    }

    pub fn plan(&mut self, plan: &Plan<'_>) -> Table {
        let instructions: Vec<Table> = plan.instructions.iter().map(|each| self.instruction(each)).collect();
        let instructions = self.vector(&instructions);
        let chain = self.table(&[Field::Absent, Field::Absent, instructions]);
        let operators: Vec<Table> = plan.operators.iter().map(|name| self.operator(name)).collect();

        let name = self.string(plan.name);
        let values = self.vector(plan.values);
        let inputs = self.vector(plan.inputs);
        let outputs = self.vector(plan.outputs);
        let chains = self.vector(&[chain]);
        let operators = self.vector(&operators);
        let arenas = self.vector(&[0, plan.arena_bytes[0] as u64, plan.arena_bytes[1] as u64]);
        self.table(&[name, Field::Absent, values, inputs, outputs, chains, operators, Field::Absent, arenas])
    }

    pub fn finish(mut self, plans: &[Table]) -> Vec<u8> {
        let plans = self.vector(plans);
        let program = self.table(&[Field::Absent, plans]);
        self.0.finish(program, Some("ET12"));
        self.0.finished_data().to_vec()
    }

    fn tensor(&mut self, tensor: &StoredTensor<'_>) -> [Field; 10] {
        const EXTERNAL: u8 = 1;
        let scalar_type = Field::Byte(tensor.meta.dtype().scalar_type());
        let sizes = self.vector(&tensor.meta.shape().iter().map(|&size| size as u32).collect::<Vec<_>>());
        let dim_order =
            if tensor.meta.dim_order().is_sorted() { Field::Absent } else { self.vector(tensor.meta.dim_order()) };
        let allocation = tensor.place.map_or(Field::Absent, |(arena, offset)| {
            let [low, high] = [offset as u64, offset as u64 >> 32].map(|part| Field::Word(part as u32));
            Field::Offset(self.table(&[Field::Word(arena as u32), low, high]).value())
        });
        let extra = tensor.constant.map_or(Field::Absent, |index| {
            let name = self.vector(&index.to_le_bytes());
            Field::Offset(self.table(&[Field::Absent, name, Field::Byte(EXTERNAL)]).value())
        });
        let (dynamism, absent) = (Field::Byte(tensor.is_dynamic.into()), Field::Absent);
        [scalar_type, absent, sizes, dim_order, absent, absent, allocation, absent, dynamism, extra]
    }

    fn instruction(&mut self, instruction: &Instruction) -> Table {
        let word = |index: i32| Field::Word(index.cast_unsigned());
        match *instruction {
            Instruction::Call { operator, ref args } => {
                let args = self.vector(args);
                self.union(1, &[Field::Word(operator), args])
            }
            Instruction::Move { from, to } => self.union(3, &[word(from), word(to)]),
            Instruction::JumpFalse { condition, destination } => self.union(4, &[word(condition), word(destination)]),
        }
    }

    fn operator(&mut self, name: &str) -> Table {
        let (name, overload) = name.split_once('.').unwrap_or((name, ""));
        let fields = [self.string(name), self.string(overload)];
        self.table(&fields)
    }

    /// A table that holds just a union.
    fn union(&mut self, variant: u8, fields: &[Field]) -> Table {
        let inner = self.table(fields);
        self.table(&[Field::Byte(variant), Field::Offset(inner.value())])
    }

    fn table(&mut self, fields: &[Field]) -> Table {
        let start = self.0.start_table();
        for (position, &field) in (0..).zip(fields) {
            let slot = field_index_to_field_offset(position);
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
