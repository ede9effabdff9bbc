"""Fed from two SQL tables, the daemon ends with the incidents of `replay`, whatever befalls it."""

import os
import random
import time
from collections import Counter
from functools import partial

import pytest

from connectors.errors import Unavailable
from monitor.clock import HOUR
from monitor.daemon import commit
from monitor.daemon.jobs import settling
from monitor.daemon.jobs.settling import settle
from monitor.store.assets import Outdated
from monitor.store.settlement import ledgers
from tests.daemon.bench import OUTPUTS, paged, run_once
from tests.daemon.depot import DAYS, WARM, Plant, at, is_withdrawn, replayed
from tests.daemon.process import Daemons
from tests.daemon.test_commit import contents, failing_after

pytestmark = pytest.mark.long
KILLS = int(os.environ.get("TANKWATCH_KILLS", "3"))
SEEDS = int(os.environ.get("TANKWATCH_SEEDS", "1"))
STEPS = [
    (commit.states, "advance"),
    (commit.states, "replace_checkpoints"),
    (commit.ledgers, "rewrite"),
    (commit.ledgers, "leave_out"),
    (commit.ledgers, "forget"),
    (commit, "save_incidents"),
    (commit, "queue_points"),
    (commit, "queue_notifications"),
]


def poll(worker):
    for feed in worker.feeds:
        feed.poll()
    assert worker.failing() == []


def horizons(store):
    with store.reading() as connection:
        return ledgers.horizons(connection)


def is_settled(store, day):
    """Each pool has been judged up to `due` before the last reading."""
    reached = horizons(store).values()
    return len(reached) == 3 and min(reached) >= at(day) - (36 + 2) * HOUR


def assert_nothing_is_told_twice(store):
    told = Counter((event["id"], event["state"], event["withdrawn"]) for event in paged(store))
    assert set(told.values()) == {1}


def test_the_story_has_incidents_of_every_fate():
    withdrawn = [one for one in replayed() if is_withdrawn(one)]
    standing = [one for one in replayed() if one.lost_m3]
    assert {one.cleared is None for one in standing} == {True, False}
    assert {"sudden_loss", "slow_loss", "transfer_mismatch"} <= {one.kind for one in standing}
    assert {one.asset for one in standing} & {"RACK1", "T201", "T202"}
    assert "transfer_mismatch" in {one.kind for one in withdrawn}
    (prompt,) = (one for one in withdrawn if "DRAWN" in one.message)
    assert prompt.raised < at(23)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_polls_and_restarts_cut_anywhere(tmp_path, store_url, seed):
    plant = Plant(tmp_path, seed, store=store_url, **OUTPUTS)
    chance = random.Random(f"{seed} {store_url.partition(':')[0]}")
    days = sorted(chance.uniform(0 if cut < 4 else WARM, DAYS) for cut in range(30))
    while days:
        with plant.worker() as worker:
            parts = [*(feed.poll for feed in worker.feeds), partial(settle, worker.pipeline)]
            for _ in range(min(chance.randint(1, 6), len(days))):
                # Tickets may be in long before the readings of their time.
                plant.post_until(days[0] + chance.choice([0, 0, 5]))
                plant.gauge_until(days.pop(0))
                for part in chance.choices(parts, k=5):
                    part()
                assert worker.failing() == []
            if chance.random() < 0.5:
                worker.pipeline.save_models()
    plant.go_on_until(DAYS)
    with plant.worker() as worker:
        poll(worker)
        settle(worker.pipeline)
        assert_nothing_is_told_twice(worker.pipeline.store)
    assert plant.incidents() == replayed(seed)


@pytest.mark.timeout(300 + 60 * KILLS)
def test_sigkill_at_random_moments(tmp_path, store_url):
    plant = Plant(tmp_path, store=store_url, notifications=[], daemon={"worker": "only"})
    moments = random.Random(f"{KILLS} {store_url.partition(':')[0]}")
    with Daemons(tmp_path, forked=True) as daemons, plant.store() as store:
        for day in sorted(moments.uniform(WARM, DAYS) for _ in range(KILLS)):
            plant.go_on_until(day)
            before, daemon = horizons(store), daemons.start(plant.config)
            # Mostly once the first pool is stored and the others are being settled, or else as it reads.
            if moments.random() < 0.7 and not is_settled(store, day):
                daemon.wait_until(lambda before=before: horizons(store) != before, "a round")
            else:
                daemon.wait_to_say("running")
            time.sleep(moments.uniform(0, 0.2))
            daemon.kill()
        plant.go_on_until(DAYS)
        daemon = daemons.start(plant.config)
        daemon.wait_until(lambda: is_settled(store, DAYS), "the last round")
        daemon.stop()
    assert plant.incidents() == replayed()


def test_a_failure_at_any_step_stores_nothing_and_loses_nothing(tmp_path, store_url):
    plant = Plant(tmp_path, store=store_url, **OUTPUTS)
    with plant.worker() as worker:
        store = worker.pipeline.store
        for left, step in reversed(list(enumerate(reversed(STEPS)))):
            plant.go_on_until(DAYS - 3 * left)
            poll(worker)
            before = contents(store)
            with failing_after(*step), pytest.raises(Unavailable, match="cut short"):
                settle(worker.pipeline)
            assert contents(store) == before, step
            # As when the connection breaks before the database's answer arrives.
            with failing_after(settling, "commit_round"), pytest.raises(Unavailable, match="cut short"):
                settle(worker.pipeline)
            assert contents(store) != before
            settle(worker.pipeline)
        assert_nothing_is_told_twice(store)
    assert plant.incidents() == replayed()


def held_back(worker):
    """The rounds that it has judged, and is about to store."""
    rounds = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settling, "commit_round", lambda _, work: rounds.append(work))
        settling.Settling(worker.pipeline).step()
    assert len(rounds) == 3
    return rounds


def assert_refused(store, rounds):
    before = contents(store)
    for work in rounds:
        with pytest.raises(Outdated):
            commit.commit_round(store, work)
    assert contents(store) == before


def test_an_overtaken_worker_is_refused(tmp_path, store_url):
    plant = Plant(tmp_path, store=store_url, **OUTPUTS)
    with plant.worker() as slow, plant.worker() as fast:
        for day in (25, DAYS):
            plant.go_on_until(day)
            poll(slow)
            rounds = held_back(slow)
            settle(fast.pipeline)
            assert_refused(slow.pipeline.store, rounds)
    assert plant.incidents() == replayed()


def test_a_worker_cannot_bring_back_a_pool_that_has_left_the_config(tmp_path, store_url):
    plant = Plant(tmp_path, store=store_url)
    with plant.worker() as slow:
        plant.go_on_until(WARM)
        poll(slow)
        settle(slow.pipeline)
        rounds = held_back(slow)
        plant.configure(movements=None, groups=None, sources=plant.settings["sources"][:1])
        with plant.worker() as fast:
            settle(fast.pipeline)
        assert_refused(slow.pipeline.store, rounds)


def test_a_source_of_tickets_that_is_down_leaves_movements_pending(tmp_path):
    plant = Plant(tmp_path)
    plant.run_until(20)
    with plant.store() as store:
        before = horizons(store)
        plant.execute("ALTER TABLE tickets RENAME TO away")
        plant.post_until(DAYS, "away")
        plant.gauge_until(DAYS)
        assert list(run_once(plant.config)) == ["source:tickets"]
        assert horizons(store) == before
    # What needs no ticket is still found.
    since = {one.kind for one in plant.incidents() if one.raised > at(20)}
    assert "sudden_loss" in since and "transfer_mismatch" not in since
    plant.execute("ALTER TABLE away RENAME TO tickets")
    plant.run_until(DAYS)
    assert plant.incidents() == replayed()


def test_a_ticket_without_a_time_of_posting_counts_from_its_arrival(tmp_path):
    late = next(one for one in replayed() if is_withdrawn(one) and one.kind == "transfer_mismatch")
    raised, mended = ((time - at(0)) / (24 * HOUR) for time in (late.raised, late.cleared))
    found = {}
    for name, days in (("in time", [mended + 0.1]), ("late", [raised + 0.1, mended + 0.1])):
        (tmp_path / name).mkdir()
        plant = Plant(tmp_path / name)
        plant.configure(movements=plant.settings["movements"] | {"posted": None})
        plant.run_until(*days)
        found[name] = [one for one in plant.incidents() if one.onset == late.onset]
    assert found["in time"] == []
    (withdrawn,) = found["late"]
    assert is_withdrawn(withdrawn) and (withdrawn.kind, withdrawn.lost_m3) == (late.kind, None)
