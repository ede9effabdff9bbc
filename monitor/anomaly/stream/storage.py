"""A model is a tree of named tuples with arrays for leaves. Stored, it is those arrays by path.

A leaf of records is declared as `Annotated[Records, Layout]`, and stored as its bytes.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

from monitor.records import records_from


def leaves(tree: Any) -> Iterator[np.ndarray]:
    for branch in tree:
        yield from [branch] if isinstance(branch, np.ndarray) else leaves(branch)


def flatten(tree: Any, path: str) -> dict[str, np.ndarray]:
    if isinstance(tree, np.ndarray):
        return {path: tree.view(np.uint8).copy() if tree.dtype.names else tree.copy()}
    arrays: dict[str, np.ndarray] = {}
    for name, branch in zip(tree._fields, tree, strict=True):
        arrays |= flatten(branch, f"{path}.{name}")
    return arrays


def unflatten(layout: Any, arrays: Mapping[str, np.ndarray], path: str) -> Any:
    if hasattr(layout, "_fields"):
        return layout(*(unflatten(kind, arrays, f"{path}.{name}") for name, kind in _branches(layout)))
    if path not in arrays:
        raise ValueError(f"the stored model has no {path}")
    if get_origin(layout) is Annotated:
        return records_from(get_args(layout)[1], arrays[path])
    return np.array(arrays[path], order="C")


@cache
def _branches(layout: type) -> list[tuple[str, Any]]:
    return list(get_type_hints(layout, include_extras=True).items())
