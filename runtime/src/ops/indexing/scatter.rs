//! An index for each element, along one dim: `gather`, the `scatter`s and `index_add`.

use super::Update;
use crate::internal::prelude::*;
use crate::ops::copy::{CopyView, alias_copy_out};
use crate::ops::{INDEX_DTYPES, Nest, Window, require_dtype, require_fits, require_rank, require_same_shape, wrap_dim};
use crate::{DType, DTypeSet, Error, Meta, Result, Scalar, Tensor, TensorMut};

/// Pairs each element of a plain tensor with one of an indexed tensor.
#[derive(Clone, Copy)]
pub struct Picks<'a> {
    /// int32 or int64, unless it is empty.
    pub index: &'a Tensor<'a>,
    /// Over the plain tensor, the index, and the indexed tensor at position 0 of its dim.
    pub nest: Nest<3>,
    /// The size and stride of that dim.
    pub size: usize,
    pub stride: usize,
}

impl<'a> Picks<'a> {
    /// `positions` views `index` in the shape of the elements to be paired.
    pub(in crate::ops) fn new(
        index: &'a Tensor<'a>,
        positions: Window,
        plain: Window,
        indexed: Window,
        dim: usize,
    ) -> Result<Self> {
        if !index.is_empty() {
            require_dtype("index", index, INDEX_DTYPES)?;
        }
        let nest = Nest::over([&Window { shape: positions.shape, ..plain }, &positions, &indexed.sliced(dim, 0, 1, 0)]);
        Ok(Self { index, nest, size: indexed.shape.get(dim).copied().unwrap_or(1), stride: indexed.stride(dim) })
    }
}

/// Adds `source` into an output of `numel` zeros.
pub struct Accumulate<'a> {
    pub source: &'a Tensor<'a>,
    pub picks: Picks<'a>,
    pub numel: usize,
}

pub struct Gather<'a> {
    pub input: &'a Tensor<'a>,
    pub picks: Picks<'a>,
}

pub fn gather_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    _sparse_grad: bool,
    out: &mut TensorMut<'_>,
) -> Result<Gather<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    require_within(index, "self", input, Some(dim))?;
    out.prepare(input.dtype(), index.shape())?;
    let picks = Picks::new(index, Window::of(index), Window::of(out), Window::of(input), dim)?;
    Ok(Gather { input, picks: Picks { nest: picks.nest.in_memory_order(), ..picks } })
}

/// What a scatter writes.
pub enum Source<'a> {
    Tensor(&'a Tensor<'a>),
    Value(Scalar),
}

/// A copy of `self`, then updates in row-major order: where an index repeats, the last one wins.
pub struct Scatter<'a> {
    pub base: CopyView<'a>,
    pub source: Source<'a>,
    pub picks: Picks<'a>,
    pub update: Update,
}

pub fn scatter_src_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<Scatter<'a>> {
    require_dtype("src", src, DTypeSet::of(&[input.dtype()]))?;
    require_within(index, "src", src, None)?;
    scatter(input, dim, index, Source::Tensor(src), Window::of(src), out)
}

pub fn scatter_add_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    out: &mut TensorMut<'_>,
) -> Result<Scatter<'a>> {
    Ok(Scatter { update: Update::ADD, ..scatter_src_out(input, dim, index, src, out)? })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    Sum,
    Product,
    Mean,
    Max,
    Min,
}

/// A copy of `self`, in which each element that an index names is reduced with the values sent to it.
pub struct ScatterReduce<'a> {
    pub base: CopyView<'a>,
    pub source: &'a Tensor<'a>,
    pub picks: Picks<'a>,
    pub reduce: Reduce,
    /// Whether such an element's own value takes part.
    pub includes_self: bool,
}

pub fn scatter_reduce_two_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    src: &'a Tensor<'a>,
    reduce: &str,
    includes_self: bool,
    out: &mut TensorMut<'_>,
) -> Result<ScatterReduce<'a>> {
    let reduce = match reduce {
        "sum" => Reduce::Sum,
        "prod" => Reduce::Product,
        "mean" if input.dtype() == DType::Bool => return Err(Error::invalid("self", "is bool, which has no mean")),
        "mean" => Reduce::Mean,
        "amax" | "max" => Reduce::Max,
        "amin" | "min" => Reduce::Min,
        _ => return Err(Error::invalid("reduce", "must be \"sum\", \"prod\", \"mean\", \"amax\" or \"amin\"")),
    };
    let Scatter { base, picks, .. } = scatter_src_out(input, dim, index, src, out)?;
    Ok(ScatterReduce { base, source: src, picks, reduce, includes_self })
}

pub fn scatter_value_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    value: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Scatter<'a>> {
    if !index.is_empty() {
        require_fits("value", value, input.dtype())?;
    }
    scatter(input, dim, index, Source::Value(value), Window::constant(index.sizes()), out)
}

fn scatter<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    source: Source<'a>,
    from: Window,
    out: &mut TensorMut<'_>,
) -> Result<Scatter<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    require_within(index, "self", input, Some(dim))?;
    let base = alias_copy_out(input, out)?;
    Ok(Scatter {
        base,
        source,
        picks: Picks::new(index, Window::of(index), from, Window::of(out), dim)?,
        update: Update::Assign,
    })
}

pub fn index_add_out<'a>(
    input: &'a Tensor<'a>,
    dim: i64,
    index: &'a Tensor<'a>,
    source: &'a Tensor<'a>,
    alpha: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<Scatter<'a>> {
    let dim = wrap_dim("dim", dim, input.rank())?;
    require_dtype("index", index, INDEX_DTYPES)?;
    require_rank("index", index, 0..=1)?;
    require_dtype("source", source, DTypeSet::of(&[input.dtype()]))?;
    require_same_shape("source", source.shape(), &input.sizes().replaced(dim, index.numel()))?;
    if source.rank() == 0 && index.numel() != 1 {
        return Err(Error::invalid("index", "has {} items, but a 0-d `source` takes exactly one").with(index.numel()));
    }
    if input.dtype() != DType::Bool {
        require_fits("alpha", alpha, input.dtype())?;
    }
    let base = alias_copy_out(input, out)?;
    let everywhere = Window::constant(source.sizes());
    let positions = Window { strides: everywhere.strides.replaced(dim, 1), ..everywhere };
    let picks = Picks::new(index, positions, Window::of(source), Window::of(out), dim)?;
    Ok(Scatter { base, source: Source::Tensor(source), picks, update: Update::Add { alpha } })
}

/// `index` has the rank of the argument `name`, and is no larger but along `free`. An empty one is never refused.
fn require_within(index: &Meta, name: &'static str, tensor: &Meta, free: Option<usize>) -> Result<()> {
    if index.is_empty() {
        return Ok(());
    }
    if index.rank().max(1) != tensor.rank().max(1) {
        return Err(Error::invalid(name, "has {} dims, but `index` has {}").with(tensor.rank()).with(index.rank()));
    }
    // An `index` with no dims still takes one element.
    let stray = (0..index.rank().max(1)).find(|&dim| Some(dim) != free && index.size(dim) > tensor.size(dim));
    stray.map_or(Ok(()), |dim| {
        let error = Error::invalid(name, "has size {} in dim {}, less than the {} of `index`");
        Err(error.with(tensor.size(dim)).with(dim).with(index.size(dim)))
    })
}
