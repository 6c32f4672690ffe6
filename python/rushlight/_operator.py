"""Operators by name."""

import difflib
import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from rushlight import _native
from rushlight._arrays import Numpy, Torch, contiguous_copy, framework_of, is_array, is_torch
from rushlight._binding import Mismatch, Schema, dtype_name, schemas
from rushlight._errors import DimOrderError, InvalidArgumentError, OperatorMissingError
from rushlight._settings import whole_number

_OWN_NAMESPACES = ("aten::", "rushlight::")


def stem(name: str) -> str:
    """`add`, of `aten::add.out`."""
    return name.rpartition("::")[2].partition(".")[0]


def _spellings(name: str) -> tuple[str, ...]:
    return name, name.partition(".")[0], name.rpartition("::")[2], stem(name)


class Operator:
    """An operator with all its overloads, as in `Operator("add")`, or with one, as in `Operator("aten::add.out")`."""

    def __init__(self, name: str) -> None:
        fitting = [schema for schema in schemas() if name in _spellings(schema.name)]
        # PyTorch's own operators, and our overloads of them, come before those of other libraries.
        self._schemas = [schema for schema in fitting if schema.name.startswith(_OWN_NAMESPACES)] or fitting
        if not fitting:
            near = difflib.get_close_matches(str(name)[:256], {stem(schema.name) for schema in schemas()})
            hint = f"did you mean {' or '.join(near)}?" if near else "`dir(rushlight.ops)` lists them"
            raise OperatorMissingError(f"there is no operator `{name}`; {hint}")
        self.name = name
        self.__doc__ = "\n".join(self.schemas)

    @property
    def schemas(self) -> list[str]:
        """Each overload, as PyTorch declares it."""
        return [schema.declaration for schema in self._schemas]

    def __call__(self, /, *args: Any, out: Any = None, seed: int | None = None, **kwargs: Any) -> Any:
        """Runs the first overload that takes these arguments, and returns its one result or else a tuple of them.

        Results are as for `Model.run`. With `out`, an array or a sequence of them, they are written there instead.
        `dtype` chooses the result's where the schema leaves that to the output. A random operator draws from `seed`,
        or else from a fresh one.
        """
        framework = framework_of(_flattened([*args, *kwargs.values(), out]))
        schema, bound, dtype = self._bind(args, kwargs, framework)
        if dtype is not None and out is not None:
            raise InvalidArgumentError(f"{schema.name}: give `dtype` or `out`, but not both")
        seed = secrets.randbits(64) if seed is None else whole_number("seed", seed)
        try:
            return _call(schema, bound, out, dtype, seed, framework)
        except DimOrderError:
            inputs = {param.name for param in schema.params if param.role == "Input"}
            bound |= {name: _contiguous(value) for name, value in bound.items() if name in inputs}
        return _call(schema, bound, out, dtype, seed, framework)

    def _bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], framework: Numpy | Torch
    ) -> tuple[Schema, dict[str, Any], str | None]:
        """The overload, its arguments, and any dtype that is for the output."""
        reasons = {}
        for make_array in (None, framework.array):
            for schema in self._schemas:
                rest = dict(kwargs)
                dtype = None if any(param.name == "dtype" for param in schema.params) else rest.pop("dtype", None)
                try:
                    return schema, schema.bind(args, rest, make_array), None if dtype is None else dtype_name(dtype)
                except Mismatch as reason:
                    reasons[schema.declaration] = reason
                except TypeError:
                    raise InvalidArgumentError(f"`dtype` is {dtype!r}, which is no dtype") from None
        listed = "".join(f"\n  {declaration}: {reason}" for declaration, reason in reasons.items())
        raise InvalidArgumentError(f"no overload of `{self.name}` takes these arguments:{listed}")

    def __repr__(self) -> str:
        return f"rushlight.Operator({self.name!r})"


def _flattened(values: Sequence[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]


def _contiguous(value: Any) -> Any:
    if isinstance(value, list):
        return [_contiguous(item) for item in value]
    return contiguous_copy(value) if is_array(value) else value


def _call(
    schema: Schema, bound: Mapping[str, Any], out: Any, dtype: str | None, seed: int, framework: Numpy | Torch
) -> Any:
    arguments = {param.name: bound.get(param.name, ...) for param in schema.params}
    written = [param for param in schema.params if param.role != "Input"]
    is_list = written[0].kind == "Tensors"
    if written[0].role == "InPlace":
        if out is not None:
            raise InvalidArgumentError(f"{schema.name} works in place, and takes no `out`")
        out = bound[written[0].name]

    if out is None:
        results = _native.call(schema.name, list(arguments.values()), framework.gpu, seed, framework.empty, dtype)
        shaped = [_shaped(*row) if isinstance(row, tuple) else row for row in _flattened(results)]
        return shaped[0] if len(shaped) == 1 and not is_list else tuple(shaped)

    arrays = _flattened([out])
    if not is_list and len(arrays) != len(written):
        raise InvalidArgumentError(f"{schema.name} has {len(written)} outputs, but `out` has {len(arrays)}")
    for position, param in enumerate(written):
        arguments[param.name] = arrays if is_list else [arrays[position]]
    _native.call_into(schema.name, list(arguments.values()), framework.gpu, seed)
    return out


def _shaped(flat: Any, shape: list[int], dim_order: list[int]) -> Any:
    in_memory = flat[: math.prod(shape)].reshape([shape[dim] for dim in dim_order])
    inverse = sorted(range(len(shape)), key=dim_order.__getitem__)
    return in_memory.permute(inverse) if is_torch(flat) else in_memory.transpose(inverse)
