"""A change of config never reads as a recovery, and `check` says beforehand what it will do."""

import json

import numpy as np
import pytest

from monitor.config.loader import load_site
from monitor.config.site import Site
from monitor.daemon.checkup.config import check_changes
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.reconfiguring import start_afresh
from monitor.engine.fleet import Fleet
from monitor.store import incidents, outbox
from monitor.store.amending import versions
from monitor.store.store import open_store
from tests.daemon.bench import OUTPUTS, feed, paged
from tests.daemon.depot import Plant
from tests.daemon.plant import queued
from tests.daemon.test_amending import tallies
from tests.daemon.test_handover import day, tank_with
from tests.engine.running import IdleTank, readings_of
from tests.release.installation import PINS, Installation

BASE, CHANGE, END = IdleTank().config, 25, 50
LEAK, THEFT = {"leak": (19, END, 3.0)}, {"thefts": {24: 20.0}}


def renamed(config, old, new, formerly=None):
    text = json.dumps({key: config[key] for key in ("instances", "fields")}).replace(f'"{old}"', f'"{new}"')
    inventory = {role: new if field == old else field for role, field in config["inventory"].items()}
    changed = config | json.loads(text) | {"inventory": inventory}
    return with_field(changed, new, formerly=formerly) if formerly else changed


def with_field(config, name, **keys):
    return config | {"fields": config["fields"] | {name: config["fields"].get(name, {}) | keys}}


def with_inventory(**keys):
    return BASE | {"inventory": BASE["inventory"] | keys}


class Tank:
    """Each step is a new daemon."""

    def __init__(self, url, fault, config=BASE, **columns):
        self.url, self._row = url, 0
        self.columns = tank_with(**fault).columns() | columns
        self.columns |= dict.fromkeys(("dip", "innage"), self.columns["level"])
        self.run(config, CHANGE)

    def site(self, config):
        source = {"type": "file", "name": "plant", "path": "unread.csv"}
        rest = {"store": self.url, "learning": {"learner": "off"}, "sources": [source]}
        return Site.model_validate(config | OUTPUTS | rest)

    def run(self, config, until):
        with open_store(self.site(config)) as store:
            start_afresh(store)
            start, self._row = self._row, round(12 * until)
            feed(store, readings_of(store.site, self.columns)[start : self._row]).save_models()
            self.incidents, self.events = store.incidents(), paged(store)
            self.points = "\n".join(queued(store, outbox.INFLUXDB)).splitlines()

    def closings(self, incident):
        return [e["unresolved"] for e in self.events if (e["id"], e["state"]) == (incident.id, "cleared")]

    def check(self, config):
        found = check_changes(self.site(config))
        return "\n".join(f"{one.part}: {one.text}" for one in found if not one.part.startswith("source"))


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/tankwatch.db"


@pytest.mark.parametrize(
    ("config", "foretold"),
    [
        (renamed(BASE, "level", "dip"), "write fields: {dip: {formerly: level}}"),
        (BASE | {"model": {"warmup": "35d"}}, "A will warm up again"),
        (
            with_inventory(area=190),
            "as inventory.area has changed\nincidents: slow loss on A: will stay open",
        ),
        (with_inventory(inlet=None, outlet=None), "inventory.inlet, inventory.outlet have changed"),
        (
            BASE | {"instances": {"live": BASE["instances"]["live"]}},
            "instances.product.fields",
        ),
    ],
)
def test_a_leak_stays_one_open_incident(url, config, foretold):
    tank = Tank(url, LEAK)
    (leak,) = tank.incidents
    assert foretold in tank.check(config)
    for until in (CHANGE + 1, 36, END):
        tank.run(config, until)
    assert [(one.id, one.cleared) for one in tank.incidents] == [(leak.id, None)]
    assert tank.incidents[0].lost_m3 > 2 * leak.lost_m3
    assert len(tank.events) == 1


def test_a_loss_whose_balance_is_removed_is_closed_unresolved_everywhere(store_url):
    tank, config = Tank(store_url, LEAK), BASE | {"inventory": {}}
    (leak,) = tank.incidents
    said = tank.check(config)
    assert "A will have no stock balance" in said
    assert "slow loss on A: will be closed as unresolved" in said
    assert tank.check(BASE) == ""

    tank.run(config, CHANGE + 1)
    assert tank.closings(leak) == [True]
    assert tank.incidents[0].lost_m3 == leak.lost_m3
    assert "Closed unresolved" in tank.incidents[0].message
    (point,) = (line for line in tank.points if "state=cleared" in line)
    assert "unresolved=1" in point
    assert tank.check(config) == ""


def test_a_theft_that_a_renamed_gauge_has_no_history_of_stands_still_and_is_closed_unresolved(url):
    tank, config = Tank(url, THEFT), renamed(BASE, "level", "dip")
    (theft,) = tank.incidents
    assert "sudden loss on A: will stand still" in tank.check(config)
    tank.run(config, CHANGE + 6)
    assert tank.closings(theft) == []
    tank.run(config, CHANGE + 8)
    assert tank.closings(theft) == [True]


@pytest.mark.parametrize(
    ("fault", "keys", "converted"),
    [(LEAK, {"unit": "mm"}, lambda level: level / 1000), (THEFT, {"offset": 0.1}, lambda level: level + 0.1)],
)
def test_a_loss_that_a_new_conversion_hides_is_closed_unresolved_with_its_amount(url, fault, keys, converted):
    tank, config = Tank(url, fault), with_field(BASE, "level", **keys)
    (loss,) = tank.incidents
    said = tank.check(config)
    assert "keep their values" in said and "if it stops showing soon" in said and "rebuilt" not in said
    tank.columns["level"] = converted(tank.columns["level"])
    tank.run(config, CHANGE + 0.1)
    tank.run(config, CHANGE + 7)
    assert tank.closings(loss) == [True]
    assert tank.incidents[0].lost_m3 >= loss.lost_m3


def test_a_fault_that_a_wider_range_hides_is_closed_unresolved(url):
    narrow, probe = with_field(BASE, "temperature", range=[0, 30]), IdleTank(count=12 * END).columns()
    probe["temperature"][12 * 24 :] += 40
    config = {key: keys for key, keys in narrow.items() if key != "inventory"}
    tank = Tank(url, {}, config, temperature=probe["temperature"])
    (fault,) = (one for one in tank.incidents if one.kind == "sensor_fault")
    tank.run(with_field(config, "temperature", range=[0, 90]), CHANGE + 1)
    assert tank.closings(fault) == [True]


@pytest.mark.parametrize(
    ("fault", "config"),
    [
        (THEFT, BASE | {"model": {"sensitivity": 0.5}}),
        (THEFT, with_field(renamed(BASE, "level", "dip", formerly="level"), "dip", column="level")),
        ({"leak": (19, 35, 3.0)}, with_inventory(area=199)),
    ],
)
def test_a_loss_that_really_ends_still_clears(url, fault, config):
    tank = Tank(url, fault)
    (loss,) = tank.incidents
    tank.run(config, END)
    assert tank.closings(loss) == [False]


def test_what_an_operator_accepts_after_a_change_is_not_in_doubt(url):
    tank = Tank(url, {}, density=np.where(np.arange(12 * END) < 12 * 24, 0.8, 0.85))
    (changed,) = (one for one in tank.incidents if one.kind == "setting_change")
    with open_store(tank.site(BASE | {"model": {"sensitivity": 0.9}})) as store:
        start_afresh(store)
        with store.transaction() as connection:
            incidents.request_acceptance(connection, changed)
        Pipeline(store).take_acceptances()
        tank.events = paged(store)
    assert tank.closings(changed) == [False]


def test_history_follows_a_field_through_a_chain_of_names(store_url):
    first = BASE | {"instances": BASE["instances"] | {"use": {"kind": "state", "fields": ["duty"]}}}
    words = ["storage"] * (12 * END)
    tank = Tank(store_url, LEAK, first, duty=words, service=words)
    with open_store(tank.site(first)) as store:
        corrected = readings_of(store.site, tank.columns | {"duty": ["spare"] * len(words)})[290:291]
        feed(store, corrected).take_amendments()
    second = renamed(renamed(first, "level", "dip", "level"), "duty", "service", "duty")
    third = renamed(second, "dip", "innage", ["dip", "level"])
    said = tank.check(second)
    assert "level is now dip" in said and "slow loss on A: will stay open" in said and "fields:" not in said
    tank.run(second, 30)
    assert "dip has no stored history" in tank.check(with_field(second, "dip", formerly=[]))
    tank.run(third, END)

    tank.columns["service"] = [*words[:290], "spare", *words[291:]]
    with open_store(tank.site(third)) as store, store.reading() as connection:
        series, clean = store.series("A"), readings_of(store.site, tank.columns)
        history = versions.between(connection, store.shape, "A", day(0), day(END))
        expected = Fleet(store.site).process(clean)
    assert series.readings.cells() == clean.cells()
    np.testing.assert_array_equal(series.scores.score, expected.scores.score)
    assert [one for one in tank.incidents if one.cleared is None] == expected.open
    assert [(one.cells["service"], one.cells["innage"]) for one in history] == [
        (word, tank.columns["level"][290]) for word in ("storage", "spare")
    ]


def test_formerly_that_is_written_too_late_brings_the_history_back(url):
    tank = Tank(url, LEAK)
    tank.run(renamed(BASE, "level", "dip"), CHANGE + 0.25)
    assert "stand still" in tank.incidents[0].message
    tank.run(renamed(BASE, "level", "dip", "level"), CHANGE + 0.5)
    (leak,) = tank.incidents
    assert "stand still" not in leak.message
    assert leak.lost_m3 == pytest.approx(6.5 * 3, rel=0.1)


@pytest.mark.parametrize("pin", PINS, ids=lambda pin: pin.name)
def test_check_reads_a_released_store_and_leaves_it_as_it_is(tmp_path, pin):
    Installation(pin, tmp_path)
    before = (tmp_path / "tankwatch.db").read_bytes()
    said = "\n".join(one.text for one in check_changes(load_site(tmp_path / "site.yaml")))
    assert "from another release" in said and "before the store is migrated" in said
    assert (tmp_path / "tankwatch.db").read_bytes() == before


def test_the_incidents_of_a_pool_that_is_removed_are_closed_unresolved(tmp_path, receiver):
    plant = Plant(tmp_path, notifications=receiver.settings, groups={"RACK": ["T203", "T204"]})
    plant.run_until(39.5)
    assert list(check_changes(load_site(plant.config))) == []
    for removal in ({"groups": None}, {"movements": None, "sources": plant.settings["sources"][:1]}):
        before = {one.id for one in plant.incidents() if one.cleared is None}
        plant.configure(**removal)
        said = "\n".join(one.text for one in check_changes(load_site(plant.config)))
        assert "will no longer be settled" in said and "will be closed as unresolved" in said
        receiver.events.clear()
        plant.run_until(39.5)
        closed = [event for event in receiver.events if event["id"] in before]
        assert closed and all(event["unresolved"] for event in closed)


def test_rows_that_are_read_again_under_a_new_scale_are_no_corrections(url):
    tank, scaled = Tank(url, THEFT), with_field(BASE, "level", scale=1.01)
    with open_store(tank.site(scaled)) as store:
        start_afresh(store)
        again = readings_of(store.site, tank.columns | {"level": 1.01 * tank.columns["level"]})
        feed(store, again[: 12 * CHANGE + 1]).take_amendments()
        assert store.incidents()[0].lost_m3 and tallies(store) == {}
        again.numbers[12 * CHANGE, store.site.field_names.index("level")] += 0.001
        feed(store, again[: 12 * CHANGE + 1])
        assert tallies(store) == {("corrected", "waiting"): 1}
