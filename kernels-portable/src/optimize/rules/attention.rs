//! Attention in one kernel, which never holds all the scores.

use rushlight_runtime::Result;
use rushlight_runtime::internal::Graph;
use rushlight_runtime::internal::patterns::Attention;

use crate::optimize::kernels::{ATTENTION, GUARDED_ATTENTION};

pub(in crate::optimize) fn fuse_attention(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        if let Some(Attention { queries, keys, values, mask, out, is_guarded }) = Attention::find(graph, node) {
            let kernel = if is_guarded { &GUARDED_ATTENTION } else { &ATTENTION };
            graph.replace(node, kernel, &[queries, keys, values, mask, out])?;
        }
    }
    graph.survey();
    Ok(())
}
