"""Runs ExecuTorch programs and PyTorch's operators on NumPy arrays and PyTorch tensors.

>>> model = rushlight.Model("model.pte")
>>> scores = model(image)
>>> values, indices = rushlight.ops.mode(votes, dim=1)
"""

import atexit
import os

from rushlight import _native, ops
from rushlight._compare import Comparison, Difference, compare
from rushlight._errors import (
    DeviceError,
    DimOrderError,
    Error,
    ExportError,
    FileError,
    InternalError,
    InvalidArgumentError,
    LimitError,
    OperatorMissingError,
    ProgramError,
)
from rushlight._export import export
from rushlight._model import Method, Model, Port
from rushlight._operator import Operator
from rushlight._profile import Cost, Profile
from rushlight._text import TextGenerator

__all__ = [
    "Comparison",
    "Cost",
    "DeviceError",
    "Difference",
    "DimOrderError",
    "Error",
    "ExportError",
    "FileError",
    "InternalError",
    "InvalidArgumentError",
    "LimitError",
    "Method",
    "Model",
    "Operator",
    "OperatorMissingError",
    "Port",
    "Profile",
    "ProgramError",
    "TextGenerator",
    "compare",
    "export",
    "ops",
]
__version__ = _native.VERSION

atexit.register(_native.finish_calls)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forget_calls)
