"""How a tree's leaves lie in its block of memory."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

# A leaf's place is counted from its own entry, so that a subtree needs to know nothing of the whole tree.
ENTRY = np.dtype([("distance", np.uint32), ("rows", np.uint32), ("columns", np.uint32)])
Shape = tuple[int, ...]
_ALIGNMENT = 8  # bytes


class Leaf(NamedTuple):
    path: str
    dtype: np.dtype[Any]
    stored: np.dtype[Any]  # records are stored as their bytes
    dimensions: int


class Plan(NamedTuple):
    """Where the leaves lie in a block. Trees of the same shapes share it."""

    table: bytes  # the block begins with this, for compiled code
    starts: list[int]  # and the end of the last
    shapes: list[Shape]
    stored: tuple[Shape, ...]


@lru_cache(1024)
def plan_of(kind: Any, stored: tuple[Shape, ...]) -> Plan:
    table, shapes = np.zeros(len(stored), ENTRY), []
    starts = [len(padded(table, ENTRY))]
    for index, (leaf, shape) in enumerate(zip(kind._leaves, stored, strict=True)):
        size = math.prod(shape) * leaf.stored.itemsize
        if len(shape) != leaf.dimensions or size % leaf.dtype.itemsize:
            raise ValueError(f"the model's {leaf.path[1:]} cannot have the shape {shape}")
        shapes.append((size // leaf.dtype.itemsize,) if leaf.dtype.names else shape)
        table[index] = starts[-1] - index * ENTRY.itemsize, shapes[-1][0], shapes[-1][-1]
        starts.append(starts[-1] + size + -size % _ALIGNMENT)
    return Plan(padded(table, ENTRY), starts, shapes, stored)


def padded(array: np.ndarray, dtype: np.dtype[Any]) -> bytes:
    content = np.asarray(array, dtype).tobytes()
    return content + bytes(-len(content) % _ALIGNMENT) if len(content) % _ALIGNMENT else content
