"""numba's cache of machine code, shared by processes that start at once, and perhaps read-only or full.

Like the pipeline, it overrides private parts, and tests/test_compiled.py guards it.
"""

# mypy: allow-subclassing-any

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from glob import glob
from pathlib import Path
from typing import Any

from numba.core import caching, config
from numba.core.runtime import rtsys

if sys.platform != "win32":
    import fcntl


class _Filled(caching.UserProvidedCacheLocator):
    """`NUMBA_CACHE_DIR` if it holds the kernel. numba would pass over a folder that it cannot write."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Filled | None":
        locator = cls(function, source)
        # Path.glob would raise for a folder that cannot be read.
        found = glob(f"*.{function.__qualname__}-*.nbi", root_dir=locator.get_cache_path())  # noqa: PTH207
        return locator if config.CACHE_DIR and found else None


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Filled, *caching.CompileResultCacheImpl._locator_classes)


class KernelCache(caching.FunctionCache):
    """numba loads, and if that gives None, compiles and saves. Meanwhile other processes wait their turn."""

    _impl_class = _Files

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._turn = ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Machine code needs only the runtime. numba would import all of its compiler, and SciPy.
        rtsys.initialize(context)
        if (loaded := self._load_overload(signature, context)) is None:
            self._await_turn()
            if (loaded := self._load_overload(signature, context)) is not None:
                self._turn.close()
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        with self._turn, suppress(OSError):  # the next process compiles again
            super().save_overload(signature, result)

    def _await_turn(self) -> None:
        self._turn.close()  # an earlier try may have failed to compile
        if sys.platform != "win32":
            with suppress(OSError):  # without a lock, the work is only done twice
                path = Path(self.cache_path, f"{self._py_func.__qualname__}.lock")
                fcntl.flock(self._turn.enter_context(path.open("a")), fcntl.LOCK_EX)

    def holds_code_for(self, context: Any) -> bool:
        """Whether there is machine code for this processor. None is loaded."""
        processor = context.codegen().magic_tuple()
        return any(
            made_for == processor and Path(self.cache_path, name).exists()
            for (_, made_for, _), name in self._cache_file._load_index().items()
        )
