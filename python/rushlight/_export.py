"""From a PyTorch module to a program."""

import pathlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rushlight import _native, _settings
from rushlight._binding import schemas
from rushlight._errors import Error, ExportError, FileError, OperatorMissingError


def export(
    module: Any, example_inputs: Any, path: _settings.Path | None = None, *, dynamic_shapes: Any = None
) -> bytes:
    """Exports a `torch.nn.Module` as an ExecuTorch program, and returns its bytes. It needs `rushlight[export]`.

    Every operator that Rushlight has is let through, in Core ATen or not. Buffers start with the values that they have.

    Args:
        example_inputs: A tuple of the arguments of `forward`, or its one argument.
        path: Where to write the `.pte` file, if anywhere.
        dynamic_shapes: As for `torch.export.export`. Each dynamic size needs an upper bound.

    Raises:
        OperatorMissingError: Names all the operators that Rushlight lacks. No file is written.
    """
    target = None if path is None else pathlib.Path(_settings.path("path", path))
    program = bytes(to_program(to_edge(module, as_tuple(example_inputs), dynamic_shapes)).buffer)
    if target is not None:
        try:
            target.write_bytes(program)
        except OSError as error:
            raise FileError(f"{target}: {error.strerror}") from error
    return program


def as_tuple(example_inputs: Any) -> tuple[Any, ...]:
    return tuple(example_inputs) if isinstance(example_inputs, tuple | list) else (example_inputs,)


@contextmanager
def exporting() -> Iterator[None]:
    try:
        import executorch.exir  # noqa: F401
    except ImportError as error:
        raise ExportError("exporting needs ExecuTorch: install `rushlight[export]`") from error
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise ExportError(f"the module could not be exported: {error}") from error


def to_edge(module: Any, inputs: tuple[Any, ...], dynamic_shapes: Any) -> Any:
    with exporting():
        import torch
        from executorch import exir

        with torch.no_grad():
            exported = torch.export.export(module, inputs, dynamic_shapes=dynamic_shapes)
        if "quantized_decomposed" in exported.graph_module.code:
            # It declares their `.out` forms.
            import executorch.kernels.quantized  # noqa: F401
        return exir.to_edge(exported, compile_config=exir.EdgeCompileConfig(_check_ir_validity=False))


def to_program(edge: Any) -> Any:
    with exporting():
        from executorch import exir
        from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

        # Lowering stops at some of these, such as those with no `.out` form, and then there is no program to ask.
        strangers = _unknown_operators(edge.exported_program().graph_module)
        # Every name holds the empty pattern.
        config = exir.ExecutorchBackendConfig(passes=[InitializedMutableBufferPass([""])])
        try:
            program = edge.to_executorch(config)
        except RuntimeError:
            if not strangers:
                raise
            missing = strangers
        else:
            missing = set(_native.missing(bytes(program.buffer)))
    if missing:
        raise OperatorMissingError(f"Rushlight lacks {', '.join(sorted(missing))}")
    return program


def operator_of(node: Any) -> str | None:
    """The name, with no overload, of the operator that an FX node calls."""
    schema = getattr(node.target, "_schema", None)
    return None if schema is None else str(schema.name)


def _unknown_operators(root: Any) -> set[str]:
    known = {schema.name.partition(".")[0] for schema in schemas()}
    nodes = (node for module in root.modules() if hasattr(module, "graph") for node in module.graph.nodes)
    # Lowering drops the assertions, which have no results.
    called = {operator_of(node) for node in nodes if node.users}
    return {name for name in called if name is not None and name not in known}
