"""The results file, which has one line of JSON for each measured row, and the options that every race shares."""

from __future__ import annotations

import argparse
import dataclasses
import hashlib
import importlib.metadata
import json
import os
import platform
import re
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
RESULTS = ROOT / "benches/results.jsonl"
OURS = "Rushlight"

# A virtual machine often gives only a vendor's brand as the model name. These are by CPUID family and model.
MICROARCHITECTURES = {
    ("25", "1"): "Zen 3",
    ("25", "17"): "Zen 4",
    ("6", "143"): "Sapphire Rapids",
    ("6", "207"): "Emerald Rapids",
}

Options = dict[str, int | str]
Figures = dict[str, float]


@dataclass(frozen=True)
class Machine:
    """`platform` is an instruction set, CUDA or QEMU. A table holds one machine's rows for each platform."""

    platform: str
    hardware: str

    @classmethod
    def of(cls, device: str) -> Machine:
        return cls.gpu() if device == "cuda" else cls.cpu()

    @classmethod
    def gpu(cls) -> Machine:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return cls("CUDA", subprocess.check_output(query, text=True).splitlines()[0].strip())

    @classmethod
    def cpu(cls) -> Machine:
        cpuinfo = Path("/proc/cpuinfo")
        text = cpuinfo.read_text() if cpuinfo.exists() else ""
        fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
        flags = fields.get("flags", "").split()
        name = fields.get("model name", "unknown")
        if name == "unknown":
            name = {"GenuineIntel": "Intel", "AuthenticAMD": "AMD"}.get(fields.get("vendor_id", ""), platform.machine())
        if design := MICROARCHITECTURES.get((fields.get("cpu family", ""), fields.get("model", ""))):
            name += f" ({design})"
        kind = "virtual cores" if "hypervisor" in flags else "cores"
        isa = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else platform.machine()
        if cap := os.environ.get("RUSHLIGHT_MAX_ISA"):
            isa += f", Rushlight capped at {cap}"
        return cls(isa, f"{name}, {os.cpu_count()} {kind}")


@dataclass(frozen=True)
class Row:
    """Times are in microseconds, under the contender's name, unless a figure's name gives another unit."""

    table: str
    platform: str
    options: Options
    name: str
    figures: Figures
    hardware: str
    versions: dict[str, str]
    # The start of the SHA-256 of the binary that was timed, which shows whether rows are of the same build.
    binary: str | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return self.table, self.platform, tuple(sorted(self.options.items())), self.name


def read(path: Path) -> list[Row]:
    return [Row(**json.loads(line)) for line in path.read_text().splitlines()]


def merge(path: Path, new: Iterable[Row]) -> None:
    """Adds or replaces rows. One from new hardware also evicts its table's rows from the old."""
    rows = {row.key: row for row in read(path)} if path.exists() else {}
    for row in new:
        for key, old in list(rows.items()):
            if (old.table, old.platform) == (row.table, row.platform) and old.hardware != row.hardware:
                del rows[key]
        rows[row.key] = row
    ordered = sorted(rows.values(), key=lambda row: row.key[:3])
    path.write_text("".join(json.dumps(dataclasses.asdict(row)) + "\n" for row in ordered))


def versions(packages: Sequence[str]) -> dict[str, str]:
    """Those of `packages` that are installed."""
    found = {}
    for package in packages:
        try:
            found[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
    return found


def add_record_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", action="store_const", const=RESULTS, help="save the rows in benches/results.jsonl")
    parser.add_argument("--record-to", dest="record", type=Path, metavar="FILE", help="or in FILE, to merge later")


def add_binary_option(parser: argparse.ArgumentParser) -> None:
    binary = ROOT / "target/release/rushlight"
    parser.add_argument("--bin", type=Path, default=binary, metavar="PATH", help="default: target/release/rushlight")


def add_race_options(parser: argparse.ArgumentParser) -> None:
    add_binary_option(parser)
    parser.add_argument("--only", default="", metavar="REGEX", help="run only the rows whose names match")
    parser.add_argument("--min-geomean", type=float, default=0, help="fail under this mean speed-up")
    parser.add_argument("--min-each", type=float, default=0, help="fail if any speed-up is under this")
    add_record_options(parser)


class Recorder:
    """Saves each row as soon as it is measured, so that an interrupted race keeps what it has."""

    def __init__(self, path: Path | None, machine: Machine, packages: Sequence[str], binary: Path | None) -> None:
        self.path = path
        self.machine = machine
        self.versions = versions(packages)
        self.binary = hashlib.sha256(binary.read_bytes()).hexdigest()[:8] if path and binary else None

    def add(self, table: str, name: str, figures: Figures, **options: int | str) -> None:
        if self.path is None:
            return
        rounded = {key: value if isinstance(value, int) else float(f"{value:.5g}") for key, value in figures.items()}
        machine = self.machine
        row = Row(table, machine.platform, options, name, rounded, machine.hardware, self.versions, self.binary)
        merge(self.path, [row])


def verdict(args: argparse.Namespace, speedups: Sequence[float], failed: bool) -> int:
    """Prints the mean speed-up, and returns the race's exit status."""
    if not speedups:
        return int(failed)
    mean, worst = statistics.geometric_mean(speedups), min(speedups)
    print(f"speed-up over the fastest peer: geometric mean {mean:.2f}, worst {worst:.2f}")
    return int(failed or mean < args.min_geomean or worst < args.min_each)
