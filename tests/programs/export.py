"""Exports the programs in `data/` that cover the executor's corners, and the one that `benches/executor.rs` times.

Needs torch and executorch. The other programs there are stored as they were exported.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass
from torch import Tensor
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

DATA = Path(__file__).parent / "data"


class Wrapped(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor, y: Any) -> Any:
        return self.function(x, y)


def write(
    name: str,
    about: str,
    function: Callable[..., tuple[Tensor, ...]],
    calls: Sequence[tuple[Any, Any]],
    dynamic_shapes: Any = None,
    config: ExecutorchBackendConfig | None = None,
) -> None:
    folder = DATA / name
    folder.mkdir(exist_ok=True)
    exported = torch.export.export(Wrapped(function), calls[0], dynamic_shapes=dynamic_shapes)
    edge = to_edge(exported, compile_config=EdgeCompileConfig(_check_ir_validity=False))
    (folder / "model.pte").write_bytes(edge.to_executorch(config).buffer)
    for number, inputs in enumerate(calls):
        sample = folder / f"sample{number}"
        sample.mkdir(exist_ok=True)
        for stem, values in (("input", inputs), ("output", function(*inputs))):
            for position, value in enumerate(values):
                np.save(sample / f"{stem}{position}.npy", torch.as_tensor(value).contiguous().numpy())
    samples = {f"sample{number}": "forward" for number in range(len(calls))}
    manifest = {"about": about, "samples": samples, "rtol": 1e-5, "atol": 1e-6, "stateful": True}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def chain(x: Tensor, y: Tensor) -> tuple[Tensor]:
    for _ in range(100):
        x = (x * y).flip(0)
    return (x,)


def main() -> None:
    torch.manual_seed(0)
    rows = {"x": {0: Dim("rows", min=1, max=6)}, "y": None}
    calls = [(torch.randn(count, 3), torch.randn(3)) for count in (6, 2, 4)]
    write(
        "dynamic_map",
        "map over a number of rows that varies",
        lambda x, y: (map_rows(lambda row, y: row * y, x, y),),
        calls,
        rows,
    )
    write(
        "dynamic_unplanned",
        "dynamic inputs and outputs in the caller's memory, and arithmetic on sizes",
        lambda x, y: ((x + y).view(x.shape[0] * 3) * 2, x.sum(0)),
        calls,
        rows,
        ExecutorchBackendConfig(
            memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
        ),
    )
    image = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    write(
        "staged_layouts",
        "channels-last tensors through operators that take only the default dim order",
        lambda x, y: (x.repeat(1, 2, 1, 1), torch.bucketize(x, y), x.roll(1, 1)),
        [(image, torch.tensor([-1.0, 0.0, 1.0]))],
    )
    write("chain", "200 instructions on two elements", chain, [(torch.randn(2), torch.tensor([1.0, -1.0]))])


if __name__ == "__main__":
    main()
