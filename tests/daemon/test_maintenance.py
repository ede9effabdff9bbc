"""What a maintenance window suppresses, what comes back at its end, and assets that are out of service."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from monitor.alerts.incident import Change, Incident, closed_unresolved
from monitor.clock import DAY, HOUR
from monitor.daemon.commit import update_incidents
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.daemon.jobs.shelving import bring_back
from monitor.daemon.judging.pipeline import Pipeline
from monitor.operations import maintenance
from monitor.operations.assets import one_asset
from monitor.operations.incidents import list_incidents, one_incident
from monitor.operations.operator import Operator
from monitor.operations.records import audit_trail
from monitor.operations.windows import list_windows
from monitor.operations.wording import condition, state_in_words
from monitor.store.database import now
from monitor.store.maintenance import suppressions, windows
from monitor.store.maintenance.absences import absences_of
from monitor.store.operators import handling
from monitor.store.store import open_store
from monitor.store.updates import IncidentUpdates, Restatement
from tests.daemon.bench import feed, paged, store_at
from tests.daemon.plant import READINGS
from tests.daemon.test_silence import EARLY, HOURS, ZERO, watch

START, END = ZERO + 21 * DAY, ZERO + 24 * DAY
GROUPED = {"movements": {}, "groups": {"RACK": ["T101", "T102"]}}


@pytest.fixture
def store(store_url):
    with store_at(store_url, **GROUPED) as opened:
        yield opened


@pytest.fixture
def local(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db", **GROUPED) as opened:
        yield opened


def window(store, names, start=START, end=END, out_of_service=False):
    with store.transaction() as connection:
        return windows.add(connection, names, start, end, out_of_service=out_of_service, reason="x", who="y")


def apply(store, **updates):
    with store.transaction() as connection:
        update_incidents(store.site, connection, IncidentUpdates(**updates))


def raised(
    store, asset="T103", kind="sudden_loss", at=START + DAY, onset=None, priority="high", settled=False
):
    incident = Incident(asset, kind, priority, onset or at - HOUR, at, "Something happened.")
    apply(store, live=[Change("raised", at, incident)], settled=settled)
    return incident


def clear(store, incident, **how):
    time = incident.raised + HOUR
    apply(store, live=[Change("cleared", time, replace(incident, cleared=time), **how)])


def told(store):
    return [(event["id"], event["state"]) for event in paged(store)]


def by_two_workers(store, monkeypatch, module, finding, chore):
    """Each has a store of its own, as after a restart, and both find the work before either does it."""
    both, find = threading.Barrier(2, timeout=60), getattr(module, finding)

    def work(_):
        with open_store(store.site) as own:
            chore(own)

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as workers:
        patch.setattr(module, finding, lambda *given: (find(*given), both.wait())[0])
        list(workers.map(work, range(2)))


def test_a_theft_in_a_window_is_recorded_and_told_only_at_its_end(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db") as store:
        window(store, ["T101"])
        feed(store, READINGS[(READINGS.assets == "T101") & (READINGS.times < END)])
        tend_windows(store, END - 1)
        (theft,) = list_incidents(store, "suppressed")
        assert (theft.kind, theft.needs_attention, theft.maintenance.reason) == ("sudden_loss", False, "x")
        assert list_incidents(store, "unacknowledged") == told(store) == []
        tend_windows(store, END)
        assert told(store)[0] == (theft.id, "raised")
        assert one_incident(store, theft.id).needs_attention


def test_what_is_open_and_any_loss_comes_back_once_with_two_workers(store, monkeypatch):
    window(store, ["T103"])
    still_open, loss = raised(store, kind="sensor_fault"), raised(store)
    clear(store, loss)
    clear(store, raised(store, kind="outlier"))
    clear(store, raised(store, kind="slow_loss"), withdrawn=True)
    Operator(store, "anna", "cli").acknowledge([still_open.id, loss.id])
    apply(store, revised=[Restatement(still_open, page=True)])
    assert told(store) == []

    by_two_workers(store, monkeypatch, suppressions, "due", lambda own: tend_windows(own, END))
    # As when a model is recovered, and raises again what it had raised.
    apply(store, live=[Change("raised", still_open.raised, still_open)])
    tend_windows(store, END + HOUR)
    expected = [(still_open.id, "raised"), (loss.id, "raised"), (loss.id, "cleared")]
    assert sorted(told(store)) == sorted(expected)
    assert {one.id for one in list_incidents(store, "unacknowledged")} >= {still_open.id, loss.id}
    assert list_incidents(store, "suppressed") == []
    assert all(one.maintenance for one in list_incidents(store, "all"))
    assert [entry.via for entry in audit_trail(store)] == ["daemon", "daemon", "cli", "cli"]


def test_a_shelving_ends_once_with_two_workers(store, monkeypatch):
    incident = raised(store)
    Operator(store, "anna", "cli").shelve(incident.id, until := now() + HOUR)
    by_two_workers(store, monkeypatch, handling, "shelving_over", lambda own: bring_back(own, until))
    assert told(store) == [(incident.id, "raised")] * 2
    assert [entry.action for entry in audit_trail(store)] == ["unshelve", "shelve"]


def test_a_shelving_that_ends_in_the_window_pages_nobody(local):
    window(local, ["T103"])
    Operator(local, "anna", "cli").shelve(raised(local).id, until := now() + HOUR)
    bring_back(local, until)
    assert told(local) == []


def test_what_a_window_suppresses_and_what_it_does_not(local):
    before = raised(local, at=START - HOUR)
    window(local, ["T101", "T103", "plant"])
    window(local, ["T102"], START + 2 * DAY)
    window(local, ["T105"], out_of_service=True)
    apply(local, live=[Change("raised", START + HOUR, before)])
    late = END + DAY
    held = [
        raised(local, at=START),
        raised(local, "T101"),
        raised(local, kind="limit", priority="medium"),
        raised(local, "T105", kind="limit"),
        raised(local, at=late, onset=START + HOUR, settled=True),
        raised(local, "RACK", at=late, onset=START + 2 * DAY, settled=True),
    ]
    others = [
        before,
        raised(local, at=END),
        raised(local, "T104"),
        raised(local, kind="limit", at=START + HOUR),
        raised(local, kind="slow_loss", onset=START - 5 * DAY),
        raised(local, kind="set_aside"),
        raised(local, "plant", kind="silence"),
        raised(local, at=START + 2 * DAY, onset=START - HOUR, settled=True),
        raised(local, "RACK", at=late + 1, onset=START + HOUR, settled=True),
        raised(local, "T101", at=late, onset=START + HOUR, settled=True),
    ]
    assert {one.id for one in list_incidents(local, "suppressed")} == {one.id for one in held}
    assert told(local) == [(one.id, "raised") for one in others]


def test_a_groups_loss_comes_back_with_the_first_tank_and_a_tanks_with_its_last_window(local):
    window(local, ["T101"])
    window(local, ["T101"], end=END + DAY)
    window(local, ["T102"])
    group, _ = raised(local, "RACK", settled=True), raised(local, "T101")
    tend_windows(local, END)
    assert told(local) == [(group.id, "raised")]


def test_history_comes_back_only_from_a_window_that_still_runs(local):
    window(local, ["T103"])
    window(local, ["T104"], end=now() + HOUR)
    losses = [Incident(tank, "sudden_loss", "high", START, START + 1, "x") for tank in ("T103", "T104")]
    apply(local, past=[Change("raised", one.raised, one) for one in losses])
    tend_windows(local, now() + DAY)
    assert told(local) == [(losses[1].id, "raised")]


def test_one_window_after_another_does_not_keep_a_loss_back(local):
    window(local, ["T103"])
    window(local, ["T103"], END, END + DAY)
    loss, _ = raised(local), raised(local, kind="sensor_fault")
    tend_windows(local, END)
    assert told(local) == [(loss.id, "raised")]


def test_closed_unresolved_is_kept_until_it_is_raised_again(store):
    window(store, ["T103"])
    loss = raised(store)
    apply(store, live=[closed_unresolved(loss, END - HOUR, "of a test")])
    tend_windows(store, END)
    assert paged(store)[-1]["unresolved"]
    assert state_in_words(one_incident(store, loss.id)) == "Closed unresolved, not acknowledged"
    apply(store, live=[Change("raised", END, loss, reinstated=True)])
    assert not one_incident(store, loss.id).unresolved


def fall_silent(store):
    feed(store, EARLY[(HOURS <= 20) | ((EARLY.assets != "T103") & (HOURS <= 40))])
    watch(store, 40)
    return store.incidents()[0].id


def absences(store):
    with store.reading() as connection:
        return absences_of(connection, ["T103"])


@pytest.mark.parametrize("taken_up", [False, True])
def test_an_accepted_silence_is_a_window_whose_undoing_brings_the_silence_back(store, taken_up):
    silence, anna = fall_silent(store), Operator(store, "anna", "cli")
    for _ in range(2):
        anna.accept(silence, "gauge removed")
    if taken_up:
        Pipeline(store).take_acceptances()
    (rest,) = one_asset(store, "T103").maintenance
    assert (rest.who, rest.reason, rest.end, rest.state) == ("anna", "gauge removed", None, "active")
    assert absences(store) == {"T103": [(ZERO + 20 * HOUR + 1,) * 2]}

    maintenance.end(anna, rest.id)
    Pipeline(store).take_acceptances()
    watch(store, 41)
    view = one_incident(store, silence)
    assert (view.state, view.accepted, absences(store)) == ("raised", False, {})
    assert [state for _, state in told(store)] == (
        ["raised", "cleared", "raised"] if taken_up else ["raised"]
    )

    anna.accept(silence)
    Pipeline(store).take_acceptances()
    assert condition(one_asset(store, "T103")) == "Out of service"
    feed(store, EARLY[HOURS == 42])
    assert [one.state for one in list_windows(store, past=9)] == ["ended", "cancelled"]
    assert len(absences(store)["T103"]) == 1


def test_a_tank_out_of_service_is_not_silent_until_it_has_had_time_to_report(local):
    silence = fall_silent(local)
    Operator(local, "anna", "cli").acknowledge([silence])
    window(local, ["T103"], ZERO + 41 * HOUR, ZERO + 50 * HOUR, out_of_service=True)
    for hour in range(42, 60, 2):
        feed(local, EARLY[(EARLY.assets != "T103") & (hour == HOURS)])
        tend_windows(local, ZERO + hour * HOUR)
        watch(local, hour)
        assert one_incident(local, silence).state == ("cleared" if hour < 57 else "raised")
    assert told(local) == [(silence, state) for state in ("raised", "cleared", "raised")]


def test_it_is_due_again_only_when_that_ends(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db") as store:
        window(store, ["T103"])
        window(store, ["T103"], END, END + DAY)
        fault = raised(store, kind="sensor_fault")
        tend_windows(store, END)
        with store.reading() as connection:
            assert [suppressions.due(connection, at) for at in (END, END + DAY)] == [[], [fault.id]]
