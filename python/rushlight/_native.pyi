from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, final

from rushlight._settings import Settings

__all__ = [
    "VERSION",
    "Generator",
    "Model",
    "call",
    "call_into",
    "command",
    "finish_calls",
    "forget_calls",
    "missing",
    "schemas",
]

_Empty: TypeAlias = Callable[[tuple[int, ...], str], Any]
_Port: TypeAlias = tuple[str, str | None, list[int] | None, bool]

VERSION: str

@final
class Model:
    def __new__(cls, settings: Settings) -> Self: ...
    def run(self, method: str, inputs: tuple[Any, ...], empty: _Empty) -> Any: ...
    def observe(
        self, method: str, inputs: tuple[Any, ...], empty: _Empty | None
    ) -> list[tuple[int, str, str, float, list[Any]]]: ...
    def reset(self) -> None: ...
    def methods(self) -> list[tuple[str, list[_Port], list[_Port], int]]: ...
    def optimizer_error(self) -> str | None: ...

@final
class Generator:
    def __new__(cls, settings: Settings, tokenizer: str) -> Self: ...
    @property
    def context_window(self) -> int: ...
    def start(
        self,
        prompt: str,
        is_chat: bool,
        max_tokens: int | None,
        temperature: float | None,
        top_p: float | None,
        seed: int,
        ignore_eos: bool,
    ) -> int: ...
    def advance(self, text: int) -> str | None: ...
    def new_conversation(self, system_prompt: str | None) -> None: ...

def schemas() -> list[tuple[str, str, list[tuple[str, str, str, bool, bool]]]]: ...
def call(
    name: str, arguments: Sequence[Any], gpu: int | None, seed: int, empty: _Empty, dtype: str | None
) -> list[Any]: ...
def call_into(name: str, arguments: Sequence[Any], gpu: int | None, seed: int) -> None: ...
def missing(program: bytes) -> list[str]: ...
def command(arguments: Sequence[str]) -> int: ...
def finish_calls() -> None: ...
def forget_calls() -> None: ...
