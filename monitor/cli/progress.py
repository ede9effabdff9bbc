"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True)


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each amount of work done. Within another bar, it takes its place."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    with ExitStack() as stack:
        bars = _bars()
        if outer := bars.task_ids:
            bars.update(outer[-1], visible=False)
            stack.callback(bars.update, outer[-1], visible=True)
        else:
            stack.enter_context(bars)
        task = bars.add_task(title, total=total)
        stack.callback(bars.remove_task, task)
        yield lambda done: bars.advance(task, done)


def compile_detector() -> None:
    """After an install. Otherwise it returns at once."""
    from monitor.engine.compiling import ensure_compiled

    ensure_compiled(partial(progress_bar, "Compiling the detector for this machine"))
