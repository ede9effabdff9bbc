"""Hand the marked functions to numba."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any

from numba import njit
from numba.extending import register_jitable

from monitor.compiled.disk import KernelCache
from monitor.compiled.pipeline import KernelCompiler, StepCompiler

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_handing_over = Lock()


def dispatcher_of(kernel: Callable[..., Any], steps: Sequence[Callable[..., Any]]) -> Any:
    """`steps` must include all that it calls. Under NUMBA_DISABLE_JIT, the result is the function itself."""
    with _handing_over:
        for step in steps:
            _register(step)
        return _dispatcher(kernel)


@cache
def _register(step: Callable[..., Any]) -> None:
    register_jitable(_nrt=False, pipeline_class=StepCompiler, **_OPTIONS)(step)


@cache
def _dispatcher(kernel: Callable[..., Any]) -> Any:
    dispatcher = njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(kernel)
    if dispatcher is not kernel:
        with suppress(RuntimeError):  # no cache can be written, so every process compiles for itself
            dispatcher._cache = KernelCache(kernel)
    return dispatcher
