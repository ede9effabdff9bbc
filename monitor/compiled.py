"""The decorators that turn plain loops into machine code."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    numba keeps it in `NUMBA_CACHE_DIR`, beside the source or in the user's cache: the first it can write.
    """
    # numba watches only the kernel's own file, and would keep stale code for a callee or constant in another.
    # It names the cache's files after the function, so under this name it never opens those of other sources.
    source = Path(inspect.getfile(function))
    function.__qualname__ += "_" + _digest(source, source.parents[function.__module__.count(".")])
    try:
        return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # none can be written, so every process compiles for itself
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Mark a part of a compiled kernel. Called from Python, it stays plain Python.

    It may not allocate or return arrays. In return numba counts no references, which would
    otherwise take longer than the arithmetic.
    """
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


@cache
def _digest(source: Path, root: Path) -> str:
    """A fingerprint of a file and of every file under `root` that it imports from, however indirectly."""
    reached = [source]
    for path in reached:
        reached += [other for other in _imported(path, root) if other not in reached]
    return hashlib.sha256(b"".join(map(_read, reached))).hexdigest()[:16]


@cache
def _imported(source: Path, root: Path) -> list[Path]:
    candidates = []
    for module, names in _IMPORT.findall(_read(source)):
        stem = root.joinpath(*module.decode().split("."))
        candidates.append(stem.with_suffix(".py"))
        if stem.is_dir():
            candidates += [stem / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode()))]
    return [path for path in candidates if path.is_file()]


_read = cache(Path.read_bytes)
