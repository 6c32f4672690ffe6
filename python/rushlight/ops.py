"""Every operator, by its name in PyTorch's schemas: `ops.mode(votes, dim=1)`. Each is a `rushlight.Operator`."""

from rushlight import _binding, _errors, _operator


class _NoSuchOperator(_errors.OperatorMissingError, AttributeError):
    """`hasattr` needs an `AttributeError`."""


def __getattr__(name: str) -> _operator.Operator:
    if name.startswith("__"):
        raise AttributeError(name)
    try:
        operator = _operator.Operator(name)
    except _errors.OperatorMissingError as error:
        raise _NoSuchOperator(*error.args) from None
    # So this module must use no builtin that is also an operator, such as `any` or `sum`.
    globals()[name] = operator
    return operator


def __dir__() -> list[str]:
    return sorted({_operator.stem(schema.name) for schema in _binding.schemas()})
