#!/usr/bin/env python3
"""Race one operator from each family against PyTorch's `.out` form, at about a million float32 elements."""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import ops
import torch
import workloads as w

SIDE = 1000


def cases() -> list[tuple[str, str, w.Args]]:
    rng = np.random.default_rng(0)

    def floats(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    matrix, image, row = floats(SIDE, SIDE), floats(1, 64, 125, 125), floats(SIDE)
    norm = {"input": matrix, "normalized_shape": [SIDE], "weight": row, "bias": row, "eps": 1e-5}
    resize = {"input": floats(1, 64, 62, 62), "output_size": [125, 125], "align_corners": False, "scale_factors": None}
    return [
        ("unary", "sigmoid.out", {"self": matrix}),
        ("binary", "add.out", {"self": matrix, "other": row}),
        ("comparison", "gt.Tensor_out", {"self": matrix, "other": floats(SIDE, SIDE)}),
        ("reduction", "sum.IntList_out", {"self": matrix, "dim": [1]}),
        ("normalization", "native_layer_norm.out", norm),
        ("copy", "permute_copy.out", {"self": matrix, "dims": [1, 0]}),
        ("indexing", "gather.out", {"self": matrix, "dim": 1, "index": rng.integers(0, SIDE, (SIDE, SIDE))}),
        ("padding", "reflection_pad2d.out", {"self": image, "padding": [2, 2, 2, 2]}),
        ("pooling", "max_pool2d_with_indices.out", {"self": image, "kernel_size": [3, 3], "stride": [2, 2]}),
        ("sampling", "upsample_bilinear2d.vec_out", resize),
        ("sorting", "sort.values_stable", {"self": matrix, "stable": True}),
        ("factory", "full.out", {"size": [SIDE, SIDE], "fill_value": 1.5}),
        ("random", "randn.out", {"size": [SIDE, SIDE]}),
        (
            "distance",
            "_cdist_forward.out",
            {"x1": floats(125, 64), "x2": floats(125, 64), "p": 2.0, "compute_mode": None},
        ),
        ("spectral", "_fft_r2c.out", {"self": matrix, "dim": [1], "normalization": 0, "onesided": True}),
    ]


def pytorch(op: str, args: w.Args, device: str = "cpu") -> list[Callable[[], Any]]:
    """The `.out` form on outputs that have their size already, and the allocating one: either may be the faster."""
    name, overload = op.split(".")
    packet = getattr(torch.ops.aten, name)
    given = {key: torch.from_numpy(arg).to(device) if isinstance(arg, np.ndarray) else arg for key, arg in args.items()}
    results = packet(**given)
    names = [argument.name for argument in getattr(packet, overload)._schema.arguments if argument.is_out]
    outs = dict(zip(names, results if isinstance(results, tuple) else [results], strict=True))
    return [lambda: getattr(packet, overload)(**given, **outs), lambda: packet(**given)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the rushlight binary")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(namespace=argparse.Namespace(device="cpu"))
    torch.set_num_threads(options.threads)

    print(f"{'microseconds':44}{'pytorch':>10}{'rushlight':>10}{'speed-up':>10}")
    speedups = []
    for family, op, args in cases():
        theirs = min(ops.median_us(call, "cpu") for call in pytorch(op, args))
        ours = ops.product_us(options, f"aten::{op}", args, expected={})
        speedups.append(theirs / ours)
        print(f"{family:15}{op:29}{theirs:10.1f}{ours:10.1f}{theirs / ours:10.2f}", flush=True)
    print(f"speed-up over PyTorch: geometric mean {statistics.geometric_mean(speedups):.2f}, worst {min(speedups):.2f}")


if __name__ == "__main__":
    main()
