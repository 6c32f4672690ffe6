#!/usr/bin/env python3
"""Race whole models, as `export.py` writes them, against ExecuTorch's XNNPACK delegate and ONNX Runtime.

The contenders take turns, each in a fresh process, and a time counts only if the outputs agree with PyTorch's.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PEER = [sys.executable, str(Path(__file__).with_name("model_peers.py"))]


def numbered(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}{position}.npy" for position in range(len(list(folder.glob(f"{stem}*.npy"))))]


def median_ms(command: list[str], sample: Path, threads: int, repetitions: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        options = ["--out", out, "--threads", str(threads), "--bench", str(repetitions), "--json"]
        inputs = map(str, numbered(sample, "input"))
        report = subprocess.run([*command, *inputs, *options], check=True, capture_output=True).stdout
        for expected in numbered(sample, "output"):
            np.testing.assert_allclose(np.load(Path(out, expected.name)), np.load(expected), rtol=1e-3, atol=1e-3)
    return json.loads(report)["median_us"] / 1000


def race(folder: Path, options: argparse.Namespace) -> dict[str, float]:
    """The time of each contender that gives the right outputs. Rushlight must."""
    commands = {
        "Rushlight": [options.bin, "run", str(folder / "model.pte")],
        "XNNPACK": [*PEER, str(folder / "xnnpack.pte")],
        "ONNX Runtime": [*PEER, str(folder / "model.onnx")],
    }
    sample, times = folder / "sample0", {name: list[float]() for name in commands}
    first = median_ms(commands["Rushlight"], sample, options.threads, 1)
    repetitions = max(3, round(options.seconds * 1000 / first))
    for _ in range(options.rounds):
        for name, command in list(commands.items()):
            try:
                times[name].append(median_ms(command, sample, options.threads, repetitions))
            except (subprocess.CalledProcessError, AssertionError) as error:
                if name == "Rushlight":
                    raise
                print(f"{folder.name}: {name} is left out: {error}", file=sys.stderr)
                del commands[name]
    return {name: statistics.median(times[name]) for name in commands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the rushlight binary")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="about how long each turn is timed for")
    parser.add_argument("folders", nargs="+", type=Path, help="one for each network")
    options = parser.parse_args()

    columns, speedups = ["XNNPACK", "ONNX Runtime", "Rushlight"], []
    print(f"| Milliseconds | {' | '.join(columns)} | Speed-up |\n|---|--:|--:|--:|--:|")
    for folder in options.folders:
        times = race(folder, options)
        cells = [f"{times[name]:.2f}" if name in times else "-" for name in columns]
        ours = times.pop("Rushlight")
        speedups += [min(times.values()) / ours] if times else []
        print(f"| `{folder.name}` | {' | '.join(cells)} | {f'{speedups[-1]:.2f}' if times else '-'} |", flush=True)
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(f"speed-up over the fastest peer: geometric mean {mean:.2f}, worst {min(speedups):.2f}")


if __name__ == "__main__":
    main()
