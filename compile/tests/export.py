"""Exports the programs in `data/`, which reach the int8 layers that the keyword spotter does not.

Needs torch, executorch, and for its Cortex-M backend `pip install --no-deps tosa-tools ml_dtypes`.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import executorch.kernels.quantized  # noqa: F401 (it gives quantize its out variant)
import numpy as np
import torch
import torch.nn.functional as F
from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import (
    XNNPACKQuantizer,
    get_symmetric_quantization_config,
)
from executorch.exir import to_edge, to_edge_transform_and_lower
from torch import Tensor, nn
from torch.export import export
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

DATA = Path(__file__).parent / "data"


class Gated(nn.Module):
    """A residual block, a gate of its own size, and one that is broadcast over the pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 12, 3, stride=2)
        self.depthwise = nn.Conv2d(12, 12, 3, padding=1, groups=12)
        self.excite = nn.Conv2d(12, 12, 1)
        self.head = nn.Linear(12 * 3 * 2, 7)

    def forward(self, image: Tensor) -> Tensor:
        x = F.relu6(self.stem(F.pad(image, (0, 1, 0, 1))))
        x = F.max_pool2d(x + self.depthwise(x), 2)
        x = x * torch.sigmoid(x)
        x = x * torch.sigmoid(self.excite(F.avg_pool2d(x, (3, 2))))
        return self.head(x.permute(0, 1, 3, 2).flatten(1))


def sequence_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(3, 10, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Conv1d(10, 10, 3, padding=2, dilation=2, groups=10),
        nn.ReLU(),
        nn.Conv1d(10, 6, 1),
        nn.Flatten(),
        nn.Linear(6 * 16, 5),
    )


def quantize(model: nn.Module, inputs: Sequence[Tensor], quantizer: Any) -> Any:
    observed = prepare_pt2e(export(model.eval(), (inputs[0],)).module(check_guards=False), quantizer)
    for each in inputs:
        observed(each)
    return convert_pt2e(observed)


def save(name: str, edge: Any, reference: Callable[..., Any], inputs: Sequence[Tensor], atol: float) -> None:
    samples = {f"sample{number}": each for number, each in enumerate(inputs[:2])}
    for sample, each in samples.items():
        (DATA / name / sample).mkdir(parents=True, exist_ok=True)
        np.save(DATA / name / sample / "input0.npy", each.contiguous().numpy())
        np.save(DATA / name / sample / "output0.npy", reference(each).detach().numpy())
    (DATA / name / "model.pte").write_bytes(edge.to_executorch().buffer)
    manifest = {"samples": dict.fromkeys(samples, "forward"), "rtol": 0.0, "atol": atol}
    (DATA / name / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def for_cortex_m(name: str, model: nn.Module, inputs: Sequence[Tensor]) -> None:
    program = export(quantize(model, inputs, CortexMQuantizer()), (inputs[0],))
    edge = to_edge(program, compile_config=cortex_m_edge_compile_config())
    edge = edge.transform(CortexMPassManager())
    save(name, edge, edge.exported_program().module(), inputs, atol=0.0)


def main() -> None:
    torch.manual_seed(0)
    signals = list(torch.randn(16, 1, 3, 32))
    config = get_symmetric_quantization_config(is_per_channel=True)
    model = quantize(sequence_model(), signals, XNNPACKQuantizer().set_global(config))
    # PyTorch computes these in floats, so a result near a tie may be one step away.
    *_, last = (node for node in model.graph.nodes if "dequantize_per_tensor" in str(node.target))
    one_step = 1.01 * last.args[1]
    save("conv1d_pt2e", to_edge(export(model, (signals[0],))), model, signals, one_step)
    delegated = to_edge_transform_and_lower(export(model, (signals[0],)), partitioner=[XnnpackPartitioner()])
    save("conv1d_xnnpack", delegated, model, signals, one_step)

    images = [each.to(memory_format=torch.channels_last) for each in torch.randn(16, 1, 3, 12, 8)]
    for_cortex_m("gated_cortex_m", Gated(), images)


if __name__ == "__main__":
    main()
