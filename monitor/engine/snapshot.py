"""An asset's state as bytes: one line of JSON, then the arrays that it points to, all deflated."""

import json
import math
import zlib
from typing import Any

import numpy as np

# Raise it whenever stored state changes its layout or meaning. Older models are then rebuilt.
SNAPSHOT_VERSION = 3
_ARRAY = "$array"


class Incompatible(Exception):
    """The snapshot cannot be used under this config or release; rebuild the asset from its readings."""


def pack(state: dict[str, Any]) -> bytes:
    arrays = bytearray()

    def point_to(array: Any) -> dict[str, Any]:
        pointer = {_ARRAY: [array.dtype.str, array.shape, len(arrays)]}
        arrays.extend(array.tobytes())
        return pointer

    header = json.dumps(state, default=point_to, separators=(",", ":"))
    return zlib.compress(header.encode() + b"\n" + arrays, 1)


def unpack(data: bytes) -> dict[str, Any]:
    header, _, arrays = zlib.decompress(data).partition(b"\n")

    def follow(value: dict[str, Any]) -> Any:
        if _ARRAY not in value:
            return value
        dtype, shape, offset = value[_ARRAY]
        return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape).copy()

    state: dict[str, Any] = json.loads(header, object_hook=follow)
    return state
