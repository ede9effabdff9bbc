"""An asset, or a whole source, that has stopped reporting.

An asset is silent when its gap outlasts its patience while others report. When none does, the source is
silent in their place: an outage. Each asset's wait starts anew when the outage ends.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from monitor.alerts.incident import Change, Incident, Kind, Priority
from monitor.alerts.rule import AlertKind, Rule, Signal
from monitor.alerts.timeline import OPEN, Gap, Timeline
from monitor.alerts.tracker import Tracker
from monitor.clock import in_words

SILENCE = AlertKind("silence", "Silence", suspect="Data link")
# It is also what tells a source's silence from that of an asset with the same name.
SOURCE_PRIORITY: Priority = "high"


def asset_silence(asset: str, last_time: int, raised: int) -> Incident:
    gap = in_words(raised - last_time)
    message = f"No reading for {gap}. Check its instruments and their link to the collector."
    return Incident(asset, SILENCE.name, "medium", last_time, raised, message)


def source_silence(name: str, assets: int, last_time: int, raised: int) -> Incident:
    which = f"any of its {assets} assets" if assets > 1 else "its only asset in service"
    message = (
        f"No reading from {which} for {in_words(raised - last_time)}, "
        "so none is being watched. Check the collector and the connection to it."
    )
    return Incident(name, SILENCE.name, SOURCE_PRIORITY, last_time, raised, message)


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
    # A source that fails tells nothing of its assets, so its only one cannot be named in its place.
    failing: bool = False

    def changes(self, timeline: Timeline) -> list[Change]:
        known = {incident.id: incident for incident in (*self.outages, *self.silent)}
        by_cause: dict[str, list[Signal]] = {}
        for signal in self.check(timeline):
            by_cause.setdefault(signal.cause, []).append(signal)
        return [
            change
            for cause, signals in by_cause.items()
            for change in Tracker.of(known.get(cause)).apply(signals)
        ]

    def check(self, timeline: Timeline) -> Iterator[Signal]:
        if (latest := timeline.latest) is None:
            return
        yield from self._ended(timeline, latest)
        outages = [*self._past_outages(timeline), *self._present_outage(timeline, latest)]
        for incident in chain(outages, self._of_assets(timeline, latest, [*self.outages, *outages])):
            yield Signal("begin", incident.id, incident.raised, replace(incident, cleared=None))
            if incident.cleared is not None:
                yield Signal("end", incident.id, incident.cleared)

    def _ended(self, timeline: Timeline, latest: int) -> Iterator[Signal]:
        for incident in self.silent:
            if (heard := timeline.first_added.get(incident.asset)) is not None:
                yield Signal("end", incident.id, max(heard, incident.raised))
        if self.now is None or not self.leads:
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
        gaps = sorted(timeline.gaps, key=lambda gap: gap.due)
        dues = [gap.due for gap in gaps]
        for start, end in timeline.lulls():
            if any(known.onset < end and _end(known) > start for known in self.outages):
                continue
            ended = gaps[bisect_left(dues, start) : bisect_left(dues, end)]
            # Assets that report in turn leave a lull up to one spacing shorter than their own gaps.
            waits = (
                gap.patience
                for gap in chain(ended, _falling_due(timeline, start, end))
                if end - start > gap.patience - gap.spacing
            )
            if (wait := next(waits, None)) and (assets := timeline.assets_at(start)) > 1:
                yield replace(source_silence(self.source, assets, start, min(start + wait, end)), cleared=end)

    def _present_outage(self, timeline: Timeline, latest: int) -> Iterator[Incident]:
        if self.now is None or not self.leads or any(known.cleared is None for known in self.outages):
            return
        if self._is_a_whole(timeline, latest) and _is_silent(timeline, latest, self.now):
            yield source_silence(self.source, timeline.assets_at(latest), latest, self.now)

    def _is_a_whole(self, timeline: Timeline, latest: int) -> bool:
        return timeline.assets_at(latest) + self.failing > 1

    def _of_assets(self, timeline: Timeline, latest: int, outages: Sequence[Incident]) -> Iterator[Incident]:
        outages, raised = sorted(outages, key=_end), {(item.asset, item.onset) for item in self.silent}
        for gap in timeline.gaps:
            if (gap.asset, gap.start) not in raised and (due := _due(gap, outages)) < gap.end:
                yield replace(asset_silence(gap.asset, gap.start, due), cleared=gap.end)
        if self.now is None:
            return
        clock = min(latest, self.now) if self._is_a_whole(timeline, latest) else self.now
        for asset, start in timeline.overdue(clock):
            if (asset, start) in raised or not (self.own is None or asset in self.own):
                continue
            if (due := _due(timeline.open_gap(asset), outages)) < clock:
                yield asset_silence(asset, start, due)


def _end(outage: Incident) -> int:
    return OPEN if outage.cleared is None else outage.cleared


def _due(gap: Gap, outages: Sequence[Incident]) -> int:
    """When the asset is silent on its own account. The outages are in the order of their ends."""
    due = gap.due
    for outage in outages[bisect_right(outages, gap.start, key=_end) :]:
        if outage.onset > due:
            break
        due = _end(outage) + gap.patience
    return due


def _falling_due(timeline: Timeline, start: int, end: int) -> Iterator[Gap]:
    """The open gaps that fall due within a lull. One at a time, as each may cost a query."""
    gaps = (timeline.open_gap(asset) for asset, _ in timeline.overdue(end))
    yield from (gap for gap in gaps if start <= gap.due < end)


def _is_silent(timeline: Timeline, latest: int, now: int) -> bool:
    """The lull since the latest reading has by itself outlasted some asset's patience."""
    return any(now - latest > gap.patience for gap in _falling_due(timeline, latest, now))
