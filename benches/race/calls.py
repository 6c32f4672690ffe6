#!/usr/bin/env python3
"""Race the Python package against ONNX Runtime's: a call on a tiny model, and one with a 64 MB input."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
import rushlight
import torch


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


def race(title: str, calls: dict[str, Callable[[], Any]], count: int, rounds: int) -> None:
    """Prints each one's best round, in CPU time. They take turns, so that they meet the same noise."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.thread_time()
            for _ in range(count):
                call()
            best[name] = min(best[name], (time.thread_time() - start) / count)
    print(title)
    for name, seconds in best.items():
        print(f"  {name:32}{seconds * 1e6:10.1f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds

    few, tensor = np.ones(4, np.float32), torch.ones(4)
    tiny = rushlight.Model(rushlight.export(Increment(), tensor), threads=1)
    peer = session(4, "float[4]", "one = Constant<value_float = 1.0>() y = Add(x, one)")
    assert tiny(few).tolist() == peer.run(None, {"x": few})[0].tolist() == [2] * 4
    calls = {
        "onnxruntime": lambda: peer.run(["y"], {"x": few}),
        "rushlight": lambda: tiny(few),
        "rushlight, PyTorch's tensors": lambda: tiny(tensor),
    }
    race("x + 1 on 4 floats", calls, 2000, rounds)

    many, spare = np.ones(2**24, np.float32), np.ones(2**24, np.float32)
    large = rushlight.Model(rushlight.export(Total(), torch.from_numpy(many)), threads=1)
    large_peer = session(many.size, "float", "y = ReduceSum<keepdims = 0>(x)")
    assert large(many) == large_peer.run(None, {"x": many})[0] == many.size
    calls = {
        "onnxruntime": lambda: large_peer.run(["y"], {"x": many}),
        "rushlight": lambda: large(many),
        "one copy, for scale": lambda: np.copyto(spare, many),
    }
    race("the sum of 64 MB", calls, 2, rounds)


if __name__ == "__main__":
    main()
