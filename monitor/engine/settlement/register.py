"""What people have been told of a pool's drafts. It is never rewound, so one cause stays one incident."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

from monitor.alerts.incident import Change, Incident, closed_unresolved
from monitor.alerts.withdrawal import withdrawal
from monitor.clock import SECOND
from monitor.engine.settlement.drafts import Draft
from monitor.engine.settlement.past import Past
from monitor.engine.settlement.pool import Pool
from monitor.engine.settlement.witness import Witness, direction, listed
from monitor.ingest.tickets.ticket import Ticket
from monitor.inventory.decision import PROBATION
from monitor.inventory.faults import HOLD

_NO_DENSITY = " A mass of unknown density is counted at 1 t/m³: give the ticket or the tank a density."


class Late(NamedTuple):
    """A version that concerns readings already judged, and the time that it or its forerunners span."""

    version: Ticket
    first: int
    last: int


@dataclass
class Item:
    draft: Draft
    # As people know it; None while they know the cause by another incident.
    incident: Incident | None = None
    # What follows the draft's message.
    note: str = ""
    # The id of the prompt incident that it echoes.
    echo: str = ""
    # When people are told after all, if it is still open then: an echo, or one that they heard had ended.
    lift: int | None = None

    def refresh(self, draft: Draft, time: int) -> Iterator[Change]:
        """Take the draft's figures, and its end."""
        self.draft, latest = draft, draft.incident
        if self.incident:
            message = f"{latest.message} {self.note}".rstrip()
            self.incident = replace(
                self.incident, message=message, lost_m3=latest.lost_m3, lost_t=latest.lost_t
            )
            if latest.cleared is not None and self.incident.cleared is None:
                self.incident = replace(self.incident, cleared=max(time, self.incident.raised))
                yield Change("cleared", time, self.incident)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        incident = state["incident"] and Incident.restore(state["incident"])
        return replace(cls(**state), draft=Draft.restore(state["draft"]), incident=incident)


@dataclass
class Register:
    pool: Pool
    # By the key of the draft.
    items: dict[str, Item] = field(default_factory=dict)
    # When each incident of the settlement was raised, and each prompt one withdrawn, by id.
    spent: dict[str, int] = field(default_factory=dict)

    @property
    def open(self) -> list[Incident]:
        return [item.incident for item in self.items.values() if item.incident and not item.incident.cleared]

    def follow(self, past: Past, changes: Sequence[Draft], after: int, until: int) -> Iterator[Change]:
        """What was found in the readings that fell due in that time."""
        for draft in changes:
            time = draft.incident.cleared or draft.incident.raised
            yield from self._attend(past, after, time - 1)
            after = time - 1
            if draft.key in self.items:
                yield from self.items[draft.key].refresh(draft, time)
            else:
                yield from self._enter(Witness(self.pool, past, time), draft)
        yield from self._attend(past, after, until)

    def figures(self, drafts: Iterable[Draft]) -> Iterator[Incident]:
        """Their incidents, brought up to date."""
        for draft in drafts:
            if item := self.items.get(draft.key):
                list(item.refresh(draft, 0))
                yield from [item.incident] if item.incident else []

    def _enter(self, witness: Witness, draft: Draft) -> Iterator[Change]:
        item = self.items[draft.key] = Item(draft)
        if part := witness.understating(draft, list(self.spent)):
            yield from self._raise(witness, item)
            assert item.incident
            yield self._folded(part, item.incident, witness.now)
        elif prompt := witness.echoed(draft, list(self.spent)):
            item.echo = prompt.id
        else:
            yield from self._raise(witness, item)

    def _raise(self, witness: Witness, item: Item) -> Iterator[Change]:
        now = witness.now
        if item.incident:
            item.lift = None
            yield Change("raised", now, item.incident, reinstated=True)
            return
        asset, item.note = witness.culprit(item.draft)
        if tickets := witness.tickets_of(item.draft):
            item.note = f"See {listed(tickets)}. {item.note}".rstrip()
            if item.draft.first_lost and item.draft.incident.lost_t is None:
                item.note += _NO_DENSITY * any(one.volume_m3 is None for one in tickets)
        message = f"{item.draft.incident.message} {item.note}".rstrip()
        incident = replace(item.draft.incident, asset=asset, raised=now, cleared=None, message=message)
        # The asset, the kind and the time make the id.
        taken = {*self.spent, *(prompt.id for prompt in witness.prompt_incidents(now))}
        while incident.id in taken:
            incident = replace(incident, raised=incident.raised + SECOND)
        item.incident, item.echo, item.lift, self.spent[incident.id] = incident, "", None, now
        yield Change("raised", now, incident)
        yield from item.refresh(item.draft, now)

    def _attend(self, past: Past, after: int, until: int) -> Iterator[Change]:
        """Do what falls due in that time."""
        pool = self.pool
        if until <= after:
            return
        prompts = Witness(pool, past, until).prompt_incidents(pool.horizon_at(after) - HOLD - PROBATION)
        ended = {prompt.id: pool.due_at(prompt.cleared + HOLD) for prompt in prompts if prompt.cleared}
        agenda: list[tuple[int, Callable[[Witness], Iterator[Change]]]] = []
        for item in self.items.values():
            item.lift = item.lift or ended.get(item.echo)
            if item.lift and item.draft.incident.cleared is None:
                agenda.append((max(item.lift, after + 1), partial(self._raise, item=item)))
        for prompt in prompts:
            agenda.append((pool.due_at(prompt.raised - pool.due), partial(self._fold, prompt=prompt)))
            agenda.append((pool.due_at(prompt.raised + PROBATION), partial(self._explain, prompt=prompt)))
        for time, attend in sorted(agenda, key=lambda entry: entry[0]):
            if after < time <= until:
                yield from attend(Witness(pool, past, time))

    def _fold(self, witness: Witness, prompt: Incident) -> Iterator[Change]:
        """Close a prompt loss or gain that the settlement had found first, so that it counts once."""
        for item in self.items.values() if direction(prompt) and prompt.id not in self.spent else ():
            known = item.incident
            if known and known.cleared is None and witness.is_the_same(item.draft, prompt):
                yield self._folded(prompt, known, witness.now)
                return

    def _folded(self, prompt: Incident, known: Incident, now: int) -> Change:
        self.spent[prompt.id], when = now, self.pool.subject(known.asset).when(known.raised)
        message = f"This is the incident of {known.asset} raised at {when}, which stays open."
        return Change(
            "cleared", now, replace(prompt, cleared=now, message=message, lost_m3=None, lost_t=None)
        )

    def _explain(self, witness: Witness, prompt: Incident) -> Iterator[Change]:
        """Withdraw a prompt loss or gain that was a ticket's movement, unless stock is missing here too."""
        disputed = any(
            direction(item.draft.incident) == direction(prompt)
            and item.draft.incident.onset < prompt.raised
            and item.draft.found > prompt.onset
            for item in self.items.values()
        )
        if disputed or prompt.id in self.spent or not direction(prompt):
            return
        tickets, lost = witness.explaining(prompt)
        if tickets:
            self.spent[prompt.id] = witness.now
            known = replace(prompt, cleared=None) if (prompt.cleared or 0) > witness.now else prompt
            yield withdrawal(self.pool.site, known, lost, f"Explained by {listed(tickets)}", witness.now)

    def revise(
        self, witness: Witness, since: int, found: Sequence[Draft], late: Sequence[Late], amended: str = ""
    ) -> Iterator[Change]:
        """The readings after `since` have been judged anew, and `found` is all that was open in them.

        `late` explains an incident that is no longer found, or else `amended` does, which names readings.
        Where the settings changed, it keeps its amount.
        """
        now, rewound = witness.now, since + self.pool.due
        known = [item for item in self.items.values() if (item.draft.incident.cleared or now + 1) > rewound]
        for item in known:
            del self.items[item.draft.key]
        paired = _paired(known, found)
        for item in known:
            if item.incident and not any(item is partner for partner in paired.values()):
                yield from self._give_up(item.incident, item.draft.found, late, amended, now)
        for draft in found:
            if draft.key in paired:
                yield from self._continue(witness, paired[draft.key], draft)
            elif (draft.incident.cleared or now) >= now - self.pool.window:
                yield from self._enter(witness, draft)
        yield from self.reconsider(witness, since)

    def reconsider(self, witness: Witness, since: int) -> Iterator[Change]:
        """The prompt incidents from then on, whose turn has passed. Late readings may have raised more."""
        for prompt in witness.prompt_incidents(since):
            if prompt.cleared is None and since < prompt.raised <= witness.now:
                yield from self._fold(witness, prompt)
            if prompt.onset >= since and self.pool.due_at(prompt.raised + PROBATION) <= witness.now:
                yield from self._explain(witness, prompt)

    def _give_up(
        self, incident: Incident, found: int, late: Sequence[Late], reason: str, now: int
    ) -> Iterator[Change]:
        if late:
            of_its_time = [one for one in late if one.first <= found and one.last >= incident.onset]
            reason = f"Explained by {listed([one.version for one in of_its_time or late])}"
        if reason:
            yield withdrawal(self.pool.site, incident, incident.lost_m3, reason, now)
        elif incident.cleared is None:
            yield _closed_by_settings(incident, now)

    def _continue(self, witness: Witness, item: Item, draft: Draft) -> Iterator[Change]:
        if item.echo and not witness.echoed(draft, list(self.spent)):
            yield from self._enter(witness, draft)
            return
        self.items[draft.key] = item
        if item.incident and item.incident.cleared is not None and draft.incident.cleared is None:
            item.incident, item.lift = replace(item.incident, cleared=None), item.lift or witness.now + HOLD
        yield from item.refresh(draft, witness.now)

    def forget(self, before: int) -> None:
        """What had ended by then can no longer be judged anew."""
        ended = {key for key, item in self.items.items() if (item.draft.incident.cleared or before) < before}
        self.items = {key: item for key, item in self.items.items() if key not in ended}
        self.spent = {key: time for key, time in self.spent.items() if time >= before}

    def state(self) -> dict[str, Any]:
        return {"items": [asdict(item) for item in self.items.values()], "spent": self.spent}

    @classmethod
    def restore(cls, pool: Pool, state: dict[str, Any]) -> Self:
        items = map(Item.restore, state["items"])
        return cls(pool, {item.draft.key: item for item in items}, state["spent"])


def abandoned(state: dict[str, Any], now: int) -> Iterator[Change]:
    """Close the open incidents of a register whose pool has left the config."""
    for item in map(Item.restore, state["items"]):
        if item.incident and item.incident.cleared is None:
            yield _closed_by_settings(item.incident, now)


def _closed_by_settings(incident: Incident, now: int) -> Change:
    return closed_unresolved(incident, now, "it no longer shows under the new settings")


def _paired(known: Sequence[Item], found: Sequence[Draft]) -> dict[str, Item]:
    """By the key of each new draft, the item with the same cause. The likest pair off first."""
    fitting = [
        (old.incident.kind != new.incident.kind, abs(old.found - new.found), index, new.key)
        for index, old in enumerate(item.draft for item in known)
        for new in found
        if _same_cause(old, new)
    ]
    paired: dict[str, int] = {}
    for _, _, index, key in sorted(fitting):
        if key not in paired and index not in paired.values():
            paired[key] = index
    return {key: known[index] for key, index in paired.items()}


def _same_cause(old: Draft, new: Draft) -> bool:
    overlap = old.incident.onset < new.found and new.incident.onset < old.found
    alike = old.incident.asset == new.incident.asset and direction(old.incident) == direction(new.incident)
    return overlap and alike
