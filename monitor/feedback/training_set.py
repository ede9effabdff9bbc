"""Verdicts as labelled bags, and those from which nothing can be learned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from monitor.alerts.incident import Kind
from monitor.alerts.registry import DETECTED
from monitor.feedback.bags import Bag, bag_of
from monitor.feedback.features import feature_names
from monitor.store.feedback import bags, origins
from monitor.store.operators import verdicts
from monitor.store.operators.verdicts import Verdict
from monitor.store.store import Store

# Called between steps of long work. It may do other work, or raise to stop this.
Pause = Callable[[], None]
_MOST_INCIDENTS_IN_A_WINDOW = 10


@dataclass(frozen=True)
class LabelledWindow:
    """What a verdict says of one incident, or of a window in which the detector raised none."""

    verdict: Verdict
    incident: str | None
    # None for such a window, and for an alert that the learner raised itself.
    kind: Kind | None
    start: int
    end: int
    # An incident as it was when raised, which is when most get their verdict, and then the whole of it.
    bags: tuple[Bag, ...]

    @property
    def asset(self) -> str:
        return self.verdict.asset

    @property
    def real(self) -> bool:
        return self.verdict.real


@dataclass(frozen=True)
class TrainingSet:
    # Oldest verdict first.
    labelled: Sequence[LabelledWindow] = ()
    empty: Sequence[Verdict] = ()
    contradictory: Sequence[tuple[Verdict, Verdict]] = ()


def training_set_of(store: Store, *, keep: bool, pause: Pause = lambda: None) -> TrainingSet:
    """With `keep`, new bags are stored, so that they outlast their readings."""
    with store.reading() as connection:
        given, stored = verdicts.in_force(connection), bags.load(connection)
        cleared = bags.cleared(connection)
    records, made = {record.name: record for record in store.assets()}, {}
    for verdict in given:
        record = records.get(verdict.asset)
        # A verdict on an open incident holds for the rest of it.
        until = cleared.get(verdict.subject, min(verdict.end, record.last_time) if record else verdict.end)
        if verdict.subject in stored:
            cut = record is None or (record.kept_since or verdict.start) > verdict.start
            if cut or stored[verdict.subject][0] >= until:
                continue
        if parts := list(_parts(store, verdict, until)):
            made[verdict.subject] = until, parts
        pause()
    if keep:
        with store.transaction() as connection:
            bags.keep(connection, made)

    stored, names = stored | made, feature_names(store.site)
    labelled = [
        LabelledWindow(verdict, **part | {"bags": tuple(Bag.from_json(bag, names) for bag in part["bags"])})
        for verdict in given
        for part in stored.get(verdict.subject, (0, ()))[1]
    ]
    clashes = list(_contradictions(labelled))
    doubtful = {verdict.id for pair in clashes for verdict in pair}
    # Of several verdicts on one incident, the latest stands for all.
    agreed = {item.incident or item.verdict.subject: item for item in labelled}.values()
    return TrainingSet(
        sorted(
            (item for item in agreed if item.verdict.id not in doubtful), key=lambda item: item.verdict.id
        ),
        [
            verdict
            for verdict in given
            if verdict.subject not in stored and not _teaches_nothing(store, verdict)
        ],
        list(dict.fromkeys(clashes)),
    )


def _teaches_nothing(store: Store, verdict: Verdict) -> bool:
    incident = store.incident(verdict.incident) if verdict.incident else None
    return incident is not None and incident.kind not in DETECTED


def _parts(store: Store, verdict: Verdict, until: int) -> Iterator[dict[str, Any]]:
    """A window that someone chose is a verdict on the detector's incidents that began in it, if any did."""
    with store.reading() as connection:
        found = origins.detected_under(connection, verdict, _MOST_INCIDENTS_IN_A_WINDOW)
    for incident in found:
        end = incident.cleared or max(until, incident.raised)
        stages = [bag_of(store, verdict.asset, incident.onset, stage) for stage in (incident.raised, end)]
        yield from _part(store, incident.id, incident.kind, incident.onset, end, stages)
    if not found and not _teaches_nothing(store, verdict):
        stages = [bag_of(store, verdict.asset, verdict.start, until)]
        yield from _part(store, verdict.incident, None, verdict.start, until, stages)


def _part(
    store: Store, incident: str | None, kind: Kind | None, start: int, end: int, stages: Sequence[Bag | None]
) -> Iterator[dict[str, Any]]:
    if stored := [bag.as_json(feature_names(store.site)) for bag in stages if bag]:
        yield {"incident": incident, "kind": kind, "start": start, "end": end, "bags": stored}


def _contradictions(labelled: Sequence[LabelledWindow]) -> Iterator[tuple[Verdict, Verdict]]:
    """Two incidents may overlap and differ, as when a valve chatters during a leak. Windows may not."""
    for group in overlapping(labelled):
        for real in (window for window in group if window.real):
            for false in (window for window in group if not window.real):
                distinct = real.kind and false.kind and real.incident != false.incident
                if not distinct and real.start <= false.end and false.start <= real.end:
                    yield real.verdict, false.verdict


def overlapping(labelled: Sequence[LabelledWindow]) -> list[list[LabelledWindow]]:
    """In groups that share no reading with any other group."""
    groups: list[list[LabelledWindow]] = []
    for window in sorted(labelled, key=lambda window: (window.asset, window.start)):
        if groups and any(window.asset == other.asset and window.start <= other.end for other in groups[-1]):
            groups[-1].append(window)
        else:
            groups.append([window])
    return groups
