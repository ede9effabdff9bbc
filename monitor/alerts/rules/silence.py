"""An asset, or a whole source, that has stopped reporting.

An asset is silent when its gap outlasts its patience. When a lull makes two assets overdue, or the last of
them, the source is silent in their place: an outage. Each asset's wait starts anew when the outage ends.
Names on probation have no part in this, unless the source has nothing else in service.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from monitor.alerts.incident import Change, Incident, Kind, Priority
from monitor.alerts.rule import AlertKind, Rule, Signal
from monitor.alerts.timeline import MISSED_READINGS, OPEN, Gap, Timeline, patience
from monitor.alerts.tracker import Tracker
from monitor.clock import in_words

SILENCE = AlertKind("silence", "Silence", suspect="Data link")
# It is also what tells a source's silence from that of an asset with the same name.
SOURCE_PRIORITY: Priority = "high"
_DURATION = re.compile(r"(?<= for )\d+ (days|h|min|s)\b")


def asset_silence(asset: str, last_time: int, raised: int) -> Incident:
    gap = in_words(raised - last_time)
    message = f"No reading for {gap}. Check its instruments and their link to the collector."
    return Incident(asset, SILENCE.name, "medium", last_time, raised, message)


def source_silence(name: str, assets: int, last_time: int, raised: int) -> Incident:
    which = f"any of its {assets} assets" if assets > 1 else "its only asset in service"
    gap = in_words(raised - last_time)
    what = (
        f"No reading from {which} for {gap}, so none is being watched."
        if assets
        else f"No reading for {gap}, and it has only names on probation, so nothing is being watched."
    )
    message = f"{what} Check the collector and the connection to it."
    return Incident(name, SILENCE.name, SOURCE_PRIORITY, last_time, raised, message)


def as_of(incident: Incident, time: int) -> Incident:
    """A silence grows with no reading to restate it. This says how long it had lasted by then, or in all."""
    if incident.kind != SILENCE.name:
        return incident
    end = max(time, incident.raised) if incident.cleared is None else incident.cleared
    return replace(incident, message=_DURATION.sub(in_words(end - incident.onset), incident.message, count=1))


def is_source_silence(kind: Kind, priority: Priority) -> bool:
    return kind == SILENCE.name and priority == SOURCE_PRIORITY


@dataclass(frozen=True)
class SilenceRule(Rule[Timeline]):
    """The one rule that spans a source. It remembers nothing, and is told what was raised before."""

    kinds = (SILENCE,)

    source: str
    # None while more readings may be waiting, so that only gaps that have ended are judged.
    now: int | None = None
    # The source's outages, and the silences of its assets that are still open.
    outages: Sequence[Incident] = ()
    silent: Sequence[Incident] = ()
    # With several workers: the assets whose open gaps are this one's to judge, and whether the source's is.
    own: Container[str] | None = None
    leads: bool = True
    # A source that fails tells nothing of its assets, so none of them can be named in its place.
    failing: bool = False

    def changes(self, timeline: Timeline) -> list[Change]:
        known = {incident.id: incident for incident in (*self.outages, *self.silent)}
        by_cause: dict[str, list[Signal]] = {}
        for signal in self.check(timeline):
            by_cause.setdefault(signal.cause, []).append(signal)
        return [
            replace(change, incident=as_of(change.incident, change.time))
            for cause, signals in by_cause.items()
            for change in Tracker.of(known.get(cause)).apply(signals)
        ]

    def check(self, timeline: Timeline) -> Iterator[Signal]:
        yield from self._ended(timeline)
        outages = [*self._past_outages(timeline), *self._present_outage(timeline)]
        for incident in chain(outages, self._of_assets(timeline, [*self.outages, *outages])):
            yield Signal("begin", incident.id, incident.raised, replace(incident, cleared=None))
            if incident.cleared is not None:
                yield Signal("end", incident.id, incident.cleared)

    def _ended(self, timeline: Timeline) -> Iterator[Signal]:
        for incident in self.silent:
            if (heard := timeline.first_added.get(incident.asset)) is not None:
                yield Signal("end", incident.id, max(heard, incident.raised))
        if self.now is None or not self.leads or (latest := _latest(timeline)) is None:
            return
        # It takes a reading that is recent by the wall clock, or old ones that trickle in would make it flap.
        for outage in self.outages:
            if (
                outage.cleared is None
                and latest > outage.onset
                and not _is_silent(timeline, latest, self.now)
            ):
                yield Signal("end", outage.id, max(self.now, outage.raised))

    def _past_outages(self, timeline: Timeline) -> Iterator[Incident]:
        for start, end, overdue in _overdue_in_lulls(timeline):
            if any(known.onset < end and _end(known) > start for known in self.outages):
                continue
            if evidence := _outage_evidence(timeline, start, end, overdue):
                raised = min(start + evidence[0].patience, end)
                outage = source_silence(self.source, timeline.assets_at(start), start, raised)
                yield replace(outage, cleared=end)

    def _present_outage(self, timeline: Timeline) -> Iterator[Incident]:
        if self.now is None or not self.leads or any(known.cleared is None for known in self.outages):
            return
        if (latest := _latest(timeline)) is not None and self._is_outage(timeline, latest, self.now):
            yield source_silence(self.source, timeline.assets_at(latest), latest, self.now)

    def _is_outage(self, timeline: Timeline, latest: int, by: int) -> bool:
        """If no reading comes until then."""
        return _is_silent(timeline, latest, by) and (
            self.failing
            or _has_only_probationers(timeline)
            or bool(_outage_evidence(timeline, latest, by, _overdue(timeline, by)))
        )

    def _clock(self, timeline: Timeline, latest: int, now: int) -> int:
        """Up to when open gaps are the assets' own: not into a lull that is, or will soon be, an outage."""
        if now <= latest or any(known.cleared is None for known in self.outages):
            return min(latest, now)
        # Assets that stop together fall due one by one, so the first waits as long again for a second.
        wait = next((gap.patience for gap in _falling_due(timeline, latest, now)), patience(timeline.every))
        return latest if self._is_outage(timeline, latest, max(now, latest + 2 * wait)) else now

    def _of_assets(self, timeline: Timeline, outages: Sequence[Incident]) -> Iterator[Incident]:
        outages, raised = sorted(outages, key=_end), {(item.asset, item.onset) for item in self.silent}
        for gap in timeline.gaps:
            if (gap.asset, gap.start) not in raised and (due := _due(gap, outages)) < gap.end:
                yield replace(asset_silence(gap.asset, gap.start, due), cleared=gap.end)
        if self.now is None or timeline.latest is None:
            return
        clock = self._clock(timeline, timeline.latest, self.now)
        unraised = (asset for asset, start in timeline.overdue(clock) if (asset, start) not in raised)
        for gap in timeline.open_gaps([asset for asset in unraised if self.own is None or asset in self.own]):
            if (due := _due(gap, outages)) < clock:
                yield asset_silence(gap.asset, gap.start, due)


def _has_only_probationers(timeline: Timeline) -> bool:
    """No asset is in service, and a name on probation was heard last."""
    heard, latest = timeline.last_heard, timeline.latest
    return heard is not None and (latest is None or heard > latest) and not timeline.assets_at(OPEN)


def _latest(timeline: Timeline) -> int | None:
    """The last reading that speaks for the source."""
    return timeline.last_heard if _has_only_probationers(timeline) else timeline.latest


def _end(outage: Incident) -> int:
    return OPEN if outage.cleared is None else outage.cleared


def _due(gap: Gap, outages: Sequence[Incident]) -> int:
    """When the asset is silent on its own account. The outages are in the order of their ends."""
    due = gap.due
    # To miss a return of the source is to miss a reading, so only that many outages put this off.
    for outage in outages[bisect_right(outages, gap.start, key=_end) :][:MISSED_READINGS]:
        if outage.onset > due:
            break
        due = _end(outage) + gap.patience
    return due


def _overdue(timeline: Timeline, by: int) -> Iterator[Gap]:
    """The open gaps that fall due before then. One at a time, as few callers need them all."""
    gaps = timeline.open_gaps([asset for asset, _ in timeline.overdue(by)])
    return (gap for gap in gaps if gap.due < by)


def _falling_due(timeline: Timeline, start: int, end: int) -> Iterator[Gap]:
    return (gap for gap in _overdue(timeline, end) if gap.due >= start)


def _overdue_in_lulls(timeline: Timeline) -> Iterator[tuple[int, int, list[Gap]]]:
    """Each lull's start and end, with the gaps that are overdue when it ends, in the order they fell due.

    Early gaps are left out: whether they can be judged yet depends on how the readings were cut.
    """
    gaps, passed = sorted(timeline.gaps, key=_by_due), 0
    ended: list[Gap] = []
    for start, end in timeline.lulls():
        reached = bisect_left(gaps, end, key=lambda gap: gap.due)
        ended, passed = [gap for gap in (*ended, *gaps[passed:reached]) if gap.end >= end], reached
        overdue = (gap for gap in chain(ended, _overdue(timeline, end)) if not gap.early)
        yield start, end, sorted(overdue, key=_by_due)


def _by_due(gap: Gap) -> tuple[int, str]:
    return gap.due, gap.asset


def _outage_evidence(timeline: Timeline, start: int, end: int, overdue: Iterable[Gap]) -> list[Gap]:
    """What shows a lull to be an outage: two gaps that it made overdue, or one if all the others are too."""
    evidence, count = [], 0
    for gap in overdue:
        count += 1
        # Assets that report in turn leave a lull up to one spacing shorter than their own gaps.
        if gap.due >= start and end - start > gap.patience - gap.spacing:
            evidence.append(gap)
            if len(evidence) == 2:
                return evidence
    return evidence if count > 1 and count == timeline.assets_at(start) else []


def _is_silent(timeline: Timeline, latest: int, now: int) -> bool:
    """The lull since the latest reading has by itself outlasted some asset's patience."""
    if _has_only_probationers(timeline):
        return now - latest > patience(timeline.every)
    return any(now - latest > gap.patience for gap in _falling_due(timeline, latest, now))
