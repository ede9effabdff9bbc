"""Every settlement of a replay, with as much of the past in memory as a late ticket can reach."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from monitor.alerts.incident import Incident
from monitor.arrays import Bools
from monitor.config.site import Site
from monitor.engine.settlement.past import Track
from monitor.engine.settlement.pool import CHECKPOINT_EVERY, Pool
from monitor.engine.settlement.settlement import Settlement
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.absences import NEVER_ABSENT, Absences


class _Remembered:
    """A `Past`."""

    def __init__(self, pool: Pool, versions: Sequence[Ticket]) -> None:
        self.pool, self.serial, self._versions = pool, 0, versions
        self.tracks: dict[str, Track] = {}
        self.prompt: dict[str, Incident] = {}
        self.checkpoints: dict[int, dict[str, Any]] = {}
        self._first: dict[str, int] = {}
        self.last: dict[str, int] = {}
        # For each version, the time that all those of its ticket span.
        _, ticket = np.unique([one.id for one in versions], return_inverse=True)
        starts, ends = np.full(len(versions), np.inf), np.full(len(versions), -np.inf)
        np.minimum.at(starts, ticket, [one.start for one in versions])
        np.maximum.at(ends, ticket, [one.end for one in versions])
        self._ticket, self._starts, self._ends = ticket, starts[ticket], ends[ticket]
        self._posted = np.array([one.posted for one in versions], float)

    def add(self, tank: str, track: Track) -> None:
        self._first.setdefault(tank, int(track.times[0]))
        self.last[tank] = int(track.times[-1])
        track = self.tracks[tank] + track if tank in self.tracks else track
        self.tracks[tank] = track.thinned(self.pool.roles_of(tank))

    def forget(self, before: int) -> None:
        self.checkpoints = {time: state for time, state in self.checkpoints.items() if time >= before}
        # With no checkpoint yet, the warm-up is judged anew.
        before -= self.pool.warmup + CHECKPOINT_EVERY
        self.tracks = {tank: one[np.flatnonzero(one.times >= before)] for tank, one in self.tracks.items()}

    def first_times(self) -> Mapping[str, int]:
        return self._first

    def track(self, tank: str, after: int, until: int) -> Track:
        if tank not in self.tracks:
            return next(iter(self.tracks.values()))[:0]
        return self.tracks[tank].between(after, until)

    def absences(self, tank: str) -> Absences:
        return NEVER_ABSENT

    def retired_after(self, tank: str) -> int | None:
        return None

    def tickets(self, start: int, end: int) -> Sequence[Ticket]:
        return self._chosen((self._ends >= start) & (self._starts <= end))

    def news(self, serial: int, after: int, until: int) -> Sequence[Ticket]:
        posted = self._ticket[(self._posted > after) & (self._posted <= until)]
        return self._chosen(np.isin(self._ticket, posted))

    def _chosen(self, is_chosen: Bools) -> list[Ticket]:
        return [self._versions[at] for at in np.flatnonzero(is_chosen).tolist()]

    def incidents(self, since: int) -> Sequence[Incident]:
        standing = (one for one in self.prompt.values() if one.cleared is None or one.cleared >= since)
        return sorted(standing, key=lambda one: (one.raised, one.asset, one.kind))

    def checkpoint(self, time: int) -> dict[str, Any] | None:
        return self.checkpoints.get(time)


class Settlements:
    def __init__(self, site: Site, versions: Sequence[Ticket]) -> None:
        self._site, self._versions = site, versions
        self._ids_at: dict[str, set[str]] = defaultdict(set)
        for version in versions:
            for place in (version.origin, version.destination):
                self._ids_at[place].add(version.id)
        self._pasts: dict[str, _Remembered] = {}
        self._settlements: dict[str, Settlement] = {}
        # By id. They take the place of the prompt judgement's.
        self.incidents: dict[str, Incident] = {}
        self.left_out: dict[str, None] = {}

    def take(self, tracks: Mapping[str, Track], prompt: Iterable[Incident]) -> None:
        """A batch of readings, by tank, and the incidents that it has changed."""
        pasts = {}
        for tank, track in tracks.items():
            if name := self._site.pool_of(tank):
                pasts[name] = self._pasts.get(name) or self._remember(Pool(self._site, name))
                pasts[name].add(tank, track)
        for incident in prompt:
            if (name := self._site.pool_of(incident.asset)) and incident.id not in self.incidents:
                self._pasts[name].prompt[incident.id] = incident
        for past in pasts.values():
            self._settle(past, more_to_come=True)

    def finish(self) -> None:
        """The history has ended, so no group waits for a tank any longer."""
        for past in self._pasts.values():
            self._settle(past, more_to_come=False)

    def _remember(self, pool: Pool) -> _Remembered:
        ids = set().union(*(self._ids_at[place] for place in pool.places))
        self._pasts[pool.name] = _Remembered(pool, [one for one in self._versions if one.id in ids])
        return self._pasts[pool.name]

    def _settle(self, past: _Remembered, *, more_to_come: bool) -> None:
        name, clock = past.pool.name, past.pool.clock_of(list(past.last.values()), more_to_come)
        if clock is None:
            return
        settlement = self._settlements[name] = self._settlements.get(name) or Settlement.new(past.pool, past)
        settled = settlement.advance(past, clock)
        for incident in settled.incidents.values():
            self.incidents[incident.id] = incident
            past.prompt.pop(incident.id, None)
        self.left_out |= dict.fromkeys(version.id for version, _, _ in settled.left_out)
        past.checkpoints |= settled.checkpoints
        past.forget(settlement.looks_back_to)

    def never_judged(self) -> list[str]:
        """The pools that had readings, but too few, or not of every tank."""
        judged = {name for name, settlement in self._settlements.items() if settlement.is_warm}
        return [name for name in self._pasts if name not in judged]
