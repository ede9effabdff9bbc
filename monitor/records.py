"""Plain typed records, which compiled code changes in place and snapshots store as they are."""

from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
_attribute = np.void.__getattribute__


class Record:
    """Declares a layout: annotate a subclass with int, float, bool or other records. All start at zero.

    An array of fixed shape is `Annotated[Floats, 3, 4]`, or of records `Annotated[list[Line], 2]`.
    """


class _FieldsFirst(np.void):  # type: ignore[misc]  # the stubs call it final
    """A field called `mean` or `base` is that field in Python too, as in compiled code, and not numpy's.

    `np.record` would prefer numpy's, and takes ten times as long to find a field.
    """

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in _attribute(self, "dtype").fields else _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


@cache
def _dtype(layout: Any) -> np.dtype[Any]:
    if layout in (int, float, bool):
        scalar: np.dtype[Any] = np.dtype(layout)
        return scalar
    if get_origin(layout) is Annotated:
        array, *shape = get_args(layout)
        return np.dtype((_dtype(get_args(array)[0] if get_origin(array) is list else float), tuple(shape)))
    fields = [(name, _dtype(kind)) for name, kind in get_type_hints(layout, include_extras=True).items()]
    return np.dtype((_FieldsFirst, fields), align=True)


def new_records(layout: type, count: int = 1) -> Records:
    return np.zeros(count, _dtype(layout))


def copy_of(records: Records) -> Records:
    """As bytes. numpy would copy field by field, which takes many times as long."""
    return records.view(np.uint8).copy().view(records.dtype)


def records_from(layout: type, stored: NDArray[np.uint8]) -> Records:
    """The inverse of `records.view(np.uint8)`."""
    return stored.copy().view(_dtype(layout))
