"""How a program is loaded."""

import operator
import os
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from rushlight._errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | bytes | bytearray | memoryview

MOST_THREADS = 1024
MOST_UINT64 = 2**64 - 1


def whole_number(name: str, value: Any, least: int = 0, most: int = MOST_UINT64) -> int:
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        raise InvalidArgumentError(f"`{name}` is {value!r}, but must be an integer from {least} to {most}")
    return operator.index(value)


def path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InvalidArgumentError(f"`{name}` must be a path, but is a {type(value).__name__}")
    return os.fsdecode(value)


def _source(name: str, value: Any) -> str | bytes:
    return bytes(value) if isinstance(value, bytes | bytearray | memoryview) else path(name, value)


class Settings:
    """The arguments of `Model`, checked, as the native module reads them."""

    def __init__(
        self,
        program: Source,
        data: Source | Iterable[Source],
        device: Any,
        threads: int | None,
        optimize: bool = True,
        seed: int = 0,
        memory_limit: int | None = None,
        tf32: bool = False,
    ) -> None:
        parts = re.fullmatch(r"cpu|(cuda)(?::([0-9]{1,4}))?", str(device))
        if parts is None:
            raise InvalidArgumentError(f"`device` is {device!r}, but must be 'cpu', 'cuda' or like 'cuda:1'")
        is_one_file = isinstance(data, str | bytes | bytearray | memoryview) or not isinstance(data, Iterable)
        files: Any = [data] if is_one_file else data
        self.program = _source("program", program)
        self.data = [_source("data", each) for each in files]
        self.gpu = int(parts[2] or 0) if parts[1] else None
        self.threads = None if threads is None else whole_number("threads", threads, 1, MOST_THREADS)
        self.optimize = bool(optimize)
        self.seed = whole_number("seed", seed)
        self.memory_limit = None if memory_limit is None else whole_number("memory_limit", memory_limit)
        self.tf32 = bool(tf32)
