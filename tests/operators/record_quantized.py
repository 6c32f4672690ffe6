"""Writes `cases/quantized.txt` and, from the operators' Python definitions, `quantized_expected.txt`.

Needs torch and executorch. `add`, `mixed_mm` and `mixed_linear` have only patterns there, spelt out below.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import executorch.exir.passes._quant_patterns_and_replacements  # noqa: F401  (defines the embeddings)
import torch
from torch import Tensor

HERE = Path(__file__).parent
OPS = torch.ops.quantized_decomposed
Case = tuple[str, Callable[..., Any], dict[str, Any]]


def spell(value: Any) -> str:
    text = f"{value.dtype}:{value.tolist()}" if isinstance(value, Tensor) else str(value)
    return text.replace("torch.", "").replace(" ", "")


def add(a: Tensor, b: Tensor, **p: Any) -> Tensor:
    total = sum(
        OPS.dequantize_per_tensor(x, p[f"{name}_scale"], p[f"{name}_zero_point"], 0, 255, torch.uint8)
        for name, x in (("a", a), ("b", b))
    )
    return OPS.quantize_per_tensor(total, p["out_scale"], p["out_zero_point"], 0, 255, torch.uint8)


def mixed_mm(input: Tensor, weight: Tensor, weight_scales: Tensor) -> Tensor:
    return input @ (weight * weight_scales[:, None])


def mixed_linear(input: Tensor, weight: Tensor, weight_scales: Tensor) -> Tensor:
    return input @ (weight * weight_scales.repeat_interleave(2, dim=1)).T


def affine_cases() -> Iterator[Case]:
    x = torch.tensor([[-40.0, -0.75, 0.25], [0.75, 3.125, 99.0]])
    q = torch.tensor([[-128, -3, 0], [1, 77, 127]], dtype=torch.int8)
    int8 = {"quant_min": -128, "quant_max": 127, "dtype": torch.int8}
    fixed = {"scale": 0.5, "zero_point": 3}
    stored = {"scale": torch.tensor([0.3], dtype=torch.float64), "zero_point": torch.tensor([-7])}
    channels = {"scales": torch.tensor([0.5, 0.1, 2.0]), "zero_points": torch.tensor([1, 0, -9]), "axis": 1}
    tokens = {"scales": torch.tensor([[0.5], [1.5]], dtype=torch.float64), "zero_points": torch.tensor([[1], [-2]])}
    for verb, data in (("quantize", x), ("dequantize", q)):
        per_tensor, per_channel, per_token = (getattr(OPS, f"{verb}_per_{by}") for by in ("tensor", "channel", "token"))
        widened = {"output_dtype": torch.float32} if verb == "dequantize" else {}
        yield f"{verb}_per_tensor.out", per_tensor.default, {"input": data, **fixed, **int8}
        yield f"{verb}_per_tensor.Tensor_out", per_tensor.tensor, {"input": data, **stored, **int8}
        yield f"{verb}_per_channel.out", per_channel, {"input": data, **channels, **int8}
        yield f"{verb}_per_token.out", per_token, {"input": data, **tokens, **int8, **widened}
    int16 = {"quant_min": -999, "quant_max": 999, "dtype": torch.int16}
    yield (
        "quantize_per_tensor.out",
        OPS.quantize_per_tensor,
        {"input": x.half(), "scale": 0.01, "zero_point": 0, **int16},
    )
    uint16 = {"zero_point": 32768, "quant_min": 0, "quant_max": 65535, "dtype": torch.uint16}
    yield "quantize_per_tensor.out", OPS.quantize_per_tensor, {"input": x, "scale": 0.002, **uint16}
    ends = torch.tensor([0, 40000, 65535], dtype=torch.uint16)
    yield "dequantize_per_tensor.out", OPS.dequantize_per_tensor, {"input": ends, "scale": 0.5, **uint16}
    half = {**channels, "zero_points": None, **int8, "out_dtype": torch.float16}
    yield "dequantize_per_channel.out", OPS.dequantize_per_channel, {"input": q, **half}

    def choose(input: Tensor, quant_min: int, quant_max: int, eps: float, dtype: torch.dtype) -> Any:
        return OPS.choose_qparams.tensor(input, quant_min, quant_max, eps, dtype)

    for data in (x, x.abs(), x * 0):
        yield "choose_qparams.Tensor_out", choose, {"input": data, **int8, "eps": 1e-4}
        per_token = OPS.choose_qparams_per_token_asymmetric
        yield "choose_qparams_per_token_asymmetric.out", per_token, {"input": data, "dtype": torch.int8}
    terms: dict[str, Any] = {
        "a": torch.tensor([0, 9, 255], dtype=torch.uint8),
        "b": torch.tensor([40], dtype=torch.uint8),
    }
    for name, scale, zero_point in (("a", 0.5, 8), ("b", 0.3, 20), ("out", 0.4, 5)):
        terms |= {
            f"{name}_scale": scale,
            f"{name}_zero_point": zero_point,
            f"{name}_quant_min": 0,
            f"{name}_quant_max": 255,
        }
    yield "add.out", add, terms


def weight_cases() -> Iterator[Case]:
    weight = torch.tensor([[0, 27, 228, 255], [129, 66, 7, 200]], dtype=torch.uint8)
    scales = torch.tensor([[0.5, 2.0], [0.25, -1.0]])
    for name, half in (("byte", 128), ("4bit", 8), ("2bit", 2)):
        operator, bounds = getattr(OPS, f"embedding_{name}"), {"weight_quant_min": -half, "weight_quant_max": half - 1}
        args = {
            "weight": weight.view(torch.int8) if name == "byte" else weight,
            "indices": torch.tensor([1, 0]),
            **bounds,
        }
        by_row = {"weight_scales": scales[:, 0].half(), "weight_zero_points": None}
        by_group = {"weight_scales": scales, "weight_zero_points": scales * 4, "dtype": torch.bfloat16}
        yield f"embedding_{name}.out", operator.default, args | by_row
        yield f"embedding_{name}.dtype_out", operator.dtype, args | by_group
    signed = weight.view(torch.int8)
    yield "mixed_mm.out", mixed_mm, {"input": scales, "weight": signed, "weight_scales": scales[0]}
    yield "mixed_linear.out", mixed_linear, {"input": scales.view(1, 4), "weight": signed, "weight_scales": scales}


def main() -> None:
    calls, expected = [], []
    for name, define, args in (*affine_cases(), *weight_cases()):
        results = define(**args)
        calls.append(
            " ".join([f"quantized_decomposed::{name}", *(f"{key}={spell(each)}" for key, each in args.items())])
        )
        expected.append(" ".join(map(spell, results if isinstance(results, tuple) else [results])))
    (HERE / "cases/quantized.txt").write_text("\n".join(calls) + "\n")
    (HERE / "quantized_expected.txt").write_text("\n".join(expected) + "\n")


if __name__ == "__main__":
    main()
