//! The graph: its nodes in the order that they run, its values, and who uses each.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ops::Index;

use rushlight_runtime::internal::Dims;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{DType, Meta, Registry, Result, Schema, Tensor, bf16, f16};

use super::dim::Symbols;
use super::{Arg, Data, Dim, Node, NodeId, Op, TensorType, Type, ValueId, Variable, shapes};

/// One method.
pub struct Graph<'p> {
    /// The method's name.
    pub name: &'p str,
    /// What a call takes: values, and attributes that were fixed at export.
    pub inputs: Vec<Arg<'p>>,
    /// By their [`VariableId`](super::VariableId).
    pub variables: Vec<Variable<'p>>,
    registry: Registry<'p>,
    values: Vec<Value<'p>>,
    nodes: Vec<Linked<'p>>,
    uses: BTreeSet<(ValueId, NodeId)>,
    /// The first number in the first basic block that is equal to each size.
    sizes: BTreeMap<Dim, ValueId>,
    pub(super) symbols: Symbols,
}

struct Value<'p> {
    ty: Type,
    source: Source<'p>,
}

enum Source<'p> {
    /// An input, or something that is no longer in the graph.
    Outside,
    Node(NodeId),
    Constant(Data<'p>),
}

/// The nodes form a ring, with [`Graph::RETURN`] between the last and the first.
struct Linked<'p> {
    node: Node<'p>,
    previous: NodeId,
    next: NodeId,
    is_erased: bool,
}

impl<'p> Index<NodeId> for Graph<'p> {
    type Output = Node<'p>;

    fn index(&self, node: NodeId) -> &Node<'p> {
        &self.nodes[node.0 as usize].node
    }
}

impl Index<ValueId> for Graph<'_> {
    type Output = Type;

    fn index(&self, value: ValueId) -> &Type {
        &self.values[value.index()].ty
    }
}

/// Reading.
impl<'p> Graph<'p> {
    /// The last node. To append a node, insert it before this.
    pub const RETURN: NodeId = NodeId(0);

    /// The nodes as they are now, in the order that they run.
    pub fn nodes(&self) -> Vec<NodeId> {
        let next = |node: NodeId| self.nodes[node.0 as usize].next;
        let later = |&node: &NodeId| (node != Self::RETURN).then(|| next(node));
        core::iter::successors(Some(next(Self::RETURN)), later).collect()
    }

    /// Whether a node is still in the graph.
    pub fn contains(&self, node: NodeId) -> bool {
        !self.nodes[node.0 as usize].is_erased
    }

    /// One more than the last value's index.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The kernels that the method will be loaded with.
    pub fn registry(&self) -> &Registry<'p> {
        &self.registry
    }

    /// The schema of the operator that a node calls.
    pub fn schema(&self, node: NodeId) -> Option<&'static Schema> {
        self.registry.schema(self[node].name)
    }

    /// A value's type, if it is a tensor.
    pub fn tensor_type(&self, value: ValueId) -> Option<&TensorType> {
        if let Type::Tensor(tensor) = &self[value] { Some(tensor) } else { None }
    }

    /// A tensor's metadata, with the upper bounds of its sizes.
    pub fn meta(&self, value: ValueId) -> Option<&Meta> {
        Some(&self.tensor_type(value)?.meta)
    }

    /// A tensor's metadata, if its sizes never change.
    pub fn static_meta(&self, value: ValueId) -> Option<&Meta> {
        self.tensor_type(value).filter(|tensor| tensor.is_static()).map(|tensor| &tensor.meta)
    }

    /// A tensor's dtype.
    pub fn dtype(&self, value: ValueId) -> Option<DType> {
        Some(self.meta(value)?.dtype())
    }

    /// A tensor's sizes in every run.
    pub fn dims(&self, value: ValueId) -> Option<Dims<Dim>> {
        Some(self.tensor_type(value)?.dims())
    }

    /// A number that is equal to `size`, and that a run has computed when it gets to `node`.
    pub fn computed_size(&self, size: Dim, node: NodeId) -> Option<ValueId> {
        let value = *self.sizes.get(&size)?;
        (self[self.producer(value)?].position < self[node].position).then_some(value)
    }

    /// Whether two tensors have one dtype, and one shape in every run.
    pub fn are_alike(&self, a: ValueId, b: ValueId) -> bool {
        self.dims(a).is_some() && self.dims(a) == self.dims(b) && self.dtype(a) == self.dtype(b)
    }

    /// The node that computes a value.
    pub fn producer(&self, value: ValueId) -> Option<NodeId> {
        if let Source::Node(node) = self.values[value.index()].source { Some(node) } else { None }
    }

    /// The node that computes a value as its first result, if it is an `op`.
    pub fn made_by(&self, value: ValueId, op: Op) -> Option<NodeId> {
        self.producer(value).filter(|&node| self[node].op == op && self[node].output() == Some(value))
    }

    /// The nodes that read a value, each once.
    pub fn users(&self, value: ValueId) -> impl Iterator<Item = NodeId> {
        self.uses.range((value, NodeId(0))..=(value, NodeId(u32::MAX))).map(|&(_, node)| node)
    }

    /// The node that reads a value, if no other does.
    pub fn sole_user(&self, value: ValueId) -> Option<NodeId> {
        let mut users = self.users(value);
        users.next().filter(|_| users.next().is_none())
    }

    /// Whether any node reads a value.
    pub fn is_used(&self, value: ValueId) -> bool {
        self.users(value).next().is_some()
    }

    /// A constant's data.
    pub fn data(&self, value: ValueId) -> Option<&Data<'p>> {
        if let Source::Constant(data) = &self.values[value.index()].source { Some(data) } else { None }
    }

    /// A constant.
    pub fn constant(&self, value: ValueId) -> Option<Tensor<'_>> {
        Tensor::from_bytes(*self.meta(value)?, self.data(value)?.bytes()).ok()
    }

    /// Text that is the same for constants that are the same, for [recipes](super::Constants).
    pub fn recipe(&self, value: ValueId) -> alloc::string::String {
        format!("{:?} as {:?}", self.data(value), self.meta(value))
    }

    /// A number that is known before a run, or the element of a constant that has just one.
    pub fn number(&self, arg: &Arg<'_>) -> Option<f64> {
        if let Some(scalar) = arg.scalar() {
            return Some(scalar.to_f64());
        }
        let tensor = self.constant(arg.value()?).filter(|tensor| tensor.numel() == 1)?;
        match tensor.dtype() {
            DType::F16 => tensor.elements::<f16>().first().map(|&number| number.into()),
            DType::BF16 => tensor.elements::<bf16>().first().map(|&number| number.into()),
            DType::F32 => tensor.elements::<f32>().first().map(|&number| number.into()),
            DType::F64 => tensor.elements::<f64>().first().copied(),
            DType::I32 => tensor.elements::<i32>().first().map(|&number| number.into()),
            DType::I64 => tensor.elements::<i64>().first().map(|&number| number as f64),
            _ => None,
        }
    }
}

/// Editing.
impl<'p> Graph<'p> {
    /// A method that takes and returns nothing.
    pub fn new(name: &'p str, registry: &Registry<'p>) -> Self {
        let node = Node {
            op: Op::Return,
            name: "",
            args: Vec::new(),
            outputs: Vec::new(),
            may_fail: true,
            block: 0,
            position: 0,
        };
        Self {
            name,
            inputs: Vec::new(),
            variables: Vec::new(),
            registry: registry.clone(),
            values: Vec::new(),
            nodes: vec![Linked { node, previous: Self::RETURN, next: Self::RETURN, is_erased: false }],
            uses: BTreeSet::new(),
            sizes: BTreeMap::new(),
            symbols: Symbols::default(),
        }
    }

    /// Makes the nodes that are appended from now on a new basic block.
    pub fn start_block(&mut self) {
        self.node_mut(Self::RETURN).block += 1;
    }

    /// Adds an input. Any of a dynamic tensor's sizes may vary, since the file does not say which do.
    pub fn add_input(&mut self, ty: Type) -> ValueId {
        let value = self.add_value(ty, Source::Outside);
        self.inputs.push(Arg::Value(value));
        value
    }

    /// Adds a constant. It holds its data until its last user goes.
    pub fn add_constant(&mut self, meta: Meta, data: Data<'p>) -> ValueId {
        self.add_value(TensorType::fixed(meta).into(), Source::Constant(data))
    }

    /// Inserts a node with one tensor as its result, and returns that.
    pub fn insert(&mut self, before: NodeId, op: Op, args: Vec<Arg<'p>>, result: TensorType) -> ValueId {
        let node = self.insert_call(before, op, op.name(), args, vec![result.into()]);
        self[node].outputs[0]
    }

    /// Inserts a node that calls the operator `name`, with results of the types given.
    ///
    /// Dynamic results that come without symbolic sizes get those that follow from the arguments.
    pub fn insert_call(
        &mut self,
        before: NodeId,
        op: Op,
        name: &'static str,
        args: Vec<Arg<'p>>,
        mut results: Vec<Type>,
    ) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        let Node { block, position, .. } = self[before];
        if before == Self::RETURN {
            self.node_mut(before).position += 1;
        }
        let mut node = Node { op, name, args, outputs: Vec::new(), may_fail: true, block, position };
        let is_proved = shapes::infer(self, &node, &mut results);
        node.may_fail = !is_proved || op.may_fail_or_has_effects();
        node.outputs = results.into_iter().map(|ty| self.add_value(ty, Source::Node(id))).collect();
        if let (0, Some(value)) = (block, node.output())
            && let Type::Scalar { size: Some(size), .. } = self[value]
        {
            self.sizes.entry(size).or_insert(value);
        }
        self.uses.extend(node.inputs().map(|value| (value, id)));

        let previous = core::mem::replace(&mut self.nodes[before.0 as usize].previous, id);
        self.nodes[previous.0 as usize].next = id;
        self.nodes.push(Linked { node, previous, next: before, is_erased: false });
        id
    }

    /// Makes a node compute its first result in another way. Its other results must be unused.
    ///
    /// The nodes that served only its old arguments are erased, unless they may fail.
    pub fn replace(&mut self, node: NodeId, op: Op, args: Vec<Arg<'p>>) {
        debug_assert!(self[node].outputs.iter().skip(1).all(|&output| !self.is_used(output)));
        self.node_mut(node).outputs.truncate(1);
        self.set_op(node, op);
        self.set_args(node, args);
    }

    /// Makes a node call another operator on the same arguments.
    pub fn set_op(&mut self, node: NodeId, op: Op) {
        let node = self.node_mut(node);
        node.op = op;
        node.name = op.name();
    }

    /// Gives a node other arguments, and erases what served only the old ones.
    pub fn set_args(&mut self, node: NodeId, args: Vec<Arg<'p>>) {
        let old = self.swap_args(node, args);
        self.erase_unused(old);
    }

    /// [`set_args`](Self::set_args) for one of them.
    pub fn set_arg(&mut self, node: NodeId, position: usize, arg: Arg<'p>) {
        let mut args = self[node].args.clone();
        args[position] = arg;
        self.set_args(node, args);
    }

    /// Makes a node that is on its way out hold on to `values`, and to nothing else, until it is erased.
    pub fn keep_alive(&mut self, node: NodeId, values: Vec<ValueId>) {
        self.set_op(node, Op::Other);
        self.node_mut(node).may_fail = true;
        self.set_args(node, values.into_iter().map(Arg::Value).collect());
    }

    /// Says that `heir` raises the errors of `nodes`, which may then be erased once they are unused.
    pub fn take_over_errors(&mut self, heir: NodeId, nodes: impl IntoIterator<Item = NodeId>) {
        for node in nodes.into_iter().filter(|&node| node != heir) {
            let may_fail = core::mem::take(&mut self.node_mut(node).may_fail);
            self.node_mut(heir).may_fail |= may_fail;
        }
    }

    /// Erases a node whose results are unused or have other sources, and what served only it.
    pub fn erase(&mut self, node: NodeId) {
        let inputs = self.unlink(node);
        self.erase_unused(inputs);
    }

    /// Makes a value a constant in the dim order of `meta`. Its node is left for the caller to erase.
    pub fn make_constant(&mut self, value: ValueId, meta: Meta, data: Data<'p>) {
        self.values[value.index()] = Value { ty: TensorType::fixed(meta).into(), source: Source::Constant(data) };
    }

    /// Makes a value the result of a new node. Its old node is left for the caller to erase.
    pub fn redefine(&mut self, value: ValueId, before: NodeId, op: Op, args: Vec<Arg<'p>>) {
        let node = self.insert_call(before, op, op.name(), args, vec![self[value].clone()]);
        self.node_mut(node).outputs = vec![value];
        self.values[value.index()].source = Source::Node(node);
    }

    /// Lays a tensor out in `dim_order`, or in the default one if that comes to the same.
    pub fn set_dim_order(&mut self, value: ValueId, dim_order: &[u8]) -> Result<()> {
        if let Type::Tensor(TensorType { meta, .. }) = &mut self.values[value.index()].ty {
            let ordered = meta.with_dim_order(dim_order)?;
            *meta = if ordered.is_contiguous() { Meta::new(meta.dtype(), meta.shape())? } else { ordered };
        }
        Ok(())
    }

    /// Gives a tensor another dtype, which the caller must see that its node writes and its users take.
    pub fn set_dtype(&mut self, value: ValueId, dtype: DType) -> Result<()> {
        if let Type::Tensor(tensor) = &mut self.values[value.index()].ty {
            *tensor = tensor.cast(dtype)?;
        }
        Ok(())
    }

    /// Says that a tensor's sizes are always its bounds.
    pub fn make_static(&mut self, value: ValueId) {
        if let Type::Tensor(tensor) = &mut self.values[value.index()].ty {
            *tensor = TensorType::fixed(tensor.meta);
        }
    }

    /// Keeps every pass away from a node, and forgets what was inferred from it.
    pub fn make_opaque(&mut self, node: NodeId, results: Vec<Type>) {
        self.node_mut(node).op = Op::Other;
        self.node_mut(node).may_fail = true;
        for (output, ty) in self[node].outputs.clone().into_iter().zip(results) {
            self.values[output.index()].ty = self.with_symbols(ty);
        }
    }

    fn node_mut(&mut self, node: NodeId) -> &mut Node<'p> {
        &mut self.nodes[node.0 as usize].node
    }

    fn add_value(&mut self, ty: Type, source: Source<'p>) -> ValueId {
        let ty = self.with_symbols(ty);
        self.values.push(Value { ty, source });
        ValueId(self.values.len() as u32 - 1)
    }

    fn with_symbols(&mut self, mut ty: Type) -> Type {
        if let Type::Tensor(TensorType { meta, symbolic: Some(dims) }) = &mut ty
            && dims.len() != meta.rank()
        {
            *dims = (0..meta.rank()).map(|_| self.symbols.fresh()).collect();
        }
        ty
    }

    /// Returns the values that the node used to read.
    fn swap_args(&mut self, node: NodeId, args: Vec<Arg<'p>>) -> Vec<ValueId> {
        let old: Vec<ValueId> = self[node].inputs().collect();
        for &value in &old {
            self.uses.remove(&(value, node));
        }
        self.uses.extend(args.iter().flat_map(Arg::values).map(|value| (value, node)));
        self.node_mut(node).args = args;
        old
    }

    /// Returns the values that the node used to read.
    fn unlink(&mut self, node: NodeId) -> Vec<ValueId> {
        let linked = &mut self.nodes[node.0 as usize];
        debug_assert!(!linked.is_erased && node != Self::RETURN);
        linked.is_erased = true;
        let (previous, next) = (linked.previous, linked.next);
        self.nodes[previous.0 as usize].next = next;
        self.nodes[next.0 as usize].previous = previous;

        for output in core::mem::take(&mut self.node_mut(node).outputs) {
            if self.producer(output) == Some(node) {
                self.values[output.index()].source = Source::Outside;
            }
        }
        self.set_op(node, Op::Other);
        self.swap_args(node, Vec::new())
    }

    fn erase_unused(&mut self, mut candidates: Vec<ValueId>) {
        while let Some(value) = candidates.pop() {
            if self.is_used(value) {
                continue;
            }
            match self.producer(value) {
                Some(node) if self.is_dead(node) => candidates.extend(self.unlink(node)),
                Some(_) => {}
                None => self.values[value.index()].source = Source::Outside,
            }
        }
    }

    /// Whether no run would differ without a node.
    pub fn is_dead(&self, node: NodeId) -> bool {
        !self[node].may_fail && self[node].outputs.iter().rev().all(|&output| !self.is_used(output))
    }
}
