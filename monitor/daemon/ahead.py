"""The jobs that work out what pages show, once for each change. A page works out what they have not yet."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from monitor.clock import HOUR, MINUTE
from monitor.daemon.pipeline import Pipeline, Stopping
from monitor.operations.inventory_ahead import keep_holdings
from monitor.operations.movements import keep_movements
from monitor.reporting.reconciliation.ahead import forget_reports, keep_report, periods_to_keep
from monitor.reporting.reconciliation.periods import Period
from monitor.store import partitions
from monitor.store.database import now
from monitor.store.store import Store
from monitor.store.writes import writes

# After each turn a job rests this many times the processor time that it took: judging comes first.
_REST = 4
# During a backlog it waits, and looks this often whether that is over.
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


Work = Callable[[Store, _Turns, bool], Iterator[str]]
# A reload makes a new pipeline.
_TURNS: WeakKeyDictionary[Pipeline, dict[Work, _Turns]] = WeakKeyDictionary()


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
    """The newest periods at once, and one of the others at each turn."""
    if has_changed:
        periods = periods_to_keep(store)
        forget_reports(store, but=periods)
        turns.waiting += [period for period in periods[_NEWEST:] if period not in turns.waiting]
        for period in periods[:_NEWEST]:
            yield from keep_report(store, period)
    if turns.waiting:
        yield from keep_report(store, turns.waiting.pop(0))


def _take_turn(pipeline: Pipeline, work: Work, at_least_every: int) -> None:
    """Not every change is a write: a ticket falls due, or a capacity table is replaced."""
    store, turns = pipeline.store, _TURNS.setdefault(pipeline, {}).setdefault(work, _Turns())
    if pipeline.behind or time.monotonic() < turns.rests_until:
        return
    with store.reading() as connection:
        if partitions.catching_up(connection) & {source.name for source in store.site.sources}:
            return
        present = writes(connection), now() // at_least_every
    began = time.thread_time()
    try:
        for _ in work(store, turns, present != turns.seen):
            while pipeline.behind and not pipeline.stopping.wait(_LOOK_SECONDS):
                pass
            if pipeline.stopping.is_set():
                raise Stopping
        turns.seen = present
    finally:
        turns.rests_until = time.monotonic() + _REST * (time.thread_time() - began)
