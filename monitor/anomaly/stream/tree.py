"""A model is a tree with arrays for leaves, all in one block of memory. Stored, it is those arrays by path.

A named tuple of arrays would do as well, but numba passes every word of every array at each call, from
Python and from step to step. That takes longer than the arithmetic, and longer still to compile.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Self, dataclass_transform, get_args, get_origin

import numpy as np

from monitor.anomaly.stream.tree_block import Leaf, Plan, Shape, padded, plan_of
from monitor.arrays import Floats
from monitor.records import new_records

Matrix = Annotated[Floats, 2]


class _TypeOnDemand:
    """Stands in until numba first asks a tree for its type, so that numba need not be imported before."""

    def __get__(self, _: object, kind: Any) -> object:
        from monitor.anomaly.stream.tree_type import TreeType

        kind._numba_type_ = TreeType(kind.__name__, kind._branches)
        return kind._numba_type_


@dataclass_transform()
class Tree:
    """Annotate a subclass with other trees and with arrays, whose contents may change but not their shapes.

    An array has one dimension, unless it is `Annotated[Floats, 2]`. Records are `Annotated[Records, Layout]`.
    A new tree copies what it is given.
    """

    __slots__ = ("_block", "_first", "_plan")
    _block: bytearray  # never resized, as arrays point into it
    _plan: Plan
    _first: int  # the number of its first leaf in the plan
    _leaves: ClassVar[list[Leaf]]
    # Each with its name and the number of its first leaf.
    _branches: ClassVar[list[tuple[str, int, "Leaf | type[Tree]"]]]
    _numba_type_: ClassVar[object]

    def __init_subclass__(cls) -> None:
        cls._leaves, cls._branches, cls._numba_type_ = [], [], _TypeOnDemand()
        for name, kind in cls.__annotations__.items():
            first = len(cls._leaves)
            if hasattr(kind, "_leaves"):
                cls._leaves += [leaf._replace(path=f".{name}{leaf.path}") for leaf in kind._leaves]
                cls._branches.append((name, first, kind))
                setattr(cls, name, _subtree(kind, first))
            else:
                leaf = _leaf(f".{name}", kind)
                cls._leaves.append(leaf)
                cls._branches.append((name, first, leaf))
                setattr(cls, name, _array(leaf.dtype, first))

    def __new__(cls, *branches: Any, **named: Any) -> Self:
        """Not `__init__`, which unpickling passes over: compiled code trusts every tree to have its block."""
        named.update(zip(cls.__annotations__, branches, strict=False))
        shapes: list[Shape] = []
        contents: list[bytes | bytearray] = []
        for name in cls.__annotations__:
            if isinstance(branch := named[name], Tree):
                first, end = branch._first, branch._first + len(branch._leaves)
                shapes += branch._plan.stored[first:end]
                contents.append(branch._block[branch._plan.starts[first] : branch._plan.starts[end]])
            else:
                array = branch.view(np.uint8) if branch.dtype.names else branch
                contents.append(padded(array, cls._leaves[len(shapes)].stored))
                shapes.append(array.shape)
        return cls._filled(shapes, contents)

    def state(self, root: str) -> dict[str, np.ndarray]:
        block, first = np.array(self._block), self._first
        places = zip(self._leaves, self._plan.stored[first:], self._plan.starts[first:], strict=False)
        return {
            root + leaf.path: np.ndarray(shape, leaf.stored, block, start) for leaf, shape, start in places
        }

    @classmethod
    def restore(cls, root: str, state: Mapping[str, np.ndarray]) -> Self:
        try:
            arrays = [state[root + leaf.path] for leaf in cls._leaves]
        except KeyError as missing:
            raise ValueError(f"the stored model has no {missing.args[0]}") from None
        contents = [padded(array, leaf.stored) for leaf, array in zip(cls._leaves, arrays, strict=True)]
        return cls._filled([array.shape for array in arrays], contents)

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Whatever changes in the meantime is undone."""
        kept = self._block.copy()
        try:
            yield
        finally:
            self._block[:] = kept

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, ("", self.state(""))

    @classmethod
    def _filled(cls, shapes: list[Shape], contents: Sequence[bytes | bytearray]) -> Self:
        kind: type = cls
        tree, plan = object.__new__(cls), plan_of(kind, tuple(shapes))
        tree._block, tree._plan, tree._first = bytearray().join([plan.table, *contents]), plan, 0
        return tree


def _leaf(path: str, kind: Any) -> Leaf:
    array, detail = get_args(kind) if get_origin(kind) is Annotated else (kind, 1)
    if isinstance(detail, type):
        return Leaf(path, new_records(detail).dtype, np.dtype(np.uint8), 1)
    element = get_args(array)[-1]  # the scalar or its dtype, as the release of numpy has it
    dtype = np.dtype(*get_args(element) or [element])
    return Leaf(path, dtype, dtype, detail)


def _array(dtype: np.dtype[Any], index: int) -> property:
    def get(tree: Tree) -> np.ndarray:
        plan, leaf = tree._plan, tree._first + index
        return np.ndarray(plan.shapes[leaf], dtype, tree._block, plan.starts[leaf])

    return property(get)


def _subtree(kind: type[Tree], first: int) -> property:
    def get(tree: Tree) -> Tree:
        part = object.__new__(kind)
        part._block, part._plan, part._first = tree._block, tree._plan, tree._first + first
        return part

    return property(get)
