#!/usr/bin/env python3
"""Greedy generation for llm.py: a .pte file by ExecuTorch, a .gguf file by llama.cpp."""

from __future__ import annotations

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

CHUNK = 127

# Takes tokens and the position of the first; gives the logits after the last.
Step = Callable[[list[int], int], np.ndarray]


def executorch(path: Path, threads: int) -> Callable[[], Step]:
    import executorch.kernels.quantized  # noqa: F401
    import torch
    from executorch.extension.llm.custom_ops import custom_ops  # noqa: F401
    from executorch.extension.pybindings import portable_lib

    def load() -> Step:
        portable_lib._unsafe_reset_threadpool(threads)
        module = portable_lib._load_for_executorch(str(path))
        return lambda ids, at: module.forward([torch.tensor([ids]), torch.tensor([at])])[0].numpy()

    return load


def llama_cpp(path: Path, threads: int) -> Callable[[], Step]:
    import llama_cpp

    def load() -> Step:
        model = llama_cpp.Llama(str(path), n_ctx=2048, n_threads=threads, n_threads_batch=threads, verbose=False)

        def step(ids: list[int], at: int) -> np.ndarray:
            model.n_tokens = at
            model.eval(ids)
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            return np.ctypeslib.as_array(logits, (model.n_vocab(),))

        return step

    return load


def memory_mib(key: str) -> float:
    found = re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prompt", type=json.loads)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--max-tokens", type=int, default=1)
    parser.add_argument("--rank", type=json.loads, help="feed these tokens, and rank each")
    args = parser.parse_args()

    load = (llama_cpp if args.model.suffix == ".gguf" else executorch)(args.model, args.threads)
    python_mib, step = memory_mib("VmRSS"), load()
    step(args.prompt[:1], 0)  # Both finish loading in their first call.
    started = time.perf_counter()
    for at in range(0, len(args.prompt), CHUNK):
        logits = step(args.prompt[at : at + CHUNK], at).ravel()
    prefilled, tokens, ranks = time.perf_counter(), list[int](), []
    for index in range(len(args.rank) if args.rank else args.max_tokens):
        if tokens:
            logits = step(tokens[-1:], len(args.prompt) + index - 1).ravel()
        tokens.append(args.rank[index] if args.rank else int(logits.argmax()))
        ranks.append(1 + int((logits > logits[tokens[-1]]).sum()))
    times = {"prefill_s": prefilled - started, "decode_s": time.perf_counter() - prefilled}
    peak_mib = memory_mib("VmHWM") - python_mib
    print(json.dumps({"tokens": tokens, "ranks": ranks, "peak_mib": peak_mib, **times}))


if __name__ == "__main__":
    main()
