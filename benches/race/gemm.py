#!/usr/bin/env python3
"""Runs benches/gemm.rs, which times a float32 GEMM on one thread beside a loop of nothing but FMAs."""

import argparse
import subprocess
from pathlib import Path

from support import results

# After the size, in the benchmark's output.
COLUMNS = ["median GFLOPS", "median peak GFLOPS", None, "best GFLOPS", "best peak GFLOPS", None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, metavar="PATH", help="what `cargo bench --bench gemm --no-run` built")
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help="of the square matrices")
    results.add_record_options(parser)
    args = parser.parse_args()
    recorder = results.Recorder(args.record, results.Machine.cpu(), [], args.bin)

    command = [args.bin.absolute()] if args.bin else ["cargo", "bench", "--quiet", "--bench", "gemm", "--"]
    printed = subprocess.check_output([*command, *args.sizes], cwd=results.ROOT, text=True)
    print(printed, end="")
    for line in printed.splitlines()[1:]:
        size, *cells = line.split()
        recorder.add("gemm", size, {name: float(cell) for name, cell in zip(COLUMNS, cells, strict=True) if name})


if __name__ == "__main__":
    main()
