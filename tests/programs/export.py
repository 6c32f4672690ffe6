"""Exports the programs in `data/` that cover the executor's corners, and the one that `benches/executor.rs` times.

Needs torch and executorch. The other programs there are stored as they were exported.
"""

import copy
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import Tensor
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

DATA = Path(__file__).parent / "data"

# A method, its inputs and its outputs.
Sample = tuple[str, Sequence[Any], Sequence[Tensor]]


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
    exported = torch.export.export(Wrapped(function), calls[0], dynamic_shapes=dynamic_shapes)
    edge = to_edge(exported, compile_config=EdgeCompileConfig(_check_ir_validity=False))
    samples = [("forward", inputs, function(*inputs)) for inputs in calls]
    save(name, about, edge.to_executorch(config).buffer, samples, atol)


def save(name: str, about: str, program: bytes, samples: Sequence[Sample], atol: float) -> None:
    folder = DATA / name
    folder.mkdir(exist_ok=True)
    (folder / "model.pte").write_bytes(program)
    for number, (_, inputs, outputs) in enumerate(samples):
        sample = folder / f"sample{number}"
        sample.mkdir(exist_ok=True)
        for stem, values in (("input", inputs), ("output", outputs)):
            for position, value in enumerate(values):
                np.save(sample / f"{stem}{position}.npy", torch.as_tensor(value).contiguous().numpy())
    methods = {f"sample{number}": method for number, (method, _, _) in enumerate(samples)}
    manifest = {"about": about, "samples": methods, "rtol": 1e-5, "atol": atol, "stateful": True}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


class Holder(torch.nn.Module):
    """A function of a module's buffers and one input."""

    def __init__(self, function: Callable[[Any, Tensor], tuple[Tensor, ...]], buffers: dict[str, Tensor]) -> None:
        super().__init__()
        self.function = function
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return self.function(self, x)


def write_methods(
    name: str,
    about: str,
    methods: dict[str, Holder],
    calls: Sequence[tuple[str, Tensor]],
    planner: MemoryPlanningPass,
    stored: Sequence[str],
) -> None:
    """Methods with state. The buffers that are named in `stored` have their first values in the file."""
    examples = dict(calls)
    exported = {key: torch.export.export(copy.deepcopy(module), (examples[key],)) for key, module in methods.items()}
    passes = [InitializedMutableBufferPass(list(stored))]
    config = ExecutorchBackendConfig(passes=passes, memory_planning_pass=planner, emit_mutable_buffer_names=True)
    samples = [(key, (x,), methods[key](x)) for key, x in calls]
    save(name, about, to_edge(exported).to_executorch(config).buffer, samples, 1e-6)


def channels_last(*shape: int) -> Tensor:
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


def views(image: Tensor) -> None:
    """Views of channels-last tensors: as the exporter leaves them by default, and as a copy."""

    def flattened(x: Tensor, y: Tensor) -> tuple[Tensor]:
        return ((x * y).flatten(2).sin(),)

    calls = [(image, torch.tensor(2.0))]
    copying = ExecutorchBackendConfig(remove_view_copy=False)
    write("copied_view", "a view of a channels-last tensor, kept as a copy", flattened, calls, config=copying)
    write("misread_view", "a view of a channels-last tensor, with no dim order of its own", flattened, calls)


def more_views() -> None:
    def several(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        grouped = (x * 2).view(x.shape[0], 2, 2, -1, 5)
        return torch.cat([x.flatten(2), y.flatten(2)], 1).cumsum(2), grouped.amax(2) + 1, x.unsqueeze(1).tanh()

    calls = [(channels_last(2, 4, rows, 5), channels_last(2, 3, rows, 5)) for rows in (6, 2, 3)]
    rows = {2: Dim("rows", min=2, max=6)}
    write("dynamic_views", "dynamic views of channels-last tensors", several, calls, {"x": rows, "y": rows}, atol=1e-5)
    unplanned = ExecutorchBackendConfig(memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False))
    write("input_views", "views of unplanned channels-last inputs", several, calls[:1], config=unplanned, atol=1e-5)

    def update(state: Any, x: Tensor) -> tuple[Tensor]:
        before = state.image.flatten(2) * state.twin
        state.image.flatten(2).add_(x)
        return (before + state.weight.flatten(2),)

    weight = channels_last(1, 3, 4, 5)
    twin = weight.permute(0, 2, 3, 1).reshape(1, 3, 20).clone()
    buffers = {"twin": twin, "weight": weight, "image": channels_last(1, 3, 4, 5)}
    about = "views of channels-last state, and of a weight whose bytes another weight shares"
    steps = [("forward", torch.randn(1, 3, 20)) for _ in range(3)]
    write_methods("state_views", about, {"forward": Holder(update, buffers)}, steps, MemoryPlanningPass(), ["image"])


def odd_views() -> None:
    def updated(x: Tensor, y: Tensor) -> tuple[Tensor]:
        return ((x * 2).flatten(2).index_put((y,), torch.tensor(5.0)),)

    calls = [(channels_last(2, 3, 4, 5), torch.tensor([1]))]
    in_place = ExecutorchBackendConfig(run_reinplace_pass=True)
    write("returned_view", "a channels-last view, updated in place and returned", updated, calls, config=in_place)

    def mapped(x: Tensor, y: Tensor) -> tuple[Tensor]:
        return (map_rows(lambda row, y: row + y.flatten(), x, y),)

    write(
        "lost_view",
        "a view in a loop's body, which the exporter loses",
        mapped,
        [(torch.randn(3, 4), torch.randn(2, 2))],
    )
    manifest = DATA / "lost_view" / "manifest.json"
    refusal = {"must_refuse": "remove_view_copy"}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | refusal, indent=1) + "\n")


def unplanned_views() -> None:
    def update(state: Any, x: Tensor) -> tuple[Tensor]:
        before = state.image.flatten(2) * x
        state.image.flatten(2).add_(x)
        return (before,)

    methods = {"forward": Holder(update, {"image": channels_last(1, 3, 4, 5).zero_()})}
    calls = [("forward", torch.randn(1, 3, 20)) for _ in range(3)]
    planner = MemoryPlanningPass(alloc_mutable_buffers=False)
    write_methods("unplanned_state_views", "views of unplanned channels-last state", methods, calls, planner, [])


def states() -> None:
    def count(state: Any, x: Tensor) -> tuple[Tensor]:
        return (state.total.add_(x) * 2,)

    def scale(state: Any, x: Tensor) -> tuple[Tensor]:
        return (state.factor.mul_(x) + state.total.sub_(1).view(2, 2).sum(),)

    for name, about, planner in [
        ("uneven_state", "methods that share some buffers", MemoryPlanningPass(share_mutable_buffers=True)),
        ("named_state", "methods that share unplanned buffers", MemoryPlanningPass(alloc_mutable_buffers=False)),
    ]:
        total, factor = torch.randn(4), torch.randn(4)
        methods = {"count": Holder(count, {"total": total}), "scale": Holder(scale, {"factor": factor, "total": total})}
        calls = [(key, torch.randn(4)) for key in ("count", "scale", "count", "scale")]
        write_methods(name, f"{about}, with first values", methods, calls, planner, ["total", "factor"])


def scratch() -> None:
    def spectrum(x: Tensor, y: Tensor) -> tuple[Tensor]:
        return (torch.view_as_real(torch.fft.rfft(x * y)),)

    calls = [(torch.randn(2, length), torch.tensor(0.5)) for length in (128, 127, 67, 122)]
    length = {"x": {1: Dim("length", min=2, max=128)}, "y": None}
    write("prime_lengths", "lengths below the bound that need more scratch than it", spectrum, calls, length, atol=1e-4)

    def best(x: Tensor, y: Tensor) -> tuple[Tensor]:
        count: Any = y.item()
        torch._check(count >= 1)
        torch._check(count <= 200)
        return (x.topk(count).values,)

    calls = [(torch.randn(300), torch.tensor(count)) for count in (2, 200, 7)]
    write("unbounded_scratch", "a topk whose k, and so its scratch, is read from a tensor", best, calls)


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


def padding() -> None:
    weight = torch.randn(8, 8, 3, 3) / 8

    def function(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        image = F.conv2d(x, weight, padding=1)
        padded = F.conv2d(F.pad(image, (1, 2, 2, 1), mode="reflect"), weight)
        constant = torch.arange(3) * 2
        return padded, image[:, constant], image[:, :, constant - 3], image[:, :, y]

    about = "indexing by constant lists, as padding does, and by negative and given ones"
    write("reflected_padding", about, function, [(torch.randn(2, 8, 5, 6), torch.tensor([4, -1]))], atol=1e-5)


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
    for group in (more_views, odd_views, unplanned_views, states, scratch, padding):
        torch.manual_seed(0)
        group()


if __name__ == "__main__":
    main()
