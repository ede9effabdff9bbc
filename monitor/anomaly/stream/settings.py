"""Settings: values that should stay where they were put."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from monitor.anomaly.stream.cleaning import LARGEST
from monitor.anomaly.stream.interface import FACTOR, NOVELTY, Batch, Findings
from monitor.arrays import Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

# The change itself counts most. While it stands its factor fades, and leaves the top ranks to fresh faults.
CHANGED, STANDING, HALF_LIFE = 6.0, 2.5, DAY
PRECISION = 2e-7  # relative: a trip through single precision is no change
# A setting jitters while it moves at more than this share of its last so many readings.
JITTERING, READINGS = 0.08, 64
# It may then stray by this many of its mean moves: 5.6 standard deviations of Gaussian jitter.
MOVES, FOLLOWING = 5.0, 0.125


class Setting(Record):
    accepted: float  # NaN until the field's first value
    previous: float
    stood: int  # how long it has differed from the accepted one
    # Moving averages of whether it moved, and of how far.
    moved: float
    distance: float


class Settings(NamedTuple):
    settings: Annotated[Records, Setting]


def fit_settings(values: Floats) -> Settings:
    settings = new_records(Setting, values.shape[1])
    settings["accepted"] = settings["previous"] = np.nan
    for setting, column in zip(settings, values.clip(-LARGEST, LARGEST).T, strict=True):
        present = column[column == column]
        if len(present):
            setting.accepted = setting.previous = present[-1]
            moves = np.abs(np.diff(present))
            # A short warm-up counts like a longer one in which nothing more happened.
            count = max(len(moves), READINGS // 2)
            setting.moved, setting.distance = np.count_nonzero(moves) / count, moves.sum() / count
    return Settings(settings)


def adopt_settings(model: Settings) -> None:
    model.settings["accepted"], model.settings["stood"] = model.settings["previous"], 0


@compiled
def run_settings(
    model: Settings,
    columns: Ints,
    adopt_after: int,
    start: int,
    batch: Batch,
    statistics: Floats,
    findings: Findings,
) -> int:
    """Score from row `start` on. Stop after a row in which a change is adopted, and return it."""
    for i in range(start, len(batch.paces)):
        adopted = False
        for j in range(len(columns)):
            setting, column = model.settings[j], columns[j]
            if not math.isnan(batch.values[i, column]):
                value = min(max(batch.values[i, column], -LARGEST), LARGEST)
                if math.isnan(setting.accepted) and not batch.hold[i, column]:
                    setting.accepted = setting.previous = value
                factor = _factor(setting, value)
                for row in (FACTOR, NOVELTY):
                    if not statistics[row, i] >= factor:
                        statistics[row, i] = factor
                findings.expected[i, column] = setting.accepted
                findings.deviations[i, column] = math.copysign(factor, value - setting.accepted)
                if not batch.hold[i, column]:
                    findings.changed[i, column] |= factor == CHANGED
                    adopted |= _learn(setting, value, batch.paces[i].elapsed, adopt_after)
            findings.standing[i, column] |= _differs(setting, setting.previous, setting.accepted)
        if adopted:
            return i
    return len(batch.paces)


@step
def _differs(setting: Setting, first: float, second: float) -> bool:
    """Whole numbers may be codes, whose last digit counts however large they are."""
    jitter = MOVES * setting.distance / setting.moved if setting.moved > JITTERING else 0.0
    rounding = PRECISION * abs(first) if first % 1 or second % 1 else 0.0
    return abs(first - second) > max(jitter, rounding)


@step
def _factor(setting: Setting, value: float) -> float:
    if not _differs(setting, value, setting.accepted):
        return 0.0
    is_fresh = _differs(setting, value, setting.previous)
    return CHANGED if is_fresh else STANDING * math.pow(0.5, setting.stood / HALF_LIFE)


@step
def _learn(setting: Setting, value: float, elapsed: int, adopt_after: int) -> bool:
    """True if the value is adopted."""
    is_changed, move = _differs(setting, value, setting.accepted), abs(value - setting.previous)
    is_steady = not _differs(setting, value, setting.previous)
    setting.stood = setting.stood + elapsed if is_changed and is_steady else 0
    setting.moved += ((move > 0) - setting.moved) / READINGS
    setting.distance += (move - setting.distance) / READINGS
    setting.previous = value
    if not is_changed:
        setting.accepted = setting.accepted + FOLLOWING * (value - setting.accepted) if move else value
    elif setting.stood >= adopt_after:
        setting.accepted, setting.stood = value, 0
        return True
    return False
