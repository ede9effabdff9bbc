"""The tickets that the depot's office makes of its movements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE
from monitor.ingest.tickets.ticket import Ticket
from monitor.simulator.faults import PlannedFault
from monitor.simulator.realistic.chance import Chance
from monitor.simulator.realistic.depot.layout import CARRIERS, Mode
from monitor.simulator.realistic.depot.schedule import Movement, Scheduled
from monitor.simulator.realistic.instruments import LINE_FILL, bias_within_class
from monitor.simulator.recording import Recording

DUE_HOURS = 36
# In minutes: how far a written time usually is from the true one, and at most.
_CLOCK, _WORST_CLOCK = 4, 12
# In days: from its end until a mislaid ticket is posted, and from posting until a typo is corrected.
_MISLAID, _CORRECTED = (2, 5), (2, 6)


@dataclass(frozen=True)
class Paperwork:
    """Each is a strength: 1 is that of an ordinary depot, and 0 turns it off."""

    # Each class of ticket is out by about 0.1%, never by more than 0.25%, and each ticket scatters.
    quantities: float = 1
    # Times are some minutes off.
    clocks: float = 1
    # A few tickets are posted days after they were due.
    late: float = 1
    # A few are out by 3 to 20%, until they are corrected days later.
    mistyped: float = 1


@dataclass(frozen=True)
class _Class:
    prefix: str
    scatter: float
    # From the movement's end until its ticket is posted.
    hours: tuple[float, float]
    # The chance that it is mislaid, and again that it is mistyped.
    slips: float


# A rack prints its tickets. The others are typed in.
_CLASSES: dict[Mode, _Class] = {
    "cargo": _Class("BL", 8e-4, (6, 30), 0.03),
    "pipeline": _Class("PL", 3e-4, (2, 20), 0.02),
    "truck": _Class("TR", 5e-4, (1, 12), 0.002),
    "transfer": _Class("TT", 5e-4, (2, 16), 0.02),
}


@dataclass(frozen=True)
class Slip:
    """Paper that is wrong for some days. Nothing is lost, so an alert that it raises should be withdrawn."""

    kind: Literal["late", "mistyped"]
    # The version that puts it right.
    ticket: Ticket
    tanks: tuple[str, ...]

    @property
    def mended(self) -> int:
        return self.ticket.posted or 0


class Office:
    def __init__(
        self,
        tanks: Sequence[Scheduled],
        recording: Recording,
        faults: Sequence[PlannedFault],
        chance: Chance,
        strengths: Paperwork,
    ) -> None:
        self._tanks, self._recording, self._faults = tanks, recording, faults
        self._chance, self._strengths = chance, strengths
        # Fractions; positive for tickets that say too much.
        self.biases = {mode: strengths.quantities * bias_within_class(chance.of(mode)) for mode in _CLASSES}
        self.slips: list[Slip] = []

    def tickets(self, movements: Sequence[Movement]) -> list[Ticket]:
        """Every version, in the order of posting."""
        phantoms = [
            Movement("truck", f.day, f.last_day, f.tank, None, f.amount, CARRIERS["truck"][0])
            for f in self._faults
            if f.kind == "phantom_ticket"
        ]
        booked = sorted((m for m in [*movements, *phantoms] if m.booked), key=lambda m: m.start)
        versions = [version for number, m in enumerate(booked, 1) for version in self._versions(number, m)]
        versions.sort(key=lambda version: version.posted or 0)
        return [replace(version, serial=serial) for serial, version in enumerate(versions)]

    def _versions(self, number: int, movement: Movement) -> Iterator[Ticket]:
        kind, rng = _CLASSES[movement.mode], self._chance.of(f"ticket {number}")
        start, end = (self._written(day, rng) for day in (movement.start, movement.end))
        end = max(end, start + MINUTE)
        volume, posted = self._measured(movement, rng), end + _minutes(rng.uniform(*kind.hours) * HOUR)
        origin, destination = (
            self._named(tank, movement) for tank in (movement.origin, movement.destination)
        )
        ticket = Ticket(f"{kind.prefix}-{number:05}", start, end, origin, destination, volume, posted=posted)
        late, mistyped = rng.random(2) / kind.slips
        if late < self._strengths.late:
            yield self._put_right("late", ticket, end + rng.uniform(*_MISLAID) * DAY, movement)
        elif mistyped < self._strengths.mistyped:
            error = rng.choice([-1, 1]) * rng.uniform(0.03, 0.2)
            yield replace(ticket, volume_m3=round(float(volume * (1 + error)), 3))
            yield self._put_right("mistyped", ticket, posted + rng.uniform(*_CORRECTED) * DAY, movement)
        else:
            yield ticket

    def _put_right(
        self, kind: Literal["late", "mistyped"], ticket: Ticket, posted: float, movement: Movement
    ) -> Ticket:
        tanks = (self._recording.name(n) for n in (movement.origin, movement.destination) if n is not None)
        self.slips.append(Slip(kind, replace(ticket, posted=_minutes(posted)), tuple(tanks)))
        return self.slips[-1].ticket

    def _written(self, day: float, rng: np.random.Generator) -> int:
        off = self._strengths.clocks * np.clip(rng.normal(0, _CLOCK), -_WORST_CLOCK, _WORST_CLOCK)
        return _minutes(self._recording.time(day) + off * MINUTE)

    def _measured(self, movement: Movement, rng: np.random.Generator) -> float:
        """To the litre."""
        scatter, line = self._strengths.quantities * rng.standard_normal(2)
        factor = 1 + self.biases[movement.mode] + scatter * _CLASSES[movement.mode].scatter
        meters = {"outlet_meter_error": movement.origin, "inlet_meter_error": movement.destination}
        for fault in self._faults:
            if meters.get(fault.kind) == fault.tank and fault.day <= movement.start < fault.last_day:
                factor *= 1 + fault.amount
        # A rack's line stays full. Any other is not left equally full each time.
        tank = self._tanks[next(number for number in meters.values() if number is not None)]
        in_line = 0 if movement.mode == "truck" else line * LINE_FILL * tank.capacity
        return round(float(movement.volume * factor + in_line), 3)

    def _named(self, tank: int | None, movement: Movement) -> str:
        if tank is None:
            return movement.carrier
        rack = self._tanks[tank].service.rack if movement.mode == "truck" else None
        return rack or self._recording.name(tank)


def _minutes(time: float) -> int:
    """Rounded to a whole one."""
    return round(time / MINUTE) * MINUTE
