//! One graph as a method's values and instructions.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::{Error, ErrorKind, ParamRole, ParamType, Result, Scalar};

use super::ConstantTable;
use super::flatbuffer::{Arena, Instruction, Stored, StoredMethod, StoredTensor, Table, Writer};
use crate::ir::{Arg, Graph, Int, NodeId, Op, Type, ValueId, VariableId};
use crate::memory::{Home, MemoryPlan};

/// `state_offsets` are those of the graph's variables, in an arena of `state_bytes`.
pub fn write<'p>(
    graph: &Graph<'p>,
    state_offsets: &[usize],
    state_bytes: usize,
    constants: &mut ConstantTable<'p>,
    writer: &mut Writer,
) -> Result<Table> {
    let mut emitter = Emitter {
        graph,
        memory: MemoryPlan::new(graph)?,
        state_offsets,
        constants,
        writer,
        values: Vec::new(),
        indices: vec![None; graph.value_count()],
        literals: BTreeMap::new(),
        operators: Vec::new(),
        instructions: Vec::new(),
    };
    // A variable's index among the values is its own.
    for variable in 0..graph.variables.len() {
        emitter.variable(VariableId(variable));
    }
    let inputs: Vec<i32> = graph.inputs.iter().map(|input| emitter.arg(input)).collect();
    let mut labels = BTreeMap::new();
    let mut jumps = Vec::new();
    for node in graph.nodes() {
        match graph[node].op {
            Op::Label(label) => _ = labels.insert(label, emitter.instructions.len() as i32),
            Op::JumpFalse(label) => {
                let condition = emitter.arg(graph[node].arg(0));
                jumps.push((emitter.instructions.len(), condition, label));
                emitter.instructions.push(Instruction::JumpFalse { condition, destination: 0 });
            }
            _ => emitter.node(node)?,
        }
    }
    for (index, condition, label) in jumps {
        emitter.instructions[index] = Instruction::JumpFalse { condition, destination: labels[&label] };
    }
    let outputs: Vec<i32> = graph[Graph::RETURN].args.iter().map(|output| emitter.arg(output)).collect();
    Ok(emitter.writer.plan(&StoredMethod {
        name: graph.name,
        values: &emitter.values,
        inputs: &inputs,
        outputs: &outputs,
        instructions: &emitter.instructions,
        operators: &emitter.operators,
        arena_bytes: [emitter.memory.arena_bytes, state_bytes],
    }))
}

struct Emitter<'a, 'p> {
    graph: &'a Graph<'p>,
    memory: MemoryPlan,
    state_offsets: &'a [usize],
    constants: &'a mut ConstantTable<'p>,
    writer: &'a mut Writer,
    values: Vec<Table>,
    /// Of the graph's values among the method's.
    indices: Vec<Option<i32>>,
    /// The same for integers, and for `None`.
    literals: BTreeMap<Option<i64>, i32>,
    operators: Vec<&'static str>,
    instructions: Vec<Instruction>,
}

impl Emitter<'_, '_> {
    fn node(&mut self, id: NodeId) -> Result<()> {
        let node = &self.graph[id];
        let is_static = |value: Option<ValueId>| value.is_some_and(|value| self.graph.static_meta(value).is_some());
        match (node.op, node.input(0), node.output()) {
            (Op::Return, ..) => {}
            (Op::Load(variable), _, Some(value)) if matches!(self.memory.home(value), Some(Home::Variable(..))) => {
                self.indices[value.index()] = Some(variable.0 as i32);
            }
            (Op::Load(variable), _, Some(value)) => {
                let to = self.value(value);
                self.instructions.push(Instruction::Move { from: variable.0 as i32, to });
            }
            (Op::Store(variable), Some(value), _) if self.memory.is_stored(self.graph, value, variable) => {}
            (Op::Store(variable), ..) => {
                let from = self.arg(node.arg(0));
                self.instructions.push(Instruction::Move { from, to: variable.0 as i32 });
            }
            // A static view is only a second description of the same memory.
            (op, input, view) if op.is_view() && is_static(input) && is_static(view) && !node.may_fail => {}
            _ => return self.call(id),
        }
        Ok(())
    }

    fn call(&mut self, id: NodeId) -> Result<()> {
        let node = &self.graph[id];
        let missing =
            || Error::new(ErrorKind::OperatorMissing, node.name, "is needed to optimise, but is not registered");
        let schema = self.graph.schema(id).ok_or_else(missing)?;
        let mut inputs = node.args.iter();
        let mut outputs = node.outputs.iter().copied();
        let mut args = Vec::new();
        for param in schema.params() {
            args.push(match param.role() {
                ParamRole::Input => self.arg(inputs.next().unwrap_or(&Arg::None)),
                ParamRole::InPlace => {
                    let target = inputs.next().unwrap_or(&Arg::None);
                    target.values().for_each(|_| _ = outputs.next());
                    self.arg(target)
                }
                _ if param.kind() == ParamType::Tensors => {
                    self.arg(&Arg::Tensors(outputs.by_ref().map(Some).collect()))
                }
                _ => self.arg(&outputs.next().into()),
            });
        }
        let operator = self.operators.iter().position(|&name| name == node.name).unwrap_or_else(|| {
            self.operators.push(node.name);
            self.operators.len() - 1
        });
        self.instructions.push(Instruction::Call { operator: operator as u32, args });
        Ok(())
    }

    fn arg(&mut self, arg: &Arg<'_>) -> i32 {
        match arg {
            Arg::None => self.literal(None),
            Arg::Value(value) => self.value(*value),
            Arg::Scalar(Scalar::Int(number)) => self.literal(Some(*number)),
            Arg::Scalar(scalar) => self.add(&Stored::Scalar(*scalar)),
            Arg::Str(text) => self.add(&Stored::Str(text)),
            Arg::Floats(items) => self.add(&Stored::Floats(items)),
            Arg::Bools(items) => self.add(&Stored::Bools(items)),
            Arg::Ints(items) => {
                let index = |item: &Int| match *item {
                    Int::Fixed(number) => i64::from(self.literal(Some(number))),
                    Int::Value(value) => i64::from(self.value(value)),
                };
                let indices: Vec<i64> = items.iter().map(index).collect();
                self.add(&Stored::Ints(&indices))
            }
            Arg::Tensors(items) => {
                let indices: Vec<i32> = items.iter().map(|item| item.map_or(-1, |value| self.value(value))).collect();
                self.add(&Stored::Tensors(&indices))
            }
        }
    }

    fn literal(&mut self, number: Option<i64>) -> i32 {
        if let Some(&index) = self.literals.get(&number) {
            return index;
        }
        let index = self.add(&number.map_or(Stored::None, |number| Stored::Scalar(Scalar::Int(number))));
        self.literals.insert(number, index);
        index
    }

    /// An update in place leaves its result in the entry of its target.
    fn value(&mut self, value: ValueId) -> i32 {
        let value = self.memory.origin(value);
        if let Some(index) = self.indices[value.index()] {
            return index;
        }
        let (place, constant) = match self.memory.home(value) {
            Some(Home::Arena(offset)) => (Some((Arena::Temporaries, offset)), None),
            Some(Home::Variable(variable, offset)) => {
                (Some((Arena::State, self.state_offsets[variable.0] + offset)), None)
            }
            Some(Home::Constant(whole, offset)) => {
                (None, self.graph.data(whole).map(|data| self.constants.index(data, offset)))
            }
            None => (None, None),
        };
        let index = self.typed(&self.graph[value], place, constant);
        self.indices[value.index()] = Some(index);
        index
    }

    fn variable(&mut self, id: VariableId) {
        let variable = &self.graph.variables[id.0];
        let first = variable.first.as_ref().map(|data| self.constants.index(data, 0));
        self.typed(&variable.ty, Some((Arena::State, self.state_offsets[id.0])), first);
    }

    fn typed(&mut self, ty: &Type, place: Option<(Arena, usize)>, constant: Option<u32>) -> i32 {
        match ty {
            Type::Scalar { example, .. } => self.add(&Stored::Scalar(*example)),
            Type::Tensor(tensor) => {
                let is_dynamic = !tensor.is_static();
                self.add(&Stored::Tensor(StoredTensor { meta: &tensor.meta, is_dynamic, place, constant }))
            }
        }
    }

    fn add(&mut self, value: &Stored<'_>) -> i32 {
        self.values.push(self.writer.value(value));
        self.values.len() as i32 - 1
    }
}
