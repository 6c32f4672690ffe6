"""Threads, memory, forking and exiting, and the command."""

import json
import re
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rushlight
from conftest import PROGRAMS, ROOT, Python

PRELUDE = """
import numpy as np, os, rushlight, threading, time
model = rushlight.Model("tests/programs/data/chain/model.pte", threads=2)
pair = np.ones(2, np.float32)
"""


def test_eight_threads_that_share_a_model_get_their_own_answers() -> None:
    model = rushlight.Model(PROGRAMS / "multi_method/model.pte")
    rng = np.random.default_rng(0)
    calls = [(name, rng.random((1, size), np.float32)) for name, size in [("encode", 16), ("decode", 4)] * 4]
    wanted = [model.run(*call) for call in calls]

    def is_always_right(thread: int) -> bool:
        return all(np.array_equal(model.run(*calls[thread]), wanted[thread]) for _ in range(300))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_always_right, range(8)))


def test_other_threads_run_during_a_call() -> None:
    model = rushlight.Model(PROGRAMS / "kws/model.pte", threads=1)
    features, calls, stop = np.zeros(model.inputs[0].shape or (), np.float32), [0], threading.Event()

    def work() -> None:
        while not stop.is_set() and calls[0] < 1000:
            model(features)
            calls[0] += 1

    # With no forced switches, this thread gets the GIL back only if a call releases it.
    interval, worker = sys.getswitchinterval(), threading.Thread(target=work)
    sys.setswitchinterval(1000)
    worker.start()
    stop.set()
    worker.join()
    sys.setswitchinterval(interval)
    assert calls[0] < 1000


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hundred_thousand_calls_leak_nothing(python: Python) -> None:
    source = """
def resident_after(calls):
    for call in range(calls):
        model(pair.copy(), pair)
        if call % 10 == 0:
            rushlight.ops.add(np.array(1.0), pair[::-1])
            try:
                model(pair.copy())
            except rushlight.Error:
                pass
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
before = resident_after(3000)
print(resident_after(100_000) - before)
"""
    done = python(PRELUDE + source)
    assert done.returncode == 0 and int(done.stdout) < 200_000, done.stderr


def test_exiting_with_calls_under_way_is_clean(python: Python) -> None:
    source = """
def forever():
    while True:
        model(pair, pair[::-1])
        rushlight.ops.neg(pair)
for _ in range(4):
    threading.Thread(target=forever, daemon=True).start()
time.sleep(0.1)
"""
    for _ in range(5):
        done = python(PRELUDE + source)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
def test_a_forked_process_runs_and_drops_a_model(python: Python) -> None:
    source = """
want = model(pair, pair)
if os.fork() == 0:
    import signal; signal.alarm(20)
    assert (model(pair, pair) == want).all() and rushlight.ops.sum(np.ones(1 << 20)) == 1 << 20
    del model
else:
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    done = python(PRELUDE + source)
    assert done.returncode == 0, done.stderr


def test_the_readmes_example_runs_with_numpy_alone(python: Python) -> None:
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    done = python(f"{example}\nimport sys\nassert 'torch' not in sys.modules")
    assert done.returncode == 0 and done.stdout.startswith("7"), done.stderr


def test_the_command_is_installed() -> None:
    command = Path(sysconfig.get_path("scripts"), "rushlight")
    done = subprocess.run([command, "inspect", "examples/digits/model.pte", "--json"], cwd=ROOT, capture_output=True)
    assert json.loads(done.stdout)["methods"][0]["name"] == "forward"
    failed = subprocess.run([command, "inspect", "absent.pte"], capture_output=True)
    assert failed.returncode == 1 and failed.stderr.startswith(b"rushlight: absent.pte")
