//! NumPy's advanced indexing: `index` and `index_put`.
//!
//! A mask acts as a 1-d index of its trues, so with one the shapes are settled only when the kernel has counted them.

use super::Update;
use crate::internal::prelude::*;
use crate::ops::copy::{CopyView, alias_copy_out};
use crate::ops::{
    INDEX_DTYPES, Nest, Window, broadcast_shapes, require_broadcasts_to, require_dtype, require_same_shape,
};
use crate::tensor::{Dims, Shape};
use crate::{DType, DTypeSet, Error, Meta, Result, Tensor, TensorMut};

const MASK_DTYPES: DTypeSet = DTypeSet::of(&[DType::Bool, DType::U8]);

/// A list of indices, checked against the tensor that it indexes.
#[derive(Clone, Copy)]
pub struct Indices<'a> {
    list: &'a [Option<Tensor<'a>>],
    indexed: Window,
}

/// One tensor of [`Indices`].
pub struct Index<'a> {
    pub tensor: &'a Tensor<'a>,
    /// The dims of the indexed tensor that it picks from: one, or as many as a mask has.
    pub dims: Window,
    first_dim: usize,
}

impl Index<'_> {
    pub fn is_mask(&self) -> bool {
        MASK_DTYPES.contains(self.tensor.dtype())
    }
}

/// The shape of what [`Indices`] pick.
pub struct Selection {
    /// What the indices broadcast to.
    pub picks: Shape,
    /// The dims that no index picks from, with `picks` among them from `position` on.
    pub shape: Shape,
    position: usize,
    /// Those other dims, in the indexed tensor.
    rest: Window,
}

impl Selection {
    /// Splits `plain`, which has the selection's shape: the dims of `picks`, and the others with the indexed tensor's.
    pub fn split(&self, plain: &Window) -> (Window, Nest<2>) {
        let picked = self.position..self.position + self.picks.len();
        let others: Shape = (0..self.shape.len()).filter(|dim| !picked.contains(dim)).collect();
        (plain.permuted(&picked.collect::<Shape>()), Nest::over([&plain.permuted(&others), &self.rest]))
    }
}

impl<'a> Indices<'a> {
    fn new(list: &'a [Option<Tensor<'a>>], indexed: &Meta) -> Result<Self> {
        let mut dims = 0;
        for tensor in list {
            tensor.iter().try_for_each(|tensor| require_dtype("indices", tensor, INDEX_DTYPES.union(MASK_DTYPES)))?;
            dims += dims_taken(tensor);
        }
        if dims.max(list.len()) > indexed.rank() {
            let error = Error::invalid("indices", "index {} dims, but `self` has {}");
            return Err(error.with(dims.max(list.len())).with(indexed.rank()));
        }
        let indices = Self { list, indexed: Window::of(indexed) };
        if indices.iter().next().is_none() {
            return Err(Error::invalid("indices", "must hold at least one tensor"));
        }
        let mut masks = indices.iter().filter(Index::is_mask);
        masks.try_for_each(|mask| require_same_shape("indices", mask.tensor.shape(), &mask.dims.shape))?;
        Ok(indices)
    }

    pub fn iter(&self) -> impl Iterator<Item = Index<'a>> {
        let placed = self.list.iter().scan(0, |next, tensor| {
            let dims = *next..*next + dims_taken(tensor);
            *next = dims.end;
            Some((tensor, dims))
        });
        placed.filter_map(|(tensor, dims)| {
            Some(Index {
                tensor: tensor.as_ref()?,
                first_dim: dims.start,
                dims: self.indexed.permuted(&dims.collect::<Shape>()),
            })
        })
    }

    pub fn indexed_numel(&self) -> usize {
        self.indexed.shape.iter().product()
    }

    fn has_mask(&self) -> bool {
        self.iter().any(|index| index.is_mask())
    }

    /// The selection, if each mask has as many trues as `count` says.
    pub fn select(&self, count: &dyn Fn(&Tensor<'_>) -> usize) -> Result<Selection> {
        let mut picks = Shape::new();
        let mut is_picked = self.indexed.shape.iter().map(|_| false).collect::<Dims<_>>();
        for index in self.iter() {
            let trues = [if index.is_mask() { count(index.tensor) } else { 0 }];
            picks = broadcast_shapes(&picks, "indices", if index.is_mask() { &trues } else { index.tensor.shape() })?;
            is_picked.iter_mut().skip(index.first_dim).take(index.dims.shape.len()).for_each(|picked| *picked = true);
        }
        // The kernel would not look at the indices if the result is empty along another dim.
        if !picks.contains(&0) && self.iter().any(|index| !index.is_mask() && index.dims.shape.contains(&0)) {
            return Err(Error::invalid("indices", "pick from a dim of size 0"));
        }
        // The picks take the place of the indexed dims if those are neighbours, and otherwise come first.
        let first = is_picked.iter().position(|&picked| picked).unwrap_or(0);
        let scattered = is_picked.iter().skip(first).skip_while(|&&picked| picked).any(|&picked| picked);
        let position = if scattered { 0 } else { first };
        let others: Shape = is_picked.iter().enumerate().filter(|(_, picked)| !**picked).map(|(dim, _)| dim).collect();
        let rest = self.indexed.permuted(&others);
        let shape = picks.iter().rev().try_fold(rest.shape, |shape, &size| shape.inserted(position, size))?;
        Meta::new(DType::U8, &shape)?;
        Ok(Selection { picks, shape, position, rest })
    }
}

fn dims_taken(index: &Option<Tensor<'_>>) -> usize {
    index.as_ref().filter(|tensor| MASK_DTYPES.contains(tensor.dtype())).map_or(1, |mask| mask.rank())
}

pub struct IndexGet<'a> {
    pub input: &'a Tensor<'a>,
    pub indices: Indices<'a>,
}

pub fn index_tensor_out<'a>(
    input: &'a Tensor<'a>,
    list: &'a [Option<Tensor<'a>>],
    out: &mut TensorMut<'_>,
) -> Result<IndexGet<'a>> {
    let indices = Indices::new(list, input)?;
    let least = indices.select(&|_| 1)?;
    if indices.has_mask() {
        // Masks decide only the last dim of the picks, and only if no other index has.
        let most = indices.iter().filter(Index::is_mask).map(|mask| mask.tensor.numel()).max().unwrap_or(1);
        let last = least.position + least.picks.len() - 1;
        let size = least.picks.last().copied().filter(|&size| size != 1).unwrap_or(most);
        out.prepare_later(input.dtype(), &least.shape.replaced(last, size))?;
    } else {
        out.prepare(input.dtype(), &least.shape)?;
    }
    Ok(IndexGet { input, indices })
}

/// Updates in the row-major order of the indices: where one repeats, the last wins.
pub struct IndexPut<'a> {
    /// The copy of `self` that comes first, unless it is updated in place.
    pub base: Option<CopyView<'a>>,
    pub indices: Indices<'a>,
    pub values: &'a Tensor<'a>,
    pub update: Update,
}

impl IndexPut<'_> {
    /// `values`, broadcast to the selection.
    pub fn values_in(&self, selection: &Selection) -> Result<Window> {
        require_broadcasts_to("values", self.values.shape(), &selection.shape)?;
        Ok(Window::broadcast(self.values, selection.shape))
    }
}

pub fn index_put_in_place<'a>(
    target: &mut TensorMut<'_>,
    list: &'a [Option<Tensor<'a>>],
    values: &'a Tensor<'a>,
    accumulate: bool,
) -> Result<IndexPut<'a>> {
    require_dtype("values", values, DTypeSet::of(&[target.dtype()]))?;
    if accumulate {
        require_dtype("self", target, DTypeSet::REAL)?;
    }
    let update = if accumulate { Update::ADD } else { Update::Assign };
    let plan = IndexPut { base: None, indices: Indices::new(list, target)?, values, update };
    if !plan.indices.has_mask() {
        plan.values_in(&plan.indices.select(&|_| 1)?)?;
    }
    Ok(plan)
}

pub fn index_put_out<'a>(
    input: &'a Tensor<'a>,
    list: &'a [Option<Tensor<'a>>],
    values: &'a Tensor<'a>,
    accumulate: bool,
    out: &mut TensorMut<'_>,
) -> Result<IndexPut<'a>> {
    let base = Some(alias_copy_out(input, out)?);
    Ok(IndexPut { base, ..index_put_in_place(out, list, values, accumulate)? })
}
