"""Rushlight's results beside PyTorch's."""

import copy
import math
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from rushlight._arrays import Torch
from rushlight._export import as_tuple, exporting, operator_of, to_edge, to_program
from rushlight._model import Model


@dataclass(frozen=True, repr=False)
class Difference:
    """How far one result is from PyTorch's.

    `largest` is the largest absolute difference. It is infinite for another shape or dtype, or a NaN on one side alone.
    """

    name: str
    largest: float
    is_close: bool

    def __repr__(self) -> str:
        return f"{self.name}: largest difference {self.largest:.3g}{'' if self.is_close else ', past the tolerance'}"


@dataclass(frozen=True, repr=False)
class Comparison:
    """The difference in each output and, if any is past the tolerance, in the first operator whose result is.

    It is true if all the outputs are close. `first_operator` is also None if each operator agrees with the exported
    graph: the export, or Rushlight's optimiser, then made the difference.
    """

    outputs: tuple[Difference, ...]
    first_operator: Difference | None

    def __bool__(self) -> bool:
        return all(output.is_close for output in self.outputs)

    def __repr__(self) -> str:
        lines = [repr(output) for output in self.outputs]
        if self.first_operator is not None:
            lines.append(f"first to differ: {self.first_operator!r}")
        elif not self:
            lines.append(
                "every operator agrees with the exported graph, so exporting or optimising made the difference"
            )
        return "\n".join(lines)


def compare(
    module: Any, example_inputs: Any, *, rtol: float | None = None, atol: float | None = None, device: Any = "cpu"
) -> Comparison:
    """Exports a module, and runs it on both PyTorch and Rushlight. It needs `rushlight[export]`.

    The module and the inputs must be on the CPU, and are left as they are. A result is close if it is within
    `atol + rtol * abs(PyTorch's)`. Both default to 1e-4, or to 1e-2 for 16-bit floats. Integers must be equal.
    """
    inputs = as_tuple(example_inputs)
    with exporting():
        import torch
        from torch.utils._pytree import tree_leaves, tree_map_only

        def fresh_inputs() -> Any:
            return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), inputs)

        edge = to_edge(copy.deepcopy(module), fresh_inputs(), None)
        graph = edge.exported_program().module()
        program = to_program(edge)
    with torch.no_grad():
        expected = tree_leaves(copy.deepcopy(module)(*fresh_inputs()))
    flat_inputs, file = tuple(tree_leaves(fresh_inputs())), bytes(program.buffer)
    empty = Torch(torch.device("cpu")).empty
    results = Model(file, device=device)._native.run("forward", flat_inputs, empty)
    results = results if isinstance(results, tuple) else (results,)
    # A program returns the inputs that it changes before its results.
    pairs = zip(results[len(results) - len(expected) :], expected, strict=True)
    outputs = tuple(_difference(f"output {at}", got, want, rtol, atol) for at, (got, want) in enumerate(pairs))
    if all(output.is_close for output in outputs):
        return Comparison(outputs, None)

    steps = Model(file, optimize=False)._native.observe("forward", flat_inputs, empty)
    wanted, handles = _node_results(graph, tree_leaves(fresh_inputs())), program.debug_handle_map["forward"]
    for index, operator, description, _, tensors in steps:
        # The nodes that one of the module's operators was decomposed into share a handle.
        if waiting := wanted.get((str(handles[index]), operator.partition(".")[0])):
            for got, want in zip(tensors, waiting.popleft(), strict=False):
                difference = _difference(f"instruction {index}, {description}", got, want, rtol, atol)
                if not difference.is_close:
                    return Comparison(outputs, difference)
    return Comparison(outputs, None)


def _node_results(graph: Any, inputs: list[Any]) -> dict[tuple[str, str | None], deque[list[Any]]]:
    """PyTorch's results for each node of the exported graph, by debug handle and operator."""
    import torch
    from torch.utils._pytree import tree_leaves

    results: dict[tuple[str, str | None], deque[list[Any]]] = defaultdict(deque)

    class Recorder(torch.fx.Interpreter):
        def run_node(self, n: Any) -> Any:
            value = super().run_node(n)
            tensors = [each.clone() for each in tree_leaves(value) if isinstance(each, torch.Tensor)]
            if operator_of(n) is not None:
                results[str(n.meta.get("debug_handle")), operator_of(n)].append(tensors)
            return value

    with torch.no_grad():
        Recorder(graph).run(*inputs, enable_io_processing=False)
    return results


def _difference(name: str, got: Any, want: Any, rtol: float | None, atol: float | None) -> Difference:
    import torch

    if any(each is None or isinstance(each, str) for each in (got, want)):
        return Difference(name, 0.0, True) if got == want else Difference(name, math.inf, False)
    got, want = torch.as_tensor(got), torch.as_tensor(want)
    if got.shape != want.shape or got.dtype != want.dtype:
        return Difference(name, math.inf, False)
    is_exact = not (want.is_floating_point() or want.is_complex())
    usual = 1e-2 if want.dtype in (torch.float16, torch.bfloat16, torch.complex32) else 1e-4
    wide = torch.complex128 if want.is_complex() else torch.float64
    ours, theirs = got.to(wide), want.to(wide)
    is_same = (ours == theirs) | (ours.isnan() & theirs.isnan())
    gaps = torch.where(is_same, 0, (ours - theirs).abs()).nan_to_num(math.inf, math.inf)
    rtol, atol = usual if rtol is None else rtol, usual if atol is None else atol
    is_close = torch.equal(got, want) if is_exact else torch.allclose(ours, theirs, rtol, atol, equal_nan=True)
    return Difference(name, gaps.max().item() if gaps.numel() else 0.0, is_close)
