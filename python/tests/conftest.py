"""Tests that need PyTorch, ExecuTorch or a GPU are skipped without them."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests/programs/data"

Python = Callable[[str], subprocess.CompletedProcess[str]]


@pytest.fixture
def python() -> Python:
    """Runs source in a new interpreter, from the repository's root."""
    return lambda source: subprocess.run(
        [sys.executable, "-c", source], cwd=ROOT, capture_output=True, text=True, timeout=600
    )
