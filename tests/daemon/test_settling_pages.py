"""What people are told of the incidents that tickets raise and withdraw."""

from collections import Counter
from dataclasses import replace

import pytest

from connectors.errors import Unavailable
from monitor.daemon.jobs.settling import settle
from monitor.store.settlement import ledgers
from tests.daemon.depot import DAYS, WARM, Plant, at, is_withdrawn, replayed


@pytest.fixture
def plant(tmp_path, receiver):
    (webhook,) = receiver.settings
    return Plant(tmp_path, notifications=[webhook | {"priorities": ["high", "medium", "low"]}])


def still_open(incidents):
    return sorted((one.id, "raised") for one in incidents if one.cleared is None)


def test_whoever_was_paged_is_told_of_a_withdrawal_once(plant, receiver):
    plant.run_until(*range(WARM, DAYS, 4), DAYS, DAYS)
    withdrawals = [event for event in receiver.events if event["withdrawn"]]
    expected = sorted((one.id, "cleared", one.message, None) for one in replayed() if is_withdrawn(one))
    assert sorted((e["id"], e["state"], e["message"], e["lost_m3"]) for e in withdrawals) == expected
    raised = Counter(id for id, state in receiver.told() if state == "raised")
    assert raised == Counter(one.id for one in replayed())


@pytest.mark.parametrize("day", [30, DAYS])
def test_a_history_pages_only_for_what_is_still_open_and_a_restart_for_nothing(plant, receiver, day):
    """The longer one takes two rounds."""
    plant.run_until(day)
    found = plant.incidents()
    assert any(one.kind == "transfer_mismatch" and one.cleared is None for one in found)
    assert any(map(is_withdrawn, found))
    assert receiver.told() == still_open(found)
    plant.run_until(day)
    assert receiver.told() == still_open(found)


def test_a_history_that_breaks_off_is_still_a_history(plant, receiver, monkeypatch):
    plant.go_on_until(WARM)
    with plant.worker() as worker:
        gauges, tickets = worker.feeds
        read = gauges._source.read

        def breaking_off(position):
            yield from (replace(batch, backlog=True) for batch in read(position))
            raise Unavailable("cut short")

        monkeypatch.setattr(gauges._source, "read", breaking_off)
        gauges.poll()
        tickets.poll()
        settle(worker.pipeline)
        assert gauges.trouble.error == "cut short"
    plant.run_until(DAYS)
    assert plant.incidents() == replayed()
    assert receiver.told() == still_open(replayed())


def test_a_pool_that_leaves_the_config_has_its_incidents_closed(plant, receiver):
    plant.run_until(DAYS)
    before, told = plant.incidents(), receiver.told()
    own = {one.id: one.lost_m3 for one in before if one.asset == "T203" and one.cleared is None}
    assets = plant.settings["assets"]
    plant.configure(assets=assets | {"T203": {"inventory": assets["T203"]["inventory"] | {"tickets": False}}})
    plant.run_until(DAYS, DAYS)
    closed = [one for one in plant.incidents() if one not in before]
    assert own and {one.id: one.lost_m3 for one in closed} == own
    assert all(one.cleared and "Closed unresolved" in one.message for one in closed)
    assert receiver.told() == sorted([*told, *((id, "cleared") for id in own)])
    with plant.store() as store, store.reading() as connection:
        assert set(ledgers.horizons(connection)) == {"RACK1", "T204"}


@pytest.mark.parametrize("change", [{"slack": "20min"}, {"due": "30h"}, {"due": "48h"}], ids=str)
def test_a_changed_setting_judges_anew_and_pages_for_no_cause_again(plant, receiver, change):
    def books():
        with plant.store() as store, store.reading() as connection:
            return ledgers.between(connection, "T203", at(0), at(DAYS))[1].tobytes()

    plant.run_until(WARM, DAYS)
    before, told, booked = plant.incidents(), receiver.told(), books()
    plant.configure(movements=plant.settings["movements"] | change)
    plant.run_until(DAYS)
    assert books() != booked
    assert [(one.id, one.cleared) for one in plant.incidents()] == [(one.id, one.cleared) for one in before]
    assert receiver.told() == told


def test_a_new_tank_in_a_group_leaves_its_books_whole_and_its_watch_unbroken(plant):
    def books():
        with plant.store() as store, store.reading() as connection:
            return ledgers.between(connection, "RACK1", at(0), at(DAYS))

    plant.run_until(30)
    times, before = books()
    plant.go_on_until(DAYS)
    # A twin of T204, with tickets of its own.
    twinning = """
        CREATE TABLE twin AS SELECT * FROM readings WHERE tank = 'T204' AND time > '2025-05-01T02';
        UPDATE twin SET tank = 'T200';
        INSERT INTO readings SELECT * FROM twin;
        CREATE TABLE papers AS SELECT * FROM tickets WHERE 'T204' IN ("from", "to");
        UPDATE papers SET ticket = 'twin ' || ticket,
            "from" = replace("from", 'T204', 'T200'), "to" = replace("to", 'T204', 'T200');
        INSERT INTO tickets SELECT * FROM papers WHERE start > '2025-05-01T04'
    """
    for statement in twinning.split(";"):
        plant.execute(statement)
    (plant.folder / "tables/T200.csv").write_bytes((plant.folder / "tables/T204.csv").read_bytes())
    assets = plant.settings["assets"]
    plant.configure(groups={"RACK1": ["T200", "T201", "T202"]}, assets=assets | {"T200": assets["T204"]})
    plant.run_until(DAYS)

    later, after = books()
    assert later[0] == times[0] and later[-1] > at(DAYS - 3)
    unexplained = after["book_error_m3"] - after["expected_error_m3"]
    assert abs(unexplained[later <= at(31)][-1] - unexplained[later <= at(29.5)][-1]) < 5
    assert after["shipped_m3"][len(times) - 1] == pytest.approx(before["shipped_m3"][-1], rel=0.01)
    # The twin leaks as T204 does, from two days after it joins.
    assert any(one.asset in ("RACK1", "T200") and one.kind == "slow_loss" for one in plant.incidents())
