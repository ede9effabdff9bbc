"""Put a worker's partitions back into the order of the readings' own times.

Messages without keys scatter an asset over the partitions, and a backlog is fetched months of one partition
at a time. So a stretch of each is held, and a message goes once no other holds an earlier one of its asset.
Each partition keeps its own order, so one offset still says exactly what has been delivered.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, islice

from connectors.sources.kafka.stretch import Mark, Stretch

# What is held of one partition, and of all, before any goes. About 5,000 readings, or two usual fetches.
_LOOK_AHEAD_BYTES, _ALL_BYTES = 2 * 2**20, 32 * 2**20
# Bounds what one poll delivers.
_MOST_MESSAGES = 10_000
# A partition has come as far as the earliest of an asset's next few times, so a wild one hides nothing.
_NEXT_TIMES = 4


class Merger:
    def __init__(self, partitions: Collection[int]) -> None:
        self._held: dict[int, list[Stretch]] = {partition: [] for partition in partitions}
        self._look_ahead = min(_LOOK_AHEAD_BYTES, _ALL_BYTES // max(len(partitions), 1))
        # An asset has been seen in two partitions. Until then no time is read, and stretches go whole.
        self.scattered = False

    def add(self, partition: int, stretch: Stretch) -> None:
        others = (one for other, held in self._held.items() if other != partition for one in held)
        self.scattered = self.scattered or any(not one.series.isdisjoint(stretch.series) for one in others)
        self._held[partition].append(stretch)

    def ends(self) -> dict[int, int]:
        """The offset after what is held, for each partition of which something is."""
        return {partition: held[-1].end for partition, held in self._held.items() if held}

    def short(self) -> set[int]:
        """The partitions of which more may be held."""
        sizes = {partition: sum(one.size for one in held) for partition, held in self._held.items()}
        return {partition for partition, size in sizes.items() if size < self._look_ahead}

    def release(self, unfinished: Collection[int]) -> list[tuple[int, Stretch]]:
        """What may go now. The `unfinished` partitions have more to fetch; none of them may be short."""
        if not self.scattered:
            return list(self._in_turn())
        marks = {p: [mark for one in held for mark in one.marks] for p, held in self._held.items()}
        counts = in_order(marks, {partition: self._spare(partition) for partition in unfinished})
        return [(p, stretch) for p, count in counts.items() for stretch in self._first(p, count)]

    def _in_turn(self) -> Iterator[tuple[int, Stretch]]:
        messages = 0
        for partition in list(self._held):
            if messages < _MOST_MESSAGES:
                held = self._held.pop(partition)
                self._held[partition] = []
                messages += sum(len(one.messages) for one in held)
                yield from ((partition, one) for one in held)

    def _spare(self, partition: int) -> int:
        """How many of its messages can go before too little of it is in sight."""
        sizes = [message.size for one in self._held[partition] for message in one.messages]
        spare = sum(sizes) - self._look_ahead // 2
        return 1 + sum(total < spare for total in accumulate(sizes))

    def _first(self, partition: int, count: int) -> Iterator[Stretch]:
        held = self._held[partition]
        while held and len(held[0].messages) <= count:
            count -= len(held[0].messages)
            yield held.pop(0)
        if count:
            first, held[0] = held[0].cut(count)
            yield first


def in_order(marks: Mapping[int, Sequence[Mark]], limits: Mapping[int, int]) -> dict[int, int]:
    """How many messages of each partition go, until one of them reaches its limit."""
    times: defaultdict[str, defaultdict[int, deque[int]]] = defaultdict(lambda: defaultdict(deque))
    for partition, held in marks.items():
        for time, series in held:
            times[series][partition].append(time)
    counts, origins, latest = dict.fromkeys(marks, 0), dict[Mark, int](), dict[str, int]()
    heads = {partition: held[0] for partition, held in marks.items() if held}
    for _ in range(min(sum(map(len, marks.values())), _MOST_MESSAGES)):
        partition = _next(heads, times)
        time, series = mark = heads.pop(partition)
        if time < latest.get(series, time) and origins.get(mark, partition) != partition:
            # A correction must follow what it corrects, and what goes together goes partition by partition.
            break
        origins[mark], latest[series] = partition, time
        times[series][partition].popleft()
        count = counts[partition] = counts[partition] + 1
        if count == limits.get(partition):
            break
        if count < len(marks[partition]):
            heads[partition] = marks[partition][count]
    return counts


def _next(heads: Mapping[int, Mark], times: Mapping[str, Mapping[int, deque[int]]]) -> int:
    """The partition with the earliest head, or the one that it waits for, and so on.

    The earliest alone would do if the producer had gone by time, but it may have gone tank by tank.
    """
    partition, leads = min(heads, key=heads.__getitem__), dict[int, int]()
    while partition not in leads:
        time, series = heads[partition]
        earliest, awaited = time, partition
        for other, coming in times[series].items():
            if coming and other != partition and (first := min(islice(coming, _NEXT_TIMES))) < earliest:
                earliest, awaited = first, other
        if awaited == partition:
            return partition
        leads[partition], partition = time - earliest, awaited
    # They wait for each other, so some time is out of line. The longest wait is the one that it causes.
    path = list(leads)
    return max(path[path.index(partition) :], key=leads.__getitem__)
