#!/usr/bin/env python3
"""Race whole models on a GPU, as `export.py` writes them, against PyTorch: eager, and replayed as a CUDA graph.

All run in float32 without TF32, on resident inputs. Our time counts only if the outputs agree with PyTorch's.
"""

import argparse
from pathlib import Path

import models
import ops
import torch
from networks import NETWORKS


@torch.no_grad()
def pytorch_us(name: str) -> tuple[float, float]:
    network, inputs = NETWORKS[name]()
    network, inputs = network.cuda(), tuple(tensor.cuda() for tensor in inputs)
    eager, graph = ops.median_us(lambda: network(*inputs), "cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(*inputs)
    return eager, ops.median_us(graph.replay, "cuda")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the rushlight binary")
    parser.add_argument("folders", nargs="+", type=Path, help="each named after its network")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False

    print(f"{'microseconds':20}{'eager':>10}{'graph':>10}{'rushlight':>10}{'speed-up':>10}")
    for folder in options.folders:
        eager, graph = pytorch_us(folder.name)
        command = [options.bin, "run", "--device", "cuda", str(folder / "model.pte")]
        ours = 1000 * models.median_ms(command, folder / "sample0", threads=1, repetitions=100)
        print(f"{folder.name:20}{eager:10.0f}{graph:10.0f}{ours:10.0f}{min(eager, graph) / ours:10.2f}", flush=True)


if __name__ == "__main__":
    main()
