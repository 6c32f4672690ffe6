#!/usr/bin/env python3
"""ExecuTorch behind the command line of `rushlight run`, so that both are driven alike.

Needs the executorch wheel and numpy. PyTorch is imported only for the llama:: operators.
"""

from __future__ import annotations

import os

os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's own pool would count as busy threads

import argparse
import ctypes
import json
import statistics
import struct
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from executorch.extension.pybindings import portable_lib
from executorch.runtime import Method, Runtime

# A first call this slow needs no warm-up and is not repeated.
SLOW_SECONDS = 2.0


@dataclass(frozen=True)
class Table:
    """Just enough of a FlatBuffers table to read what the Python bindings do not expose."""

    data: memoryview
    start: int

    def _read(self, code: str, position: int) -> int:
        return struct.unpack_from(f"<{code}", self.data, position)[0]

    def _follow(self, position: int) -> int:
        return position + self._read("I", position)

    def _target(self, field: int) -> int | None:
        vtable, slot = self.start - self._read("i", self.start), 4 + 2 * field
        offset = self._read("H", vtable + slot) if slot < self._read("H", vtable) else 0
        return self._follow(self.start + offset) if offset else None

    def _elements(self, field: int, width: int) -> range:
        if (vector := self._target(field)) is None:
            return range(0)
        return range(vector + 4, vector + 4 + width * self._read("I", vector), width)

    def numbers(self, field: int, code: str) -> list[int]:
        return [self._read(code, at) for at in self._elements(field, struct.calcsize(code))]

    def text(self, field: int) -> str:
        return bytes(self.numbers(field, "B")).decode()

    def table(self, field: int) -> Table:
        start = self._target(field)
        assert start is not None
        return Table(self.data, start)

    def tables(self, field: int) -> list[Table]:
        return [Table(self.data, self._follow(at)) for at in self._elements(field, 4)]


@dataclass(frozen=True)
class Plan:
    """The dim order of each input of a method, and the delegates it calls."""

    dim_orders: list[list[int]]
    delegates: list[str]

    @classmethod
    def read(cls, program: Path, method: str) -> Plan:
        # The numbers are field positions in ExecuTorch's program.fbs.
        data = np.memmap(program, mode="r").data
        root = Table(data, struct.unpack_from("<I", data)[0])
        plan = {plan.text(0): plan for plan in root.tables(1)}[method]
        values = plan.tables(2)
        return cls(
            [values[index].table(1).numbers(3, "B") for index in plan.numbers(3, "i")],
            [delegate.text(0) for delegate in plan.tables(7)],
        )

    def load_inputs(self, paths: Sequence[Path]) -> list[np.ndarray]:
        """Reads .npy files and lays each out in memory as the program expects."""
        return [
            np.load(path).transpose(order).copy().transpose(np.argsort(order))
            for path, order in zip(paths, self.dim_orders, strict=True)
        ]


def load_method(args: argparse.Namespace) -> Method:
    # The wheel ships the quantized kernels but registers them only once their library is loaded.
    package = Path(portable_lib.__file__).parents[2]
    for library in package.glob("lib/*executorch_kernels_quantized*"):
        ctypes.CDLL(str(library))
    if np.memmap(args.program, mode="r")[: 1 << 24].tobytes().count(b"llama::"):
        # The wheel has these operators only in a library that needs PyTorch.
        import torch  # noqa: F401
        from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
    portable_lib._unsafe_reset_threadpool(args.threads)
    return Runtime.get().load_program(args.program, data_path=args.data).load_method(args.method)


def bench(method: Method, inputs: list[np.ndarray], repetitions: int, out: Path) -> dict[str, Any]:
    """Warms up, times the calls, and saves the outputs of the last."""

    def timed() -> tuple[float, Sequence[Any]]:
        started = time.perf_counter()
        outputs = method.execute(inputs, clone_outputs=False)
        return time.perf_counter() - started, outputs

    everyone, caller = time.process_time(), time.thread_time()
    first, outputs = timed()
    seconds = [first]
    if first < SLOW_SECONDS:
        everyone, caller = time.process_time(), time.thread_time()
        seconds = []
        for _ in range(repetitions):
            elapsed, outputs = timed()
            seconds.append(elapsed)
    # Unlike CPU time over wall time, this ratio does not depend on the machine's other load.
    threads_busy = (time.process_time() - everyone) / (time.thread_time() - caller)
    save(outputs, out)
    return {
        "median_us": statistics.median(seconds) * 1e6,
        "threads_busy": threads_busy,
        "threads": portable_lib._threadpool_get_thread_count(),
    }


def save(outputs: Sequence[Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for i, output in enumerate(outputs):
        np.save(folder / f"output{i}.npy", np.asarray(output).copy(order="C"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run"])
    parser.add_argument("program", type=Path)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--method", default="forward")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--device", choices=["cpu"])
    parser.add_argument("--then", nargs="*", type=Path, action="append", default=[])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--bench", type=int, metavar="REPS", help="time the first call")
    parser.add_argument("--json", action="store_true", help="timings are always JSON")
    return parser.parse_args()


def run(args: argparse.Namespace) -> int:
    plan, method = Plan.read(args.program, args.method), load_method(args)
    if args.bench:
        print(json.dumps(bench(method, plan.load_inputs(args.inputs), args.bench, args.out)))
        return 0
    for call, paths in enumerate([args.inputs, *args.then]):
        save(method.execute(plan.load_inputs(paths)), args.out / (f"call{call}" if call else ""))
    return 0


if __name__ == "__main__":
    sys.exit(run(parse_arguments()))
