"""Times one operator: a peer's in this process, and Rushlight's through `rushlight call --bench`."""

import argparse
import json
import os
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
import torch
from check import Failure

from .workloads import Args

REPS = 30
SECONDS_PER_PEER = 0.4

# Whether a result, the first argument, is near enough to the expected one.
Comparison = Callable[[np.ndarray, np.ndarray], bool]


def median_us(call: Callable[[], object], device: str) -> float:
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


def rushlight_us(
    options: argparse.Namespace, op: str, args: Args, expected: dict[str, np.ndarray], agrees: Comparison
) -> float:
    """Raises `Failure` unless the outputs of the timed process are the expected ones."""
    with tempfile.TemporaryDirectory() as folder:
        command = [options.bin.absolute(), "call", op]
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
            raise Failure(done.stderr.strip())
        for name, want in expected.items():
            got = np.load(Path(folder, "result", f"{name}.npy"))
            if got.shape != want.shape or got.dtype != want.dtype or not agrees(got, want):
                raise Failure(f"wrong `{name}`")
        return float(json.loads(done.stdout)["median_us"])
