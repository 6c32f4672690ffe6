//! Erasing nodes whose results nothing uses. One that may fail stays, so that no error is lost.

use rushlight_runtime::Result;

use super::Context;
use crate::ir::Graph;

pub fn run(graph: &mut Graph<'_>, _: &mut Context<'_>) -> Result<()> {
    for node in graph.nodes() {
        if graph.contains(node) && graph.is_dead(node) {
            graph.erase(node);
        }
    }
    Ok(())
}
