"""Times an ONNX file on ONNX Runtime, or a `.pte` file on ExecuTorch, with the options of `rushlight run`."""

import os

# NumPy's idle threads would take cores from the peer's, and importing PyTorch would take seconds.
os.environ.update(OPENBLAS_NUM_THREADS="1", EXECUTORCH_PYBINDINGS_TENSOR_OUTPUT="executorch")

import argparse
import json
import statistics
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Call = Callable[[], Sequence[Any]]


def onnx_runtime(model: Path, inputs: list[np.ndarray], threads: int) -> Call:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"])
    named = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, named)


def executorch(model: Path, inputs: list[np.ndarray], threads: int) -> Call:
    from executorch.extension.pybindings import portable_lib
    from executorch.runtime import Runtime

    portable_lib._unsafe_reset_threadpool(threads)
    method = Runtime.get().load_program(model).load_method("forward")
    return lambda: method.execute(inputs, clone_outputs=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--bench", type=int, required=True)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    load = onnx_runtime if options.model.suffix == ".onnx" else executorch
    call = load(options.model, [np.load(path) for path in options.inputs], options.threads)
    for position, output in enumerate(call()):
        np.save(options.out / f"output{position}.npy", np.asarray(output))
    timeit.timeit(call, number=-(-options.bench // 10))
    print(json.dumps({"median_us": statistics.median(timeit.repeat(call, number=1, repeat=options.bench)) * 1e6}))


if __name__ == "__main__":
    main()
