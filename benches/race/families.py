#!/usr/bin/env python3
"""Races operators of each family against PyTorch's `.out` form, on about a million elements."""

import argparse
import re
import sys

import numpy as np
import torch
from check import Failure
from peers import operators as peers
from support import results, timing
from support import workloads as w

SIDE = 1000
ELEMENTS = SIDE * SIDE
# Of the greatest expected value: long sums and transforms round in proportion to that.
TOLERANCE = 1e-5


def cases() -> list[tuple[str, str, w.Args]]:
    rng = np.random.default_rng(0)

    def floats(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    def complexes(*shape: int) -> np.ndarray:
        return floats(*shape, 2).view(np.complex64)[..., 0]

    def uniform(*shape: int) -> np.ndarray:
        return 2 * rng.random(shape, dtype=np.float32) - 1

    matrix, other, row = floats(SIDE, SIDE), floats(SIDE, SIDE), floats(SIDE)
    image, volume, spectrum = floats(1, 64, 125, 125), floats(1, 16, 16, 64, 64), complexes(SIDE, SIDE)
    one, two, along = {"self": matrix}, {"self": matrix, "other": other}, {"self": matrix, "dim": 1}
    index = rng.integers(0, SIDE, (SIDE, SIDE))
    norm = {"input": matrix, "normalized_shape": [SIDE], "weight": row, "bias": row, "eps": 1e-5}
    resize = {"input": floats(1, 64, 62, 62), "output_size": [125, 125], "align_corners": False, "scale_factors": None}
    bags = {
        "weight": floats(20_000, 64),
        "indices": rng.integers(0, 20_000, 16_000),
        "offsets": np.arange(0, 16_000, 20),
    }
    window = {"kernel_size": [3, 3], "stride": [2, 2]}
    gradient = {"grad_output": floats(1, 64, 62, 62), "self": image}
    average = {"padding": [0, 0], "ceil_mode": False, "count_include_pad": True, "divisor_override": None}
    grid = {"input": floats(1, 16, 16, 64, 64), "grid": uniform(1, 16, 64, 64, 3)}
    modes = {"interpolation_mode": 0, "padding_mode": 0, "align_corners": False}
    distances = {"x1": floats(125, 64), "x2": floats(125, 64), "p": 2.0, "compute_mode": None}
    unscaled = {"dim": [1], "normalization": 0}
    transforms: list[tuple[str, str, w.Args]] = []
    for length in (400, 512, 1000, 4096):
        family, lines = f"spectral-{length}", ELEMENTS // length
        half = complexes(lines, length // 2 + 1)
        transforms += [
            (family, "_fft_r2c.out", {"self": floats(lines, length), **unscaled, "onesided": True}),
            (family, "_fft_c2r.out", {"self": half, **unscaled, "last_dim_size": length}),
            (family, "_fft_c2c.out", {"self": complexes(lines, length), **unscaled, "forward": True}),
        ]
    return [
        ("unary", "sigmoid.out", one),
        ("unary", "exp2.out", one),
        ("unary", "erfc.out", one),
        ("unary", "erfinv.out", {"self": uniform(SIDE, SIDE)}),
        ("unary", "lgamma.out", one),
        ("unary", "round.decimals_out", {**one, "decimals": 2}),
        ("binary", "add.out", {"self": matrix, "other": row}),
        ("binary", "hypot.out", two),
        ("binary", "fmax.out", two),
        ("complex", "polar.out", {"abs": matrix, "angle": other}),
        ("complex", "angle.out", {"self": spectrum}),
        ("complex", "exp.out", {"self": spectrum}),
        ("complex", "pow.Tensor_Scalar_out", {"self": spectrum, "exponent": 0.3}),
        ("comparison", "gt.Tensor_out", two),
        ("reduction", "sum.IntList_out", {"self": matrix, "dim": [1]}),
        ("scan", "cummax.out", along),
        ("scan", "cumprod.out", {"self": 1 + matrix / 100, "dim": 1}),
        ("scan", "logcumsumexp.out", along),
        ("normalization", "native_layer_norm.out", norm),
        ("copy", "permute_copy.out", {"self": matrix, "dims": [1, 0]}),
        ("indexing", "gather.out", {**along, "index": index}),
        ("indexing", "scatter_reduce.two_out", {**along, "index": index, "src": other, "reduce": "amax"}),
        ("indexing", "_embedding_bag.out", bags),
        ("padding", "reflection_pad2d.out", {"self": image, "padding": [2, 2, 2, 2]}),
        ("pooling", "max_pool2d_with_indices.out", {"self": image, **window}),
        ("pooling", "max_pool3d_with_indices.out", {"self": volume, "kernel_size": [2, 2, 2]}),
        ("pooling", "adaptive_max_pool2d.out", {"self": image, "output_size": [28, 28]}),
        ("pooling", "avg_pool3d.out", {"self": volume, "kernel_size": [2, 2, 2]}),
        ("pooling", "_adaptive_avg_pool3d.out", {"self": volume, "output_size": [5, 20, 20]}),
        ("pooling", "avg_pool2d_backward.grad_input", {**gradient, **window, **average}),
        ("sampling", "upsample_bilinear2d.vec_out", resize),
        ("sampling", "grid_sampler_3d.out", {**grid, **modes}),
        ("sorting", "sort.values_stable", {"self": matrix, "stable": True}),
        ("sorting", "median.dim_values", along),
        ("sorting", "searchsorted.Tensor_out", {"sorted_sequence": np.sort(other), "self": matrix}),
        ("sorting", "histc.out", {**one, "bins": 100, "min": -3, "max": 3}),
        ("factory", "full.out", {"size": [SIDE, SIDE], "fill_value": 1.5}),
        ("random", "randn.out", {"size": [SIDE, SIDE]}),
        ("random", "exponential.out", one),
        ("random", "randint.out", {"high": 100, "size": [SIDE, SIDE]}),
        ("random", "randperm.out", {"n": ELEMENTS}),
        ("random", "multinomial.out", {"self": np.exp(matrix), "num_samples": 1}),
        ("distance", "_cdist_forward.out", distances),
        *transforms,
    ]


def is_close(got: np.ndarray, want: np.ndarray) -> bool:
    if not np.issubdtype(want.dtype, np.inexact):
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=0, atol=TOLERANCE * np.abs(want).max(initial=0))


def is_alike(got: np.ndarray, want: np.ndarray) -> bool:
    """Whether two samples could have one distribution, by the Kolmogorov-Smirnov test at about one in a million."""
    got, want = np.sort(got, axis=None), np.sort(want, axis=None)
    gaps = np.searchsorted(got, want, "right") - np.searchsorted(want, want, "right")
    return bool(np.abs(gaps).max() < 4 * np.sqrt(want.size))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_race_options(parser)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(namespace=argparse.Namespace(device="cpu"))
    torch.set_num_threads(options.threads)
    recorder = results.Recorder(options.record, results.Machine.cpu(), ["torch"], options.bin)

    print(f"{'microseconds':47}{'PyTorch':>10}{'Rushlight':>10}{'speed-up':>10}")
    speedups, failed = [], False
    for family, op, args in cases():
        name = f"{family}/{op}"
        if not re.search(options.only, name):
            continue
        calls = peers.aten(op, args, "cpu")
        expected = {out: tensor.numpy() for out, tensor in peers.by_name(op, calls[-1]()).items()}
        theirs = min(timing.median_us(call, "cpu") for call in calls)
        try:
            agrees = is_alike if family == "random" else is_close
            ours = timing.rushlight_us(options, f"aten::{op}", args, expected, agrees)
        except Failure as failure:
            failed = True
            print(f"{name:47}fails: {failure}", flush=True)
            continue
        speedups.append(theirs / ours)
        print(f"{name:47}{theirs:10.1f}{ours:10.1f}{theirs / ours:10.2f}", flush=True)
        recorder.add("families", name, {"PyTorch": theirs, results.OURS: ours}, threads=options.threads)
    return results.verdict(options, speedups, failed)


if __name__ == "__main__":
    sys.exit(main())
