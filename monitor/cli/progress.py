"""A progress bar on standard error, when that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress

_console = Console(stderr=True)
_bars = Progress(console=_console, transient=True, disable=not _console.is_terminal)


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each amount of work done. Within another bar, it takes its place."""
    with ExitStack() as stack:
        if outer := _bars.task_ids:
            _bars.update(outer[-1], visible=False)
            stack.callback(_bars.update, outer[-1], visible=True)
        else:
            stack.enter_context(_bars)
        task = _bars.add_task(title, total=total)
        stack.callback(_bars.remove_task, task)
        yield lambda done: _bars.advance(task, done)


compiling_bar = partial(progress_bar, "Compiling the detector for this machine")
