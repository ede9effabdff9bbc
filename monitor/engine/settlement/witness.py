"""What the prompt judgement and the tickets have to say about a draft, and the settlement about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from connectors.words import printable, some_of
from monitor.alerts.incident import Incident
from monitor.alerts.registry import LASTING
from monitor.alerts.rules.sensor_fault import SENSOR_FAULT
from monitor.alerts.rules.stock_wording import CAPACITY_TABLE
from monitor.arrays import Floats, Ints
from monitor.clock import DAY, HOUR
from monitor.config.inventory_rules import RATES
from monitor.engine.settlement.away import is_away
from monitor.engine.settlement.drafts import LAPSE, Draft
from monitor.engine.settlement.past import Past
from monitor.engine.settlement.pool import SLOT, Pool, slot_end
from monitor.ingest.tickets.ticket import Ticket, in_force
from monitor.inventory.attribution import WORSE
from monitor.inventory.decision import PROBATION
from monitor.inventory.noise import GATE, SMALL
from monitor.inventory.paperwork import Paperwork
from monitor.inventory.state import INLET, NO_LINE, OUTLET

# Two measurements of one loss agree within this factor, although each has its own onset.
_AGREE = 2.0
# A prompt incident that saw less than this part of a loss has understated it.
_MOST_OF = 0.9
# How far before a time its tank's last entry is looked for.
_SEARCH = 2 * DAY


def direction(incident: Incident) -> int:
    """1 for a loss, -1 for a gain, 0 for neither. Unlike the amount, it never changes."""
    if incident.lost_m3 is None:
        return 0
    return 1 if incident.kind != "gain" and incident.priority == "high" else -1


def listed(tickets: Sequence[Ticket]) -> str:
    ids = list(dict.fromkeys(printable(ticket.id) for ticket in tickets))
    return f"ticket{'s' if len(ids) > 1 else ''} {some_of(ids)}"


@dataclass(frozen=True)
class Witness:
    """It knows only what was known at `now`, however far its past reaches."""

    pool: Pool
    past: Past
    now: int

    def prompt_incidents(self, since: int) -> list[Incident]:
        known = (one for one in self.past.incidents(since) if one.raised <= self.now)
        return [replace(one, cleared=None) if (one.cleared or 0) > self.now else one for one in known]

    def echoed(self, draft: Draft, excluded: Sequence[str]) -> Incident | None:
        """The prompt incident that has told people of the same cause."""
        prompts = (one for one in self.prompt_incidents(draft.incident.onset) if one.id not in excluded)
        return next((prompt for prompt in prompts if self.is_the_same(draft, prompt)), None)

    def understating(self, draft: Draft, excluded: Sequence[str]) -> Incident | None:
        """The prompt incident that saw only a part of it, as the rest lay within the leeway of a rate."""
        found = draft.incident
        for prompt in self.prompt_incidents(found.onset) if draft.first_lost else ():
            same = found.asset in (self.pool.name, prompt.asset) and direction(prompt) == direction(found)
            meanwhile = found.onset < prompt.raised and prompt.onset < draft.found
            if same and meanwhile and prompt.id not in excluded and self._rests_on_rates(prompt):
                seen, _ = self._prompt_loss(prompt.asset, found.onset, draft.found)
                # One that began earlier holds other litres too.
                before, _ = self._prompt_loss(prompt.asset, min(prompt.onset, found.onset), found.onset)
                if 0 < seen / draft.first_lost < _MOST_OF and abs(before) < SMALL * abs(seen):
                    return prompt
        return None

    def _rests_on_rates(self, prompt: Incident) -> bool:
        has_rates = any(self.pool.roles_of(prompt.asset).equipment.rated)
        return has_rates and prompt.kind not in LASTING and not self._blames_a_rate(prompt)

    def _blames_a_rate(self, prompt: Incident) -> bool:
        layout = self.pool.subject(prompt.asset).layout
        rates = [layout.fields[column] for column in layout.columns_of(*RATES)]
        return any(one.field in rates for one in prompt.evidence[:1])

    def is_the_same(self, draft: Draft, prompt: Incident) -> bool:
        found = draft.incident
        if found.asset not in (self.pool.name, prompt.asset) or prompt.onset > draft.found:
            return False
        if found.kind == SENSOR_FAULT.name:
            fields = [found.evidence[0].field]
            if draft.cause == LAPSE:
                roles, layout = self.pool.roles_of(prompt.asset), self.pool.subject(prompt.asset).layout
                fields += [
                    layout.fields[roles.columns[roles.gauge]],
                    *([CAPACITY_TABLE] if roles.problem else []),
                ]
            return prompt.kind == found.kind and any(one.field in fields for one in prompt.evidence[:1])
        if direction(prompt) != direction(found) or not draft.first_lost or self._blames_a_rate(prompt):
            return False
        # It must have seen these very litres, or an open incident would hide a new one.
        seen, _ = self._prompt_loss(prompt.asset, found.onset, draft.found)
        if 1 / _AGREE < seen / draft.first_lost < _AGREE:
            return True
        # A leak goes on through movements, in which only the tickets can show it.
        lost, hours = self._prompt_loss(prompt.asset, prompt.onset, prompt.raised)
        leaked = lost / hours * (draft.found - found.onset) / HOUR if hours else 0.0
        return prompt.kind in LASTING and 1 / WORSE < leaked / draft.first_lost < WORSE

    def explaining(self, prompt: Incident) -> tuple[list[Ticket], float]:
        """The tickets that moved about what a prompt incident missed, if any did, and that amount."""
        lost, _ = self._prompt_loss(prompt.asset, prompt.onset, prompt.raised + PROBATION)
        paperwork = self._paperwork(prompt.onset, prompt.raised, prompt.asset)
        tickets = paperwork.during(OUTLET if lost > 0 else INLET, prompt.onset, prompt.raised)
        if not tickets or lost * direction(prompt) <= 0:
            return [], lost
        density = (
            self.past.track(prompt.asset, prompt.onset - _SEARCH, prompt.raised).booked().ledger["density"]
        )
        moved = sum(one.volume_m3 or (one.mass_t or 0) / density[-1] for one in tickets)
        return tickets if 1 / _AGREE < moved / abs(lost) < _AGREE else [], lost

    def _prompt_loss(self, tank: str, start: int, end: int) -> tuple[float, float]:
        """What the tank's prompt balance missed in that time, and the hours of it that it could judge."""
        track = self.past.track(tank, start - _SEARCH, min(slot_end(end), self.now // SLOT * SLOT)).booked()
        entries = track.ledger[max(np.searchsorted(track.times, start, "right") - 1, 0) :]
        if not len(entries):
            return 0.0, 0.0
        first, last = entries[0], entries[-1]
        return first["book_error_m3"] - last["book_error_m3"], last["judged_hours"] - first["judged_hours"]

    def tickets_of(self, draft: Draft) -> list[Ticket]:
        """Those of the movement that it belongs to."""
        start, end = draft.incident.onset, draft.found
        return [] if draft.line == NO_LINE else self._paperwork(start, end).during(draft.line, start, end)

    def culprit(self, draft: Draft) -> tuple[str, str]:
        """The tank of a group that the evidence singles out, or else the group; and a sentence on why."""
        pool = self.pool
        if not (pool.is_group and draft.first_lost):
            return draft.incident.asset, ""
        times, shares = np.array([draft.found]), np.zeros(len(pool.tanks))
        present = [
            index
            for index, tank in enumerate(pool.tanks)
            if not self.past.absences(tank).between(draft.incident.onset, draft.found)
            and not is_away(self.past, tank, times)[0]
        ]
        if present:
            shares[present] = (
                self._own_losses(draft, [pool.tanks[index] for index in present]) / draft.first_lost
            )
        likeliest, second = np.argsort(-shares)[:2]
        if shares[likeliest] > SMALL and shares[second] < SMALL * shares[likeliest]:
            return pool.tanks[likeliest], f"The readings point to {pool.tanks[likeliest]}."
        return pool.name, f"Nothing shows in which of {some_of(pool.tanks, len(pool.tanks))}."

    def _own_losses(self, draft: Draft, tanks: Sequence[str]) -> Floats:
        """What each tank lost in the steps that can be put down to it: no other had a share in a ticket."""
        pool, start, end = self.pool, draft.incident.onset, draft.found
        tracks = [self.past.track(tank, start - _SEARCH, end + pool.reach).booked() for tank in tanks]
        if not all(len(track.times) for track in tracks):
            return np.zeros(len(tracks))
        paperwork, times = self._paperwork(start, end), tracks[0].between(start - 1, end).times

        def sampled(name: str, times: Ints) -> Floats:
            return np.array([np.interp(times, track.times, track.ledger[name]) for track in tracks])

        times = times[paperwork.doubt(times, np.zeros_like(times), np.ones(len(times))) == 0]
        if len(times) < 2:
            return np.zeros(len(tracks))
        density, noise = sampled("density", times[1:]), sampled("book_noise_m3", times[1:])

        def net(place: str, density: Floats) -> Floats:
            return np.asarray(
                Paperwork(paperwork.tickets, [place], pool.slack).flows(times, density) @ [1, -1]
            )

        own = np.array([net(*tank) for tank in zip(tanks, density, strict=True)])
        lost, shared = own - np.diff(sampled("stock_m3", times)), net(pool.name, density.mean(axis=0))
        moved = abs(lost) > GATE * noise
        alone = moved & (moved.sum(axis=0) == 1)
        return np.asarray(np.where(shared == 0, lost, (lost + shared) * alone).sum(axis=1))

    def _paperwork(self, start: int, end: int, tank: str = "") -> Paperwork:
        pool = self.pool
        tickets = in_force(self.past.tickets(start - pool.slack, end + pool.slack), self.now)
        return Paperwork(tickets, {pool.name, tank} if tank else pool.places, pool.slack)
