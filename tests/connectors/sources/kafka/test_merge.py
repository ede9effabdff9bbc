import json
import random

import pytest

from connectors.layout import ReadingsSettings
from connectors.sources.kafka import merge
from connectors.sources.kafka.merge import Merger
from connectors.sources.kafka.stretch import Message, Stretch

LAYOUT = ReadingsSettings(time="time", asset="tank")
START, HOUR, FETCH = 1_700_000_000, 3600, 150


@pytest.fixture(autouse=True)
def short_sight(monkeypatch):
    """About 200 messages."""
    monkeypatch.setattr(merge, "_LOOK_AHEAD_BYTES", 50_000)


def reading(hour, tank, **more):
    return {"time": START + hour * HOUR, "tank": f"T{tank}", **more}


def by_time(tanks, hours):
    return [reading(hour, tank) for hour in range(hours) for tank in range(tanks)]


def dealt(rows, run, seed=0):
    """As a producer without keys does: a run of messages to one partition, then to another."""
    chance, partitions = random.Random(seed), {0: [], 1: [], 2: [], 3: []}
    for start in range(0, len(rows), run):
        partitions[chance.randrange(3)] += rows[start : start + run]
    return partitions


def merged(partitions):
    """The deliveries, each sorted by time as the pipeline does, one after the other."""
    merger, rows = Merger(partitions), []
    fetched, delivered = dict.fromkeys(partitions, 0), dict.fromkeys(partitions, 0)
    while any(delivered[p] < len(held) for p, held in partitions.items()):
        unfinished = {p for p, held in partitions.items() if fetched[p] < len(held)}
        for p in (awaited := unfinished & merger.short()):
            values = list(enumerate(partitions[p]))[fetched[p] : fetched[p] + FETCH]
            messages = [Message(at, f"offset {at}", row and json.dumps(row).encode()) for at, row in values]
            fetched[p] += len(messages)
            merger.add(p, Stretch(messages, fetched[p], LAYOUT))
            assert fetched[p] - delivered[p] < 250 + FETCH
        delivery = []
        for p, stretch in () if awaited else merger.release(unfinished):
            assert [one.offset for one in stretch.messages] == list(range(delivered[p], stretch.end))
            delivered[p] = stretch.end
            delivery += stretch.decoded.table.to_dicts()
        rows += sorted(delivery, key=lambda row: float(row["time"] or 0))
    return rows


def late(rows, hours=0):
    latest, found = {}, []
    for row in (row for row in rows if row["time"] and not row.get("odd")):
        if row["time"] + hours * HOUR < latest.get(row["tank"], 0):
            found.append(row)
        latest[row["tank"]] = max(row["time"], latest.get(row["tank"], 0))
    return found


@pytest.mark.parametrize("run", [1, 40, 900])
@pytest.mark.parametrize("tanks", [1, 30])
def test_each_asset_comes_out_in_order_though_little_is_held(run, tanks):
    rows = merged(dealt(by_time(tanks, 3000 // tanks), run))
    assert (len(rows), late(rows)) == (3000, [])


@pytest.mark.parametrize("run", [1, 15])
def test_a_history_may_be_written_tank_by_tank(run):
    rows = merged(dealt([reading(hour, tank) for tank in range(6) for hour in range(500)], run))
    assert (len(rows), late(rows)) == (3000, [])


@pytest.mark.parametrize("tanks", [1, 5])
@pytest.mark.parametrize("run", [1, 100])
def test_wild_and_missing_times_neither_stall_a_partition_nor_let_it_run_ahead(tanks, run):
    rows = by_time(tanks, 3000 // tanks)
    for at in range(2900, 0, -97):
        odd = [reading(10**5, 0, odd=1), reading(-(10**5), 0, odd=1), {"time": None, "tank": "T0"}, None]
        rows.insert(at, odd[at % 4])
    # A neighbour of one may change places with the next reading, which the daemon puts right.
    assert late(merged(dealt(rows, run)), hours=3) == []


@pytest.mark.parametrize("partition", range(3))
def test_a_correction_follows_what_it_corrects(partition):
    rows = by_time(1, 30)
    partitions = {p: rows[p::3] for p in range(3)}
    partitions[partition].append(reading(4, 0, odd=1))
    assert [row.get("odd") for row in merged(partitions) if row["time"] == START + 4 * HOUR] == [None, 1]


def test_no_time_is_read_where_each_asset_keeps_to_its_partition(monkeypatch):
    monkeypatch.delattr(Stretch, "marks")
    rows = by_time(3, 500)
    assert len(merged({p: rows[p::3] for p in range(3)})) == 1500
