"""The jobs that work out what pages show, once for each change. A page works out what they have not yet."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from connectors.errors import Unavailable
from monitor.clock import HOUR, MINUTE
from monitor.daemon.judging.pipeline import Pipeline, Stopping
from monitor.operations.inventory.ahead import keep_holdings
from monitor.operations.movements.listing import keep_movements
from monitor.reporting.reconciliation.ahead import forget_reports, keep_report, periods_to_keep
from monitor.reporting.reconciliation.periods import Period
from monitor.store import partitions
from monitor.store.database import now
from monitor.store.store import Store
from monitor.store.writes import writes

# A job rests this many times the processor time that it took: judging comes first.
_REST = 4
# It also waits during a backlog, and looks this often whether it may go on.
_LOOK_SECONDS = 0.5
# The days up to the latest that is settled change with each reading, and are those that people open.
_NEWEST = 5


@dataclass
class _Turns:
    rests_until: float = 0.0
    # How the store stood at the last turn.
    seen: object = None
    # The older periods that have not had their turn since it changed.
    waiting: list[Period] = field(default_factory=list)


_Keep = Callable[[Store, _Turns, bool], Iterator[str]]
# A reload makes a new pipeline.
_TURNS: WeakKeyDictionary[Pipeline, dict[_Keep, _Turns]] = WeakKeyDictionary()


def holdings_ahead(pipeline: Pipeline) -> None:
    _take_turn(pipeline, _holdings, MINUTE)


def movements_ahead(pipeline: Pipeline) -> None:
    _take_turn(pipeline, _movements, MINUTE)


def reports_ahead(pipeline: Pipeline) -> None:
    _take_turn(pipeline, _reports, HOUR)


def _holdings(store: Store, _turns: _Turns, has_changed: bool) -> Iterator[str]:
    yield from keep_holdings(store) if has_changed else ()


def _movements(store: Store, _turns: _Turns, has_changed: bool) -> Iterator[str]:
    yield from keep_movements(store) if has_changed else ()


def _reports(store: Store, turns: _Turns, has_changed: bool) -> Iterator[str]:
    """The newest periods at once, and one of the others at each turn. A failure spares the other periods."""
    due, failures = [], []
    if has_changed:
        periods = periods_to_keep(store)
        forget_reports(store, but=periods)
        due = periods[:_NEWEST]
        turns.waiting += [period for period in periods[_NEWEST:] if period not in turns.waiting]
    if turns.waiting:
        due.append(turns.waiting.pop(0))
    for period in due:
        try:
            yield from keep_report(store, period)
        except Unavailable:
            raise
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _take_turn(pipeline: Pipeline, keep: _Keep, at_least_every: int) -> None:
    """It waits for its turn, since a job that returns counts as working, though its last turn failed."""
    store, turns = pipeline.store, _TURNS.setdefault(pipeline, {}).setdefault(keep, _Turns())
    _wait_while(pipeline, lambda: time.monotonic() < turns.rests_until or is_catching_up(store))
    with store.reading() as connection:
        # Not every change is a write: a ticket falls due, or a capacity table is replaced.
        present = writes(connection), now() // at_least_every
    began = time.thread_time()
    try:
        for _ in keep(store, turns, present != turns.seen):
            # While readings flow it rests as it goes, or their alerts would be late for the whole turn.
            if pipeline.is_busy:
                pipeline.stopping.wait(_REST * (time.thread_time() - began))
                began = time.thread_time()
            _wait_while(pipeline)
        turns.seen = present
    finally:
        turns.rests_until = time.monotonic() + _REST * (time.thread_time() - began)


def _wait_while(pipeline: Pipeline, condition: Callable[[], bool] = lambda: False) -> None:
    """And always while a stream is behind."""
    while not pipeline.stopping.is_set():
        if not (pipeline.behind or condition()):
            return
        pipeline.stopping.wait(_LOOK_SECONDS)
    raise Stopping


def is_catching_up(store: Store) -> bool:
    with store.reading() as connection:
        return bool(partitions.catching_up(connection) & {source.name for source in store.site.sources})
