//! Shape inference: the symbolic sizes of a node's result, and whether they prove that its check passes.
//!
//! The rules need not be complete. A result that none covers gets sizes that equal no other's.

use rushlight_runtime::Scalar;
use rushlight_runtime::internal::Dims;

use super::dim::Formula;
use super::params;
use super::{Arg, Dim, Graph, Int, Node, Op, Type, ValueId};

/// `dim`, which may count from the end, as a position among `rank` dims.
pub fn wrap_dim(dim: i64, rank: usize) -> Option<usize> {
    let wrapped = if dim < 0 { dim.checked_add(rank as i64)? } else { dim };
    usize::try_from(wrapped).ok().filter(|&dim| dim < rank)
}

/// Gives the first of `results` its sizes, if it has none yet. Returns whether a call that passes its check at the upper
/// bounds passes it in every run.
pub(super) fn infer(graph: &mut Graph<'_>, node: &Node<'_>, results: &mut [Type]) -> bool {
    let is_static = |ty: &Type| matches!(ty, Type::Tensor(tensor) if tensor.is_static());
    if node.inputs().all(|value| is_static(&graph[value])) && results.iter().all(is_static) {
        return true;
    }
    let mut rules = Rules { graph, node, is_proved: true };
    match results.first_mut() {
        Some(Type::Scalar { size, .. }) => {
            *size = rules.size();
            size.is_some() || matches!(node.op, Op::Load(_))
        }
        Some(Type::Tensor(tensor)) => {
            let Some(dims) = rules.dims().filter(|dims| dims.len() == tensor.meta.rank()) else {
                return matches!(node.op, Op::Load(_));
            };
            if tensor.symbolic.as_ref().is_some_and(|dims| dims.is_empty()) {
                *tensor = tensor.clone().with_dims(&dims);
            }
            rules.is_proved && tensor.dims() == dims
        }
        None => false,
    }
}

struct Rules<'a, 'p> {
    graph: &'a mut Graph<'p>,
    node: &'a Node<'a>,
    /// Cleared by a rule that relies on the check to see that sizes agree.
    is_proved: bool,
}

impl Rules<'_, '_> {
    fn size(&mut self) -> Option<Dim> {
        match self.node.op {
            Op::SymSize => {
                let dims = self.input(0)?;
                Some(dims[wrap_dim(self.node.arg(1).int()?, dims.len())?])
            }
            Op::SymMul => self.size_of(self.node.arg(0))?.times(self.size_of(self.node.arg(1))?),
            Op::SymAdd => {
                let (a, b) = (self.size_of(self.node.arg(0))?, self.size_of(self.node.arg(1))?);
                Some(self.sum(a, b))
            }
            _ => None,
        }
    }

    fn dims(&mut self) -> Option<Dims<Dim>> {
        use Op::*;
        match self.node.op {
            op if op.is_elementwise() => self.broadcast_inputs(),
            Clone | Copy | FullLike | Softmax | DequantizePerChannel => self.input(0),
            QuantizeDynamic | DequantizeDynamic | QuantizePerToken | DequantizePerToken => self.unproved().input(0),
            QuantizePerChannel | QuantizeRows => self.unproved().input(0),
            BatchNorm | LayerNorm | CopyLike | IndexPut | SelectScatter | SliceScatter => self.unproved().input(0),
            Reshape => self.reshape(),
            Expand => self.expand(),
            Permute => self.permute(),
            Transpose => self.transpose(),
            Squeeze => self.squeeze(),
            Unsqueeze => {
                let dims = self.input(0)?;
                dims.inserted(wrap_dim(self.node.arg(1).int()?, dims.len() + 1)?, Dim::ONE).ok()
            }
            Select => {
                let dims = self.unproved().input(0)?;
                Some(dims.removed(wrap_dim(self.node.arg(1).int()?, dims.len())?))
            }
            Slice => self.slice(),
            Cat => self.cat(),
            Any | Mean => self.reduce(),
            Mm | Bmm => self.matmul(0),
            Addmm => self.unproved().matmul(1),
            Linear | FusedLinear => self.linear(),
            DynamicLinear => {
                let input = self.input(0)?;
                Some(input.replaced(
                    input.len().checked_sub(1)?,
                    Dim::fixed((*self.node.arg(2).ints()?.first()?).try_into().ok()?),
                ))
            }
            Convolution => self.convolution(),
            MaxPool | AvgPool | Resample => {
                let mut dims = self.unproved().input(0)?;
                dims.iter_mut().rev().take(2).for_each(|dim| *dim = self.graph.symbols.fresh());
                Some(dims)
            }
            Embedding => self.embedding(1, 1),
            EmbeddingInt8 => self.embedding(5, 1),
            EmbeddingInt4 => self.embedding(5, 2),
            Sdpa => self.unproved().input(0),
            _ => None,
        }
    }

    fn unproved(&mut self) -> &mut Self {
        self.is_proved = false;
        self
    }

    fn input(&self, position: usize) -> Option<Dims<Dim>> {
        self.graph.dims(self.node.input(position)?)
    }

    /// A number as a size, if it can't be negative.
    fn size_of(&self, arg: &Arg<'_>) -> Option<Dim> {
        match *arg {
            Arg::Scalar(Scalar::Int(size)) => usize::try_from(size).ok().map(Dim::fixed),
            Arg::Value(value) => self.computed_size(value),
            _ => None,
        }
    }

    fn computed_size(&self, value: ValueId) -> Option<Dim> {
        if let Type::Scalar { size, .. } = self.graph[value] { size } else { None }
    }

    /// The second argument as sizes, with `None` for a -1.
    fn requested_sizes(&mut self) -> Option<Dims<Option<Dim>>> {
        let Arg::Ints(items) = self.node.arg(1) else { return None };
        let mut sizes = Dims::new();
        for &item in items {
            let size = match item {
                Int::Fixed(-1) => None,
                Int::Fixed(size) => Some(Dim::fixed(size.try_into().ok()?)),
                Int::Value(value) => Some(self.computed_size(value).unwrap_or_else(|| self.graph.symbols.fresh())),
            };
            sizes.push(size).ok()?;
        }
        Some(sizes)
    }

    /// Of two sizes that the check requires to be equal, the one that says more.
    fn equal(&mut self, a: Dim, b: Dim) -> Dim {
        self.is_proved &= a == b;
        if b.as_fixed().is_some() { b } else { a }
    }

    fn sum(&mut self, a: Dim, b: Dim) -> Dim {
        let fixed = a.as_fixed().zip(b.as_fixed()).and_then(|(a, b)| a.checked_add(b));
        fixed.map_or_else(|| self.graph.symbols.of(Formula::Sum(a.min(b), a.max(b))), Dim::fixed)
    }

    fn broadcast(&mut self, a: Dim, b: Dim) -> Dim {
        if a == Dim::ONE {
            b
        } else if b == Dim::ONE || a == b {
            a
        } else if a.as_fixed().is_some() || b.as_fixed().is_some() {
            self.equal(a, b)
        } else {
            self.unproved().graph.symbols.of(Formula::Broadcast(a.min(b), a.max(b)))
        }
    }

    fn broadcast_inputs(&mut self) -> Option<Dims<Dim>> {
        let mut result = Dims::<Dim>::new();
        for input in self.node.inputs() {
            // A number that a run computes may be out of range.
            let Some(mut dims) = self.graph.dims(input) else {
                self.is_proved = false;
                continue;
            };
            if dims.len() > result.len() {
                core::mem::swap(&mut dims, &mut result);
            }
            for (size, &other) in result.iter_mut().rev().zip(dims.iter().rev()) {
                *size = self.broadcast(*size, other);
            }
        }
        Some(result)
    }

    fn reshape(&mut self) -> Option<Dims<Dim>> {
        let numel = Dim::product(&self.input(0)?);
        let sizes = self.requested_sizes()?;
        let known = Dim::product(&sizes.iter().flatten().copied().collect::<Dims<_>>());
        let rest = numel.zip(known).and_then(|(numel, known)| numel.over(known));
        self.is_proved &= match sizes.iter().filter(|size| size.is_none()).count() {
            0 => numel.is_some() && numel == known,
            // Beside a size that may be 0, a -1 may be ambiguous.
            1 => rest.is_some() && known.and_then(Dim::as_fixed).is_some(),
            _ => return None,
        };
        Some(sizes.iter().map(|size| size.or(rest).unwrap_or_else(|| self.graph.symbols.fresh())).collect())
    }

    fn expand(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        let sizes = self.requested_sizes()?;
        let added = sizes.len().checked_sub(input.len())?;
        let mut dims = Dims::new();
        for (dim, &size) in sizes.iter().enumerate() {
            let old = dim.checked_sub(added).map(|dim| input[dim]);
            let new = size.or(old)?;
            self.is_proved &= old.is_none_or(|old| old == new || old == Dim::ONE);
            dims.push(new).ok()?;
        }
        Some(dims)
    }

    fn permute(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        self.node.arg(1).ints()?.iter().map(|&dim| Some(input[wrap_dim(dim, input.len())?])).collect()
    }

    fn transpose(&mut self) -> Option<Dims<Dim>> {
        let mut dims = self.input(0)?;
        let [first, second] = transposed_dims(self.node, dims.len())?;
        dims.swap(first, second);
        Some(dims)
    }

    fn squeeze(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        let named = self.node.arg(1).ints()?;
        let mut dims = Dims::new();
        for (dim, &size) in input.iter().enumerate() {
            let is_named = named.iter().any(|&named| wrap_dim(named, input.len()) == Some(dim));
            // Whether a dim goes depends on its size. The result's rank is fixed, so a run fails if it stays.
            self.is_proved &= !is_named || size.as_fixed().is_some();
            if !is_named || size.as_fixed().is_some_and(|size| size != 1) {
                dims.push(size).ok()?;
            }
        }
        Some(dims)
    }

    fn slice(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        let dim = wrap_dim(self.node.arg(params::slice::DIM).int()?, input.len())?;
        let step = self.node.arg(params::slice::STEP).int().filter(|&step| step > 0)?;
        let bound = |position, default| match self.node.arg(position) {
            Arg::None => Some(default),
            arg => arg.int(),
        };
        let size = match (bound(2, 0), bound(3, i64::MAX), input[dim].as_fixed()) {
            (Some(0), Some(i64::MAX), _) if step == 1 => input[dim],
            (Some(start), Some(end), Some(size)) => {
                let size = i64::try_from(size).ok()?;
                let clamp = |bound: i64| if bound < 0 { (bound + size).max(0) } else { bound.min(size) } as u64;
                Dim::fixed(clamp(end).saturating_sub(clamp(start)).div_ceil(step as u64) as usize)
            }
            _ => self.graph.symbols.fresh(),
        };
        Some(input.replaced(dim, size))
    }

    fn cat(&mut self) -> Option<Dims<Dim>> {
        let mut parts = self.node.arg(0).values();
        let mut dims = self.graph.dims(parts.next()?)?;
        let axis = wrap_dim(self.node.arg(1).int()?, dims.len())?;
        for part in parts {
            let part = self.graph.dims(part).filter(|part| part.len() == dims.len())?;
            for (dim, (size, &other)) in dims.iter_mut().zip(&*part).enumerate() {
                *size = if dim == axis { self.sum(*size, other) } else { self.equal(*size, other) };
            }
        }

        Some(dims)
    }

    fn reduce(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        let reduced = self.node.arg(params::mean::DIM).ints().filter(|dims| !dims.is_empty())?;
        let keeps_dims = self.node.arg(params::mean::KEEPDIM).scalar()?.to_bool();
        let is_reduced = |dim| reduced.iter().any(|&named| wrap_dim(named, input.len()) == Some(dim));
        let size = |(dim, &size)| if is_reduced(dim) { keeps_dims.then_some(Dim::ONE) } else { Some(size) };
        Some(input.iter().enumerate().filter_map(size).collect())
    }

    /// Each element of the weight holds `packed` numbers.
    fn embedding(&self, indices_at: usize, packed: usize) -> Option<Dims<Dim>> {
        let mut dims = self.input(indices_at)?;
        dims.push(self.input(0)?.last()?.times(Dim::fixed(packed))?).ok()?;
        Some(dims)
    }

    fn matmul(&mut self, first: usize) -> Option<Dims<Dim>> {
        let (a, b) = (self.input(first)?, self.input(first + 1)?);
        let (a_batch, &[rows, a_depth]) = a.split_last_chunk()?;
        let (b_batch, &[b_depth, columns]) = b.split_last_chunk()?;
        self.equal(a_depth, b_depth);
        Some(a_batch.iter().zip(b_batch).map(|(&a, &b)| self.equal(a, b)).chain([rows, columns]).collect())
    }

    fn linear(&mut self) -> Option<Dims<Dim>> {
        let input = self.input(0)?;
        let &[columns, k] = &*self.input(1)? else { return None };
        self.equal(*input.last()?, k);
        self.is_proved &= self.node.inputs().skip(1).all(|value| self.graph.static_meta(value).is_some());
        Some(input.replaced(input.len() - 1, columns))
    }

    fn convolution(&mut self) -> Option<Dims<Dim>> {
        let mut dims = self.unproved().input(0)?;
        let weight = *self.graph.static_meta(self.node.input(1)?)?;
        if !self.node.arg(params::convolution::TRANSPOSED).is(0.0) {
            return None;
        }
        *dims.get_mut(1)? = Dim::fixed(weight.size(0));
        for (axis, size) in dims.iter_mut().skip(2).enumerate() {
            let item = |position| {
                let list = self.node.arg(position).ints()?;
                list.get(axis).or(list.first()).copied()
            };
            let (stride, padding, dilation) = (item(3)?, item(4)?, item(5)?);
            let reach = dilation.checked_mul(weight.size(axis + 2) as i64 - 1)?.checked_add(1)?;
            *size = self.windows(*size, padding.checked_mul(2)?.checked_sub(reach)?, stride)?;
        }
        Some(dims)
    }

    fn windows(&mut self, size: Dim, slack: i64, stride: i64) -> Option<Dim> {
        if (slack, stride) == (-1, 1) {
            return Some(size);
        }
        let Some(size) = size.as_fixed() else {
            return Some(self.graph.symbols.of(Formula::Windows { size, slack, stride }));
        };
        let span = size.checked_add_signed(slack.try_into().ok()?)?;
        Some(Dim::fixed(span.checked_div(stride.try_into().ok()?)?.checked_add(1)?))
    }
}

/// The two dims that a `Transpose` swaps.
pub fn transposed_dims(node: &Node<'_>, rank: usize) -> Option<[usize; 2]> {
    let [first, second] = if node.args.len() == 1 { [0, -1] } else { [node.arg(1).int()?, node.arg(2).int()?] };
    Some([wrap_dim(first, rank)?, wrap_dim(second, rank)?])
}

/// The permutation that undoes `dims`.
pub fn inverse_permutation(dims: &[usize]) -> Dims<usize> {
    (0..dims.len()).filter_map(|dim| dims.iter().position(|&other| other == dim)).collect()
}
