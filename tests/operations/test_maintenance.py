"""Planning and ending maintenance windows, also from the command line."""

import pytest

from connectors.errors import UserError
from monitor.clock import DAY, HOUR, MINUTE
from monitor.operations import maintenance
from monitor.operations.assets import one_asset
from monitor.operations.errors import Forbidden, NotApplicable, NotFound
from monitor.operations.operator import Operator
from monitor.operations.records import audit_trail
from monitor.operations.windows import list_windows
from monitor.operations.wording import condition
from monitor.store.database import now
from monitor.store.maintenance.absences import absences_of
from tests.operations.test_commands import run

__all__ = ["run"]


@pytest.fixture
def sections():
    return {"movements": {}, "groups": {"RACK": ["T103", "T104"]}}


def test_a_window_has_a_reason_and_an_end_and_never_covers_the_past(plant):
    moment = now()
    for name, start, end, reason, why in [
        ("T104", moment - HOUR, moment + HOUR, "x", "has passed"),
        ("T104", None, moment - HOUR, "x", "must end"),
        ("T104", None, moment + 32 * DAY, "x", "31 days at most"),
        ("T104", moment + 400 * DAY, moment + 401 * DAY, "x", "days ahead"),
        ("T104", None, moment + HOUR, " ", "give a reason"),
        ("T999", None, moment + HOUR, "x", "no asset"),
    ]:
        with pytest.raises(UserError, match=why):
            maintenance.plan(plant.anna, name, start, end, reason)
    assert list_windows(plant.store, past=9) == []
    assert maintenance.plan(plant.anna, "T104", moment - MINUTE, moment + HOUR, "x").start >= moment
    for number in (2, 10**30):
        with pytest.raises(NotFound):
            maintenance.end(plant.anna, number)


def test_out_of_service_needs_a_supervisor_and_anyone_on_shift_can_undo_it(plant, monkeypatch):
    ben, end = Operator(plant.store, "ben", "cli", "operator"), now() + 90 * DAY
    monkeypatch.setattr("monitor.operations.assets.patience", lambda _: MINUTE // 2)
    with pytest.raises(Forbidden):
        maintenance.plan(ben, "RACK", None, end, "cleaning", out_of_service=True)
    window = maintenance.plan(plant.anna, "RACK", None, end, "cleaning", out_of_service=True)
    tank = one_asset(plant.store, "T104")
    assert (condition(tank), tank.overdue, tank.maintenance) == ("Out of service", False, [window])
    with pytest.raises(NotApplicable, match="out of service in window 1"):
        maintenance.plan(plant.anna, "T104", None, end, "again", out_of_service=True)
    with pytest.raises(Forbidden):
        maintenance.end(Operator(plant.store, "cy", "cli", "viewer"), window.id)

    ended = maintenance.end(ben, window.id)
    assert (ended.state, ended.ended_by, plant.store.out_of_service()) == ("ended", "ben", set())
    with plant.store.reading() as connection:
        assert absences_of(connection, ["T104"]) == {"T104": [(window.start, ended.end)]}
    trail = audit_trail(plant.store, asset="T104")
    assert [entry.action for entry in trail] == ["return_to_service", "take_out_of_service"]
    with pytest.raises(NotApplicable, match="has ended already"):
        maintenance.end(ben, window.id)


def test_a_cancelled_plan_leaves_no_new_books(plant):
    window = maintenance.plan(plant.anna, "T104", now() + DAY, now() + 2 * DAY, "x", out_of_service=True)
    assert (window.state, plant.store.out_of_service()) == ("planned", set())
    assert maintenance.end(plant.anna, window.id).state == "cancelled"
    with plant.store.reading() as connection:
        assert absences_of(connection, ["T104"]) == {}


def test_from_the_command_line(run):
    said = run("maintenance", "plan", "RACK", "--for", "8h", "--reason", "meter proving", "--by", "ben")
    assert said.startswith("Window 1: RACK is in maintenance until ")
    assert "In maintenance" in run("show", "assets")
    assert "meter proving" in run("show", "maintenance", "--asset", "T104")
    assert "no longer in maintenance" in run("maintenance", "end", 1)
    assert [(one["asset"], one["state"]) for one in run("show", "maintenance", "--format", "json")] == [
        ("RACK", "ended")
    ]
