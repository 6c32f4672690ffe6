#!/usr/bin/env python3
"""Time large elementwise operators, reductions and permutes on a GPU, beside PyTorch and a copy of the same bytes."""

import argparse
import re

import families
import numpy as np
import ops
import workloads as w

SIDE = 8192


def cases() -> list[tuple[str, str, w.Args]]:
    rng = np.random.default_rng(0)
    matrix, other = (rng.standard_normal((SIDE, SIDE), dtype=np.float32) for _ in range(2))
    halves, row, image = matrix.astype(np.float16), other[0], matrix.reshape(64, 64, 128, 128)
    norm = {"input": matrix.reshape(-1, 1024), "normalized_shape": [1024], "weight": row[:1024], "bias": row[:1024]}
    return [
        ("add", "add.out", {"self": matrix, "other": other}),
        ("add a row", "add.out", {"self": matrix, "other": row}),
        ("add, odd sizes", "add.out", {"self": matrix[:, 1:].copy(), "other": row[1:]}),
        ("multiply, float16", "mul.out", {"self": halves, "other": halves[0, :, None]}),
        ("multiply, mixed dtypes", "mul.out", {"self": halves, "other": other}),
        ("sigmoid", "sigmoid.out", {"self": matrix}),
        ("gelu", "gelu.out", {"self": matrix}),
        ("gelu, float16", "gelu.out", {"self": halves}),
        ("compare", "gt.Scalar_out", {"self": matrix, "other": 0.5}),
        ("where", "where.self_out", {"condition": matrix > 0, "self": matrix, "other": other}),
        ("sum of all", "sum.IntList_out", {"self": matrix, "dim": [0, 1]}),
        ("sum of rows", "sum.IntList_out", {"self": matrix, "dim": [1]}),
        ("sum of short rows", "sum.IntList_out", {"self": matrix.reshape(-1, 16), "dim": [1]}),
        ("sum of columns", "sum.IntList_out", {"self": matrix, "dim": [0]}),
        ("sum of rows, float16", "sum.IntList_out", {"self": halves, "dim": [1]}),
        ("argmax of rows", "argmax.out", {"self": matrix, "dim": 1}),
        ("variance of channels", "var.correction_out", {"self": image, "dim": [0, 2, 3]}),
        ("softmax", "_softmax.out", {"self": matrix.reshape(-1, 1024), "dim": 1, "half_to_float": False}),
        ("layer norm", "native_layer_norm.out", {**norm, "eps": 1e-5}),
        ("transpose", "permute_copy.out", {"self": matrix, "dims": [1, 0]}),
        ("transpose, float16", "permute_copy.out", {"self": halves, "dims": [1, 0]}),
        ("to channels-last", "permute_copy.out", {"self": image, "dims": [0, 2, 3, 1]}),
        ("4 channels to first", "permute_copy.out", {"self": matrix.reshape(16, -1, 4), "dims": [0, 2, 1]}),
        ("swap heads", "permute_copy.out", {"self": matrix.reshape(64, 1024, 16, 64), "dims": [0, 2, 1, 3]}),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the rushlight binary")
    parser.add_argument("--only", default="", metavar="REGEX")
    options = parser.parse_args(namespace=argparse.Namespace(device="cuda", threads=1))

    print(f"{'microseconds':26}{'pytorch':>10}{'copy':>10}{'rushlight':>10}{'x copy':>10}")
    for name, op, args in cases():
        if not re.search(options.only, name):
            continue
        calls = families.pytorch(op, args, "cuda")
        results = calls[1]()
        tensors = [*args.values(), *(results if isinstance(results, tuple) else [results])]
        copy = ops.copy_us(sum(getattr(each, "nbytes", 0) for each in tensors), "cuda")
        theirs = min(ops.median_us(call, "cuda") for call in calls)
        ours = ops.product_us(options, f"aten::{op}", args, expected={})
        print(f"{name:26}{theirs:10.1f}{copy:10.1f}{ours:10.1f}{ours / copy:10.2f}", flush=True)


if __name__ == "__main__":
    main()
