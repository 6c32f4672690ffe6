"""Operators by name."""

import tracemalloc
from typing import Any

import numpy as np
import pytest
import rushlight
from numpy.testing import assert_array_equal
from rushlight import ops

VOTES = np.array([[1, 2, 2], [3, 3, 1]])
GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def test_results_come_in_the_schemas_order() -> None:
    values, indices = ops.mode(VOTES, dim=1)
    assert (values.tolist(), indices.tolist()) == ([2, 3], [2, 1])
    assert [part.shape for part in ops.split_with_sizes_copy(GRID, [1, 3], 2)] == [(2, 3, 1), (2, 3, 3)]
    assert ops.sym_numel(GRID) == 24


def test_the_arguments_choose_the_overload() -> None:
    assert_array_equal(ops.add(GRID, 2), GRID + 2, strict=True)
    assert_array_equal(ops.add(GRID, GRID[0], alpha=3), GRID + 3 * GRID[0], strict=True)
    assert_array_equal(ops.where(GRID > 5, GRID, 0.0), np.where(GRID > 5, GRID, 0), strict=True)
    assert_array_equal(ops.max(GRID), np.array(23, np.float32), strict=True)
    assert_array_equal(ops.max(GRID, 1)[0], GRID.max(1))
    assert_array_equal(ops.repeat_interleave(VOTES, 2, dim=0), VOTES.repeat(2, 0))
    assert_array_equal(ops.repeat_interleave(VOTES[0]), [0, 1, 1, 2, 2])
    assert_array_equal(ops.index(GRID, [None, np.array([2, 0])]), GRID[:, [2, 0]])
    assert_array_equal(rushlight.Operator("aten::sum.IntList_out")(GRID, 1, dtype=np.float64), GRID.sum(1))
    assert_array_equal(ops.arange(3, dtype="int8"), np.arange(3, dtype=np.int8), strict=True)


def test_a_size_may_depend_on_the_data() -> None:
    for data in (GRID % 5 == 0, GRID < 0):
        assert_array_equal(ops.nonzero(data), np.argwhere(data), strict=True)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_every_dtype_and_layout_crosses(dtype: str) -> None:
    grid = GRID.astype(dtype)
    constant = np.broadcast_to(grid[1, 1, 1], ())
    for form in (
        grid,
        grid.T,
        grid[:, ::2],
        grid[::-1],
        grid[:0],
        grid[1, 1, 1],
        constant,
        np.broadcast_to(grid, (2, 2, 3, 4)),
    ):
        assert_array_equal(ops.clone(form), np.asarray(form), strict=True)


def test_bfloat16_crosses() -> None:
    grid = GRID.astype(pytest.importorskip("ml_dtypes").bfloat16)
    for form in (grid, grid.T, grid[:, ::2], grid[1, 1, 1, ...]):
        assert_array_equal(ops.neg(form), -form, strict=True)


def test_a_layout_that_an_operator_refuses_is_copied() -> None:
    assert_array_equal(ops.repeat(GRID.T, [1, 2, 1]), np.tile(GRID.T, (1, 2, 1)))


def test_a_dense_input_is_not_copied() -> None:
    large = np.ones((1024, 1024), np.float32)
    large.flags.writeable = False
    ops.sum(GRID)
    tracemalloc.start()
    totals = [ops.sum(large), ops.sum(large.T)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert totals == [large.size] * 2 and peak < large.nbytes / 8


def test_out_is_written_in_place() -> None:
    out = (np.zeros(2, np.int64), np.zeros(2, np.int64))
    assert ops.mode(VOTES, 1, out=out) is out
    assert [each.tolist() for each in out] == [[2, 3], [2, 1]]
    transposed = np.zeros((4, 3, 2), np.float32).T
    assert_array_equal(ops.neg(GRID, out=transposed), -GRID)
    target = np.zeros(4, np.float32)
    ops.index_put_(target, [np.array([3, 1])], np.array([5, 6], np.float32))
    assert target.tolist() == [0, 6, 0, 5]


def test_out_may_overlap_an_input() -> None:
    line = np.arange(1000.0)
    ops.flip(line, [0], out=line)
    assert_array_equal(line, np.arange(1000.0)[::-1])


def test_a_seed_repeats_a_draw() -> None:
    assert_array_equal(ops.rand([100], seed=5), ops.rand([100], seed=5))
    assert not np.array_equal(ops.rand([100]), ops.rand([100]))


def test_operators_are_listed() -> None:
    assert {"mode", "sort", "_fft_c2r"} <= set(dir(ops)) and not hasattr(ops, "nothing")
    assert ops.mode.schemas[0].startswith("aten::mode.values(Tensor self")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ops.nonzeros, "did you mean nonzero"),
        (lambda: ops.mode(VOTES, dims=1), "has no argument `dims`"),
        (lambda: ops.mode(VOTES, "1"), "`dim` can't be a str"),
        (lambda: ops.mode(VOTES, 2), "aten::mode.values: `dim`"),
        (lambda: ops.neg(GRID, out=np.zeros(3, np.float32)), "`out`"),
        (lambda: ops.neg(GRID, out=np.broadcast_to(GRID, GRID.shape)), "writable"),
        (lambda: ops.neg(GRID, out=np.zeros((2, 3, 8), np.float32)[..., ::2]), "no gaps"),
        (lambda: ops.mode(VOTES, out=np.zeros(2)), "has 2 outputs"),
        (lambda: ops.mode(VOTES, out=[np.zeros(2, np.int64)] * 2), "overlap"),
        (lambda: ops.zeros([2**50]), "llocate"),
        (lambda: ops.zeros([2], dtype="float7"), "float7"),
    ],
)
def test_errors_name_what_is_wrong(action: Any, message: str) -> None:
    with pytest.raises(rushlight.Error) as caught:
        action()
    assert message in str(caught.value)
