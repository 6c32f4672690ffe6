#!/usr/bin/env python3
"""Races whole models on the CPU against ExecuTorch's XNNPACK delegate and ONNX Runtime.

Every contender is a fresh process with the same command line and thread count. They take
turns in rounds, so that a noisy machine hurts all alike, and a time counts only if the
outputs are right. A peer runs where the folder has a file for it.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from check import Failure, Model, describe, launch, model_folders, read
from support import results

PEER = (sys.executable, Path(__file__).parent / "peers/run_executorch.py")
ONNX_PEER = (sys.executable, Path(__file__).parent / "peers/run_onnx.py")
MOST_REPETITIONS = 5000


@dataclass
class Contender:
    """One runtime on one program file, and what has been measured of it."""

    name: str
    command: Sequence[str | Path]
    program: str
    medians_us: list[float] = field(default_factory=list)
    threads_busy: float = 0.0
    repetitions: int = 0
    failure: str | None = None

    @property
    def median_us(self) -> float | None:
        return None if self.failure or not self.medians_us else statistics.median(self.medians_us)

    def time_cell(self) -> str:
        if self.median_us is None:
            return "fails" if self.failure else "-"
        ms = self.median_us / 1000
        figure = f"{ms:.0f}" if ms >= 100 else f"{ms:.3g}"
        if len(self.medians_us) == 1:
            return f"{figure} (once)"
        spread = (max(self.medians_us) - min(self.medians_us)) / self.median_us / 2
        return f"{figure} ±{spread:.0%}"


@dataclass(frozen=True)
class Race:
    threads: int
    rounds: int
    budget: float
    timeout: float

    def measure(self, who: Contender, model: Model, sample: str, repetitions: int) -> float:
        """One process of `who`; returns its median in microseconds."""
        with tempfile.TemporaryDirectory() as out:
            method = model.manifest["samples"][sample]
            arguments = model.arguments([model.inputs(sample)], Path(out), method, who.program)
            options = ["--threads", str(self.threads), "--bench", str(repetitions), "--json"]
            cpu, wall = children_cpu_seconds(), time.perf_counter()
            result = launch([*who.command, *arguments, *options], self.timeout)
            whole_process = (children_cpu_seconds() - cpu) / (time.perf_counter() - wall)
            if result.returncode != 0:
                raise Failure(describe(result))
            model.compare(sample, Path(out), who.program)
        try:
            report = json.loads(result.stdout)
            median_us = float(report["median_us"])
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(f"no median_us in {result.stdout[:100]!r}") from error
        if report.get("threads", self.threads) != self.threads:
            raise Failure(f"asked for {self.threads} threads, got {report['threads']}")
        who.threads_busy = report.get("threads_busy", whole_process)
        return median_us

    def probe(self, who: Contender, model: Model, sample: str) -> None:
        """Fits the repetitions to the budget; one too slow for it keeps this single time."""
        probe_us = max(self.measure(who, model, sample, 1), 1e-3)
        if probe_us / 1e6 > self.budget:
            who.medians_us.append(probe_us)
        else:
            fitting = int(self.budget * 1e6 / self.rounds / probe_us)
            who.repetitions = min(max(fitting, 1), MOST_REPETITIONS)

    def run(self, contenders: Sequence[Contender], model: Model, sample: str) -> None:
        present = [who for who in contenders if (model.folder / who.program).exists()]
        for turn in range(1 + self.rounds):
            for who in present:
                try:
                    if turn == 0:
                        self.probe(who, model, sample)
                    elif who.repetitions:
                        who.medians_us.append(self.measure(who, model, sample, who.repetitions))
                except Failure as failure:
                    who.failure, who.repetitions = str(failure), 0
            present = present[1:] + present[:1]


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def heats(model: Model) -> Iterator[tuple[str, str]]:
    """A label and a sample for each distinct method and input shape."""
    if model.manifest.get("stateful") or "must_refuse" in model.manifest:
        return
    seen = set()
    for sample, method in model.manifest["samples"].items():
        shapes = tuple(read(path).shape for path in model.inputs(sample))
        if shapes and (method, shapes) not in seen:
            seen.add((method, shapes))
            name = model.name if method == "forward" else f"{model.name}.{method}"
            yield f"{name} {'x'.join(map(str, shapes[0]))}", sample


def speedup(product: Contender, peers: Sequence[Contender]) -> float | None:
    """The fastest peer's time over the product's."""
    times = [peer.median_us for peer in peers if peer.median_us]
    return min(times) / product.median_us if times and product.median_us else None


def print_row(cells: Sequence[str]) -> None:
    padded = [cells[0].ljust(34), *(cell.rjust(17) for cell in cells[1:])]
    print("|", " | ".join(padded), "|", flush=True)


def parse_arguments() -> tuple[argparse.Namespace, list[Model]]:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_race_options(parser)
    parser.add_argument("--program", default="model.pte", help="the file that Rushlight runs; or xnnpack.pte")
    parser.add_argument("--undelegated", action="store_true", help="also race ExecuTorch's own, far slower, kernels")
    parser.add_argument("--threads", type=int, default=1, metavar="N")
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    parser.add_argument("--budget", type=float, default=3, help="timed seconds per table cell")
    parser.add_argument("--timeout", type=float, default=120, help="seconds per process")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a model's folder, or a folder of them")
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    try:
        return args, [Model.load(folder) for folder in model_folders(args.folders)]
    except (OSError, ValueError) as error:
        parser.error(f"not a model folder: {error}")


def entrants(args: argparse.Namespace) -> list[Contender]:
    """Rushlight is the last."""
    return [
        *([Contender("ExecuTorch", PEER, "model.pte")] if args.undelegated else []),
        Contender("XNNPACK", PEER, "xnnpack.pte"),
        Contender("ONNX Runtime", ONNX_PEER, "model.onnx"),
        Contender(results.OURS, (args.bin.absolute(),), args.program),
    ]


def main() -> int:
    args, models = parse_arguments()
    recorder = results.Recorder(args.record, results.Machine.cpu(), ["executorch", "onnxruntime"], args.bin)
    header = ["program", *(f"{who.name} ms" for who in entrants(args)), "speed-up", "threads busy"]
    print_row(header)
    print_row(["-" * 34, *["-" * 16 + ":"] * (len(header) - 1)])

    race = Race(args.threads, args.rounds, args.budget, args.timeout)
    remarks, speedups, failed = [], [], False
    for model in models:
        for label, sample in heats(model):
            if not re.search(args.only, label):
                continue
            contenders = entrants(args)
            race.run(contenders, model, sample)
            *peers, ours = contenders
            lead = speedup(ours, peers)
            busy = " / ".join(f"{who.threads_busy:.1f}" if who.median_us else "-" for who in contenders)
            print_row([label, *(who.time_cell() for who in contenders), f"{lead:.2f}" if lead else "-", busy])
            for who in contenders:
                if who.failure:
                    remarks.append(f"{label}, {who.name}: {who.failure}")
                elif who.threads_busy > args.threads + 0.3:
                    remarks.append(f"{label}, {who.name}: used more threads than --threads allows")
            failed |= ours.failure is not None
            if lead:
                speedups.append(lead)
                times = {who.name: who.median_us for who in contenders if who.median_us}
                table = "int8" if model.name.endswith("_int8") else "models"
                recorder.add(table, label, times, program=args.program, threads=args.threads)

    print(
        f"\nThreads: {args.threads}. Speed-up is the fastest peer's time over ours; ± is half the range of the rounds."
    )
    print("Threads busy is all CPU time over the calling thread's (Rushlight: over wall time).")
    print("Peer times include about 10 microseconds of Python per call.")
    for remark in remarks:
        print("-", remark)
    return results.verdict(args, speedups, failed or not speedups)


if __name__ == "__main__":
    sys.exit(main())
