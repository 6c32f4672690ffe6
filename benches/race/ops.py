#!/usr/bin/env python3
"""Races the nine core operators against PyTorch, NumPy or CuPy, and a copy of the same bytes."""

import argparse
import functools
import re
import sys

import numpy as np
import torch
from check import Failure
from peers import operators as peers
from support import results, timing
from support import workloads as w

ELEMENTS = {"cpu": 2**22, "cuda": 2**26}


def expected_outputs(op: str, args: w.Args, device: str) -> dict[str, np.ndarray]:
    if op != w.MODE:
        return {"out": peers.pytorch(op, args, device)().cpu().numpy()}
    x, dim = args["self"], args["dim"]
    values = torch.mode(torch.from_numpy(x), dim).values.numpy()
    from_end = np.flip(x == np.expand_dims(values, dim), dim).argmax(dim)
    return {"values": values, "indices": np.asarray(x.shape[dim] - 1 - from_end)}


def comparison(op: str) -> timing.Comparison:
    """Only the gradient does arithmetic."""
    return functools.partial(np.allclose, atol=1e-4) if op == w.RI_BACKWARD else np.array_equal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_race_options(parser)
    parser.add_argument("--device", choices=list(ELEMENTS), default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes (0.25 or more)")
    options = parser.parse_args()
    if options.record and options.scale != 1:
        parser.error("only --scale 1 can be recorded")
    device = options.device
    torch.set_num_threads(options.threads)
    packages = ["torch", "numpy"] if device == "cpu" else ["torch", "cupy", "cupy-cuda12x", "cupy-cuda13x"]
    recorder = results.Recorder(options.record, results.Machine.of(device), packages, options.bin)

    other = "NumPy" if device == "cpu" else "CuPy"
    columns = ["PyTorch", other, "Copy", results.OURS]
    print(f"{'microseconds':32}" + "".join(f"{column:>10}" for column in [*columns, "speed-up"]))
    speedups, failed = [], False
    for load in w.workloads(int(ELEMENTS[device] * options.scale), options.seed):
        if not re.search(options.only, load.name):
            continue
        args = load.make_args()
        expected = expected_outputs(load.op, args, device)
        calls = {"PyTorch": peers.pytorch(load.op, args, device), other: peers.array_library(load.op, args, device)}
        times = {peer: timing.median_us(call, device) for peer, call in calls.items() if call}
        fastest_peer = min(times.values())
        arrays = [value for value in (*args.values(), *expected.values()) if isinstance(value, np.ndarray)]
        times["Copy"] = timing.copy_us(sum(array.nbytes for array in arrays), device)
        try:
            times[results.OURS] = timing.rushlight_us(options, load.op, args, expected, comparison(load.op))
        except Failure as failure:
            failed = True
            print(f"{load.name:32}fails: {failure}", flush=True)
            continue
        speedup = fastest_peer / times[results.OURS]
        if not load.latency or device == "cuda":  # On the CPU these rows mostly time Python.
            speedups.append(speedup)
        cells = "".join(f"{times[column]:10.1f}" if column in times else f"{'-':>10}" for column in columns)
        print(f"{load.name:32}{cells}{speedup:10.2f}", flush=True)
        recorder.add("ops", load.name, times, threads=options.threads)
    return results.verdict(options, speedups, failed)


if __name__ == "__main__":
    sys.exit(main())
