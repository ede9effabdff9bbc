"""A field beyond a fixed limit, with ISA-18.2's deadband and delays.

It learns nothing, so it stands beside the detector and works from an asset's first reading on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from monitor.alerts.incident import Change, Evidence, Incident, closed_unresolved
from monitor.alerts.rule import AlertKind
from monitor.alerts.subject import dated, spelled
from monitor.anomaly.bags.layout import Layout
from monitor.arrays import Floats, Ints
from monitor.clock import NEVER
from monitor.config.limits import Limit
from monitor.config.site import Site

LIMIT = AlertKind("limit", "Beyond a limit", suspect="Process or gauge", lasting=True)
REMOVED = "its limit has left the config"


def limit_of(site: Site, incident: Incident) -> Limit | None:
    """The one that an incident is about, as the config now has it."""
    for item in incident.evidence[:1] if incident.kind == LIMIT.name else ():
        field = site.renamed.get(item.field, item.field)
        for limit in site.limits_of(incident.asset):
            if (limit.field, limit.title) == (field, item.instance):
                return limit
    return None


def is_removed(site: Site, incident: Incident) -> bool:
    return incident.kind == LIMIT.name and limit_of(site, incident) is None


def is_overfill(site: Site, incident: Incident) -> bool:
    """It is about its field's outermost upper limit. A tank's ullage falls as it fills."""
    if (limit := limit_of(site, incident)) is None:
        return False
    is_ullage = site.inventory_of(incident.asset).get("ullage") == limit.field
    own = {one.name for one in site.limits_of(incident.asset) if one.field == limit.field}
    outer, inner = ("low_low", "low") if is_ullage else ("high_high", "high")
    return limit.name == (outer if outer in own else inner)


def is_in_range(site: Site, incident: Incident) -> bool:
    """The value that crossed a limit."""
    crossing = incident.evidence[0]
    return is_possible(site, incident.asset, crossing.field, float(crossing.observed or 0))


def is_possible(site: Site, asset: str, field: str, value: float) -> bool:
    bounds = site.field(site.renamed.get(field, field), asset).range
    return not bounds or bounds[0] <= value <= bounds[1]


@dataclass
class _Alarm:
    """Where one limit stands."""

    # The time of the field's latest value.
    last: int = NEVER
    # While a delay runs: the time of the value before the crossing or the return, and of the first after.
    since: int | None = None
    onset: int = 0
    incident: Incident | None = None
    # The time of the latest value that kept the delay running.
    renewed: int = 0


class LimitWatch:
    """Each limit has incidents of its own, so that none hides another."""

    def __init__(self, asset: str, layout: Layout, site: Site) -> None:
        self._asset, self._layout, self._site = asset, layout, site
        self._alarms = {limit: _Alarm() for limit in site.limits_of(asset)}

    @property
    def open(self) -> list[Incident]:
        return [alarm.incident for alarm in self._alarms.values() if alarm.incident]

    def check(self, times: Ints, numbers: Floats, rows: Ints, *, turning: bool = True) -> list[Change]:
        """Of the asset's `rows` in a batch. Without `turning`, they only start and stop the delays."""
        changes: list[Change] = []
        for limit in self._alarms:
            column = self._layout.fields.index(limit.field)
            values, (lowest, highest) = numbers[:, column][rows], self._layout.ranges[column].tolist()
            # An overfill may lie outside the range, so such a value can raise an alert. It clears none.
            tells = (limit.side * (values - limit.value) > 0) | ((lowest <= values) & (values <= highest))
            if np.count_nonzero(tells):
                changes += self._follow(limit, times[rows[tells]], values[tells], turning)
        return changes

    def _follow(self, limit: Limit, times: Ints, values: Floats, turning: bool) -> Iterator[Change]:
        alarm, excess = self._alarms[limit], limit.side * (values - limit.value)
        beyond, back = excess > 0, excess <= -limit.deadband
        last, alarm.last = alarm.last, int(times[-1])
        if alarm.since is None and not np.count_nonzero(back if alarm.incident else beyond):
            return
        for row, time in enumerate(times.tolist()):
            if back[row] if alarm.incident else beyond[row]:
                if alarm.since is None:
                    alarm.since, alarm.onset = int(times[row - 1]) if row else last, time
                alarm.renewed = time
                if turning and time - alarm.since >= limit.delay:
                    yield self._turn(limit, time, float(values[row]))
            # A value that hovers at the limit starts the wait afresh only by staying short of it as long.
            elif alarm.incident or back[row] or time - alarm.renewed >= limit.delay:
                alarm.since = None

    def _turn(self, limit: Limit, time: int, value: float) -> Change:
        alarm = self._alarms[limit]
        ended, alarm.incident, alarm.since = alarm.incident, None, None
        if ended:
            return Change("cleared", time, replace(ended, cleared=time))
        alarm.incident = self._describe(limit, alarm.onset, time, value)
        return Change("raised", time, alarm.incident)

    def _describe(self, limit: Limit, onset: int, time: int, value: float) -> Incident:
        unit = self._site.unit_of(limit.field, self._asset)
        shown = unit.in_full if unit else spelled
        message = (
            f"{limit.field} read {shown(value)} at {dated(time, self._site.zone)},"
            f" beyond its {limit.title} of {shown(limit.value)}."
        )
        lowest, highest = self._layout.ranges[self._layout.fields.index(limit.field)]
        if not lowest <= value <= highest:
            message += " That is outside its range too, so the instrument may be at fault."
        message += " Check it in the control system or on the spot: this alert is advisory."
        evidence = (Evidence(limit.title, limit.field, value, limit.value),)
        is_outer = limit.name in ("high_high", "low_low")
        return Incident(
            self._asset, LIMIT.name, "high" if is_outer else "medium", onset, time, message, evidence=evidence
        )

    def take_over(self, stored: Sequence[Incident], time: int) -> list[Change]:
        """Go on with the stored incidents: only a reading ends one. Gives what the store must change."""
        changes, known = [], dict[Limit, Incident]()
        for old in (old for old in stored if old.kind == LIMIT.name and old.cleared is None):
            if (limit := limit_of(self._site, old)) is None:
                changes.append(closed_unresolved(old, time, REMOVED))
            elif known.setdefault(limit, old) is not old:
                changes.append(closed_unresolved(old, time, "another incident follows the same limit"))
        closed = {old.id for old in stored if old.cleared is not None}
        for limit, alarm in self._alarms.items():
            if limit in known:
                alarm.incident, alarm.since = known[limit], alarm.since if alarm.incident else None
            elif new := alarm.incident:
                # People saw it end, as under another limit, so it is raised again.
                alarm.incident = new = replace(new, raised=time) if new.id in closed else new
                changes.append(Change("raised", new.raised, new, reinstated=new.id in closed))
        return changes

    def resume(self, still_open: Sequence[Incident], times: Ints, numbers: Floats) -> None:
        """Without a snapshot: from the stored incidents, and the latest readings that have been checked."""
        for incident in still_open:
            if limit := limit_of(self._site, incident):
                self._alarms[limit].incident = incident
        self.check(times, numbers, np.arange(len(times)), turning=False)

    def state(self) -> list[Any]:
        return [[limit.field, limit.name, asdict(alarm)] for limit, alarm in self._alarms.items()]

    def restore(self, state: Sequence[Any]) -> None:
        """A limit that is new starts afresh, and one that has gone is left to `take_over`."""
        stored = {(field, name): alarm for field, name, alarm in state}
        for limit in self._alarms:
            if alarm := stored.get((limit.field, limit.name)):
                incident = alarm["incident"] and Incident.restore(alarm["incident"])
                self._alarms[limit] = _Alarm(**alarm | {"incident": incident})
