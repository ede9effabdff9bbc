"""A change of config, and operators' acceptances."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from monitor.daemon.embedded import accepting, ingest
from monitor.daemon.jobs.pruning import prune
from monitor.daemon.judging.pipeline import Pipeline
from monitor.engine.fleet import Fleet
from monitor.store import incidents, schema
from tests.daemon.bench import feed, paged, store_at
from tests.daemon.plant import READINGS, TERMINAL, row_of_day
from tests.servers.process import wait_until

CUT = row_of_day(66)
RENAMED = {f"{name}2": instance for name, instance in TERMINAL.config["instances"].items()}


@pytest.fixture
def url(tmp_path):
    """A store in which T105 is leaking and a setting of T106 has changed."""
    url = f"sqlite:///{tmp_path}/tankwatch.db"
    with store_at(url) as store:
        ingest(store, READINGS[:CUT])
    return url


def open_of(store, kind):
    return [incident for incident in store.incidents(only_open=True) if incident.kind == kind]


def rebuilds(store):
    return [
        refit for asset in store.assets() for refit in store.refits(asset.name) if "rebuilt" in refit.cause
    ]


def accept(store, incident):
    with store.transaction() as connection:
        incidents.request_acceptance(connection, incident)


def test_a_change_that_leaves_the_models_usable_keeps_them(url):
    with store_at(url, model={"sensitivity": 1.1}) as store:
        feed(store, READINGS[CUT:])
        assert rebuilds(store) == []


def test_other_instances_rebuild_the_models_and_double_nothing(url, reference):
    with store_at(url, instances=RENAMED) as store:
        before = len(paged(store))
        feed(store, READINGS[CUT : CUT + 6])
        feed(store, READINGS[CUT + 6 :])
        assert len(rebuilds(store)) == 6
        assert [incident.id for incident in store.incidents()] == [row["id"] for row in reference.alerts]
        assert len(paged(store)) == len(reference.changes) >= before
        scores = store.series("T101").scores
    np.testing.assert_array_equal(scores.score, reference.scores.filter(asset="T101")["score"])
    assert np.isnan(scores.factors[: CUT // 6, :3]).all()
    assert np.isfinite(scores.factors[CUT // 6 :]).all()


def test_a_leak_that_the_rebuilt_model_finds_at_another_reading_stays_one_incident(url):
    with store_at(url, instances=RENAMED, model={"sensitivity": 0.4}) as store:
        (leak,) = open_of(store, "slow_loss")
        alone = Fleet(store.site).process(READINGS).open
        assert [incident.raised > leak.raised for incident in alone if incident.kind == "slow_loss"] == [True]
        for start in range(CUT, len(READINGS), 100):
            feed(store, READINGS[start : start + 100])
        (later,) = store.incidents("T105", start=leak.raised)
    assert (later.id, later.cleared) == (leak.id, None)
    assert later.lost_m3 > leak.lost_m3


def test_an_incident_that_the_rebuilt_model_lacks_is_closed_and_says_why(url):
    with store_at(url, inventory={}) as store:
        (leak,) = open_of(store, "slow_loss")
        ingest(store, replace(READINGS[CUT:], numbers=READINGS.numbers[CUT:, : len(store.site.field_names)]))
        assert "model was rebuilt" in store.incident(leak.id).message
        assert [event["state"] for event in paged(store) if event["id"] == leak.id] == ["raised", "cleared"]


def test_a_damaged_snapshot_is_rebuilt(url, reference):
    with store_at(url) as store:
        with store.transaction() as connection:
            connection.execute(update(schema.models).values(snapshot=b"rot"))
        feed(store, READINGS[CUT:])
        reference.assert_stored(store)


def test_totals_go_on_after_a_rebuild_from_what_retention_has_left(url):
    with store_at(url, instances=RENAMED, daemon={"keep_readings": "25d"}) as store:
        prune(Pipeline(store))
        for start in range(CUT, len(READINGS), 100):
            feed(store, READINGS[start : start + 100])
        assert "from 301 stored readings" in rebuilds(store)[0].cause
        hours = store.series("T101").scores.ledger["judged_hours"]
    assert hours[0] > 500
    assert set(np.diff(hours).round(6)) <= {0, 2}


def test_movements_inferred_and_to_confirm_go_on_after_a_rebuild(url):
    so_far = {"inferred_m3": 700.0, "unconfirmed_m3": 50.0}
    with store_at(url) as store:
        feed(store, READINGS[CUT : CUT + 6]).save_models()
        with store.transaction() as connection:
            connection.execute(update(schema.models).values(carried=so_far))
        feed(store, READINGS[CUT + 6 : CUT + 12])
    with store_at(url, instances=RENAMED) as store:
        feed(store, READINGS[CUT + 12 : CUT + 18])
        assert rebuilds(store)
        ledger = store.latest().scores.ledger
    for name, total in so_far.items():
        assert np.nanmin(ledger[name]) >= total


def test_an_acceptance_clears_the_incident_and_survives_a_rebuild(url):
    with store_at(url) as store, accepting(store):
        (changed,) = open_of(store, "setting_change")
        accept(store, changed)
        wait_until(lambda: not open_of(store, "setting_change"), "the acceptance")
        assert store.incident(changed.id).cleared == READINGS.times[CUT - 1]
    with store_at(url) as store:
        feed(store, READINGS[CUT : CUT + 60]).save_models()
        fleet = Fleet(store.site)
        fleet.process(READINGS[:CUT])
        fleet.accept("T106", changed.id)
        expected = fleet.process(READINGS[CUT:]).scores.score[READINGS[CUT:].assets == "T106"]
    with store_at(url, instances=RENAMED) as store:
        feed(store, READINGS[CUT + 60 :])
        np.testing.assert_array_equal(store.series("T106").scores.score[CUT // 6 :], expected)
        assert [event["state"] for event in paged(store) if event["id"] == changed.id] == [
            "raised",
            "cleared",
        ]


def test_a_loss_cannot_be_accepted(url):
    with store_at(url) as store:
        (leak,) = open_of(store, "slow_loss")
        accept(store, leak)
        ingest(store, READINGS[CUT:])
        assert store.incident(leak.id).cleared is None


def test_a_warm_up_by_time_gives_the_same_across_restarts_at_its_end(tmp_path, reference):
    with store_at(f"sqlite:///{tmp_path}/timed.db", model={"warmup": "14d"}) as store:
        end = row_of_day(14)
        for part in (slice(end // 2), slice(end // 2, end), slice(end, end + 6), slice(end + 6, None)):
            feed(store, READINGS[part])
        assert {asset.warmup for asset in store.assets()} == {168}
        assert [incident.id for incident in store.incidents()] == [row["id"] for row in reference.alerts]
        assert rebuilds(store) == []
