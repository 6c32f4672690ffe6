#!/usr/bin/env python3
"""Race the core operators against the fastest peer and the memory limit, side by side in one run."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# Let the peers reuse freed buffers, so that they are not charged page faults for their outputs.
if "MALLOC_TRIM_THRESHOLD_" not in os.environ:
    malloc = {"MALLOC_TRIM_THRESHOLD_": str(2**34), "MALLOC_MMAP_MAX_": "0"}
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | malloc)

import numpy as np
import peers
import torch
import workloads as w

ELEMENTS = {"cpu": 2**22, "cuda": 2**26}
REPS = 30
SECONDS_PER_PEER = 0.4


def median_us(call: peers.Call, device: str) -> float:
    """Wall-clock time of one call, until its result is ready."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    call()
    wait()
    times: list[float] = []
    while len(times) < 3 or (len(times) < REPS and sum(times) < SECONDS_PER_PEER):
        start = time.perf_counter()
        call()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def copy_us(moved_bytes: int, device: str) -> float:
    """The limit: a plain copy that reads and writes as many bytes in all as the operator must."""
    source = torch.ones(max(moved_bytes // 2, 1), dtype=torch.uint8, device=device)
    target = torch.empty_like(source)
    if device == "cpu":
        return median_us(lambda: np.copyto(target.numpy(), source.numpy()), device)
    return median_us(lambda: target.copy_(source), device)


def expected_outputs(op: str, args: w.Args, device: str) -> dict[str, np.ndarray]:
    result = peers.pytorch(op, args, device)()
    if op != w.MODE:
        return {"out": result.cpu().numpy()}
    x, dim = args["self"], args["dim"]
    values = torch.mode(torch.from_numpy(x), dim).values.numpy()
    from_end = np.flip(x == np.expand_dims(values, dim), dim).argmax(dim)
    return {"values": values, "indices": np.asarray(x.shape[dim] - 1 - from_end)}


def product_us(
    options: argparse.Namespace,
    op: str,
    args: w.Args,
    expected: dict[str, np.ndarray],
    agrees: Callable[[np.ndarray, np.ndarray], bool] = np.array_equal,
) -> float:
    """Times the product, and stops the race if its result is wrong."""
    with tempfile.TemporaryDirectory() as folder:
        command = [options.bin, "call", op]
        for name, value in args.items():
            if isinstance(value, np.ndarray):
                np.save(Path(folder, f"{name}.npy"), value)
                command.append(f"{name}={folder}/{name}.npy")
            else:
                command.append(f"{name}={json.dumps(value)}")
        command += ["--device", options.device, "--threads", str(options.threads)]
        command += ["--out", f"{folder}/result", "--bench", str(REPS), "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{op} failed: {done.stderr.strip()}")
        tolerance = 1e-4 if op == w.RI_BACKWARD else 0
        for name, want in expected.items():
            got = np.load(Path(folder, "result", f"{name}.npy"))
            same_kind = got.shape == want.shape and got.dtype == want.dtype
            if not (same_kind and (agrees(got, want) or tolerance and np.allclose(got, want, atol=tolerance))):
                sys.exit(f"{op}: wrong {name}")
        return float(json.loads(done.stdout)["median_us"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", help="the rushlight binary; without it only the peers run")
    parser.add_argument("--device", choices=list(ELEMENTS), default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="", help="regular expression over workload names")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes (0.25 or more)")
    parser.add_argument("--min-geomean", type=float, default=0, help="fail under this mean speed-up")
    parser.add_argument("--min-each", type=float, default=0, help="fail if any speed-up is under this")
    options = parser.parse_args()
    device = options.device
    torch.set_num_threads(options.threads)

    other = "numpy" if device == "cpu" else "cupy"
    print(f"{'microseconds':32}{'pytorch':>10}{other:>10}{'copy':>10}{'rushlight':>10}{'speed-up':>10}{'x copy':>10}")
    speedups = []
    for load in w.workloads(int(ELEMENTS[device] * options.scale), options.seed):
        if not re.search(options.only, load.name):
            continue
        args = load.make_args()
        expected = expected_outputs(load.op, args, device)
        calls = [peer(load.op, args, device) for peer in (peers.pytorch, peers.array_library)]
        times = [median_us(call, device) if call else float("inf") for call in calls]
        arrays = [v for v in (*args.values(), *expected.values()) if isinstance(v, np.ndarray)]
        limit = copy_us(sum(v.nbytes for v in arrays), device)
        row = f"{load.name:32}" + "".join(f"{t:10.1f}" for t in (*times, limit)).replace("inf", "  -")
        if options.bin:
            ours = product_us(options, load.op, args, expected)
            if not load.latency or device == "cuda":  # on the CPU these rows mostly time Python
                speedups.append(min(times) / ours)
            row += f"{ours:10.1f}{min(times) / ours:10.2f}{ours / limit:10.2f}"
        print(row, flush=True)

    if speedups:
        mean, worst = statistics.geometric_mean(speedups), min(speedups)
        print(f"speed-up over the fastest peer: geometric mean {mean:.2f}, worst {worst:.2f}")
        sys.exit(mean < options.min_geomean or worst < options.min_each)


if __name__ == "__main__":
    main()
