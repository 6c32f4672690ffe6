"""What a workload is, how it is lowered, and how its folder is written."""

from __future__ import annotations

import argparse
import json
import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import (
    EdgeCompileConfig,
    ExecutorchBackendConfig,
    ExecutorchProgramManager,
    to_edge,
    to_edge_transform_and_lower,
)
from torch import Tensor, nn
from torch.export import ExportedProgram

Inputs = tuple[Tensor, ...]
Forward = Callable[..., Any]


@dataclass(frozen=True)
class Sample:
    """One call of one method, with the outputs PyTorch gives."""

    inputs: Inputs
    outputs: tuple[Tensor, ...]
    method: str = "forward"


@dataclass
class Workload:
    """Everything that goes into one model folder."""

    about: str
    program: ExecutorchProgramManager
    samples: Sequence[Sample]
    xnnpack: ExecutorchProgramManager | None = None
    onnx: bytes | None = None
    rtol: float = 1e-4
    atol: float = 1e-5
    onnx_atol: float | None = None
    stateful: bool = False
    executorch_fails: str | None = None
    files: Sequence[Path] = field(default_factory=tuple)


Builder = Callable[[], Workload]


class Wrap(nn.Module):
    """Gives `model` a tensors-in, tensors-out forward: `call(model, *inputs)`."""

    def __init__(self, model: nn.Module, call: Forward) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.model, *inputs)


def run_eager(forward: Forward, calls: Iterable[Inputs], method: str = "forward") -> list[Sample]:
    """Calls `forward` on each input tuple in turn and records what it returns."""
    samples = []
    for inputs in calls:
        with torch.no_grad():
            result = forward(*inputs)
        outputs = result if isinstance(result, (tuple, list)) else (result,)
        samples.append(Sample(inputs, tuple(output.clone() for output in outputs), method))
    return samples


def capture(model: nn.Module, inputs: Inputs, dynamic_shapes: Any = None) -> ExportedProgram:
    with torch.no_grad():
        return torch.export.export(model, inputs, dynamic_shapes=dynamic_shapes)


def lower(
    exported: ExportedProgram,
    edge: EdgeCompileConfig | None = None,
    backend: ExecutorchBackendConfig | None = None,
) -> ExecutorchProgramManager:
    """Lowers with no delegate: every operator stays a kernel call."""
    return to_edge(exported, compile_config=edge).to_executorch(backend)


def lower_to_xnnpack(exported: ExportedProgram) -> ExecutorchProgramManager:
    """Lowers the way ExecuTorch recommends for CPUs."""
    return to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()]).to_executorch()


def lower_to_onnx(exported: ExportedProgram, optimize: bool = True) -> bytes:
    """The same graph for ONNX Runtime."""
    program = torch.onnx.export(exported, verbose=False, optimize=optimize)
    assert program is not None
    return program.model_proto.SerializeToString()


def standard(
    about: str,
    model: nn.Module,
    calls: Sequence[Inputs],
    *,
    dynamic_shapes: Any = None,
    peer: bool = False,
    onnx_peer: bool = True,
    edge: EdgeCompileConfig | None = None,
    backend: ExecutorchBackendConfig | None = None,
    **settings: Any,
) -> Workload:
    """A single-method workload traced on `calls[0]`; `settings` are `Workload` fields."""
    program = lower(capture(model, calls[0], dynamic_shapes), edge, backend)
    xnnpack = lower_to_xnnpack(capture(model, calls[0], dynamic_shapes)) if peer else None
    onnx = None
    if peer and onnx_peer:
        onnx = lower_to_onnx(capture(model, calls[0], dynamic_shapes))
    return Workload(about, program, run_eager(model, calls), xnnpack, onnx, **settings)


def settle_batch_norm(model: nn.Module, batch: Tensor, shift: float = 0.3) -> nn.Module:
    """Makes an untrained network behave like a trained one numerically.

    With default statistics the activations of a deep network fade to nothing and
    any output passes a tolerance. This measures the statistics on `batch` and
    moves scale and shift off 1 and 0, so that a kernel that ignores them fails.
    """
    model.eval()
    with torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.reset_running_stats()
                layer.momentum = None
                layer.weight.uniform_(0.7, 1.3)
                layer.bias.normal_(shift, 0.2)
                layer.train()
        model(batch)
    return model.eval()


def save_array(path: Path, tensor: Tensor) -> None:
    """Saves in logical (C) order, whatever the tensor's memory format."""
    np.save(path, tensor.detach().contiguous().numpy())


def write(workload: Workload, folder: Path) -> None:
    """Writes the programs, the samples and `manifest.json`, replacing an earlier export."""
    if (folder / "manifest.json").exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    manifest: dict[str, Any] = {
        "about": workload.about,
        "samples": {f"sample{i}": sample.method for i, sample in enumerate(workload.samples)},
        "rtol": workload.rtol,
        "atol": workload.atol,
    }

    (folder / "model.pte").write_bytes(workload.program.buffer)
    if workload.xnnpack is not None:
        (folder / "xnnpack.pte").write_bytes(workload.xnnpack.buffer)
    if workload.onnx is not None:
        (folder / "model.onnx").write_bytes(workload.onnx)
    for path in workload.files:
        shutil.copyfile(path, folder / path.name)

    for name, sample in zip(manifest["samples"], workload.samples, strict=False):
        (folder / name).mkdir(exist_ok=True)
        for kind, tensors in (("input", sample.inputs), ("output", sample.outputs)):
            for i, tensor in enumerate(tensors):
                save_array(folder / name / f"{kind}{i}.npy", tensor)

    if workload.onnx_atol:
        manifest["onnx_atol"] = workload.onnx_atol
    if workload.stateful:
        manifest["stateful"] = True
    if workload.executorch_fails:
        manifest["executorch_fails"] = workload.executorch_fails
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def main(description: str | None, groups: Mapping[str, Mapping[str, Builder]]) -> int:
    """The command line: exports the named workloads or groups, all of them by default."""
    builders = {name: build for group in groups.values() for name, build in group.items()}
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{group}: {' '.join(members)}" for group, members in groups.items()),
    )
    parser.add_argument("--out", type=Path, default=Path("exported"), metavar="DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a workload or a group")
    args = parser.parse_args()
    names = [name for asked in args.names or groups for name in groups.get(asked, [asked])]
    if unknown := [name for name in names if name not in builders]:
        parser.error(f"no such workload: {', '.join(unknown)} (--help lists them)")

    # One thread and a seed per workload: the same bytes whatever else is exported.
    torch.set_num_threads(1)
    failed = []
    for name in names:
        started = time.monotonic()
        torch.manual_seed(0)
        try:
            write(builders[name](), args.out / name)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        outcome = "FAILED" if name in failed else "written"
        print(f"{name}: {outcome} ({time.monotonic() - started:.0f} s)", flush=True)
    return 1 if failed else 0
