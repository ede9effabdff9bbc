"""Take several assets through each stage before any begins the next.

An asset's way through all stages runs more code than a processor's caches hold, so each asset would find
every stage cold. In step, only the first of a cohort does.
"""

from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Result = TypeVar("Result")
# Work that yields between its stages, and returns its result. Nothing happens until it is iterated.
Stages = Generator[None, None, Result]

# Measured on 140 tanks: a larger one is no faster, and holds more in memory.
_COHORT = 16


def in_step(works: Iterable[Stages[Result]]) -> Iterator[Result]:
    """Their results, in their order. They must not depend on each other."""
    waiting = iter(works)
    while running := dict(enumerate(islice(waiting, _COHORT))):
        results: dict[int, Result] = {}
        while running:
            for place, work in list(running.items()):
                try:
                    next(work)
                except StopIteration as end:
                    results[place] = end.value
                    del running[place]
        yield from (results[place] for place in sorted(results))
