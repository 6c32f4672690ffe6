#!/usr/bin/env python3
"""Races large elementwise operators, reductions and permutes on a GPU against PyTorch and a copy of the same bytes."""

import argparse
import re
import sys

import numpy as np
import torch
from check import Failure
from peers import operators as peers
from support import results, timing
from support import workloads as w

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


def expected_outputs(op: str, args: w.Args, like: dict[str, torch.Tensor], device: str) -> dict[str, np.ndarray]:
    """Computed in float64, since PyTorch's own long sums round by more than the tolerance."""
    is_float = {name: isinstance(arg, np.ndarray) and arg.dtype.kind == "f" for name, arg in args.items()}
    wide = {name: arg.astype(np.float64) if is_float[name] else arg for name, arg in args.items()}
    exact = peers.by_name(op, peers.aten(op, wide, device)[-1]())
    return {name: tensor.to(like[name].dtype).cpu().numpy() for name, tensor in exact.items()}


def is_close(got: np.ndarray, want: np.ndarray) -> bool:
    """Within two steps of the dtype, plus a share of the greatest expected value."""
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    ours, exact = torch.from_numpy(got).float(), torch.from_numpy(want).float()
    return torch.allclose(ours, exact, rtol=2 * float(np.finfo(want.dtype).eps), atol=1e-5 * float(exact.abs().max()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_race_options(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    options = parser.parse_args(namespace=argparse.Namespace(threads=1))
    device = options.device
    if device == "cpu":
        torch.set_num_threads(options.threads)
    recorder = results.Recorder(options.record, results.Machine.of(device), ["torch"], options.bin)

    print(f"{'microseconds':26}{'PyTorch':>10}{'Copy':>10}{'Rushlight':>10}{'x copy':>10}")
    speedups, failed = [], False
    for name, op, args in cases():
        if not re.search(options.only, name):
            continue
        calls = peers.aten(op, args, device)
        outputs = peers.by_name(op, calls[-1]())
        moved_bytes = sum(getattr(each, "nbytes", 0) for each in (*args.values(), *outputs.values()))
        copy = timing.copy_us(moved_bytes, device)
        theirs = min(timing.median_us(call, device) for call in calls)
        expected = expected_outputs(op, args, outputs, device)
        try:
            ours = timing.rushlight_us(options, f"aten::{op}", args, expected, is_close)
        except Failure as failure:
            failed = True
            print(f"{name:26}fails: {failure}", flush=True)
            continue
        speedups.append(theirs / ours)
        print(f"{name:26}{theirs:10.1f}{copy:10.1f}{ours:10.1f}{ours / copy:10.2f}", flush=True)
        recorder.add("bandwidth", name, {"PyTorch": theirs, "Copy": copy, results.OURS: ours})
    return results.verdict(options, speedups, failed)


if __name__ == "__main__":
    sys.exit(main())
