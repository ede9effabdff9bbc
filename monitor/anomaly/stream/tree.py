"""A model is a tree with arrays for leaves, all in one block of memory. Stored, it is those arrays by path.

A named tuple of arrays would do as well, but numba passes every word of every array at each call, from
Python and from step to step. That takes longer than the arithmetic, and longer still to compile.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, dataclass_transform, get_args, get_origin

import numpy as np

from monitor.anomaly.stream.tree_type import ENTRY, TreeType, array_type
from monitor.arrays import Floats
from monitor.records import new_records

Matrix = Annotated[Floats, 2]
Shape = tuple[int, ...]
_ALIGNMENT = 8  # bytes


class _Leaf(NamedTuple):
    path: str
    dtype: np.dtype[Any]
    stored: np.dtype[Any]  # records are stored as their bytes
    dimensions: int


class _Plan(NamedTuple):
    """Where the leaves lie in a block. Trees of the same shapes share it."""

    table: bytes  # the block begins with this, for compiled code
    starts: list[int]  # and the end of the last
    shapes: list[Shape]
    stored: tuple[Shape, ...]


@dataclass_transform()
class Tree:
    """Annotate a subclass with other trees and with arrays, whose contents may change but not their shapes.

    An array has one dimension, unless it is `Annotated[Floats, 2]`. Records are `Annotated[Records, Layout]`.
    A new tree copies what it is given.
    """

    __slots__ = ("_block", "_first", "_plan")
    _block: bytearray  # never resized, as arrays point into it
    _plan: _Plan
    _first: int  # the number of its first leaf in the plan
    _leaves: ClassVar[list[_Leaf]]
    _numba_type_: ClassVar[TreeType]

    def __init_subclass__(cls) -> None:
        cls._leaves, branches = [], []
        for name, kind in cls.__annotations__.items():
            first = len(cls._leaves)
            if hasattr(kind, "_leaves"):
                cls._leaves += [leaf._replace(path=f".{name}{leaf.path}") for leaf in kind._leaves]
                branches.append((name, first, kind._numba_type_))
                setattr(cls, name, _subtree(kind, first))
            else:
                leaf = _leaf(f".{name}", kind)
                cls._leaves.append(leaf)
                branches.append((name, first, array_type(leaf.dtype, leaf.dimensions)))
                setattr(cls, name, _array(leaf.dtype, first))
        cls._numba_type_ = TreeType(cls.__name__, tuple(branches))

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
                contents.append(_padded(array, cls._leaves[len(shapes)].stored))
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
        contents = [_padded(array, leaf.stored) for leaf, array in zip(cls._leaves, arrays, strict=True)]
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
        tree, plan = object.__new__(cls), _plan(kind, tuple(shapes))
        tree._block, tree._plan, tree._first = bytearray().join([plan.table, *contents]), plan, 0
        return tree


def _leaf(path: str, kind: Any) -> _Leaf:
    array, detail = get_args(kind) if get_origin(kind) is Annotated else (kind, 1)
    if isinstance(detail, type):
        return _Leaf(path, new_records(detail).dtype, np.dtype(np.uint8), 1)
    element = get_args(array)[-1]  # the scalar or its dtype, as the release of numpy has it
    dtype = np.dtype(*get_args(element) or [element])
    return _Leaf(path, dtype, dtype, detail)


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


@lru_cache(1024)
def _plan(kind: Any, stored: tuple[Shape, ...]) -> _Plan:
    table, shapes = np.zeros(len(stored), ENTRY), []
    starts = [len(_padded(table, ENTRY))]
    for index, (leaf, shape) in enumerate(zip(kind._leaves, stored, strict=True)):
        size = math.prod(shape) * leaf.stored.itemsize
        if len(shape) != leaf.dimensions or size % leaf.dtype.itemsize:
            raise ValueError(f"the model's {leaf.path[1:]} cannot have the shape {shape}")
        shapes.append((size // leaf.dtype.itemsize,) if leaf.dtype.names else shape)
        table[index] = starts[-1] - index * ENTRY.itemsize, shapes[-1][0], shapes[-1][-1]
        starts.append(starts[-1] + size + -size % _ALIGNMENT)
    return _Plan(_padded(table, ENTRY), starts, shapes, stored)


def _padded(array: np.ndarray, dtype: np.dtype[Any]) -> bytes:
    content = np.asarray(array, dtype).tobytes()
    return content + bytes(-len(content) % _ALIGNMENT) if len(content) % _ALIGNMENT else content
