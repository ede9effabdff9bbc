"""Whatever the order in which readings and tickets come and are corrected, the end is that of clean data."""

import os
import random
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from monitor.clock import DAY, from_datetime
from monitor.daemon.jobs.settling import settle
from monitor.daemon.judging import models
from monitor.engine.replay import Replay
from monitor.inventory.ledger import as_matrix
from monitor.store.amending import amendments
from monitor.store.settlement import ledgers
from tests.daemon.bench import OUTPUTS, judge_anew, paged
from tests.daemon.depot import DAYS, WARM, Plant, at, is_withdrawn, replayed, story
from tests.daemon.plant import DAILY_REPORTS
from tests.daemon.test_amending import standing
from tests.daemon.test_settling import horizons, poll

pytestmark = pytest.mark.long
SEEDS = int(os.environ.get("TANKWATCH_SEEDS", "1"))
# With a poll's own delay, still within the window of 7.
LONGEST_DELAY = 4


def disordered(rows, time, spoil, chance, share):
    """Each row with the time at which it comes. Some are late, some come twice, and some first come wrong."""
    for row in rows:
        due, fate = from_datetime(row[time]), chance.random() / share
        later = due + round(chance.uniform(0, LONGEST_DELAY) * DAY) + 1
        if fate < 1 / 3:
            yield from [(due, spoil(row)), (later, row), (later + DAY, spoil(row))]
        elif fate < 2 / 3:
            yield from [(due, row), (later, row)]
        else:
            yield later if fate < 2 else due, row


def misread(row):
    return row | {"level_mm": None if row["time"].hour % 3 else (row["level_mm"] or 0) - 150}


def mistyped(row):
    return row | {"quantity_m3": row["quantity_m3"] * 1.2, "posted": row["posted"] - timedelta(seconds=1)}


def as_text(row):
    return [f"{cell:%Y-%m-%dT%H:%M:%SZ}" if hasattr(cell, "hour") else cell for cell in row.values()]


@cache
def prompt_ledgers(seed):
    with TemporaryDirectory() as folder:
        replay = Replay(story(seed).site_in(Path(folder)), "depot", story(seed).tickets)
        [[(_, readings, scores)]] = replay.run([story(seed).readings()])
    return {
        tank: (scores.score[own], scores.ledger[own])
        for tank in replay.assets
        for own in [readings.assets == tank]
    }


def settled_ledgers(store):
    with store.reading() as connection:
        return {
            pool: as_matrix(ledgers.between(connection, pool, 0, at(DAYS))[1]) for pool in horizons(store)
        }


def causes(site, incidents):
    """An incident that people know keeps its name and its time of raising, so those are left out."""
    kept = (one for one in incidents if one.kind != "silence" and not is_withdrawn(one))
    return sorted(
        (site.pool_of(one.asset) or one.asset, round(one.lost_m3 or 0, 6), one.cleared is None)
        for one in kept
    )


# In the first, on PostgreSQL, a correction also reopens a loss that had seemed to end.
@pytest.mark.parametrize("seed", range(4, 4 + SEEDS))
def test_shuffled_delayed_repeated_and_corrected_data_end_as_clean(tmp_path, store_url, seed, monkeypatch):
    chance, depot = random.Random(f"{seed} {store_url.partition(':')[0]}"), story(seed)
    monkeypatch.setattr(models, "SNAPSHOT_EVERY", chance.choice([10, 60, 500]))
    plant = Plant(tmp_path, seed, store=store_url, **OUTPUTS, **DAILY_REPORTS)
    unsent = {
        "readings": list(disordered(depot.table.to_dicts(), "time", misread, chance, 0.06)),
        "tickets": list(disordered(depot.ticket_table().to_dicts(), "posted", mistyped, chance, 0.15)),
    }

    def send_until(day):
        for table, rows in unsent.items():
            due = sorted((one for one in rows if one[0] <= at(day)), key=lambda one: one[0])
            unsent[table] = [one for one in rows if one[0] > at(day)]
            if due:
                marks = ", ".join("?" * len(due[0][1]))
                plant.execute(f"INSERT INTO {table} VALUES ({marks})", [as_text(row) for _, row in due])

    days = [day + chance.uniform(-0.5, 0.5) for day in np.arange(WARM - 5, DAYS + 6, 1.5)] + [DAYS + 30]
    while days:
        with plant.worker() as worker:
            chores = [partial(chore, worker.pipeline) for chore in (judge_anew, settle)]
            for _ in range(min(chance.randint(1, 5), len(days))):
                send_until(days.pop(0))
                poll(worker)
                for chore in chance.choices(chores, k=2) if days else chores:
                    chore()
            if chance.random() < 0.5:
                worker.pipeline.save_models()

    (tmp_path / "clean").mkdir()
    clean = Plant(tmp_path / "clean", seed)
    clean.run_until(DAYS + 30)
    with plant.store() as store, clean.store() as reference:
        with store.reading() as connection:
            tallies = amendments.tallies(connection)
        assert {(one.cause, one.stage) for one in tallies} == {("late", "done"), ("corrected", "done")}
        for tank, (score, ledger) in prompt_ledgers(seed).items():
            np.testing.assert_array_equal(store.series(tank).scores.score, score)
            np.testing.assert_array_equal(as_matrix(store.series(tank).scores.ledger), as_matrix(ledger))
        np.testing.assert_equal(settled_ledgers(store), settled_ledgers(reference))
        assert causes(store.site, standing(store)) == causes(store.site, replayed(seed))
        assert any(event["withdrawn"] and "corrected reading" in event["message"] for event in paged(store))
