#!/usr/bin/env python3
"""ONNX Runtime behind the part of `rushlight run` that models.py uses."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's own pool would count as busy threads

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run"])
    parser.add_argument("program", type=Path)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--bench", type=int, default=1, metavar="REPS")
    parser.add_argument("--json", action="store_true", help="timings are always JSON")
    args = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    model = onnxruntime.InferenceSession(args.program, options, ["CPUExecutionProvider"])
    feed = {slot.name: np.load(path) for slot, path in zip(model.get_inputs(), args.inputs, strict=False)}
    model.run(None, feed)
    seconds = []
    for _ in range(args.bench):
        started = time.perf_counter()
        outputs = model.run(None, feed)
        seconds.append(time.perf_counter() - started)
    for i, output in enumerate(outputs):
        np.save(args.out / f"output{i}.npy", output)
    print(json.dumps({"median_us": statistics.median(seconds) * 1e6}))


if __name__ == "__main__":
    main()
