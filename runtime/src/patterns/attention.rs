//! `softmax(queries * keys + mask) * values`, as exporters spell it.

use super::{call, copy, floats, is_number, made_by, reshape, scaled};
use crate::program::Graph;
use crate::{Error, Meta, Result};

/// Batches of float32 matrices. The keys come transposed.
pub struct Attention {
    pub queries: usize,
    pub keys: usize,
    pub values: usize,
    /// `None`, or a tensor that broadcasts to the scores, which then have two batch dims.
    pub mask: usize,
    pub out: usize,
    /// Whether a row that is wholly masked gives zeros, rather than NaNs.
    pub is_guarded: bool,
}

impl Attention {
    /// Works back from the second product.
    pub fn find(graph: &Graph<'_>, node: usize) -> Option<Self> {
        Some(Self::find_with(graph, node, |product| (product, 1.0))?.0)
    }

    /// The same, with the first product perhaps scaled by the [`number`](super::number) that is returned.
    pub fn find_scaled(graph: &Graph<'_>, node: usize) -> Option<(Self, f32)> {
        Self::find_with(graph, node, |product| scaled(graph, product).unwrap_or((product, 1.0)))
    }

    fn find_with(graph: &Graph<'_>, node: usize, unscale: impl Fn(usize) -> (usize, f32)) -> Option<(Self, f32)> {
        let [weights, values, out] = call(graph, node, "aten::bmm.out")?;
        let shape = floats(graph, weights)?;
        let weights = origin(graph, weights)?;
        let unguarded = unguard(graph, weights);
        let [scores, dim] = made_by(graph, unguarded.unwrap_or(weights), "aten::_softmax.out")?;
        let sum = made_by(graph, scores, "aten::add.out").filter(|&[_, _, alpha]| is_number(graph, alpha, 1.0));
        let (product, mask) = sum.map_or((scores, graph.none()), |[product, mask, _]| (product, mask));
        let (product, scale) = unscale(product);
        let [queries, keys, product] = made_by(graph, origin(graph, product)?, "aten::bmm.out")?;
        let all = floats(graph, scores)?;
        if sum.is_some() {
            let mask = floats(graph, mask)?;
            let fits = all.rank() == 4 && (2..=4).contains(&mask.rank()) && mask.shape().last() == all.shape().last();
            fits.then_some(())?;
        }
        [queries, keys, values, out].iter().try_for_each(|&value| floats(graph, value).map(drop))?;
        let fits = is_last_dim(graph, scores, dim) && floats(graph, product)?.shape() == shape.shape();
        fits.then_some((Self { queries, keys, values, mask, out, is_guarded: unguarded.is_some() }, scale))
    }
}

/// `heads` products of `[queries, depth]`, `[depth, keys]` and `[keys, width]`.
#[derive(Clone, Copy)]
pub struct AttentionSizes {
    pub heads: usize,
    pub queries: usize,
    pub depth: usize,
    pub keys: usize,
    pub width: usize,
}

impl AttentionSizes {
    pub fn check_mask(self, mask: Option<&Meta>) -> Result<()> {
        let fits = |[batch, heads, rows, columns]: [usize; 4]| {
            self.heads.is_multiple_of(batch * heads) && (rows == 1 || rows == self.queries) && columns == self.keys
        };
        match mask.map(mask_sizes).is_none_or(fits) {
            true => Ok(()),
            false => Err(Error::invalid("mask", "does not broadcast to the scores")),
        }
    }

    pub fn out_shape(self) -> [usize; 3] {
        [self.heads, self.queries, self.width]
    }
}

/// The mask's sizes by batch, head, query and key.
pub fn mask_sizes(mask: &Meta) -> [usize; 4] {
    core::array::from_fn(|dim| (dim + mask.rank()).checked_sub(4).map_or(1, |dim| mask.size(dim)))
}

/// The tensor that `value` is a copy of, with its leading dims perhaps regrouped.
pub fn origin(graph: &Graph<'_>, mut value: usize) -> Option<usize> {
    let matrix = *floats(graph, value)?.shape().last_chunk::<2>()?;
    loop {
        let copied = graph.producer(value).and_then(|node| copy(graph, node).or_else(|| reshape(graph, node)));
        let Some(from) = copied.map(|[from, _]| from).or_else(|| graph.viewed(value)) else { return Some(value) };
        let (old, new) = (floats(graph, from)?, floats(graph, value)?);
        (old.shape().ends_with(&matrix) && old.is_contiguous() && new.is_contiguous()).then_some(())?;
        value = from;
    }
}

/// The softmax under `where(!any(scores != -inf), 0, softmax(scores))`, which zeroes rows that are wholly masked.
fn unguard(graph: &Graph<'_>, value: usize) -> Option<usize> {
    let [is_masked, zeros, softmax] = made_by(graph, value, "aten::where.self_out")?;
    let [scores] = made_by(graph, softmax, "aten::_softmax.out")?;
    let [like, fill] = made_by(graph, zeros, "aten::full_like.out")?;
    let [has_any] = made_by(graph, is_masked, "aten::logical_not.out")?;
    let [is_open, dim, keeps_dim] = made_by(graph, has_any, "aten::any.out")?;
    let [is_closed] = made_by(graph, is_open, "aten::logical_not.out")?;
    let [compared, limit] = made_by(graph, is_closed, "aten::eq.Scalar_out")?;
    let numbers = [(fill, 0.0), (keeps_dim, 1.0), (limit, f64::NEG_INFINITY)];
    let fits = like == softmax && compared == scores && is_last_dim(graph, scores, dim);
    (fits && numbers.iter().all(|&(value, number)| is_number(graph, value, number))).then_some(softmax)
}

fn is_last_dim(graph: &Graph<'_>, tensor: usize, dim: usize) -> bool {
    is_number(graph, dim, -1.0)
        || graph.meta(tensor).is_some_and(|meta| is_number(graph, dim, meta.rank() as f64 - 1.0))
}
