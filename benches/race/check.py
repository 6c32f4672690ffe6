#!/usr/bin/env python3
"""Runs exported workloads through `rushlight run` and compares the outputs with PyTorch's.

Each DIR is a model folder written by export.py, or a folder of them. Exits 0 only if
at least one check ran and none failed. Needs the standard library and numpy.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

RUST_PANIC_STATUS = 101

# The input files of one call, after "@METHOD" if the call is to another method than the last.
Call = Sequence[str | Path]


class Failure(Exception):
    """A check did not hold; the message says how."""


@dataclass(frozen=True)
class Model:
    """A model folder and its manifest."""

    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> Model:
        return cls(folder, json.loads((folder / "manifest.json").read_text()))

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def inputs(self, sample: str) -> list[Path]:
        return numbered(self.folder / sample, "input")

    def arguments(self, calls: Sequence[Call], out: Path, method: str, program: str = "model.pte") -> list[str | Path]:
        """The command line, after the binary, that makes `calls` on one loaded method."""
        arguments: list[str | Path] = ["run", self.folder / program, *calls[0], "--out", out]
        if method != "forward":
            arguments += ["--method", method]
        if "data" in self.manifest:
            arguments += ["--data", self.folder / self.manifest["data"]]
        for call in calls[1:]:
            arguments += ["--then", *call]
        return arguments

    def compare(self, sample: str, out: Path, program: str = "model.pte") -> float:
        """Checks the outputs in `out`; returns the largest share of the tolerance used."""
        expected, actual = numbered(self.folder / sample, "output"), numbered(out, "output")
        if not expected:
            raise Failure(f"{sample} holds no expected output")
        if len(actual) != len(expected):
            raise Failure(f"{sample}: {len(actual)} outputs written, expected {len(expected)}")
        rtol, atol = self.manifest["rtol"], self.manifest["atol"]
        if program.endswith(".onnx"):
            # ONNX Runtime quantises in its own way.
            atol = self.manifest.get("onnx_atol", atol)
        return max(
            compare_arrays(f"{sample}/{want.stem}", read(got), read(want), rtol, atol)
            for got, want in zip(actual, expected, strict=False)
        )


def numbered(folder: Path, stem: str) -> list[Path]:
    """STEM0.npy, STEM1.npy, ... up to the first that is missing."""
    paths = (folder / f"{stem}{i}.npy" for i in itertools.count())
    return list(itertools.takewhile(Path.exists, paths))


def call_folder(out: Path, call: int) -> Path:
    return out / f"call{call}" if call else out


def read(path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError) as error:
        raise Failure(f"{path.name} is unreadable: {error}") from error


def compare_arrays(label: str, got: np.ndarray, want: np.ndarray, rtol: float, atol: float) -> float:
    """Floats must be within atol + rtol * |want|; everything else must be equal."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        found, expected = (f"{array.dtype}{list(array.shape)}" for array in (got, want))
        raise Failure(f"{label} is {found}, expected {expected}")
    if want.dtype.kind == "f":
        got, want = got.astype(np.float64), want.astype(np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.where(got == want, 0.0, np.abs(got - want) / (atol + rtol * np.abs(want)))
        share = np.where(np.isnan(share), np.inf, share)
    else:
        share = np.where(got == want, 0.0, np.inf)
    if wrong := np.count_nonzero(share > 1):
        worst = tuple(int(i) for i in np.unravel_index(share.argmax(), share.shape))
        raise Failure(
            f"{label}: {wrong} of {want.size} elements differ; "
            f"at {list(worst)} got {got[worst]:.7g}, expected {want[worst]:.7g}"
        )
    return float(share.max(initial=0.0))


def launch(command: Sequence[str | Path], timeout: float) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"not finished after {timeout:g} s") from error
    except OSError as error:
        raise Failure(f"cannot start: {error}") from error


def describe(result: subprocess.CompletedProcess[str]) -> str:
    # A Python traceback ends with its message; a Rust error or panic starts with it.
    lines = result.stderr.strip().splitlines()
    telling = lines[-1:] if "Traceback" in result.stderr else lines[:3]
    return f"exit status {result.returncode}: {' | '.join(telling)[:400]}"


def model_folders(paths: Sequence[Path]) -> list[Path]:
    """Expands folders of models. Any other path is kept, so that it is reported, not skipped."""
    folders = []
    for path in paths:
        folders += sorted(manifest.parent for manifest in path.glob("*/manifest.json")) or [path]
    return folders


@dataclass(frozen=True)
class Checker:
    """The checks. Each works in the empty folder `scratch` and returns a remark or fails."""

    binary: Path
    options: Sequence[str]
    timeout: float
    program: str

    def attempt(
        self, model: Model, calls: Sequence[Call], out: Path, method: str = "forward"
    ) -> subprocess.CompletedProcess[str]:
        arguments = model.arguments(calls, out, method, self.program)
        return launch([self.binary, *arguments, *self.options], self.timeout)

    def samples(self, model: Model, names: Sequence[str], scratch: Path) -> str:
        methods = [model.manifest["samples"][name] for name in names]
        calls: list[Call] = [
            model.inputs(name) if method == last else [f"@{method}", *model.inputs(name)]
            for name, method, last in zip(names, methods, [methods[0], *methods], strict=False)
        ]
        result = self.attempt(model, calls, scratch, methods[0])
        if result.returncode != 0:
            raise Failure(describe(result))
        used = max(model.compare(name, call_folder(scratch, i)) for i, name in enumerate(names))
        return f"{used:.0%} of the tolerance" if used else "exact"

    def refusal(self, model: Model, scratch: Path) -> str:
        reason = model.manifest["must_refuse"]
        result = self.attempt(model, [model.inputs("sample0")], scratch)
        if result.returncode == 0 or numbered(scratch, "output"):
            raise Failure("ran a program that it must refuse")
        if result.returncode < 0 or result.returncode == RUST_PANIC_STATUS:
            raise Failure(f"crashed instead of refusing; {describe(result)}")
        if reason not in result.stderr:
            raise Failure(f"the refusal does not name {reason}; {describe(result)}")
        return f"names {reason}"

    def accuracy(self, model: Model, scratch: Path) -> str:
        test_set = model.manifest["test_set"]
        images, labels = (read(model.folder / test_set[key]) for key in ("images", "labels"))
        calls = [[scratch / f"{i}.npy"] for i in range(len(images))]
        for (path,), image in zip(calls, images, strict=False):
            np.save(path, image[None])
        result = self.attempt(model, calls, scratch)
        if result.returncode != 0:
            raise Failure(describe(result))
        guesses = [read(call_folder(scratch, i) / "output0.npy").argmax() for i in range(len(calls))]
        correct = np.count_nonzero(labels == guesses)
        remark = f"{correct} of {len(labels)} correct, PyTorch {test_set['correct']}"
        # One image may tip over where two int8 logits are a single step apart.
        if correct < test_set["correct"] - 1:
            raise Failure(remark)
        return remark

    def checks(self, model: Model) -> Iterator[tuple[str, Callable[[Path], str]]]:
        names = list(model.manifest["samples"])
        if "must_refuse" in model.manifest:
            yield "refusal", functools.partial(self.refusal, model)
        elif model.manifest.get("stateful"):
            yield f"{len(names)} consecutive calls", functools.partial(self.samples, model, names)
        else:
            for name in names:
                yield name, functools.partial(self.samples, model, [name])
        if "test_set" in model.manifest:
            yield "accuracy", functools.partial(self.accuracy, model)

    def outcomes(self, folder: Path) -> Iterator[tuple[bool, str]]:
        try:
            model = Model.load(folder)
        except (OSError, ValueError) as error:
            yield False, f"{folder}: not a model folder: {error}"
            return
        for label, check in self.checks(model):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    passed, remark = True, check(Path(scratch))
                except Failure as failure:
                    passed, remark = False, str(failure)
            yield passed, f"{model.name} {label}: {remark}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, metavar="PATH")
    parser.add_argument("--device", choices=["cpu", "cuda"])
    parser.add_argument("--no-optimize", action="store_true", help="passed on to the binary")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="per run")
    parser.add_argument("--program", default="model.pte", help="or xnnpack.pte, where there is one")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    args = parser.parse_args()

    options = ["--device", args.device] if args.device else []
    options += ["--no-optimize"] if args.no_optimize else []
    checker = Checker(args.bin.absolute(), options, args.timeout, args.program)
    verdicts = []
    for folder in model_folders(args.folders):
        if (folder / "model.pte").exists() and not (folder / args.program).exists():
            continue
        for passed, line in checker.outcomes(folder):
            print("ok  " if passed else "FAIL", line, flush=True)
            verdicts.append(passed)
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
