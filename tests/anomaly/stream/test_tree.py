import copy
import copyreg
from typing import Annotated

import numpy as np
import pytest
from numba import njit

from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.arrays import Bools, Ints
from monitor.records import Record, Records, new_records


class Tally(Record):
    is_open: bool
    total: float


class Inner(Tree):
    tallies: Annotated[Records, Tally]
    grid: Matrix


class Outer(Tree):
    flags: Bools
    inner: Inner
    counts: Ints


def planted():
    return Outer(np.ones(3, bool), Inner(new_records(Tally, 2), np.arange(6.0).reshape(3, 2).T), np.arange(2))


def test_compiled_code_and_python_share_the_leaves_of_a_subtree():
    @njit
    def tally(inner):
        inner.tallies[1].total = inner.grid[1, 1] + 10 * inner.grid.shape[1]

    tree = planted()
    twin = copy.deepcopy(tree)
    tally(tree.inner)
    assert (tree.inner.tallies["total"].tolist(), twin.inner.tallies["total"].tolist()) == ([0, 33], [0, 0])


def test_a_state_is_a_copy_and_so_is_what_is_restored_from_it():
    tree = planted()
    state = tree.state("a")
    restored = Outer.restore("a", state)
    tree.counts[0], restored.counts[1] = 7, 8
    assert (state["a.counts"].tolist(), restored.counts.tolist()) == ([0, 1], [0, 8])
    np.testing.assert_equal(restored.inner.grid, [[0, 2, 4], [1, 3, 5]])


@pytest.mark.parametrize("path", ["a.inner.grid", "a.inner.tallies"])
def test_a_leaf_that_compiled_code_would_misread_is_refused(path):
    with pytest.raises(ValueError, match="cannot have the shape"):
        Outer.restore("a", planted().state("a") | {path: np.zeros(5, np.uint8)})


def test_no_way_of_unpickling_gives_a_tree_without_its_block():
    """Compiled code would crash on it."""
    inner = copyreg.__newobj__(Inner, new_records(Tally, 2), np.eye(2))
    np.testing.assert_equal(inner.grid, np.eye(2))
