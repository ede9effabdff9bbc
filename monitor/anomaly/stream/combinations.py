"""States and categories, kept as decayed counts of the combinations that occur."""

import math
from collections import Counter
from itertools import groupby
from typing import Annotated

import numpy as np

from monitor.anomaly.stream.interface import Batch, Findings, report
from monitor.anomaly.stream.memory import LEAST_MEMORY, MEMORY
from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.arrays import Floats, Ints
from monitor.compiled import compiled, step
from monitor.records import Record, Records, new_records

LEAST_ROOM, MOST_ROOM = 32, 1024
UNSEEN = 5.0  # the factor of a new combination; one less for each earlier stay
HABIT = 3  # stays, from which on a combination is part of the routine
MILD, RARE = 0.3, 0.01  # a known combination reaches this factor at this frequency, and no more
# Where more than this share of the stays bring a new combination, one more is no surprise (Good and Turing).
MOST_NEW, FEW_COMBINATIONS = 0.1, 4


class Stay(Record):
    row: int  # the combination of the last reading that was not held
    since: int
    latest: int
    # Of all stays so far, and of those that were the first in their combination.
    count: int
    firsts: int


class Combinations(Tree):
    codes: Matrix  # a row each
    shares: Floats  # the decayed share of the readings
    stays: Ints  # 0 for an empty row
    current: Annotated[Records, Stay]  # just one


def fit_combinations(values: Floats) -> Combinations:
    # A field that the warm-up lacks is left NaN, which matches anything until its first value.
    missing = np.isnan(values)
    whole = values[~missing[:, ~missing.all(axis=0)].any(axis=1)] if missing.any() else values
    rows = np.ascontiguousarray(whole if 2 * len(whole) > len(values) else values) + 0.0
    packed = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
    counts = Counter(packed)
    room = min(LEAST_ROOM + 2 * len(counts), MOST_ROOM)
    kept = sorted(counts, key=lambda row: (-counts[row], row))[: room - LEAST_ROOM]
    codes, shares, stays = np.zeros((room, values.shape[1])), np.zeros(room), np.zeros(room, np.int64)
    codes[: len(kept)] = np.frombuffer(b"".join(kept)).reshape(len(kept), -1)
    shares[: len(kept)], stays[: len(kept)] = [counts[row] / len(rows) for row in kept], HABIT
    current = new_records(Stay)
    current["count"], current["firsts"] = len(list(groupby(packed))), len(counts)
    return Combinations(codes, shares, stays, current)


def adopt_combination(table: Combinations) -> None:
    table.stays[table.current["row"]] = HABIT


@compiled
def run_combinations(
    table: Combinations,
    columns: Ints,
    adopt_after: int,
    start: int,
    batch: Batch,
    statistics: Floats,
    findings: Findings,
) -> int:
    """Score and count from row `start` on. Stop after a row that is adopted, and return it."""
    stay = table.current[0]
    for i in range(start, len(batch.times)):
        reading, stays, adopted = batch.values[i], stay.count, False
        match, usual, present, held = _look_up(table, columns, batch, i)
        if present:
            factor = _factor(table, match)
            report(statistics, i, factor)
            for j in range(len(columns)):
                value, code = reading[columns[j]], table.codes[usual, j]
                if not math.isnan(value):
                    findings.expected[i, columns[j]] = code
                    findings.deviations[i, columns[j]] = factor if value > code else -factor * (value < code)
        if present and not held:
            _count(table, match, columns, reading, batch.times[i])
            adopted = table.stays[stay.row] < HABIT and stay.latest - stay.since >= adopt_after
            table.stays[stay.row] += HABIT * adopted
        for column in columns:
            findings.standing[i, column] |= table.stays[stay.row] < HABIT
            findings.changed[i, column] |= table.stays[stay.row] < HABIT and stay.count > stays
        if adopted:
            return i
    return len(batch.times)


@step
def _look_up(table: Combinations, columns: Ints, batch: Batch, i: int) -> tuple[int, int, bool, bool]:
    """The row that agrees with the reading, or -1, and the nearest known one.

    With a field missing several may agree. The present stay then goes on, or else a known row is taken.
    """
    match, usual, fewest, present, held, goes_on = -1, 0, math.inf, False, False, False
    for column in columns:
        present, held = present or not math.isnan(batch.values[i, column]), held or batch.hold[i, column]
    for row in range(len(table.stays)):
        if not table.stays[row]:
            break
        differences = 0
        for j in range(len(columns)):
            differences += abs(batch.values[i, columns[j]] - table.codes[row, j]) > 0
        if table.stays[row] >= HABIT and differences - table.shares[row] / 2 < fewest:
            usual, fewest = row, differences - table.shares[row] / 2
        if not differences:
            match, goes_on = row, goes_on or row == table.current[0].row
    return table.current[0].row if goes_on else usual if fewest <= 0 else match, usual, present, held


@step
def _is_settled(stay: Stay) -> bool:
    return stay.firsts <= max(FEW_COMBINATIONS, MOST_NEW * (stay.count + 1))


@step
def _factor(table: Combinations, match: int) -> float:
    stay = table.current[0]
    if match >= 0 and table.stays[match] >= HABIT:
        top = 0.0
        for row in range(len(table.stays)):
            if not table.stays[row]:
                break
            top = max(top, table.shares[row])
        return MILD * math.log(max(table.shares[match] / top, RARE)) / math.log(RARE)
    stays = 1 if match < 0 else table.stays[match] + (match != stay.row)
    return UNSEEN + 1 - stays if stays < HABIT and (match == stay.row or _is_settled(stay)) else MILD


@step
def _count(table: Combinations, match: int, columns: Ints, reading: Floats, time: int) -> None:
    """A new combination takes an empty row, or else that of the rarest."""
    stay, rarest = table.current[0], 0
    rate, stay.latest = min(max(time - stay.latest, 0) / MEMORY, 1 / LEAST_MEMORY), time
    for row in range(len(table.stays)):
        if not table.stays[row]:
            rarest = row
            break
        table.shares[row] *= 1 - rate
        if table.shares[row] < table.shares[rarest]:
            rarest = row
    row = rarest if match < 0 else match
    if match < 0:
        table.shares[row], table.stays[row] = 0, 0
    if match != stay.row:
        table.stays[row] += 1 if _is_settled(stay) else HABIT
        stay.row, stay.since, stay.count, stay.firsts = row, time, stay.count + 1, stay.firsts + (match < 0)
    table.shares[row] += rate
    for j in range(len(columns)):
        if match < 0 or math.isnan(table.codes[row, j]):
            table.codes[row, j] = reading[columns[j]]
