"""A model is a tree of named tuples with arrays for leaves. Stored, it is those arrays by path."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

import numpy as np


def flatten(tree: Any, path: str) -> dict[str, np.ndarray]:
    if isinstance(tree, np.ndarray):
        return {path: tree.copy()}
    arrays: dict[str, np.ndarray] = {}
    for name, branch in zip(tree._fields, tree, strict=True):
        arrays |= flatten(branch, f"{path}.{name}")
    return arrays


def unflatten(layout: Any, arrays: Mapping[str, np.ndarray], path: str) -> Any:
    if path in arrays:
        return np.array(arrays[path], order="C")
    if not hasattr(layout, "_fields"):
        raise ValueError(f"the stored model has no {path}")
    return layout(
        *(unflatten(branch, arrays, f"{path}.{name}") for name, branch in _branches(layout).items())
    )


_branches = cache(get_type_hints)
