"""Matching Python's arguments to an operator's schema."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rushlight import _native
from rushlight._arrays import is_array


class Mismatch(Exception):
    """Why some arguments are not for one overload."""


@dataclass(frozen=True)
class Param:
    name: str
    kind: str
    role: str
    is_optional: bool
    has_default: bool

    @property
    def is_given(self) -> bool:
        return self.role in ("Input", "InPlace")


@dataclass(frozen=True)
class Schema:
    name: str
    declaration: str
    params: tuple[Param, ...]
    positional: tuple[str, ...]

    def bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], make_array: Callable[[Any], Any] | None
    ) -> dict[str, Any]:
        """The given arguments by name, in their plain forms. With `make_array`, numbers and lists may be tensors."""
        if len(args) > len(self.positional):
            raise Mismatch(f"takes at most {len(self.positional)} arguments by position")
        given = dict(zip(self.positional, args, strict=False))
        if repeated := given.keys() & kwargs.keys():
            raise Mismatch(f"`{min(repeated)}` is given twice")
        given.update(kwargs)
        bound = {}
        for param in filter(lambda param: param.is_given, self.params):
            if param.name in given:
                bound[param.name] = _plain(param, given.pop(param.name), make_array)
            elif not (param.has_default or param.is_optional):
                raise Mismatch(f"`{param.name}` is missing")
        if given:
            raise Mismatch(f"has no argument `{min(given)}`")
        return bound


@cache
def schemas() -> tuple[Schema, ...]:
    """Every operator but those that only a program can use, whose results view their inputs."""
    found = []
    for name, declaration, rows in _native.schemas():
        params = tuple(Param(*row) for row in rows)
        before, star, _ = declaration.partition("*")
        # No default before a star has a comma in it.
        positional = params[: before.count(",")] if star else params
        if all(param.role != "View" for param in params):
            found.append(Schema(name, declaration, params, tuple(param.name for param in positional if param.is_given)))
    return tuple(found)


def _plain(param: Param, value: Any, make_array: Callable[[Any], Any] | None) -> Any:
    def tensor(item: Any) -> Any:
        if is_array(item):
            return item
        if make_array is None or param.role == "InPlace" or not isinstance(item, numbers.Number | list | tuple):
            raise TypeError
        return make_array(item)

    if value is None and param.is_optional:
        return None
    try:
        if param.kind == "Tensor":
            return tensor(value)
        if param.kind in ("Tensors", "OptionalTensors"):
            may_be_none = param.kind == "OptionalTensors"
            return [None if item is None and may_be_none else tensor(item) for item in _of_type(value, list, tuple)]
        if param.kind in ("Ints", "Floats", "Bools"):
            # A lone item is a list of one, as in `dim=1` or `stride=2`.
            items = value if isinstance(value, list | tuple | range) else [value]
            return [_CONVERSIONS[param.kind.removesuffix("s")](item) for item in items]
        return _CONVERSIONS[param.kind](value)
    except (TypeError, OverflowError):
        raise Mismatch(f"`{param.name}` can't be a {type(value).__name__}") from None


def _of_type(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise TypeError
    return value


def _scalar(value: Any) -> bool | int | float:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return int(value) if isinstance(value, numbers.Integral) else float(_of_type(value, numbers.Real))


def _integer(value: Any) -> int:
    if isinstance(value, bool):
        raise TypeError
    return int(_of_type(value, numbers.Integral))


def _torch_name(value: Any) -> str:
    is_torchs = type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "memory_format")
    return str(value if is_torchs else _of_type(value, str)).removeprefix("torch.")


def dtype_name(value: Any) -> str:
    """Of NumPy's dtypes and types, PyTorch's dtypes, and names."""
    return np.dtype(value).name if isinstance(value, np.dtype | type) else _torch_name(value)


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "Scalar": _scalar,
    "Int": _integer,
    "Float": lambda value: float(_of_type(value, numbers.Real)),
    "Bool": lambda value: bool(_of_type(value, bool, np.bool_)),
    "Str": lambda value: _of_type(value, str),
    "DType": dtype_name,
    "MemoryFormat": _torch_name,
    "Generator": lambda value: _of_type(value, type(None)),
}
