"""Compile the detector before it is needed, on two cores."""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from subprocess import DEVNULL, Popen

from monitor.compiled import KERNELS, STEPS, Kernel
from monitor.engine import rehearsal

# Given the amount of work, it yields the function to call with each amount done.
Meter = Callable[[int], AbstractContextManager[Callable[[int], None]]]


def needs_compiling() -> bool:
    return any(map(Kernel.needs_compiling, _kernels()))


def _kernels() -> list[Kernel]:
    # The learners' kernels are small, and most sites never call them.
    return [kernel for kernel in KERNELS if not kernel.function.__module__.startswith("monitor.mil.")]


def ensure_compiled(meter: Meter) -> None:
    """`meter` is used only if there is anything to compile.

    What a process fails to compile here is compiled at its first call, where the error shows.
    """
    missing = list(filter(Kernel.needs_compiling, _kernels()))
    if not missing:
        return
    with meter(len(_kernels()) + len(STEPS)) as advance:
        if all(map(Kernel.can_be_kept, missing)):
            _rehearse_side_by_side(advance)
        else:
            with rehearsal.reporting(lambda: advance(1)):
                for asset in rehearsal.SITES:
                    rehearsal.rehearse(asset)


def _rehearse_side_by_side(advance: Callable[[int], None]) -> None:
    """In processes, since numba compiles in one thread at a time. They take the compiler's memory along."""
    # They must import the same `monitor`, not one in the working directory.
    command = [sys.executable, "-P", "-m", rehearsal.__name__]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end, "rb", buffering=0) as dots, ExitStack() as processes:
        with os.fdopen(writing_end, "wb") as out:
            for asset in rehearsal.SITES:
                process = Popen([*command, asset], stdin=DEVNULL, stdout=out, stderr=DEVNULL, env=variables)
                processes.enter_context(process)
                processes.callback(process.kill)
        while dots.read(1):
            advance(1)
