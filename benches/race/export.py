#!/usr/bin/env python3
"""Exports networks as ExecuTorch programs, with PyTorch's outputs beside them.

Each becomes DIR/NAME/, with model.pte, manifest.json, sampleN/inputK.npy and sampleN/outputK.npy.
Those that are raced on a CPU also get the peers' files, xnnpack.pte and model.onnx.
"""

import sys

from programs import big, common, compact, language, networks, quantized, tiny

GROUPS = {
    "big": big.BUILDERS,
    "varied": networks.BUILDERS,
    "int8": quantized.BUILDERS,
    "smollm2": language.BIG,
    "tiny": tiny.BUILDERS,
    "float32": compact.FLOAT32,
    "float16": compact.FLOAT16,
}

if __name__ == "__main__":
    sys.exit(common.main(__doc__, GROUPS))
