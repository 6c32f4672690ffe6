#!/usr/bin/env python3
"""Export networks for `models.py`: with no delegate, for XNNPACK and for ONNX Runtime, with PyTorch's outputs."""

import argparse
from pathlib import Path

import numpy as np
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from networks import NETWORKS


@torch.no_grad()
def export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    network, inputs = NETWORKS[name]()
    outputs = network(*inputs)
    (folder / "sample0").mkdir(parents=True, exist_ok=True)
    for stem, tensors in (("input", inputs), ("output", outputs if isinstance(outputs, tuple) else [outputs])):
        for position, tensor in enumerate(tensors):
            np.save(folder / "sample0" / f"{stem}{position}.npy", tensor.contiguous().numpy())
    captured = torch.export.export(network, inputs)
    (folder / "model.pte").write_bytes(to_edge(captured).to_executorch().buffer)
    torch.onnx.export(captured, f=folder / "model.onnx", external_data=False, verbose=False)
    delegated = to_edge_transform_and_lower(torch.export.export(network, inputs), partitioner=[XnnpackPartitioner()])
    (folder / "xnnpack.pte").write_bytes(delegated.to_executorch().buffer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="gets a folder for each network")
    parser.add_argument("names", nargs="*", default=list(NETWORKS), help=f"any of {', '.join(NETWORKS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NETWORKS):
        parser.error(f"no such network: {', '.join(sorted(unknown))}")
    for name in options.names:
        export(name, options.out / name)
        print(name, flush=True)


if __name__ == "__main__":
    main()
