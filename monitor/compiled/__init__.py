"""The decorators that turn plain loops into machine code."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

from monitor.compiled.disk import KernelCache
from monitor.compiled.pipeline import KernelCompiler, StepCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# All that have been imported.
KERNELS: list[Any] = []
STEPS: list[Callable[..., Any]] = []


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    numba keeps it in `NUMBA_CACHE_DIR`, beside the source or in the user's cache: the first it can write.
    It reads a `NUMBA_CACHE_DIR` that has the kernel even if it cannot write there.
    """
    # numba watches only the kernel's own file, and would keep stale code for a callee or constant in another.
    # It names the cache's files after the function, so under this name it never opens those of other sources.
    source = Path(inspect.getfile(function))
    function.__qualname__ += "_" + _digest(source, source.parents[function.__module__.count(".")])
    kernel = njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    if kernel is not function:  # as it is under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # none can be written, so every process compiles for itself
            kernel._cache = KernelCache(function)
        KERNELS.append(kernel)
    return cast(Function, kernel)


def step(function: Function) -> Function:
    """Mark a part of a compiled kernel. Called from Python, it stays plain Python.

    It may not allocate or return arrays. In return numba counts no references, which would
    otherwise take longer than the arithmetic. Nor may it have closures or comprehensions.
    """
    STEPS.append(function)
    return cast(Function, register_jitable(_nrt=False, pipeline_class=StepCompiler, **_OPTIONS)(function))


def is_compiled(kernel: Any) -> bool:
    """Whether this process or the disk has machine code for it."""
    disk = kernel._cache
    return bool(kernel.signatures) or (
        isinstance(disk, KernelCache) and disk.holds_code_for(kernel.targetctx)
    )


def can_be_kept(kernel: Any) -> bool:
    folder = kernel.stats.cache_path
    return folder is not None and os.access(folder, os.W_OK)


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
