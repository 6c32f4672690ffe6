"""The exceptions. The native module raises them by name."""


class Error(Exception):
    """The base of every exception that Rushlight raises."""


class InvalidArgumentError(Error, ValueError):
    """An argument, or the data in it, is not one that the model or the operator takes."""


class DimOrderError(InvalidArgumentError):
    """An operator does not write to an output of this layout."""


class OperatorMissingError(Error, NotImplementedError):
    """An operator, a dtype, a delegate or a weight is missing. The message names them all."""


class FileError(Error, OSError):
    """A file can't be read or written."""


class ProgramError(Error):
    """A program is damaged, or is not of the kind that is needed."""


class LimitError(Error):
    """Memory ran out, or a size is past its limit."""


class DeviceError(Error):
    """The GPU, its driver or a thread pool failed."""


class ExportError(Error):
    """PyTorch or ExecuTorch could not export a module. Their own exception is the cause."""


class InternalError(Error):
    """A bug in Rushlight."""
