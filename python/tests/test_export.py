"""`export` and `compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import rushlight

pytest.importorskip("executorch")

import torch


class Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Any) -> Any:
        return self.function(x)


class Counter(torch.nn.Module):
    total: Any

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", torch.full((2,), 10.0))

    def forward(self, x: Any) -> Any:
        self.total.add_(x)
        x.mul_(2)
        return self.total * 1


def test_operators_outside_core_aten_are_let_through(tmp_path: Path) -> None:
    module = Function(lambda x: (x.round().mode(1).values, x.median(1).values, x.lgamma().cumprod(1)))
    shapes = [{0: torch.export.Dim("rows", max=9)}]
    program = rushlight.export(module, (torch.randn(3, 5),), tmp_path / "model.pte", dynamic_shapes=shapes)
    assert program == (tmp_path / "model.pte").read_bytes()
    x = torch.randn(7, 5)
    torch.testing.assert_close(rushlight.Model(program)(x), module(x))


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda x: x.digamma() + x.i0(), "aten::digamma.*aten::i0"),
        (lambda x: x.digamma() + x.to_sparse().to_dense(), "aten::digamma"),
    ],
)
def test_what_is_missing_is_named(function: Callable[..., Any], names: str, tmp_path: Path) -> None:
    with pytest.raises(rushlight.OperatorMissingError, match=names):
        rushlight.export(Function(function), torch.rand(3), tmp_path / "model.pte")
    assert not (tmp_path / "model.pte").exists()


def test_a_module_that_pytorch_cannot_export_is_an_error() -> None:
    with pytest.raises(rushlight.ExportError):
        rushlight.export(Function(lambda x: x if x.sum() > 0 else -x), torch.rand(3))


def test_a_network_agrees() -> None:
    layers = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.GELU(), torch.nn.Flatten()
    comparison = rushlight.compare(torch.nn.Sequential(*layers).eval(), (torch.randn(1, 3, 8, 8),))
    assert comparison and comparison.outputs[0].largest < 1e-5 and comparison.first_operator is None


def test_state_and_inputs_are_left_as_they_are() -> None:
    module, x = Counter(), torch.ones(2)
    assert rushlight.compare(module, (x,))
    assert (module.total.tolist(), x.tolist()) == ([10, 10], [1, 1])


def test_the_first_operator_that_differs_is_named() -> None:
    module = Function(lambda x: {"same": x.sin(), "noisy": (x.cos() + torch.rand_like(x)).exp()})
    comparison = rushlight.compare(module, torch.zeros(50))
    assert not comparison and [output.is_close for output in comparison.outputs] == [True, False]
    assert comparison.first_operator is not None and "aten::rand" in comparison.first_operator.name
