"""Run a native reader in a process of its own, with limits on memory and processor time.

Such a reader aborts when it cannot have the memory that a file asks for, and no Python code can catch that.
"""

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, BinaryIO

from connectors.errors import Unavailable

# A full workbook takes up to 40 bytes for each of its own.
_MEMORY, _MEMORY_A_BYTE = 512 * 2**20, 64
_SECONDS, _BYTES_A_SECOND = 60, 100_000
_LENGTH_BYTES = 8


class Failed(Exception):
    """The reader raised an error, panicked, or went over a limit."""


def apart(reader: Callable[..., Iterator[bytes]], stream: BinaryIO, *arguments: object) -> Iterator[bytes]:
    """What `reader(stream, *arguments)` yields. Its module should import little; the arguments are JSON."""
    size, in_memory = stream.seek(0, io.SEEK_END), isinstance(stream, io.BytesIO)
    stream.seek(0)
    task = json.dumps([reader.__module__, reader.__name__, size, arguments])
    # Each thread's stack would count as memory.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "1"}
    try:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, task],
            stdin=subprocess.PIPE if in_memory else stream,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
    except OSError as error:
        raise Unavailable(f"cannot start a process to read the file in: {error.strerror}") from None
    with child:
        assert child.stdout
        try:
            if child.stdin:
                with suppress(BrokenPipeError), child.stdin:
                    child.stdin.write(stream.read())
            yield from _pieces(child.stdout)
            if child.wait():
                raise Failed
        finally:
            child.kill()


def _pieces(pipe: IO[bytes]) -> Iterator[bytes]:
    while length := int.from_bytes(pipe.read(_LENGTH_BYTES)):
        if len(piece := pipe.read(length)) < length:
            raise Failed
        yield piece


def _limit(size: int) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in (
            (resource.RLIMIT_DATA, _MEMORY + _MEMORY_A_BYTE * size),
            (resource.RLIMIT_CPU, _SECONDS + size // _BYTES_A_SECOND),
            (resource.RLIMIT_CORE, 0),
        ):
            # Refused where the limit is lower already.
            with suppress(ValueError):
                resource.setrlimit(kind, (most, most))


def _serve(module: str, name: str, size: int, arguments: list[object]) -> None:
    _limit(size)
    given, pipe = sys.stdin.buffer, sys.stdout.buffer
    stream = given if given.seekable() else io.BytesIO(given.read())
    stream.seek(0)
    for piece in getattr(import_module(module), name)(stream, *arguments):
        pipe.write(len(piece).to_bytes(_LENGTH_BYTES))
        pipe.write(piece)
        pipe.flush()


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
