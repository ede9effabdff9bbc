"""The decorators that turn plain loops into machine code."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    try:
        kernel = njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder can be written, so every process compiles for itself
        return cast(Function, njit(nogil=True, error_model="numpy")(function))
    # numba watches only the kernel's own file, and would keep stale code for a callee in another.
    kernel._cache._cache_file._source_stamp = _digest(Path(inspect.getfile(function)).parent)
    return cast(Function, kernel)


def step(function: Function) -> Function:
    """Mark a part of a compiled kernel. Called from Python, it stays plain Python.

    It may not allocate or return arrays. In return numba counts no references, which would
    otherwise take longer than the arithmetic.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function))


@cache
def _digest(package: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()
