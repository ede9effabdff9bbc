"""The two classification tasks: which incidents are nuisances, and which quiet windows are events."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.alerts.incident import Kind
from monitor.alerts.registry import LOSSES
from monitor.feedback.bags import Bag, described
from monitor.feedback.training_set import LabelledWindow, Pause, overlapping
from monitor.store.readings import scored_times
from monitor.store.store import Store

# Of each class, the newest. This bounds the time that a fit takes.
MOST_LABELLED = 150
# Of each class, on windows that do not overlap.
LEAST_EXAMPLES = 5
_ORDINARY_ASSETS, _ORDINARY_WINDOWS, _ORDINARY_IN_TRAINING = 40, 1000, 100
_ORDINARY_READINGS = 100_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = 4, 500
# Enough to see one mistake in two hundred.
LEAST_ORDINARY = 200


@dataclass(frozen=True)
class Example:
    # Stays the same for as long as the example does.
    key: Hashable
    # Examples that share readings share this, and are never on both sides of a split.
    group: Hashable
    asset: str
    # It holds what the learner looks for: a nuisance, or a missed event.
    positive: bool
    bags: tuple[Bag, ...]
    kind: Kind | None = None
    # None for an ordinary window, on which nobody gave a verdict.
    window: LabelledWindow | None = None
    # False for one that only serves to test.
    in_training: bool = True

    @property
    def at_stake(self) -> bool:
        """A loss is never lowered, so it would be no merit to leave one alone."""
        return self.kind not in LOSSES


@dataclass(frozen=True)
class Task:
    examples: Sequence[Example]
    # The calibrated probability from which the learner acts.
    threshold: float
    # The share of negative examples on which it may act by mistake.
    max_false_positive_rate: float
    least_negative: int
    # Whether a bag that goes further than the positive examples did is unlike them.
    bounded: bool

    def count(self, positive: bool) -> int:
        """Separate occasions, however many verdicts each has."""
        return len({item.group for item in self.examples if item.positive == positive and item.at_stake})

    @property
    def has_enough_examples(self) -> bool:
        return self.count(True) >= LEAST_EXAMPLES and self.count(False) >= self.least_negative


def nuisances(labelled: Sequence[LabelledWindow]) -> Task:
    """The nuisance is the concept, since it recurs, while what is real has nothing in common."""
    examples = _examples([window for window in labelled if window.kind], real_is_positive=False)
    return Task(
        examples, threshold=0.8, max_false_positive_rate=0.02, least_negative=LEAST_EXAMPLES, bounded=True
    )


def missed_events(store: Store, labelled: Sequence[LabelledWindow], pause: Pause = lambda: None) -> Task:
    examples = _examples([window for window in labelled if not window.kind], real_is_positive=True)
    task = Task(
        examples, threshold=0.5, max_false_positive_rate=0.005, least_negative=LEAST_ORDINARY, bounded=False
    )
    if task.count(True) < LEAST_EXAMPLES:
        return task
    ordinary = list(_ordinary(store, task, labelled, pause))
    stride = len(ordinary) // _ORDINARY_IN_TRAINING or 1
    ordinary = [replace(item, in_training=number % stride == 0) for number, item in enumerate(ordinary)]
    return replace(task, examples=examples + ordinary)


def _examples(labelled: Sequence[LabelledWindow], real_is_positive: bool) -> list[Example]:
    newest = [[item for item in labelled if item.real == real][-MOST_LABELLED:] for real in (True, False)]
    return [
        Example(
            (item.verdict.id, item.real, item.incident, item.end),
            number,
            item.asset,
            item.real == real_is_positive,
            item.bags,
            item.kind,
            item,
        )
        for number, group in enumerate(overlapping(newest[0] + newest[1]))
        for item in group
    ]


def reported(task: Task) -> list[LabelledWindow]:
    """The missed events that people chose. The learner's own finds must not shift what it searches by."""
    events = [item.window for item in task.examples if item.positive and item.window]
    return [event for event in events if event.incident is None] or events


def window_length(task: Task) -> int:
    """In readings: as long as a missed event usually is."""
    usual = np.median([event.bags[-1].readings for event in reported(task)])
    return int(np.clip(usual, _SHORTEST_WINDOW, _LONGEST_WINDOW))


def _ordinary(
    store: Store, task: Task, labelled: Sequence[LabelledWindow], pause: Pause
) -> Iterator[Example]:
    """Windows with no incident or verdict, from before the last missed event: people have seen those."""
    events, length = reported(task), window_length(task)
    own, reviewed = {event.asset for event in events}, max(event.end for event in events)
    assets = sorted((record.name for record in store.assets()), key=lambda name: name not in own)
    assets = assets[:_ORDINARY_ASSETS]
    readings = min(_ORDINARY_WINDOWS * length, _ORDINARY_READINGS) // max(len(assets), 1)
    for asset in assets:
        start, end = _stretch(store, asset, reviewed, max(readings, length))
        eventful = [(item.start, item.end) for item in labelled if item.asset == asset]
        eventful += [(item.onset, item.cleared or end) for item in store.incidents(asset, start, end + 1)]
        for times, instances in described(store, asset, start, end):
            for first in range(0, len(times) - length + 1, length):
                # An event still shows in the features of the window after it.
                since, until = times[max(first - length, 0)], times[first + length - 1]
                if not any(began <= until and since <= ended for began, ended in eventful):
                    bag = Bag.of(times[first : first + length], instances[first : first + length])
                    key = asset, int(times[first]), length
                    yield Example(key, key, asset, False, (bag,))
        pause()


def _stretch(store: Store, asset: str, end: int, readings: int) -> tuple[int, int]:
    """So many readings up to `end`; where retention has left fewer, the oldest that are left."""
    with store.reading() as connection:
        times = scored_times(connection, asset, end=end + 1, limit=readings, newest=True)
        record = store.asset(asset)
        if len(times) < readings and record and record.kept_since:
            times = scored_times(connection, asset, limit=readings)
    return min(times, default=end), max(times, default=end)
