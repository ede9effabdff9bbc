"""Plain typed records, which compiled code changes in place and snapshots store as they are."""

from functools import cache
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]


class Record:
    """Declares a layout: annotate a subclass with int, float, bool or other records. All start at zero."""


class _FieldsFirst(np.record):  # type: ignore[misc]  # the stubs call its base final
    """A field called `mean` or `base` is that field in Python too, as in compiled code, and not numpy's."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name != "dtype" and name in (self.dtype.names or ())
        return self[name] if is_field else super().__getattribute__(name)


@cache
def _dtype(layout: type) -> np.dtype[Any]:
    scalars = {int: np.int64, float: np.float64, bool: np.bool_}
    fields = [(name, scalars.get(kind) or _dtype(kind)) for name, kind in get_type_hints(layout).items()]
    return np.dtype((_FieldsFirst, fields), align=True)


def new_records(layout: type, count: int = 1) -> Records:
    return np.zeros(count, _dtype(layout))


def records_from(layout: type, stored: NDArray[np.uint8]) -> Records:
    """The inverse of `records.view(np.uint8)`."""
    return stored.copy().view(_dtype(layout))
