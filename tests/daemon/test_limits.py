"""Fixed limits, from the config to the stored incident."""

import numpy as np
import pytest

from connectors.errors import UserError
from monitor.clock import HOUR, MINUTE, to_datetime
from monitor.config.loader import site_of
from monitor.config.units import to_metric
from monitor.daemon.checkup.routes import check_routes
from monitor.daemon.jobs.maintenance import tend_windows
from monitor.daemon.judging.pipeline import Pipeline
from monitor.daemon.reconfiguring import start_afresh
from monitor.engine.detector import Detector
from monitor.engine.fleet import Fleet
from monitor.operations.incidents import raised_in
from monitor.operations.operator import Operator
from monitor.operations.shift.summary import shift_summary
from monitor.store.feedback import assessments
from monitor.store.store import open_store
from tests.daemon.bench import OUTPUTS, feed, paged
from tests.daemon.test_maintenance import window
from tests.daemon.test_register import do
from tests.engine.running import START, at, incidents_of, readings_of

LIMITS = {"high": 13500, "high_high": 13900, "low": 400}


def config(limits=LIMITS, level=(), **sections):
    return {
        "instances": {"live": {"kind": "measurement", "fields": ["level", "heat"]}},
        "fields": {"level": {"unit": "mm", "range": [0, 15], "limits": limits} | dict(level)},
    } | sections


def readings(site, levels, every=2 * HOUR, **columns):
    return readings_of(site, {"level": levels, "heat": [20] * len(levels)} | columns, every)


def crossings(content, levels, every=2 * HOUR, **columns):
    """Each with the rows that raised and cleared it."""
    site = site_of(content)
    found = incidents_of(Fleet(site).process(readings(site, levels, every, **columns)))
    return [
        (one.limit[1], (one.raised - START) // every, one.cleared and (one.cleared - START) // every)
        for one in found
    ]


@pytest.mark.parametrize(
    ("levels", "every", "expected"),
    [
        ([13.6, 13.0], 2 * HOUR, [("high limit", 0, 1)]),
        ([13.0, 13.5, 0.4], 2 * HOUR, []),
        ([13, 13.51, 13.49, 13.51, 13.45, 13.4], 2 * HOUR, [("high limit", 1, 5)]),
        ([13, 13.6, 14, 13.6], 2 * HOUR, [("high limit", 1, None), ("high-high limit", 2, 3)]),
        ([13, 13.6, None, -9999, 13.6], 2 * HOUR, [("high limit", 1, None), ("low limit", 3, 4)]),
        ([13, 16], 2 * HOUR, [("high limit", 1, None), ("high-high limit", 1, None)]),
        ([13, 13.6, 13, 13.6, 13.6, 13, 13.6, 13, 13], MINUTE, [("high limit", 4, 8)]),
        ([13, 13.51, 13.49, 13.51], MINUTE, [("high limit", 3, None)]),
        ([13, 13.51, 13.49, 13.49, 13.51, 13.49], MINUTE, []),
    ],
    ids=["first", "at", "deadband", "on top", "no value", "beyond range", "delay", "hovering", "lapsed"],
)
def test_what_raises_and_clears(levels, every, expected):
    assert crossings(config(), levels, every) == expected


def test_limits_are_written_as_the_data_is_and_told_in_the_sites_units():
    gravity = {"unit": "API", "range": None}
    densities = [to_metric(api, "API") for api in (35.0, 41.0, 29.0)]
    assert crossings(config({"low": 30, "high": 40}, gravity), densities) == [
        ("high limit", 1, 2),
        ("low limit", 2, None),
    ]
    site = site_of(config({"high": 1000}, {"unit": "cm", "scale": 0.5, "offset": 100}))
    assert [limit.value for limit in site.limits_of("A")] == [6]
    site = site_of(config(inventory={"level": "level", "area": 100}, units={"level": "cm"}))
    (raised,) = Fleet(site).process(readings(site, [13.6])).open
    assert "1360 cm" in raised.message and "high limit of 1350 cm" in raised.message


def test_an_assets_limits_change_the_sites_one_by_one():
    own = {"A": {"unit": "m", "limits": {"high": 9, "high_high": None}}, "B": {"limits": None}}
    site = site_of(config(assets={name: {"fields": {"level": keys}} for name, keys in own.items()}))
    assert {limit.name: limit.value for limit in site.limits_of("A")} == {"low": 0.4, "high": 9}
    assert (len(site.limits_of("B")), len(site.limits_of("C"))) == (0, 3)


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (config({"high": 400, "low": 400}), "fields.level.limits: high must be above low"),
        (config({"high": 900, "high_high": 800}), "high_high must be above high"),
        (config(level={"unit": "m"}), "outside the range"),
        (config(LIMITS | {"deadband": 14000}), "narrow it"),
        (config(level={"type": "category", "unit": None, "range": None}), "a category has no limits"),
        (config(assets={"A": {"fields": {"level": {"limits": {"high": 14000}}}}}), "assets.A.fields.level"),
    ],
)
def test_contradictions_are_refused(content, remedy):
    with pytest.raises(UserError, match=remedy):
        site_of(content)


def test_fields_that_cross_together_are_both_told_also_outside_any_instance():
    content = config()
    content["fields"]["pressure"] = {"limits": {"high": 5}}
    assert crossings(content, [13, 13.6, 13], pressure=[4, 6, 6]) == [
        ("high limit", 1, 2),
        ("high limit", 1, None),
    ]


def test_neither_cuts_nor_snapshots_nor_the_end_of_the_warm_up_change_anything():
    site, rng = site_of(config(model={"warmup": 50})), np.random.default_rng(0)
    levels = np.where(rng.random(200) < 0.1, np.nan, 13.65 + rng.normal(0, 0.3, 200))
    history, fleet, changes = readings(site, levels, MINUTE), Fleet(site), []
    for rows in np.split(np.arange(200), np.unique(rng.integers(1, 200, 90))):
        changes += fleet.process(history[rows]).changes
        fleet.restore("A", fleet.snapshot("A"))
    assert changes == Fleet(site).process(history).changes
    assert sum(change.incident.kind == "limit" for change in changes) > 10


class Daemon:
    """Each run is a new start. The model is fitted on the first readings."""

    def __init__(self, url):
        self.url, self.levels = url, []

    def store(self, limits, **sections):
        rest = {"store": self.url, "model": {"warmup": 10, "sensitivity": 0.25}} | OUTPUTS | sections
        return open_store(site_of(config(limits, **rest)))

    def run(self, limits, *levels, save=True, **sections):
        done, self.levels = len(self.levels), [*self.levels, *levels]
        with self.store(limits, **sections) as store:
            start_afresh(store)
            pipeline = feed(store, readings(store.site, self.levels)[done:]) if levels else Pipeline(store)
            if save:
                pipeline.save_models()
            self.incidents = [one for one in store.incidents() if one.kind == "limit"]
            self.rebuilt = [refit for refit in store.refits("A") if "rebuilt" in refit.cause]
            events = [event for event in paged(store) if event["kind"] == "limit"]
        return [(event["state"], event["priority"], event["unresolved"]) for event in events]


CALM, RAISED = [13 + row % 3 / 100 for row in range(12)], ("raised", "medium", False)


@pytest.mark.parametrize("save", [True, False], ids=["snapshot", "replayed"])
def test_adding_changing_and_removing_limits(store_url, save):
    daemon = Daemon(store_url)
    assert daemon.run(None, *CALM, 13.45, 13.6, save=save) == []
    assert daemon.run({"high": 13500}, 13.6, save=save) == [RAISED]
    # Under this limit it would have been raised a reading earlier.
    assert daemon.run({"high": 13400, "low": 400}, 13.6, save=save) == [RAISED]
    closed = [RAISED, ("cleared", "medium", True)]
    assert daemon.run({"low": 400}, save=save) == closed
    assert daemon.run({"high": 13400}, 13.6, save=save) == [*closed, RAISED]
    assert daemon.run({"high": 13400, "low": 400}, 13, save=save)[3:] == [("cleared", "medium", False)]
    assert not daemon.rebuilt


def test_a_rebuilt_model_goes_on_with_each_limits_own_incident(tmp_path):
    daemon = Daemon(f"sqlite:///{tmp_path}/store.db")
    told = daemon.run(LIMITS, *CALM, 13.8, 14)
    assert daemon.run({"high": 13850, "high_high": 13900}, 14, model={"warmup": 11}) == told
    assert daemon.rebuilt
    daemon.run({"high": 13850, "high_high": 13900}, 13.8, model={"warmup": 11})
    assert [(one.priority, one.cleared) for one in daemon.incidents] == [("medium", None), ("high", at(15))]


def test_a_correction_withdraws_one_crossing_and_raises_another(store_url):
    daemon = Daemon(store_url)
    daemon.run(LIMITS, *CALM, 14, 13.6)
    with daemon.store(LIMITS) as store:
        feed(store, readings(store.site, [*CALM[:-1], 0.2, 13.6, 13.6])).take_amendments()
        found = {one.limit[1]: one for one in store.incidents() if one.kind == "limit"}
    assert (found["high limit"].raised, found["high limit"].cleared) == (at(12), None)
    assert "had seemed" in found["high-high limit"].message
    assert (found["low limit"].raised, found["low limit"].cleared) == (at(11), at(12))


def test_false_verdicts_neither_hold_a_limit_back_nor_have_it_assessed(tmp_path):
    daemon = Daemon(f"sqlite:///{tmp_path}/store.db")
    daemon.run(LIMITS, *CALM, 13.6, 13)
    with daemon.store(LIMITS) as store:
        Operator(store, "anna", "cli").mark(daemon.incidents[0].id, False, "")
    assert daemon.run(LIMITS, 13.6)[2:] == [RAISED]
    with daemon.store(LIMITS) as store, store.transaction() as connection:
        assessments.request_open(connection)
        assert "limit" not in {one.kind for one in assessments.due(connection)}


def limits_told(store):
    kinds = {one.id: one.limit[1] for one in store.incidents() if one.limit}
    return [
        kinds[event["id"]] for event in paged(store) if event["id"] in kinds and event["state"] == "raised"
    ]


@pytest.mark.parametrize(
    ("limits", "out_of_service", "level", "sections", "expected"),
    [
        ({"high": 13500}, False, 16, {}, ["high limit"]),
        (LIMITS, True, 14.9, {}, ["high-high limit"]),
        (LIMITS, True, 16, {}, []),
        (LIMITS, True, 0.1, {"inventory": {"ullage": "level", "gauge_height": 15, "area": 9}}, ["low limit"]),
    ],
)
def test_no_window_hides_an_overfill_and_every_crossing_stays_on_its_page(
    tmp_path, limits, out_of_service, level, sections, expected
):
    with Daemon(f"sqlite:///{tmp_path}/store.db").store(limits, **sections) as store:
        number = window(store, ["A"], at(2), at(9), out_of_service)
        feed(store, readings(store.site, [5, 5, 5, level, 5]))
        tend_windows(store, at(20))
        assert limits_told(store) == expected
        shift = shift_summary(store, start=to_datetime(at(0)), end=to_datetime(at(9)))
        every = {one.id for one in store.incidents()}
        assert every == {one.id for one in raised_in(store, number)} == {one.id for one in shift.raised}


@pytest.mark.parametrize(("back", "expected"), [([5], []), ([0.1], ["low limit"]), ([], ["low limit"])])
def test_an_empty_tank_waits_for_its_last_window_and_its_first_reading_back(store_url, back, expected):
    with Daemon(store_url).store(LIMITS) as store:
        window(store, ["A"], at(2), at(4), True)
        last = window(store, ["A"], at(4), end := at(6) + HOUR, True)
        levels = readings(store.site, [5, 5, 5, 0.1, 0.1, 0.1, 0.1, *back])
        feed(store, levels[:7])
        for time in (at(4), at(6), end):
            tend_windows(store, time)
        assert limits_told(store) == [] and [one.suppressed for one in raised_in(store, last)] == [True]
        feed(store, levels)
        tend_windows(store, at(7 if back else 11))
        assert limits_told(store) == expected


def test_an_asset_that_is_set_aside_keeps_its_limits(store_url, monkeypatch):
    with Daemon(store_url).store(LIMITS) as store:
        levels = readings(store.site, [*CALM[:9], 13.6, 13.6, 13, 13, 13.6, 13, 14, 14], MINUTE)
        with monkeypatch.context() as patch:
            patch.setattr(Detector, "fit", lambda *_: 1 / 0)
            for row in range(len(levels)):
                feed(store, levels[row : row + 1])
        found = [one for one in store.incidents() if one.limit]
        assert store.asset("A").set_aside and len(limits_told(store)) == 3
        Pipeline(store).take_amendments()
        assert not store.asset("A").set_aside and len(limits_told(store)) == 3
        assert found == [one for one in store.incidents() if one.limit]


def test_a_channel_follows_a_new_name_and_a_dead_names_windows_do_not(store_url):
    hook = OUTPUTS["notifications"][0] | {"assets": ["A"]}
    with Daemon(store_url).store(LIMITS, notifications=[hook]) as store:
        renamed = readings_of(store.site, {"level": [5] * 9 + [13.6], "heat": [20] * 10}, asset="B")
        feed(store, readings(store.site, [5] * 4))
        feed(store, renamed[4:9])
        for start, end in ((1, 2), (2, 8), (8, 99)):
            window(store, ["A"], at(start), at(end), True)
        effects = " ".join(do(store, "merge", "A", "B").effects)
        assert "window 1" not in effects and "2 of A ends at" in effects and "3 of A is cancelled" in effects
        feed(store, renamed[9:])
        assert limits_told(store) == ["high limit"]
        assert not [note for note in check_routes(store.site) if "knows" in note.text]
