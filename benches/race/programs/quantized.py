"""Full-size models in int8, each beside what XNNPACK and ONNX Runtime make of it."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from onnxruntime import quantization
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from . import big
from .common import Builder, Inputs, Workload, capture, lower_to_onnx, run_eager, standard


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, names: Sequence[str], calls: Sequence[Inputs]) -> None:
        self.feeds = (dict(zip(names, (x.numpy() for x in call), strict=False)) for call in calls)

    def get_next(self) -> dict[str, object] | None:
        return next(self.feeds, None)


def pt2e_int8(model: nn.Module, calls: Sequence[Inputs], dynamic: bool) -> nn.Module:
    """Quantized for XNNPACK, with a scale for each channel, and calibrated on `calls`."""
    # Without this import the quantize and dequantize operators have no out variants.
    import executorch.kernels.quantized  # noqa: F401

    config = get_symmetric_quantization_config(is_per_channel=True, is_dynamic=dynamic)
    observed = prepare_pt2e(capture(model, calls[0]).module(check_guards=False), XNNPACKQuantizer().set_global(config))
    run_eager(observed, calls)
    return convert_pt2e(observed)


def onnx_int8(model: nn.Module, calls: Sequence[Inputs], dynamic: bool) -> bytes:
    """Quantized by ONNX Runtime's own tool, in the form that is fastest and safe on x86."""
    graph = onnx.load_from_string(lower_to_onnx(capture(model, calls[0])))
    del graph.graph.value_info[:]
    weights = {"weight_type": quantization.QuantType.QInt8, "per_channel": True}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        if dynamic:
            only = ["MatMul", "Gemm"]
            quantization.quantize_dynamic(graph, path, op_types_to_quantize=only, reduce_range=True, **weights)
        else:
            reader = Calibration([slot.name for slot in graph.graph.input], calls)
            unsigned = quantization.QuantType.QUInt8
            quantization.quantize_static(graph, path, reader, activation_type=unsigned, reduce_range=True, **weights)
        return path.read_bytes()


def quantized(about: str, model: nn.Module, calls: Sequence[Inputs], dynamic: bool) -> Workload:
    """Ties round either way in each layer, so the tolerance is a share of the outputs' range."""
    rounded = pt2e_int8(model, calls, dynamic)
    workload = standard(about, rounded, calls, peer=True, onnx_peer=False, rtol=0.0)
    outputs = torch.cat([y.flatten() for sample in workload.samples for y in sample.outputs])
    spread = float(outputs.max() - outputs.min())
    workload.atol, workload.onnx_atol = round(0.06 * spread, 4), round(0.35 * spread, 4)
    workload.onnx = onnx_int8(model, calls, dynamic)
    return workload


def classifier(name: str) -> Workload:
    import timm

    model = timm.create_model(name, pretrained=True).eval()
    return quantized(f"timm/{name} in PT2E int8", model, big.photo_calls(), dynamic=False)


def resnet18_int8() -> Workload:
    return classifier("resnet18.a1_in1k")


def mobilenet_v2_int8() -> Workload:
    import torchvision

    model = torchvision.models.mobilenet_v2()
    # An untrained network amplifies each rounding step unless its channels mostly stay linear.
    model = big.untrained_classifier(model, shift=2.0)
    about = "MobileNetV2 in PT2E int8, seeded weights"
    return quantized(about, model, big.photo_calls(), dynamic=False)


def minilm_int8() -> Workload:
    about = "all-MiniLM-L6-v2, 128 tokens, its linear layers quantized at run time"
    return quantized(about, big.sentence_embedder(), big.text_calls(big.MINILM)[:1], dynamic=True)


BUILDERS: dict[str, Builder] = {build.__name__: build for build in (resnet18_int8, mobilenet_v2_int8, minilm_int8)}
