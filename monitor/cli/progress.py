"""A progress bar on standard error, when that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each amount of work done."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=total)
        yield lambda done: progress.advance(task, done)


def compile_detector() -> None:
    """After an install. Otherwise it returns at once."""
    from monitor.engine.compiling import ensure_compiled

    ensure_compiled(partial(progress_bar, "Compiling the detector for this machine"))
