#!/usr/bin/env python3
"""Races whole models on a GPU against PyTorch at its best, replayed as a CUDA graph.

PyTorch runs with its default precision, channels-last, both as it is and through torch.compile
with frozen weights. It builds the architecture that the folder is named for (see programs/),
so nothing is downloaded. Inputs are resident, and a time of ours counts only if the outputs
are right. Needs torch, torchvision and transformers.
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
from collections.abc import Callable
from pathlib import Path

import torch
import torch._inductor.config
from check import Failure, Model, describe, launch, model_folders
from programs.architectures import Architecture
from support import results

REPS = 100


def replay_us(call: Callable[[], object]) -> float:
    for _ in range(3):
        call()
    torch.cuda.synchronize()
    graph, times = torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        call()
    for _ in range(10 + REPS):
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[10:]) * 1e6


def peers_us(name: str, compiled: bool) -> dict[str, float]:
    architecture = Architecture.parse(name)
    model = architecture.model().to("cuda", architecture.dtype, memory_format=torch.channels_last)
    example = architecture.example(architecture.batch).cuda()
    with torch.no_grad():
        times = {"PyTorch": replay_us(lambda: model(example))}
        if compiled:
            torch.compiler.reset()
            fast = torch.compile(model, dynamic=False)
            times["torch.compile"] = replay_us(lambda: fast(example))
    return times


def run_checked(binary: Path, model: Model, *options: str) -> tuple[str, float]:
    """What one process printed, and the seconds from its start to its exit."""
    with tempfile.TemporaryDirectory() as out:
        arguments = model.arguments([model.inputs("sample0")], Path(out), "forward")
        started = time.perf_counter()
        result = launch([binary.absolute(), *arguments, "--device", "cuda", *options], 120)
        seconds = time.perf_counter() - started
        if result.returncode != 0:
            raise Failure(describe(result))
        model.compare("sample0", Path(out))
    return result.stdout, seconds


def rushlight_figures(binary: Path, model: Model) -> results.Figures:
    """The time of a call, and the time to a first result with an empty kernel cache and with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RUSHLIGHT_CACHE_DIR"] = cache
        _, cold = run_checked(binary, model)
        warm = statistics.median(run_checked(binary, model)[1] for _ in range(3))
        printed, _ = run_checked(binary, model, "--bench", str(REPS), "--json")
    return {results.OURS: float(json.loads(printed)["median_us"]), "cold start s": cold, "warm start s": warm}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_race_options(parser)
    parser.add_argument("--no-compile", action="store_true", help="leaves out torch.compile, and saves 30 s a folder")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    args = parser.parse_args()
    if args.record and args.no_compile:
        parser.error("a race without its strongest peer can't be recorded")
    torch.backends.cudnn.benchmark = True
    torch._inductor.config.freezing = True
    recorder = results.Recorder(args.record, results.Machine.gpu(), ["torch"], args.bin)

    speedups, failed = [], False
    for model in map(Model.load, model_folders(args.folders)):
        if not re.search(args.only, model.name):
            continue
        try:
            ours = rushlight_figures(args.bin, model)
        except Failure as failure:
            failed = True
            print(f"{model.name}: Rushlight fails: {failure}", flush=True)
            continue
        peers = peers_us(model.name, compiled=not args.no_compile)
        speedups.append(min(peers.values()) / ours[results.OURS])
        cells = ", ".join(f"{name} {figure:.4g}" for name, figure in (peers | ours).items())
        print(f"{model.name}, in microseconds: {cells}, speed-up {speedups[-1]:.2f}", flush=True)
        recorder.add("gpu-models", model.name, peers | ours)
    return results.verdict(args, speedups, failed)


if __name__ == "__main__":
    sys.exit(main())
