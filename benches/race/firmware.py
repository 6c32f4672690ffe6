#!/usr/bin/env python3
"""Runs benches/firmware on each folder: it compiles the model, and checks and counts its samples under QEMU."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from check import model_folders
from support import results

CORES = ["m0", "m4", "m33", "m55", "rv32"]


def emulator() -> results.Machine:
    banner = subprocess.check_output(["qemu-system-arm", "--version"], text=True)
    version = banner.split()[3].split(".")
    return results.Machine("QEMU", f"QEMU {version[0]}.{version[1]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", choices=CORES, help="default: the end of the folder's name, as in kws_m55, or m4")
    parser.add_argument("--int8-io", action="store_true", help="quantize inputs and dequantize outputs on the host")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    results.add_record_options(parser)
    args = parser.parse_args()

    failed = False
    for folder in model_folders(args.folders):
        network = folder.resolve().name
        suffix = network.rpartition("_")[2]
        core = args.core or (suffix if suffix in CORES else "m4")
        command = [results.ROOT / "benches/firmware", folder, core]
        if args.int8_io:
            command.append("--int8-io")
            network += ", int8 I/O"
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            failed = True
            continue
        figures = json.loads(done.stdout.splitlines()[-1])
        print(f"{network} on {core}: {figures}", flush=True)
        # The benchmark installs QEMU if it is missing, so its version is known only now.
        results.Recorder(args.record, emulator(), [], None).add("firmware", network, figures, core=core)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
