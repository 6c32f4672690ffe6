"""Gives ExecuTorch's Python runtime the operators that it lacks, and runs a program that needs one.

python beside.py ADAPTER.so PROGRAM_FOLDER
"""

import ctypes
import os
import sys
from pathlib import Path

import numpy as np

# Lets the runtime work without PyTorch installed.
os.environ["EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT"] = "executorch"


def main(adapter: Path, folder: Path) -> None:
    from executorch.runtime import Runtime

    # ExecuTorch's own kernels must be loaded first: they abort the process if their names are taken.
    runtime = Runtime.get()
    ctypes.CDLL(str(adapter.resolve()))

    method = runtime.load_program(folder / "model.pte").load_method("forward")
    for sample in sorted(folder.glob("sample*")):
        outputs = method.execute([np.load(path) for path in sorted(sample.glob("input*.npy"))])
        for index, output in enumerate(outputs):
            np.testing.assert_array_equal(np.asarray(output), np.load(sample / f"output{index}.npy"))
        print(f"{sample}: as expected")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
