"""The decorators that turn plain loops into machine code.

numba is slow to import, so it is left alone until a kernel is called. Many processes never call one.
"""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^( *)from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def dispatcher(self) -> Any:
        from monitor.compiled.jit import dispatcher_of

        return dispatcher_of(self.function, STEPS)

    def __call__(self, *arguments: object) -> Any:
        return self.dispatcher(*arguments)

    def needs_compiling(self) -> bool:
        """Whether neither this process nor the disk has its machine code."""
        from monitor.compiled.disk import KernelCache

        if self.dispatcher is self.function or self.dispatcher.signatures:
            return False
        disk = self.dispatcher._cache
        return not (isinstance(disk, KernelCache) and disk.holds_code_for(self.dispatcher.targetctx))

    def can_be_kept(self) -> bool:
        folder = self.dispatcher.stats.cache_path
        return folder is not None and os.access(folder, os.W_OK)


# All that have been imported.
KERNELS: list[Kernel] = []
STEPS: list[Callable[..., Any]] = []


def compiled(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk. Only Python may call it.

    numba keeps it in `NUMBA_CACHE_DIR`, beside the source or in the user's cache: the first it can write.
    It reads a `NUMBA_CACHE_DIR` that has the kernel even if it cannot write there.
    """
    # numba watches only the kernel's own file, and would keep stale code for a callee or constant in another.
    # It names the cache's files after the function, so under this name it never opens those of other sources.
    source = Path(inspect.getfile(function))
    function.__qualname__ += "_" + _digest(source, source.parents[function.__module__.count(".")])
    KERNELS.append(kernel := Kernel(function))
    return cast(Function, kernel)


def step(function: Function) -> Function:
    """Mark a part of a compiled kernel. Called from Python, it stays plain Python.

    It may not allocate or return arrays. In return numba counts no references, which would
    otherwise take longer than the arithmetic. Nor may it have closures or comprehensions.
    """
    STEPS.append(function)
    return function


@cache
def _digest(source: Path, root: Path) -> str:
    """A fingerprint of a file and of every file under `root` that it imports from, however indirectly."""
    reached = [source]
    for path in reached:
        reached += [other for other in _imported(path, root) if other not in reached]
    return hashlib.sha256(b"".join(map(_read, reached))).hexdigest()[:16]


@cache
def _imported(source: Path, root: Path) -> list[Path]:
    found = []
    for indent, module, names in _IMPORT.findall(_read(source)):
        stem = root.joinpath(*module.decode().split("."))
        candidates = [stem.with_suffix(".py")]
        if stem.is_dir():
            candidates += [stem / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode()))]
        # Compiled code cannot reach what a function imports, unless that is a package's own use of numba.
        found += [path for path in candidates if not indent or path.parent == source.parent]
    return [path for path in found if path.is_file()]


_read = cache(Path.read_bytes)
