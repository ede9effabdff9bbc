"""What moves at the depot, and when. Times are in days, volumes in standard m³."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from monitor.simulator.faults import PlannedFault
from monitor.simulator.flows import Escapes
from monitor.simulator.realistic.chance import Chance
from monitor.simulator.realistic.depot.layout import CARRIERS, SHORT_CARRIER, SHORTFALL, Mode, Service
from monitor.simulator.traffic import HIGH, LINE_UP, PlannedTransfer, needed_by

# A tank does one thing at a time, and its valves close in between.
_PAUSE = 2.5 * LINE_UP
# As parts of the capacity: a tank is filled once it is below the first, and never drawn below the second.
_REORDER, _HEEL = 0.45, 0.2
# A rack works six days a week, for these hours since the hour of the first reading.
_OPENS, _CLOSES = 6 / 24, 18 / 24
# Between two trucks, beyond the pause; and m³ a day through a loading arm.
_NEXT_TRUCK, _ARM = 0.6 / 24, 2000


@dataclass(frozen=True)
class Movement:
    mode: Mode
    start: float
    end: float
    # Tanks, counted from 0. None is the outside world.
    origin: int | None
    destination: int | None
    # What a flawless ticket would say.
    volume: float
    carrier: str = ""
    # The part that never arrives.
    short: float = 0
    # False for a truck that leaves without a ticket.
    booked: bool = True

    def seen_from(self, tank: int) -> PlannedTransfer:
        if tank == self.destination:
            return PlannedTransfer(self.start, self.end, self.volume, self.short)
        return PlannedTransfer(self.start, self.end, -self.volume)


@dataclass
class Scheduled:
    """One tank, as the scheduler sees it."""

    service: Service
    capacity: float
    stock: float
    escapes: Escapes
    free_from: float = 0
    # What the faults need: transfers, and times without any.
    reserved: list[PlannedTransfer] = field(default_factory=list)

    def level(self, day: float) -> float:
        planted = sum(transfer.volume for transfer in self.reserved if transfer.start < day)
        return (self.stock + planted - self.escapes.lost_by(day)) / self.capacity

    def spare(self, day: float) -> float:
        return (self.level(day) - _HEEL) * self.capacity

    def is_free(self, start: float, end: float) -> bool:
        clashes = (start < other.end + _PAUSE and other.start - _PAUSE < end for other in self.reserved)
        return self.free_from <= start and not any(clashes)


class Schedule:
    """Each supplier and each offtake is a generator, which yields the time at which it next acts."""

    def __init__(self, tanks: Sequence[Scheduled], chance: Chance) -> None:
        self._tanks, self._chance = tanks, chance
        self._movements: list[Movement] = []

    def until(self, days: float, faults: Sequence[PlannedFault]) -> list[Movement]:
        """By start. A longer run begins with the same movements."""
        for fault in faults:
            self._plant(fault)
        actors = list(self._actors())
        queue = sorted((next(actor), index) for index, actor in enumerate(actors))
        while queue[0][0] < days:
            index = queue[0][1]
            heapq.heapreplace(queue, (next(actors[index]), index))
        return sorted(self._movements, key=lambda movement: movement.start)

    def _actors(self) -> Iterator[Iterator[float]]:
        racks: dict[str, list[int]] = {}
        for number, tank in enumerate(self._tanks):
            yield self._supply(number, self._chance.of(f"supply {number}"))
            if tank.service.drawn_by == "truck":
                racks.setdefault(tank.service.rack or f"rack {number}", []).append(number)
            else:
                yield self._offtake(number, self._chance.of(f"offtake {number}"))
        for name, numbers in racks.items():
            yield self._rack(numbers, self._chance.of(name))

    def _supply(self, number: int, rng: np.random.Generator) -> Iterator[float]:
        tank, day = self._tanks[number], 0.0
        mode, source = _supplier(tank.service)
        while True:
            yield (day := day + rng.uniform(0.3, 1.5))
            if (level := tank.level(day)) > _REORDER:
                continue
            volume, start = (HIGH - level) * tank.capacity * rng.uniform(0.7, 1), max(day, tank.free_from)
            if source is not None:
                volume = min(volume, self._tanks[source].spare(day))
                start = max(start, self._tanks[source].free_from)
            end = start + volume / tank.capacity / rng.uniform(0.7, 1.2)
            carrier = _carrier(mode, rng)
            short = SHORTFALL if carrier == SHORT_CARRIER else 0
            if volume > 0.05 * tank.capacity:
                self._book(Movement(mode, start, end, source, number, volume, carrier, short))

    def _offtake(self, number: int, rng: np.random.Generator) -> Iterator[float]:
        tank, day = self._tanks[number], 0.0
        mode = tank.service.drawn_by
        while True:
            yield (day := day + 0.3 + rng.exponential(2))
            share = rng.uniform(0.04, 0.15)
            volume, end = share * tank.capacity, day + share / rng.uniform(0.6, 1)
            if volume < tank.spare(day):
                self._book(Movement(mode, day, end, number, None, volume, _carrier(mode, rng)))

    def _rack(self, numbers: list[int], rng: np.random.Generator) -> Iterator[float]:
        """The tank on duty serves until it is low or busy, and then the next one does."""
        for date in count():
            day = date + _OPENS
            while date % 7 != 5 and (day := day + rng.exponential(_NEXT_TRUCK)) < date + _CLOSES:
                yield day
                volume, carrier = rng.uniform(24, 38), _carrier("truck", rng)
                end = day + volume / _ARM
                for turn, number in enumerate(numbers):
                    truck = Movement("truck", day, end, number, None, volume, carrier)
                    if volume < self._tanks[number].spare(day) and self._book(truck):
                        numbers = numbers[turn:] + numbers[:turn]
                        break
                day = end + _PAUSE

    def _book(self, movement: Movement) -> bool:
        ends = self._ends(movement)
        if not all(tank.is_free(movement.start, movement.end) for tank, _ in ends):
            return False
        for tank, transfer in ends:
            tank.stock += transfer.volume * (1 - transfer.short)
            tank.free_from = movement.end + _PAUSE
        self._movements.append(movement)
        return True

    def _plant(self, fault: PlannedFault) -> None:
        tank = self._tanks[fault.tank]
        if fault.kind == "theft":
            tank.reserved.append(PlannedTransfer(fault.day, fault.last_day, 0))
        if not (needed := needed_by(fault, tank.capacity)):
            return
        booked = fault.kind != "unbooked_truck"
        if needed.volume > 0:
            (mode, origin), destination = _supplier(tank.service), fault.tank
        else:
            mode, origin, destination = "pipeline" if booked else "truck", fault.tank, None
        movement = Movement(mode, needed.start, needed.end, origin, destination, abs(needed.volume))
        movement = replace(movement, carrier=CARRIERS.get(mode, [""])[0], short=needed.short, booked=booked)
        for end, transfer in self._ends(movement):
            if not end.is_free(transfer.start, transfer.end):
                raise ValueError(f"{fault} needs a tank that another fault holds; move one of them")
            end.reserved.append(transfer)
        self._movements.append(movement)

    def _ends(self, movement: Movement) -> list[tuple[Scheduled, PlannedTransfer]]:
        numbers = (number for number in (movement.origin, movement.destination) if number is not None)
        return [(self._tanks[number], movement.seen_from(number)) for number in numbers]


def _supplier(service: Service) -> tuple[Mode, int | None]:
    if isinstance(service.filled_by, int):
        return "transfer", service.filled_by
    return service.filled_by, None


def _carrier(mode: Mode, rng: np.random.Generator) -> str:
    return str(rng.choice(CARRIERS[mode])) if mode in CARRIERS else ""
