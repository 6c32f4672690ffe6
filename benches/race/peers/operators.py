"""Each peer's fastest ordinary way to do a workload. A peer that lacks the operator returns None."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import torch
from support import workloads as w

Call = Callable[[], Any]


def _convert(args: w.Args, to_tensor: Callable[[np.ndarray], Any]) -> w.Args:
    return {k: to_tensor(v) if isinstance(v, np.ndarray) else v for k, v in args.items()}


def pytorch(op: str, args: w.Args, device: str) -> Call:
    a = _convert(args, lambda v: torch.from_numpy(v).to(device))
    x, repeats, dim, size = (cast(Any, a.get(name)) for name in ("self", "repeats", "dim", "output_size"))

    def backward() -> torch.Tensor:
        grad = a["grad_output"]
        index = torch.repeat_interleave(repeats, output_size=grad.shape[dim])
        return grad.new_zeros(a["input_size"], *grad.shape[1:]).index_add_(dim, index, grad)

    return {
        w.NONZERO: lambda: torch.nonzero(x),
        w.NONZERO_STATIC: lambda: torch.nonzero_static(x, size=a["size"], fill_value=a["fill_value"]),
        w.MODE: lambda: torch.mode(x, dim),
        w.REPEAT: lambda: x.repeat(repeats),
        w.INDEX_SELECT: lambda: torch.index_select(x, dim, a["index"]),
        w.RI_INDEX: lambda: torch.repeat_interleave(repeats, output_size=size),
        w.RI_TENSOR: lambda: torch.repeat_interleave(x, repeats, dim, output_size=size),
        w.RI_INT: lambda: torch.repeat_interleave(x, repeats, dim),
        w.RI_BACKWARD: backward,
    }[op]


def array_library(op: str, args: w.Args, device: str) -> Call | None:
    """NumPy on the CPU, CuPy on the GPU."""
    xp = np if device == "cpu" else __import__("cupy")
    a = _convert(args, xp.asarray)
    x, repeats, dim = (cast(Any, a.get(name)) for name in ("self", "repeats", "dim"))
    calls = {
        w.NONZERO: lambda: xp.nonzero(x),
        w.REPEAT: lambda: xp.tile(x, repeats),
        w.INDEX_SELECT: lambda: xp.take(x, a["index"], dim),
        w.RI_INT: lambda: xp.repeat(x, repeats, dim),
    }
    if device == "cpu":
        calls[w.RI_INDEX] = lambda: np.repeat(np.arange(len(repeats)), repeats)
        calls[w.RI_TENSOR] = lambda: np.repeat(x, repeats, dim)
    return calls.get(op)


def out_names(op: str) -> list[str]:
    name, overload = op.split(".")
    arguments = getattr(getattr(torch.ops.aten, name), overload)._schema.arguments
    return [argument.name for argument in arguments if argument.is_out]


def aten(op: str, args: w.Args, device: str) -> list[Call]:
    """The `.out` form on outputs that have their size already, and the allocating one: either may be the faster."""
    name, overload = op.split(".")
    packet = getattr(torch.ops.aten, name)
    given = _convert(args, lambda array: torch.from_numpy(array).to(device))
    outs = by_name(op, packet(**given))
    return [lambda: getattr(packet, overload)(**given, **outs), lambda: packet(**given)]


def by_name(op: str, results: Any) -> dict[str, torch.Tensor]:
    """What the allocating form of `op` returned, under the names of the `.out` form's arguments."""
    return dict(zip(out_names(op), results if isinstance(results, tuple) else [results], strict=True))
