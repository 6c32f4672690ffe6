//! Attention in one kernel, which never holds all the scores, and reads its operands where they were made.

use rushlight_runtime::internal::patterns::{Attention, floats, made_by, origin, remove_unread, scaled};
use rushlight_runtime::internal::{Graph, Shape};
use rushlight_runtime::{Result, Scalar};

use crate::optimize::kernels::{ATTENTION, GUARDED_ATTENTION, encode_dims};

pub(in crate::optimize) fn fuse_attention(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        let Some((found, scale)) = Attention::find_scaled(graph, node) else { continue };
        let queries = Operand::trace(graph, found.queries, Role::Queries);
        let keys = Operand::trace(graph, found.keys, Role::Keys);
        let values = Operand::trace(graph, found.values, Role::Values);
        let scale = graph.add_constant(1, |factor| {
            factor.fill(scale * queries.scale * keys.scale);
            Ok(())
        })?;
        let mut dims = |operand: &Operand| graph.add_scalar(Scalar::Int(encode_dims(&operand.dims)));
        let [q, k, v] = [dims(&queries)?, dims(&keys)?, dims(&values)?];
        let kernel = if found.is_guarded { &GUARDED_ATTENTION } else { &ATTENTION };
        graph.replace(
            node,
            kernel,
            &[queries.value, q, keys.value, k, values.value, v, scale, found.mask, found.out],
        )?;
    }
    remove_unread(graph);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Queries,
    Keys,
    Values,
}

/// A batch of matrices: `scale` times `value` with its dims permuted. Each matrix may stand for several in a row.
#[derive(Clone, Copy)]
struct Operand {
    value: usize,
    dims: Shape,
    scale: f32,
}

impl Operand {
    /// Goes back through the copies that made `value`, as far as the kernel can do without them.
    fn trace(graph: &Graph<'_>, value: usize, role: Role) -> Self {
        let start = Self { value, dims: (0..3).collect(), scale: 1.0 };
        let earlier = |operand: &Self| {
            let scaled = || operand.unscaled(graph).filter(|_| role != Role::Values);
            let repeated = || operand.unrepeated(graph).filter(|_| role != Role::Queries);
            let earlier = operand.ungrouped(graph).or_else(|| operand.unpermuted(graph)).or_else(scaled);
            earlier.or_else(repeated).filter(|earlier| earlier.is_fast(graph))
        };
        // The bound is for damaged files, whose copies may form a ring.
        core::iter::successors(Some(start), earlier).take(32).last().unwrap_or(start)
    }

    /// Whether the rows or the columns of its matrices are runs in memory.
    fn is_fast(&self, graph: &Graph<'_>) -> bool {
        floats(graph, self.value).is_some_and(|meta| {
            meta.rank() == self.dims.len()
                && (2..=8).contains(&meta.rank())
                && self.dims.iter().rev().take(2).any(|&dim| meta.stride(dim) == 1)
        })
    }

    fn keeps_leading_dims(&self) -> bool {
        self.dims.iter().copied().take(self.dims.len() - 2).eq(0..self.dims.len() - 2)
    }

    fn ungrouped(&self, graph: &Graph<'_>) -> Option<Self> {
        let value = origin(graph, self.value).filter(|&value| value != self.value && self.keeps_leading_dims())?;
        let (leading, own) = (floats(graph, value)?.rank().checked_sub(2)?, self.dims.len() - 2);
        let dims = (0..leading).chain(self.dims[own..].iter().map(|dim| dim - own + leading)).collect();
        Some(Self { value, dims, ..*self })
    }

    fn unpermuted(&self, graph: &Graph<'_>) -> Option<Self> {
        let [value, list] = made_by(graph, self.value, "aten::permute_copy.out")?;
        let (list, rank) = (graph.ints(list).filter(|list| list.len() == self.dims.len())?, self.dims.len());
        let dims: Shape = self.dims.iter().map(|&dim| list[dim].rem_euclid(rank as i64) as usize).collect();
        (0..rank).all(|dim| dims.contains(&dim)).then_some(Self { value, dims, ..*self })
    }

    fn unscaled(&self, graph: &Graph<'_>) -> Option<Self> {
        scaled(graph, self.value).map(|(value, scale)| Self { value, scale: self.scale * scale, ..*self })
    }

    /// Grouped queries share keys and values, which exporters expand along the last of the leading dims.
    fn unrepeated(&self, graph: &Graph<'_>) -> Option<Self> {
        let [value] = made_by(graph, self.value, "aten::expand_copy.out")?;
        let (old, new, dim) = (floats(graph, value)?, floats(graph, self.value)?, self.dims.len().checked_sub(3)?);
        let fits = self.keeps_leading_dims() && *new.sizes().replaced(dim, 1) == *old.shape();
        fits.then_some(Self { value, ..*self })
    }
}
