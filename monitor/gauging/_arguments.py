"""Take numbers and arrays alike, and refuse what makes no sense."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats

# A float when every argument is a number, and otherwise an array of their broadcast shape.
Numbers: TypeAlias = Any
T = TypeVar("T")


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float64)


def plain(values: Any) -> Numbers:
    return values if values.ndim else values.item()


def one_of(choices: Mapping[str, T], name: str, what: str) -> T:
    if name not in choices:
        raise ValueError(f"unknown {what} {name!r}; use one of: {', '.join(choices)}")
    return choices[name]


def require_positive(**sizes: float) -> None:
    for name, size in sizes.items():
        if not 0 < size < math.inf:
            raise ValueError(f"the {name} is {size:g}; give a number above 0")
