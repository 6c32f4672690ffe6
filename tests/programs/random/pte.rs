//! Writing a method as a `.pte` file. Fields go by their positions in ExecuTorch's `program.fbs`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};
use rushlight::Meta;

/// Lists hold the indices of other values.
#[derive(Clone)]
pub enum Stored {
    None,
    Int(i64),
    Bool(bool),
    Float(f64),
    Text(&'static str),
    Ints(Vec<usize>),
    Tensors(Vec<usize>),
    Tensor(Box<Meta>, Home),
}

#[derive(Clone, PartialEq)]
pub enum Home {
    Constant(Vec<f32>),
    Arena,
    /// A view of this value. Only a dynamic one has an instruction.
    View(usize),
}

#[derive(Clone, Default)]
pub struct Method {
    pub values: Vec<Stored>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub state: Vec<usize>,
    pub calls: Vec<(&'static str, Vec<usize>)>,
    /// Whether the sizes of all tensors but constants are only bounds.
    pub is_dynamic: bool,
}

impl Method {
    /// The tensor that `value` is a view of, or else itself.
    pub fn owner(&self, value: usize) -> usize {
        if let Stored::Tensor(_, Home::View(source)) = self.values[value] { self.owner(source) } else { value }
    }

    /// Each value's place in the arena. As in an exporter's plan, memory is used again as soon as it is free.
    pub fn plan(&self) -> Vec<Range<usize>> {
        let mut lives = vec![None::<[usize; 2]>; self.values.len()];
        let turns = [&self.inputs].into_iter().chain(self.calls.iter().map(|call| &call.1)).chain([&self.outputs]);
        for (turn, named) in turns.enumerate() {
            for value in named {
                let items = if let Stored::Tensors(items) = &self.values[*value] { items } else { &vec![*value] };
                items.iter().for_each(|&item| lives[self.owner(item)].get_or_insert([turn; 2])[1] = turn);
            }
        }
        self.state.iter().for_each(|&state| lives[state] = Some([0, usize::MAX]));
        let planned = self.values.iter().zip(lives).enumerate().filter_map(|(value, stored)| match stored {
            (Stored::Tensor(meta, Home::Arena), Some([born, dies])) => Some((born, value, dies, meta.nbytes())),
            _ => None,
        });
        // Those that hold memory are in the order of their places.
        let mut places = vec![0..0; self.values.len()];
        let mut alive = Vec::<(Range<usize>, usize)>::new();
        for (born, value, dies, len) in planned.collect::<BTreeSet<_>>() {
            alive.retain(|&(_, dies)| dies >= born);
            let (mut start, mut position) = (0, 0);
            while let Some((next, _)) = alive.get(position).filter(|(next, _)| next.start < start + len) {
                (start, position) = (next.end.next_multiple_of(16), position + 1);
            }
            places[value] = start..start + len;
            alive.insert(position, (start..start + len, dies));
        }
        (0..places.len()).map(|value| places[self.owner(value)].clone()).collect()
    }

    pub fn write(&self) -> Vec<u8> {
        let file = &mut FlatBufferBuilder::new();
        let places = self.plan();
        let mut buffers = vec![table(file, &[])];
        let values = self.values.iter().zip(&places).map(|(value, place)| self.value(file, value, place, &mut buffers));
        let values: Vec<_> = values.collect();
        let (mut operators, mut instructions) = (Vec::new(), Vec::new());
        let mut known = BTreeMap::new();
        for (name, args) in &self.calls {
            let index = *known.entry(name).or_insert_with(|| {
                let (name, overload) = name.split_once('.').unwrap_or((name, ""));
                let fields = [(0, text(file, name)), (1, text(file, overload))];
                operators.push(table(file, &fields));
                operators.len() - 1
            });
            let fields = [(0, Field::Word(index)), (1, indices(file, args))];
            instructions.push(variant(file, 1, &fields));
        }
        let fields = [(2, vector(file, &instructions))];
        let chain = table(file, &fields);
        let arena = places.iter().map(|place| place.end).max().unwrap_or(0);
        let fields = [
            (0, text(file, "forward")),
            (2, vector(file, &values)),
            (3, indices(file, &self.inputs)),
            (4, indices(file, &self.outputs)),
            (5, vector(file, &[chain])),
            (6, vector(file, &operators)),
            (8, vector(file, &[0, arena as i64])),
        ];
        let plan = table(file, &fields);
        let fields = [(1, vector(file, &[plan])), (2, vector(file, &buffers))];
        let program = table(file, &fields);
        file.finish(program, Some("ET12"));
        file.finished_data().to_vec()
    }

    fn value(&self, file: &mut File<'_>, value: &Stored, place: &Range<usize>, buffers: &mut Vec<Table>) -> Table {
        let (kind, field) = match value {
            Stored::None => return variant(file, 1, &[]),
            Stored::Int(number) => (2, Field::Long(*number)),
            Stored::Bool(holds) => (3, Field::Byte((*holds).into())),
            Stored::Float(number) => (4, Field::Long(number.to_bits().cast_signed())),
            Stored::Text(words) => (6, text(file, words)),
            Stored::Ints(items) => (7, vector(file, &items.iter().map(|&item| item as i64).collect::<Vec<_>>())),
            Stored::Tensors(items) => (10, indices(file, items)),
            Stored::Tensor(meta, home) => {
                let scalar_type = meta.dtype().scalar_type();
                let sizes = indices(file, meta.shape());
                let order = vector(file, meta.dim_order());
                let mut fields = vec![(0, Field::Byte(scalar_type)), (2, sizes), (3, order)];
                if let Home::Constant(data) = home {
                    fields.push((5, Field::Word(buffers.len())));
                    let storage = vector(file, bytemuck::cast_slice::<f32, u8>(data));
                    buffers.push(table(file, &[(0, storage)]));
                    return variant(file, 5, &fields);
                }
                if *home == Home::Arena || !self.is_dynamic {
                    let allocation = table(file, &[(0, Field::Word(1)), (1, Field::Word(place.start))]);
                    fields.push((6, Field::Offset(allocation.value())));
                }
                fields.push((8, Field::Byte(self.is_dynamic.into())));
                return variant(file, 5, &fields);
            }
        };
        variant(file, kind, &[(0, field)])
    }
}

pub type File<'f> = FlatBufferBuilder<'f>;
pub type Table = WIPOffset<TableFinishedWIPOffset>;

#[derive(Clone, Copy)]
pub enum Field {
    Byte(u8),
    Word(usize),
    Long(i64),
    Offset(u32),
}

pub fn table(file: &mut File<'_>, fields: &[(u16, Field)]) -> Table {
    let start = file.start_table();
    for &(position, field) in fields {
        let slot = flatbuffers::field_index_to_field_offset(position);
        match field {
            Field::Byte(byte) => file.push_slot_always(slot, byte),
            Field::Word(word) => file.push_slot_always(slot, word as u32),
            Field::Long(long) => file.push_slot_always(slot, long),
            Field::Offset(offset) => file.push_slot_always(slot, Table::new(offset)),
        }
    }
    file.end_table(start)
}

/// A table that holds just a union.
pub fn variant(file: &mut File<'_>, kind: u8, fields: &[(u16, Field)]) -> Table {
    let inner = table(file, fields);
    table(file, &[(0, Field::Byte(kind)), (1, Field::Offset(inner.value()))])
}

pub fn vector<T: flatbuffers::Push<Output: 'static>>(file: &mut File<'_>, items: &[T]) -> Field {
    Field::Offset(file.create_vector(items).value())
}

pub fn indices(file: &mut File<'_>, items: &[usize]) -> Field {
    vector(file, &items.iter().map(|&item| item as i32).collect::<Vec<_>>())
}

pub fn text(file: &mut File<'_>, words: &str) -> Field {
    Field::Offset(file.create_string(words).value())
}
