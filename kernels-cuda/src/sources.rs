//! The CUDA source files, which are compiled on the user's machine.

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path under `src`, which is how `#include` names it, and its text.
pub static SOURCES: &[(&str, &str)] = embed![
    "common/block.cuh",
    "common/element.cuh",
    "common/gather.cuh",
    "common/prelude.cuh",
    "common/span.cuh",
    "common/status.cuh",
    "common/walk.cuh",
    "ops/indexing/index_select.cu",
    "ops/indexing/nonzero.cu",
    "ops/repeat/broadcast.cu",
    "ops/repeat/interleave.cu",
    "ops/repeat/interleave_backward.cu",
    "ops/repeat/runs.cuh",
    "ops/repeat/sum_counts.cu",
    "ops/sorting/mode.cuh",
    "ops/sorting/mode_long.cu",
    "ops/sorting/mode_short.cu",
];
