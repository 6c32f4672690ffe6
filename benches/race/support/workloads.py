"""The work on which the core operators are raced. Sizes scale with `n`, about the element count."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Args = dict[str, Any]

NONZERO = "aten::nonzero.out"
NONZERO_STATIC = "aten::nonzero_static.out"
MODE = "aten::mode.values"
REPEAT = "aten::repeat.out"
INDEX_SELECT = "aten::index_select.out"
RI_INDEX = "aten::repeat_interleave.Tensor_out"
RI_TENSOR = "rushlight::repeat_interleave.self_Tensor_out"
RI_INT = "rushlight::repeat_interleave.self_int_out"
RI_BACKWARD = "rushlight::repeat_interleave_backward.out"


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    make_args: Callable[[], Args]
    latency: bool = False  # so small that call overhead, not memory, is the limit


def workloads(n: int, seed: int) -> list[Workload]:
    rng = np.random.default_rng(seed)

    def floats(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    def mask(density: float, *shape: int) -> np.ndarray:
        return rng.random(shape, dtype=np.float32) < density

    def ints(high: int, *shape: int, dtype: type = np.int64) -> np.ndarray:
        return rng.integers(0, high, shape, dtype=dtype)

    def sparse(density: float, *shape: int) -> np.ndarray:
        return floats(*shape) * mask(density, *shape)

    def sized(repeats: np.ndarray, **rest: Any) -> Args:
        return dict(rest, repeats=repeats, output_size=int(repeats.sum()))

    def skewed() -> Args:
        repeats = ints(3, n // 16)
        repeats[rng.integers(0, len(repeats), 4)] = n // 8
        return sized(repeats)

    def backward(rows: int, *inner: int) -> Args:
        repeats = ints(9, rows)
        return dict(grad_output=floats(int(repeats.sum()), *inner), repeats=repeats, dim=0, input_size=rows)

    def vote(x: np.ndarray, dim: int) -> Args:
        return dict(self=x, dim=dim, keepdim=False)

    W = Workload
    return [
        W("nonzero/bool-1d-1%", NONZERO, lambda: dict(self=mask(0.01, 4 * n))),
        W("nonzero/bool-1d-50%", NONZERO, lambda: dict(self=mask(0.5, n))),
        W("nonzero/f32-2d-10%", NONZERO, lambda: dict(self=sparse(0.1, n // 1000, 1000))),
        W("nonzero/bool-4d-30%", NONZERO, lambda: dict(self=mask(0.3, n // 30000, 3, 100, 100))),
        W("nonzero/small", NONZERO, lambda: dict(self=mask(0.1, 64, 64)), latency=True),
        W("nonzero_static/bool-1d-50%", NONZERO_STATIC, lambda: dict(self=mask(0.5, n), size=n // 2, fill_value=-1)),
        W(
            "nonzero_static/f32-2d-padded",
            NONZERO_STATIC,
            lambda: dict(self=sparse(0.1, n // 1000, 1000), size=n // 5, fill_value=-1),
        ),
        W("interleave-index/0..8", RI_INDEX, lambda: sized(ints(9, n // 4))),
        W("interleave-index/0..2000", RI_INDEX, lambda: sized(ints(2001, n // 1000))),
        W("interleave-index/skewed", RI_INDEX, skewed),
        W("interleave-index/small", RI_INDEX, lambda: sized(ints(9, 256)), latency=True),
        W("interleave/rows-256", RI_TENSOR, lambda: sized(ints(9, n // 1024), self=floats(n // 1024, 256), dim=0)),
        W("interleave/1d", RI_TENSOR, lambda: sized(ints(9, n // 4), self=floats(n // 4), dim=0)),
        W(
            "interleave/kv-heads-x4",
            RI_INT,
            lambda: dict(self=floats(n // 2**20, 8, 512, 128).astype(np.float16), repeats=4, dim=1),
        ),
        W("interleave/last-dim-x2", RI_INT, lambda: dict(self=floats(n // 2000, 1000), repeats=2, dim=1)),
        W("interleave-backward/rows-256", RI_BACKWARD, lambda: backward(n // 1024, 256)),
        W("interleave-backward/1d", RI_BACKWARD, lambda: backward(n // 4)),
        W(
            "index_select/rows-384",
            INDEX_SELECT,
            lambda: dict(self=floats(n // 384, 384), dim=0, index=ints(n // 384, n // 384)),
        ),
        W(
            "index_select/last-dim",
            INDEX_SELECT,
            lambda: dict(self=floats(n // 1000, 1000), dim=1, index=ints(1000, 1000)),
        ),
        W("repeat/tile-4x4", REPEAT, lambda: dict(self=floats(n // 16000, 1000), repeats=[4, 4])),
        W("repeat/narrow-rows", REPEAT, lambda: dict(self=floats(n // 24, 3), repeats=[1, 8])),
        W("repeat/small", REPEAT, lambda: dict(self=floats(8, 16), repeats=[2, 2, 2]), latency=True),
        W("mode/i64-rows-64", MODE, lambda: vote(ints(10, n // 256, 64), 1)),
        W("mode/i32-rows-2000", MODE, lambda: vote(ints(1000, n // 8000, 2000, dtype=np.int32), 1)),
        W("mode/f32-rows-16384", MODE, lambda: vote(np.round(floats(n // 2**18, 16384) * 500), 1)),
        W("mode/u8-vote-dim0", MODE, lambda: vote(ints(21, 9, n // 16, dtype=np.uint8), 0)),
        W("mode/i64-1d-wide", MODE, lambda: vote(ints(2**20, n // 4) * 7919**3, 0)),
    ]
