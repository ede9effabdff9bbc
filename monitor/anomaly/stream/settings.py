"""Settings: values that should stay where they were put."""

import math
from typing import Annotated

import numpy as np

from monitor.anomaly.stream.cleaning import LARGEST, bounded
from monitor.anomaly.stream.interface import Batch, Findings, report
from monitor.anomaly.stream.tree import Tree
from monitor.arrays import Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

# The change itself counts most. While it stands its factor fades, and leaves the top ranks to fresh faults.
CHANGED, STANDING, HALF_LIFE = 6.0, 2.5, DAY
PRECISION = 2e-7  # relative: a trip through single precision is no change
# A setting jitters once it moves at more than this share of its last readings, until it is all but still.
JITTERING, STILL, READINGS = 0.08, 0.005, 64
# Its usual move is the 95th percentile of its moves, which steps of these sizes settle on.
USUAL, WIDENING, NARROWING = 0.95, 1.5, 0.98
# It may stray by this many of those: 8 standard deviations of Gaussian jitter.
MOVES, FOLLOWING = 3.0, 0.125


class Setting(Record):
    accepted: float  # NaN until the field's first value
    previous: float
    standing: bool  # that differs from the accepted one
    since: int
    moved: float  # the moving average of whether it moved
    jitters: bool
    move: float


class Settings(Tree):
    settings: Annotated[Records, Setting]


def fit_settings(values: Floats) -> Settings:
    settings = new_records(Setting, values.shape[1])
    settings["accepted"] = settings["previous"] = np.nan
    for setting, column in zip(settings, values.clip(-LARGEST, LARGEST).T, strict=True):
        present = column[column == column]
        if len(present):
            setting.accepted = setting.previous = present[-1]
            moves = np.abs(present[1:] - present[:-1])
            # A short warm-up counts like a longer one in which nothing more happened.
            setting.moved = np.count_nonzero(moves) / max(len(moves), READINGS // 2)
            if setting.moved > JITTERING:
                setting.jitters, setting.move = True, np.quantile(moves[moves > 0], USUAL)
    return Settings(settings)


def adopt_settings(model: Settings) -> None:
    model.settings["accepted"], model.settings["standing"] = model.settings["previous"], False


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
    for i in range(start, len(batch.times)):
        adopted = False
        for j in range(len(columns)):
            setting, column = model.settings[j], columns[j]
            if not math.isnan(batch.values[i, column]):
                value = bounded(batch.values[i, column])
                if math.isnan(setting.accepted) and not batch.hold[i, column]:
                    setting.accepted = setting.previous = value
                factor = _factor(setting, value, batch.times[i])
                report(statistics, i, factor)
                findings.expected[i, column] = setting.accepted
                findings.deviations[i, column] = math.copysign(factor, value - setting.accepted)
                if not batch.hold[i, column]:
                    findings.changed[i, column] |= factor == CHANGED
                    adopted |= _learn(setting, value, batch.times[i], adopt_after)
            findings.standing[i, column] |= setting.standing
        if adopted:
            return i
    return len(batch.times)


@step
def _differs(setting: Setting, first: float, second: float) -> bool:
    """Whole numbers may be codes, whose last digit counts however large they are."""
    rounding = PRECISION * abs(first) if first % 1 or second % 1 else 0.0
    return abs(first - second) > max(MOVES * setting.move * setting.jitters, rounding)


@step
def _factor(setting: Setting, value: float, time: int) -> float:
    if not _differs(setting, value, setting.accepted):
        return 0.0
    if _is_fresh(setting, value):
        return CHANGED
    return STANDING * math.pow(0.5, (time - setting.since) / HALF_LIFE)


@step
def _is_fresh(setting: Setting, value: float) -> bool:
    return not setting.standing or _differs(setting, value, setting.previous)


@step
def _learn(setting: Setting, value: float, time: int, adopt_after: int) -> bool:
    """True if the value is adopted."""
    is_changed, move = _differs(setting, value, setting.accepted), abs(value - setting.previous)
    if _is_fresh(setting, value):
        setting.since = time
    # A change must not widen the tolerance that it has just passed.
    _learn_jitter(setting, 0.0 if setting.jitters and is_changed and not setting.standing else move)
    is_adopted = is_changed and time - setting.since >= adopt_after
    setting.previous, setting.standing = value, is_changed and not is_adopted
    if is_adopted or not (is_changed or move):
        setting.accepted = value
    elif not is_changed:
        setting.accepted += FOLLOWING * (value - setting.accepted)
    return is_adopted


@step
def _learn_jitter(setting: Setting, move: float) -> None:
    """The usual move is a running quantile, so one glitch hardly widens it."""
    if move and setting.jitters:
        setting.move = min(max(move, NARROWING * setting.move), WIDENING * setting.move)
    elif move:
        setting.move = move
    setting.moved += ((move > 0) - setting.moved) / READINGS
    setting.jitters = setting.moved > (STILL if setting.jitters else JITTERING)
