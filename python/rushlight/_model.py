"""Programs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

from rushlight import _native
from rushlight._arrays import framework_of
from rushlight._errors import InvalidArgumentError
from rushlight._profile import Profile
from rushlight._settings import Settings, Source, whole_number


@dataclass(frozen=True, repr=False)
class Port:
    """A method's input or output. Only a tensor has a `dtype` and a `shape`, which is a bound if `is_dynamic`."""

    description: str
    dtype: str | None
    shape: tuple[int, ...] | None
    is_dynamic: bool

    def __repr__(self) -> str:
        return self.description


@dataclass(frozen=True, repr=False)
class Method:
    """What one of a program's methods takes and gives, and how many instructions the file has for it."""

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    instructions: int

    @property
    def is_constant(self) -> bool:
        """Whether it only returns stored values, as those that hold metadata do."""
        return not self.inputs and self.instructions == 0

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.inputs))}) -> ({', '.join(map(repr, self.outputs))})"


def _ports(rows: Iterable[tuple[str, str | None, list[int] | None, bool]]) -> tuple[Port, ...]:
    return tuple(
        Port(text, dtype, None if shape is None else tuple(shape), bound) for text, dtype, shape, bound in rows
    )


class Model:
    """An ExecuTorch program, ready to run. Threads may share it, and then take turns.

    Args:
        program: The path or the bytes of a `.pte` file.
        data: The paths or the bytes of its `.ptd` files, if its weights are external.
        device: "cpu", "cuda" or like "cuda:1".
        threads: How many threads share a kernel. By default there is one for each core, in a pool that models share.
        optimize: Whether to fuse operators and pack weights while loading.
        seed: Starts the random operators' sequence.
        memory_limit: The most bytes of host memory that the model may allocate. The default is 64 GiB.
        tf32: On a GPU, lets float32 GEMMs and convolutions round their operands to TF32.
    """

    def __init__(
        self,
        program: Source,
        *,
        data: Source | Iterable[Source] = (),
        device: Any = "cpu",
        threads: int | None = None,
        optimize: bool = True,
        seed: int = 0,
        memory_limit: int | None = None,
        tf32: bool = False,
    ) -> None:
        settings = Settings(program, data, device, threads, optimize, seed, memory_limit, tf32)
        self._native = _native.Model(settings)
        self._origin = repr(settings.program) if isinstance(settings.program, str) else f"{len(settings.program)} bytes"
        self._gpu = settings.gpu

    def __call__(self, *inputs: Any) -> Any:
        """Runs `forward`. See `run`."""
        return self._native.run("forward", inputs, framework_of(inputs).empty)

    def run(self, method: str, *inputs: Any) -> Any:
        """Runs a method, and returns its one output or else a tuple of them.

        If the first array among the inputs is a PyTorch tensor, the results are tensors on its device. Otherwise they
        are NumPy arrays. They are the caller's to keep.
        """
        return self._native.run(_name(method), inputs, framework_of(inputs).empty)

    def reset(self) -> None:
        """Puts every method's mutable state, such as a cache, back as it was after loading."""
        self._native.reset()

    def profile(self, *inputs: Any, method: str = "forward", runs: int = 10) -> Profile:
        """Runs a method `runs` times, and gives each kernel's mean time. Mutable state changes as in any run."""
        runs = whole_number("runs", runs, 1)
        steps = (step[:4] for _ in range(runs) for step in self._native.observe(_name(method), inputs, None))
        return Profile.of(steps, runs)

    @property
    def device(self) -> str:
        """Where it runs: "cpu" or like "cuda:0"."""
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    @cached_property
    def methods(self) -> Mapping[str, Method]:
        """Every method, by name."""
        rows = self._native.methods()
        return MappingProxyType({name: Method(name, _ports(ins), _ports(outs), size) for name, ins, outs, size in rows})

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs of `forward`."""
        return self._forward().inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs of `forward`."""
        return self._forward().outputs

    @property
    def metadata(self) -> dict[str, Any]:
        """What each constant method returns. Exporters keep facts such as `get_max_seq_len` there."""
        return {name: self.run(name) for name, method in self.methods.items() if method.is_constant}

    @property
    def optimizer_error(self) -> str | None:
        """Why the program could not be optimised, if it could not. It then runs as the file has it."""
        return self._native.optimizer_error()

    def _forward(self) -> Method:
        if "forward" not in self.methods:
            raise InvalidArgumentError(f"`forward` is not among {', '.join(self.methods)}")
        return self.methods["forward"]

    def __repr__(self) -> str:
        methods = "; ".join(repr(method) for method in self.methods.values() if not method.is_constant)
        return f"<rushlight.Model {self._origin} on {self.device}: {methods}>"


def _name(method: object) -> str:
    if not isinstance(method, str):
        raise InvalidArgumentError(f"a method's name must come first, but got a {type(method).__name__}")
    return method
