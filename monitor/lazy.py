"""Start quickly: every command imports the packages, and few need all that they export."""

import gc
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module


def exported_lazily(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__` (PEP 562), given the module of each name."""

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return load, lambda: sorted({*vars(sys.modules[package]), *modules})


@contextmanager
def lasting() -> Iterator[None]:
    """For imports. What they make lasts as long as the process, so the collector need never visit it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
