"""Loading, running and describing programs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import rushlight
from conftest import PROGRAMS, ROOT

DIGITS = ROOT / "examples/digits/model.pte"
IMAGE = np.load(ROOT / "examples/digits/image.npy")


def load(name: str, **settings: Any) -> rushlight.Model:
    return rushlight.Model(PROGRAMS / name / "model.pte", data=list((PROGRAMS / name).glob("*.ptd")), **settings)


def arrays(folder: Path, kind: str) -> list[np.ndarray]:
    return [np.load(path) for path in sorted(folder.glob(f"{kind}*.npy"))]


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(
    "name",
    ["kv_cache", "multi_method", "external_weights", "half", "dynamic_unplanned", "masked_points", "nonzero_layout"],
)
def test_programs_give_pytorchs_results(name: str, optimize: bool) -> None:
    model, manifest = load(name, optimize=optimize), json.loads((PROGRAMS / name / "manifest.json").read_text())
    for sample, method in manifest["samples"].items():
        results = model.run(method, *arrays(PROGRAMS / name / sample, "input"))
        wanted = arrays(PROGRAMS / name / sample, "output")
        for got, want in zip(results if isinstance(results, tuple) else [results], wanted, strict=True):
            np.testing.assert_allclose(got, want, manifest["rtol"], manifest["atol"], strict=True)


def test_a_program_and_its_data_may_be_bytes() -> None:
    folder = PROGRAMS / "external_weights"
    [given] = arrays(folder / "sample0", "input")
    model = rushlight.Model((folder / "model.pte").read_bytes(), data=bytearray((folder / "weights.ptd").read_bytes()))
    np.testing.assert_array_equal(model(given), load("external_weights", threads=3)(given))


def test_a_result_outlasts_the_next_call_and_the_model() -> None:
    model = rushlight.Model(DIGITS)
    scores = model(IMAGE)
    kept = scores.copy()
    assert not np.array_equal(model(IMAGE * 0), kept)
    del model
    np.testing.assert_array_equal(scores, kept)
    assert scores.argmax() == 7 and scores.flags.writeable


def test_reset_restores_the_state() -> None:
    model, token = load("kv_cache"), np.linspace(-1, 1, 16, dtype=np.float32)[None]
    first = model(token)
    assert not np.array_equal(model(2 * token), first)
    model.reset()
    np.testing.assert_array_equal(model(token), first)


def test_any_layout_of_an_input_is_read_rightly() -> None:
    model = rushlight.Model(DIGITS)
    read_only = IMAGE.copy()
    read_only.flags.writeable = False
    forms = {
        "read-only": read_only,
        "transposed": np.asfortranarray(IMAGE),
        "with gaps": np.repeat(IMAGE, 2, axis=3)[..., ::2],
        "reversed": IMAGE[..., ::-1].copy()[..., ::-1],
        "big-endian": IMAGE.astype(">f4"),
        "misaligned": np.frombuffer(b"\0" + IMAGE.tobytes(), np.float32, offset=1).reshape(IMAGE.shape),
        "a buffer": memoryview(IMAGE.tobytes()).cast("f", IMAGE.shape),
    }
    for name, form in forms.items():
        np.testing.assert_allclose(model(form), model(IMAGE), atol=1e-5, err_msg=name)


def test_any_dlpack_producer_is_an_input() -> None:
    class Foreign:
        __dlpack__, __dlpack_device__ = IMAGE.__dlpack__, IMAGE.__dlpack_device__

    assert rushlight.Model(DIGITS)(Foreign()).argmax() == 7


def test_a_model_describes_itself() -> None:
    model = load("multi_method")
    assert list(model.methods) == ["decode", "encode", "code_size"]
    assert model.metadata == {"code_size": 4}
    assert repr(model).endswith(
        "on cpu: decode(float32[1, 4]) -> (float32[1, 16]); encode(float32[1, 16]) -> (float32[1, 4])>"
    )
    [points] = load("masked_points").outputs
    assert (points.dtype, points.shape, points.is_dynamic) == ("float32", (64, 3), True)
    assert model.optimizer_error is None


def test_a_profile_counts_each_kernel() -> None:
    model = rushlight.Model(DIGITS, optimize=False)
    profile = model.profile(IMAGE, runs=3)
    assert {cost.name: cost.calls for cost in profile.operators}["aten::convolution.out"] == 2
    assert profile.seconds == pytest.approx(sum(node.seconds for node in profile.nodes)) and profile.seconds > 0
    assert "float32[1, 1, 8, 8]" in profile.nodes[0].name and "aten::convolution.out" in repr(profile)


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda: rushlight.Model("absent.pte"), OSError, "absent.pte"),
        (lambda: rushlight.Model(b"not a program at all"), rushlight.ProgramError, ""),
        (lambda: rushlight.Model(DIGITS.read_bytes()[:5000]), rushlight.ProgramError, ""),
        (lambda: rushlight.Model(DIGITS, threads=0), ValueError, "`threads` is 0"),
        (lambda: rushlight.Model(DIGITS, device="tpu"), ValueError, "`device` is 'tpu'"),
        (lambda: rushlight.Model(DIGITS, device="cuda:999"), rushlight.DeviceError, ""),
        (lambda: rushlight.Model(DIGITS, memory_limit=100), rushlight.LimitError, "limit"),
        (lambda: load("other_delegate"), rushlight.OperatorMissingError, "delegate"),
        (lambda: load("multi_method")(IMAGE), ValueError, "`forward` is not among decode, encode"),
        (lambda: rushlight.Model(DIGITS)(), ValueError, "takes 1 inputs"),
        (lambda: rushlight.Model(DIGITS)(IMAGE.astype(np.float64)), ValueError, "is float64, but must be float32"),
        (lambda: rushlight.Model(DIGITS)(IMAGE.astype(np.uint64)), ValueError, "dtype"),
        (lambda: rushlight.Model(DIGITS)(object()), ValueError, "expected an array"),
        (lambda: rushlight.Model(DIGITS)(2**70), ValueError, "64 bits"),
        (lambda: rushlight.Model(DIGITS)(np.zeros((1,) * 17)), ValueError, "16"),
        (lambda: load("lookup")(np.array([0, 9, 1]), np.zeros((5, 3), np.float32)), ValueError, "out of range"),
    ],
)
def test_errors_share_a_base_class(action: Any, kind: type[Exception], message: str) -> None:
    with pytest.raises(rushlight.Error) as caught:
        action()
    assert isinstance(caught.value, kind) and message in str(caught.value)
