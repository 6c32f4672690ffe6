#!/usr/bin/env python3
"""Races the Python package against ONNX Runtime's: a call on a tiny model, and one with a 64 MB input."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
import rushlight
import torch
from support import results


class Increment(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + 1


class Total(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.sum()


def session(size: int, result: str, body: str) -> Any:
    text = f'<ir_version: 10, opset_import: ["": 21]> g (float[{size}] x) => ({result} y) {{ {body} }}'
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), options)


def race(recorder: results.Recorder, name: str, calls: dict[str, Callable[[], Any]], count: int, rounds: int) -> None:
    """Takes each one's best round, in CPU time. They take turns, so that they meet the same noise."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        outputs = []
        for contender, call in calls.items():
            start = time.thread_time()
            for _ in range(count):
                output = call()
            best[contender] = min(best[contender], (time.thread_time() - start) / count * 1e6)
            outputs.append(np.ravel(output))
        assert np.array_equal(outputs[0], outputs[1]), f"{name}: {outputs}"
    print(f"{name}: " + ", ".join(f"{contender} {us:.1f} µs" for contender, us in best.items()))
    recorder.add("python", name, best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    results.add_record_options(parser)
    args = parser.parse_args()
    recorder = results.Recorder(args.record, results.Machine.cpu(), ["onnxruntime"], None)

    few, tensor = np.ones(4, np.float32), torch.ones(4)
    tiny = rushlight.Model(rushlight.export(Increment(), tensor), threads=1)
    peer = session(4, "float[4]", "one = Constant<value_float = 1.0>() y = Add(x, one)")
    calls = {"ONNX Runtime": lambda: peer.run(["y"], {"x": few}), results.OURS: lambda: tiny(few)}
    race(recorder, "`x + 1` on four floats", calls, 2000, args.rounds)

    many = np.ones(2**24, np.float32)
    large = rushlight.Model(rushlight.export(Total(), torch.from_numpy(many)), threads=1)
    large_peer = session(many.size, "float", "y = ReduceSum<keepdims = 0>(x)")
    calls = {"ONNX Runtime": lambda: large_peer.run(["y"], {"x": many}), results.OURS: lambda: large(many)}
    race(recorder, "The sum of 64 MB", calls, 2, args.rounds)


if __name__ == "__main__":
    main()
