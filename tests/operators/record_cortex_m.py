"""Writes `cases/cortex_m.txt` and, from the operators' Python definitions, `cortex_m_expected.txt`.

Needs torch and executorch.
"""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from record_quantized import spell
from torch import Tensor

HERE = Path(__file__).parent
Case = tuple[str, list[Any]]
SCRATCH = torch.zeros(1, dtype=torch.uint8)


def int8(*shape: int) -> Tensor:
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def int32(count: int, least: int, most: int) -> Tensor:
    return torch.randint(least, most, (count,), dtype=torch.int32)


def elementwise_cases() -> Iterator[Case]:
    for dtype, most in ((torch.int8, 127), (torch.int16, 9999)):
        yield "quantize_per_tensor", [torch.tensor([-99.0, -0.75, 0.25, 0.75, 3.125, 9e3]), 0.5, 3, -most, most, dtype]
        yield "dequantize_per_tensor", [int8(2, 3).to(dtype), 0.3, -7, -most, most, dtype]
        yield "quantized_div", [int8(6).to(dtype), 3, torch.tensor([5, 6, -9, 127, 1, -128], dtype=dtype), 5, -4, 7.5]
    for other in (int8(1, 3, 2, 2), int8(1, 3, 1, 1)):
        x = int8(1, 3, 2, 2).to(memory_format=torch.channels_last)
        yield "quantized_add", [x, 5, 1 << 30, 0, other, -9, 1_500_000_000, -1, 3, 1_300_000_000, -19, -100, 120]
        yield "quantized_mul", [x, 5, other, -9, 3, 1_300_000_000, -6]
        yield "minimum", [x, other]
        yield "maximum", [x, other]
    for shift in (1, 0, -1, -2, -40):
        yield (
            "quantized_mul",
            [torch.arange(-8, 9, dtype=torch.int8), 0, torch.ones(17, dtype=torch.int8), 0, 0, 1 << 30, shift],
        )
    yield "quantized_activation", [torch.tensor([-128, -1, 0, 127], dtype=torch.int8), int8(256)]
    for dim in (-1, 1):
        yield "softmax", [int8(2, 3, 5), dim, 2, -128, 1_819_635_072, 21, -992]
    yield "transpose", [int8(2, 3, 2), [2, 0, 1]]
    for shape in ((2, 3), (1, 2, 2, 2), (1, 1, 2, 2)):
        yield "pad", [int8(*shape), [0, 1, 0, 2], [0, 0, 1, 0], -5]


def matrix_cases() -> Iterator[Case]:
    for bias, kernel_sum in ((int32(3, -999, 999), None), (None, int32(3, -9999, 9999)), (None, None)):
        yield (
            "quantized_linear",
            [int8(5, 7), int8(3, 7), bias, kernel_sum, 128, 3, -2, [1_400_000_000], [-8], 110, -128],
        )
    yield "quantized_batch_matmul", [int8(2, 3, 5), 7, int8(2, 2, 5), -11, 4, 1_400_000_000, -7, SCRATCH]


def image_cases() -> Iterator[Case]:
    """In NCHW; `main` adds the NHWC forms."""

    def scaling(channels: int) -> list[Any]:
        return [17, -3, int32(channels, 1 << 30, (1 << 31) - 1), int32(channels, -9, -7), -120, 127, SCRATCH]

    for stride, padding, dilation in (
        ([1, 2], [1, 0], [1, 1]),
        ([2, 2], [0, 0, 1, 1], [1, 1]),
        ([1, 1], [0, 1], [1, 2]),
    ):
        x, steps = int8(1, 4, 4, 3), [stride, padding, dilation]
        yield "quantized_conv2d", [x, int8(2, 3, 2, 4 // stride[0]), int32(2, -999, 999), *steps, *scaling(2)]
        yield (
            "quantized_depthwise_conv2d",
            [x, int8(1, 3, 2, 4 * stride[0]), None, *steps, stride[0], *scaling(4 * stride[0])],
        )
    steps = [[2, 1], [1, 0], [1, 0], [1, 2]]
    yield (
        "quantized_transpose_conv2d",
        [int8(2, 2, 2, 2), int8(2, 3, 2, 2), int32(2, -99, 99), *steps, *scaling(2), SCRATCH],
    )
    for ceil_mode in (False, True):
        yield (
            "quantized_avg_pool2d",
            [int8(1, 3, 4, 5), [2, 2], [2, 2], [1, 0], ceil_mode, -9, 1_377_190_272, -5, SCRATCH],
        )
    yield "quantized_max_pool2d", [int8(2, 2, 3, 4), [3, 2], [1, 2], [1, 0], [1, 1], False, 4, 4, 20, 110]


def exact_conv2d(x: Tensor, weight: Tensor, bias: Tensor, **steps: Any) -> Tensor:
    """PyTorch can't dilate an integer convolution, and float64 holds these sums exactly."""
    return torch.conv2d(x.double(), weight.double(), bias.double(), **steps).int()


def define_operators() -> None:
    """They take two constants from the quantizer, whose module needs Arm's whole toolchain."""
    constants: Any = SimpleNamespace(CMSIS_SOFTMAX_SCALE=1 / 256, CMSIS_SOFTMAX_ZERO_POINT=-128)
    sys.modules["executorch.backends.cortex_m.quantizer.quantization_configs"] = constants
    importlib.import_module("executorch.backends.cortex_m.ops.operators")
    torch.nn.functional.conv2d = exact_conv2d


def main() -> None:
    define_operators()
    torch.manual_seed(0)
    images = list(image_cases())
    nhwc = [(f"{name}_nhwc", [x.permute(0, 2, 3, 1).contiguous(), *rest]) for name, (x, *rest) in images]
    calls, expected = [], []
    for name, args in (*elementwise_cases(), *matrix_cases(), *images, *nhwc):
        operator = getattr(torch.ops.cortex_m, name).default
        named = zip(operator._schema.arguments, args, strict=True)
        calls.append(" ".join([f"cortex_m::{name}.out", *(f"{key.name}={spell(each)}" for key, each in named)]))
        expected.append(spell(operator(*args)))
    (HERE / "cases/cortex_m.txt").write_text("\n".join(calls) + "\n")
    (HERE / "cortex_m_expected.txt").write_text("\n".join(expected) + "\n")


if __name__ == "__main__":
    main()
