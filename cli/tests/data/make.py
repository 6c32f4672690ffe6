"""Writes the files that the command line's tests read, with NumPy and safetensors themselves."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).parent


def main() -> None:
    plain = np.array([[1, 0, 2], [0, -3, 0]], dtype=np.float32)
    arrays = {
        "plain": plain,
        "fortran": np.asfortranarray(plain),
        "big_endian": plain.astype(">f4"),
        "big_endian_complex": (plain * 1j).astype(">c8"),
        "float16": plain.astype(np.float16),
        "bool": plain != 0,
        "zero_dim": np.array(7, dtype=np.int16),
        "empty": np.zeros((2, 0), dtype=np.float64),
        "uint32": np.zeros(2, dtype=np.uint32),
    }
    for name, array in arrays.items():
        np.save(HERE / f"{name}.npy", array)
    with (HERE / "version2.npy").open("wb") as file:
        np.lib.format.write_array(file, plain, version=(2, 0))
    np.savez(HERE / "one.npz", x=plain)
    np.savez_compressed(HERE / "two.npz", x=plain, y=-plain)
    save_file({"layer.x": plain, "y": -plain}, HERE / "two.safetensors")


if __name__ == "__main__":
    main()
