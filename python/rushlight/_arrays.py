"""What differs between array libraries. PyTorch is never imported here: a caller with tensors has done that."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rushlight._errors import InvalidArgumentError, LimitError

_DLPACK_CUDA = (2, 13)


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: Any) -> bool:
    """Whether `value` lends its memory, by DLPack or the buffer protocol."""
    if hasattr(value, "__dlpack__") or isinstance(value, np.generic):
        return True
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def as_numpy(value: Any) -> np.ndarray:
    try:
        array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"a {type(value).__name__} can't be read as an array: {error}") from error
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise InvalidArgumentError(f"expected an array of numbers, but got a {type(value).__name__} of {array.dtype}")
    return array


def exporter(value: Any) -> tuple[Any, bool]:
    """What lends the memory of `value`, or None if that does not hold its values as they are.

    The flag says that its uint16 stands for bfloat16, which NumPy can't lend.
    """
    if is_torch(value):
        if value.layout != sys.modules["torch"].strided or value.is_nested or value.is_quantized or value.is_meta:
            raise InvalidArgumentError("sparse, nested, quantized and meta tensors are not supported")
        if value.is_conj() or value.is_neg():
            return None, False
        return value.detach() if value.requires_grad else value, False
    if not isinstance(value, np.ndarray):
        return (value, False) if hasattr(value, "__dlpack__") else (None, False)
    if as_numpy(value).dtype.name == "bfloat16":
        return exporter(value.view(np.uint16))[0], True
    # Older NumPy's DLPack takes only what is writable. Any other array that could be viewed came as a buffer.
    flags = value.flags
    is_lendable = (
        value.dtype.isnative and flags.aligned and (flags.writeable or value.ndim > 0) and not _has_gaps(value)
    )
    return value if is_lendable else None, False


def _has_gaps(array: np.ndarray) -> bool:
    return not array.transpose(np.argsort(array.strides)).flags.f_contiguous


def contiguous_copy(value: Any) -> Any:
    if is_torch(value):
        return value.detach().clone(memory_format=sys.modules["torch"].contiguous_format)
    if _gpu_of(value) is not None:
        if not hasattr(value, "copy"):
            raise InvalidArgumentError("the array on the GPU must be contiguous")
        return value.copy()
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    array = as_numpy(np.from_dlpack(value) if is_foreign else value)
    return array.astype(array.dtype.newbyteorder("=") if not array.dtype.isnative else array.dtype, order="C")


def _gpu_of(value: Any) -> int | None:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, ordinal = value.__dlpack_device__()
    return int(ordinal) if kind in _DLPACK_CUDA else None


class Numpy:
    """Makes results as NumPy arrays."""

    gpu: int | None = None

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: str) -> Any:
        try:
            return np.empty(shape, dtype if dtype != "bfloat16" else _bfloat16())
        except TypeError:
            raise InvalidArgumentError(f"NumPy has no {dtype} for the result: pass PyTorch tensors") from None
        except (MemoryError, ValueError) as error:
            raise LimitError(str(error)) from error

    @staticmethod
    def array(value: Any) -> Any:
        return as_numpy(value)


def _bfloat16() -> Any:
    try:
        import ml_dtypes
    except ImportError:
        message = "NumPy has no bfloat16 for the result: install ml_dtypes, or pass PyTorch tensors"
        raise InvalidArgumentError(message) from None
    return ml_dtypes.bfloat16


@dataclass
class Torch:
    """Makes results as PyTorch tensors on `device`."""

    device: Any

    @property
    def gpu(self) -> int | None:
        return self.device.index if self.device.type == "cuda" else None

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        torch = sys.modules["torch"]
        try:
            return torch.empty(shape, dtype=getattr(torch, dtype), device=self.device)
        except RuntimeError as error:
            raise LimitError(str(error)) from error

    def array(self, value: Any) -> Any:
        return sys.modules["torch"].tensor(as_numpy(value), device=self.device)


NUMPY = Numpy()


def framework_of(values: Iterable[Any]) -> Numpy | Torch:
    """PyTorch, if the first array among `values` is one of its tensors, and otherwise NumPy."""
    for value in values:
        if isinstance(value, np.ndarray):
            break
        if is_torch(value):
            return Torch(value.device)
    return NUMPY
