"""States and categories, kept as decayed counts of the combinations that occur."""

import math
from typing import NamedTuple

import numpy as np

from monitor.anomaly.stream.explanation import DEVIATION, EXPECTED
from monitor.anomaly.stream.memory import ELAPSED, RATE
from monitor.arrays import Bools, Floats, Ints
from monitor.clock import DAY
from monitor.compiled import compiled, step

LEAST_ROOM, MOST_ROOM = 32, 1024
UNSEEN = 5.0  # the factor of a new combination; one less for each earlier visit
VISITS = 3  # on different days, after which a combination is a habit that the warm-up missed
MILD, RARE = 0.3, 0.01  # a known combination reaches this factor at this frequency, and no more
MANY_SINGLES = 5  # this many combinations seen just once in the warm-up mean that new ones are routine


class Combinations(NamedTuple):
    codes: Floats  # a row each
    shares: Floats  # the decayed share of the readings
    visits: Ints  # 0 for an empty row, more than VISITS for a known one
    visited: Ints  # when the last counted visit began
    novelty: Floats  # scales the factor of a new combination
    current: Ints  # the row of the last reading that was not held
    stayed: Floats  # and how long it has lasted


def fit_combinations(values: Floats) -> Combinations:
    # A field that the warm-up lacks is left NaN, which matches anything until its first value.
    shown = ~np.isnan(values).all(axis=0)
    whole = values[~np.isnan(values[:, shown]).any(axis=1)]
    rows = np.ascontiguousarray(whole if 2 * len(whole) > len(values) else values)
    _, first, counts = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_counts=True)
    room, singles = min(LEAST_ROOM + 2 * len(first), MOST_ROOM), (counts == 1).sum()
    kept = np.argsort(-counts, kind="stable")[: room - LEAST_ROOM]
    # Good and Turing: the chance of a new combination is the share of those seen once.
    novelty = math.log(singles / len(rows), RARE) / UNSEEN if singles >= MANY_SINGLES else 1.0
    table = Combinations(
        codes=np.zeros((room, values.shape[1])),
        shares=np.zeros(room),
        visits=np.zeros(room, np.int64),
        visited=np.zeros(room, np.int64),
        novelty=np.array([min(abs(novelty), 1.0)]),
        current=np.zeros(1, np.int64),
        stayed=np.zeros(1),
    )
    size = len(kept)
    table.codes[:size], table.shares[:size] = rows[first[kept]], counts[kept] / len(rows)
    table.visits[:size] = VISITS + 1
    return table


def adopt_combination(table: Combinations) -> None:
    table.visits[table.current] = VISITS + 1


@compiled
def run_combinations(
    table: Combinations,
    columns: Ints,
    adopt_after: int,
    start: int,
    times: Ints,
    values: Floats,
    hold: Bools,
    pace: Floats,
    factors: Floats,
    explanation: Floats,
) -> int:
    """Score and count from row `start` on. Stop after a row that is adopted, and return it."""
    for i in range(start, len(times)):
        match, usual, top, present = _look_up(table, columns, values[i])
        if not present:
            continue
        factor = _factor(table, match, top, times[i])
        if not factors[i] >= factor:
            factors[i] = factor
        for j in range(len(columns)):
            value, code = values[i, columns[j]], table.codes[usual, j]
            if not math.isnan(value):
                explanation[EXPECTED, i, columns[j]] = code
                explanation[DEVIATION, i, columns[j]] = factor if value > code else -factor * (value < code)
        if hold[i]:
            continue
        row = _count(table, match, columns, values[i], times[i], pace[i, RATE])
        table.stayed[0] = table.stayed[0] + pace[i, ELAPSED] if row == table.current[0] else 0
        table.current[0] = row
        if table.visits[row] <= VISITS and table.stayed[0] >= adopt_after:
            table.visits[row] = VISITS + 1
            return i
    return len(times)


@step
def _look_up(table: Combinations, columns: Ints, reading: Floats) -> tuple[int, int, float, bool]:
    """The best-known row that agrees with the reading (or -1), the nearest known row, and the top share."""
    match, usual, fewest, top, present = -1, 0, math.inf, 0.0, False
    for row in range(len(table.visits)):
        if not table.visits[row]:
            break
        differences = 0
        for j in range(len(columns)):
            present |= not math.isnan(reading[columns[j]])
            differences += abs(reading[columns[j]] - table.codes[row, j]) > 0
        top = max(top, table.shares[row])
        if table.visits[row] > VISITS and differences - table.shares[row] / 2 < fewest:
            usual, fewest = row, differences - table.shares[row] / 2
        if not differences:
            match = row
    return usual if fewest <= 0 else match, usual, top, present


@step
def _factor(table: Combinations, match: int, top: float, time: int) -> float:
    if match >= 0 and table.visits[match] > VISITS:
        return MILD * math.log(max(table.shares[match] / top, RARE)) / math.log(RARE)
    earlier = 0 if match < 0 else table.visits[match] - (not _is_new_visit(table, match, time))
    return float(table.novelty[0] * (UNSEEN - earlier)) if earlier < VISITS else MILD


@step
def _is_new_visit(table: Combinations, row: int, time: int) -> bool:
    return bool(row != table.current[0] and time - table.visited[row] >= DAY)


@step
def _count(table: Combinations, match: int, columns: Ints, reading: Floats, time: int, rate: float) -> int:
    """Count the reading. A new combination takes an empty row, or else that of the rarest."""
    rarest = 0
    for row in range(len(table.visits)):
        if not table.visits[row]:
            rarest = row
            break
        table.shares[row] *= 1 - rate
        if table.shares[row] < table.shares[rarest]:
            rarest = row
    row = rarest if match < 0 else match
    if match < 0:
        table.shares[row], table.visits[row], table.visited[row] = 0, 1, time
    elif table.visits[row] <= VISITS and _is_new_visit(table, row, time):
        table.visits[row] += 1
        table.visited[row] = time
    table.shares[row] += rate
    for j in range(len(columns)):
        if match < 0 or math.isnan(table.codes[row, j]):
            table.codes[row, j] = reading[columns[j]]
    return row
