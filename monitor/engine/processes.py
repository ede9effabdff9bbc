"""Keep an object in a process of its own. Threads would not do, as much of the engine holds the GIL.

This module is quick to import, so that the processes can be prepared while their parent still starts up.
"""

import math
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import forkserver, get_all_start_methods, get_context
from multiprocessing.connection import wait
from socket import socket, socketpair
from typing import Any, Protocol

from connectors.errors import Unavailable

# So much of a file takes about as long to judge as one more process costs.
_BYTES_FOR_A_PROCESS = 1_000_000
# The other end has gone, perhaps in the middle of a message.
_GONE = (EOFError, OSError, pickle.UnpicklingError)


class Host(Protocol):
    """Where an object is made and kept. Each `ask` must be followed by an `answer`."""

    def ask(self, call: Callable[[Any], object]) -> None: ...

    def answer(self) -> Any: ...

    def close(self) -> None: ...


class ThisProcess:
    def __init__(self, make: Callable[[], object]) -> None:
        self._kept, self._answer = make(), None

    def ask(self, call: Callable[[Any], Any]) -> None:
        self._answer = call(self._kept)

    def answer(self) -> Any:
        return self._answer

    def close(self) -> None:
        pass


class OtherProcess:
    def __init__(self, make: Callable[[], object]) -> None:
        # A fork of this process would inherit the locks of Polars' threads, without the threads.
        context = get_context("forkserver")
        self._socket, far_end = socketpair()
        self._process = context.Process(target=_serve, args=(far_end, make), daemon=True)
        with far_end, self._while_alive():
            self._process.start()

    def ask(self, call: Callable[[Any], object]) -> None:
        with self._while_alive():
            _send(self._socket, call)

    def answer(self) -> Any:
        with self._while_alive():
            answer, error = _receive(self._socket)
        if error:
            raise error
        return answer

    @contextmanager
    def _while_alive(self) -> Iterator[None]:
        try:
            yield
        except _GONE:
            raise Unavailable(
                "a process that was to judge some of the assets has died;"
                " if memory ran out, set POLARS_MAX_THREADS=1 to use one core"
            ) from None

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._socket.close()


def as_they_answer(hosts: Sequence[Host]) -> Iterator[int]:
    """Each one's place, so that none that is done has to wait for a slower one."""
    yield from (place for place, host in enumerate(hosts) if isinstance(host, ThisProcess))
    waiting = {host._socket: place for place, host in enumerate(hosts) if isinstance(host, OtherProcess)}
    while waiting:
        yield from (waiting.pop(ready) for ready in wait(list(waiting)) if isinstance(ready, socket))


def prepare_processes(size: int) -> int:
    """How many judge a file of that many bytes soonest. What they share is loaded meanwhile."""
    # Not at the top, since the other processes import this module too, and seldom need polars.
    import polars as pl

    # n processes take work / n + n * cost, which is least at the square root.
    # Polars counts the cores that a container's quota leaves.
    count = min(math.isqrt(size // _BYTES_FOR_A_PROCESS), pl.thread_pool_size())
    if count > 1 and "forkserver" in get_all_start_methods():
        # Without a place for the server's socket, this process does the work.
        with suppress(OSError):
            _start_fork_server()
            return count
    return 1


def _start_fork_server() -> None:
    # It would import from the working directory first, and so perhaps another `monitor`.
    os.environ.update(PYTHONSAFEPATH="1", PYTHONPATH=os.pathsep.join(sys.path))
    # The cores are taken, so more threads for linear algebra would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each fork runs the command's script again, up to its `main`.
    forkserver.set_forkserver_preload(["monitor.cli", "monitor.engine.preloaded"])
    # The server and its forks go on ignoring Ctrl-C, and end when this process does.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(parent: socket, make: Callable[[], object]) -> None:
    # Made at the first call, so that an error in it reaches the parent.
    kept = cache(make)
    with suppress(*_GONE):
        while True:
            _send(parent, _answer(_receive(parent), kept))


def _send(end: socket, message: object) -> None:
    # This protocol streams an array from its own memory. A `Pipe` would copy it three times more.
    with end.makefile("wb") as stream:
        pickle.dump(message, stream, protocol=5)


def _receive(end: socket) -> Any:
    with end.makefile("rb") as stream:
        return pickle.load(stream)


def _answer(call: Callable[[Any], object], kept: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        return call(kept()), None
    except Exception as error:
        error.add_note(traceback.format_exc())
        return None, error
