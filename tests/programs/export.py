"""Exports the programs in `data/` that cover the executor's corners, and the one that `benches/executor.rs` times.

Needs torch and executorch. The other programs there are stored as they were exported.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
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
    atol: float = 1e-6,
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
    manifest = {"about": about, "samples": samples, "rtol": 1e-5, "atol": atol, "stateful": True}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def views(image: Tensor) -> None:
    """A view of a channels-last tensor: as the exporter leaves it by default, and as a copy."""

    def flattened(x: Tensor, y: Tensor) -> tuple[Tensor]:
        return ((x * y).flatten(2).sin(),)

    calls = [(image, torch.tensor(2.0))]
    copying = ExecutorchBackendConfig(remove_view_copy=False)
    write("copied_view", "a view of a channels-last tensor, kept as a copy", flattened, calls, config=copying)
    write("misread_view", "a view of a channels-last tensor, with no dim order of its own", flattened, calls)
    manifest = DATA / "misread_view" / "manifest.json"
    refusal = {"must_refuse": "remove_view_copy"}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | refusal, indent=1) + "\n")


def chain(x: Tensor, y: Tensor) -> tuple[Tensor]:
    for _ in range(100):
        x = (x * y).flip(0)
    return (x,)


def transformer() -> Callable[[Tensor, Tensor], tuple[Tensor, ...]]:
    """Attention with each kind of mask, and products that share weights."""
    weight, head, bias = torch.randn(24, 24) / 5, torch.randn(24, 35) / 5, torch.randn(24)

    def layers(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        q, k, v = (each.view(2, -1, 3, 8).transpose(1, 2) for each in (F.linear(x, weight, bias), x @ weight, x))
        # The second batch is masked wholly.
        by_key = (x[:, None, None, :, 0] > y[:, None, None, None]).contiguous()
        attended = [
            F.scaled_dot_product_attention(q, k, v),
            F.scaled_dot_product_attention(q, k, v, attn_mask=by_key),
            F.scaled_dot_product_attention(q, k, v, is_causal=True),
            (q @ k.transpose(2, 3) + v @ v.transpose(2, 3)).softmax(-1) @ v,
            (q @ k.transpose(2, 3)).softmax(-2) @ v,
        ]
        mixed = torch.stack(attended).sum(0).transpose(1, 2).flatten(2)
        return (F.linear(mixed, weight * 2) @ head).mean(1), mixed[:, :2]

    return layers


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
    views(image)
    write(
        "staged_layouts",
        "channels-last tensors through operators that take only the default dim order",
        lambda x, y: (x.repeat(1, 2, 1, 1), torch.bucketize(x, y), x.roll(1, 1)),
        [(image, torch.tensor([-1.0, 0.0, 1.0]))],
    )
    calls = [(torch.tensor([4, 0, 2]), torch.randn(5, 3))]
    write("lookup", "an index that may be out of range", lambda x, y: (F.embedding(x + 0, y * 2).relu(),), calls)
    write("chain", "200 instructions on two elements", chain, [(torch.randn(2), torch.tensor([1.0, -1.0]))])
    write(
        "transformer",
        "the attention patterns and products that are fused at load, over a length that varies",
        transformer(),
        [(torch.randn(2, tokens, 24), torch.tensor([-0.5, 9.0])) for tokens in (53, 5)],
        {"x": {1: Dim("tokens", min=3, max=64)}, "y": None},
        atol=1e-4,
    )


if __name__ == "__main__":
    main()
