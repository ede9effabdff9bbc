"""Decode the next part of a file while the caller works on the last. polars leaves the interpreter free."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from connectors.formats.decoded import Decoded


def read_ahead(parts: Iterator[Decoded]) -> Iterator[Decoded]:
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = thread.submit(next, parts, None)
            yield part
