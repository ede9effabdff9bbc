from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from monitor.config.site import Site
from monitor.engine.explanations import explain
from monitor.engine.fleet import Fleet
from monitor.engine.snapshot import Incompatible
from monitor.inventory.ledger import as_matrix
from monitor.simulator.terminal import PlannedFault, simulate
from tests.engine.running import incidents_of, readings_of

FAULTS = [
    PlannedFault("slow_leak", 0, 20, days=10),
    PlannedFault("theft", 1, 25),
    PlannedFault("frozen_gauge", 2, 22),
    PlannedFault("dead_gauge", 1, 32),
    PlannedFault("setting_change", 2, 30, days=2),
    PlannedFault("short_delivery", 0, 36),
]
PUMP = Site.model_validate(
    {"instances": {"live": {"kind": "measurement", "fields": ["flow", "mode"]}}, "model": {"warmup": 20}}
)


@pytest.fixture(scope="module")
def terminal():
    return simulate(3, 40, faults=FAULTS)


@pytest.fixture(scope="module")
def whole(terminal):
    return Fleet(terminal.site()).process(terminal.readings())


def assert_same_scores(outcomes, expected, rows=slice(None)):
    for name, values in vars(expected.scores).items():
        pair = np.concatenate([getattr(o.scores, name) for o in outcomes]), values[rows]
        np.testing.assert_array_equal(*(map(as_matrix, pair) if name == "ledger" else pair))


@pytest.mark.parametrize("seed", range(4))
def test_results_depend_neither_on_batches_nor_on_restarts(terminal, whole, seed):
    site, readings, rng = terminal.site(), terminal.readings(), np.random.default_rng(seed)
    cuts = [0, *np.sort(rng.choice(len(readings), 10 * 4**seed, replace=False)), len(readings)]
    fleet, outcomes = Fleet(site), []
    for start, stop in pairwise(cuts):
        outcomes.append(fleet.process(readings[start:stop]))
        if rng.random() < 0.3:
            stored, fleet = {asset: fleet.snapshot(asset) for asset in fleet}, Fleet(site)
            for asset, snapshot in stored.items():
                fleet.restore(asset, snapshot)
    assert len(incidents_of(whole)) >= len(FAULTS)
    assert incidents_of(*outcomes) == incidents_of(whole)
    assert_same_scores(outcomes, whole)


def test_an_asset_is_judged_from_its_own_readings(terminal, whole):
    readings = terminal.readings()
    own = readings.assets == "T102"
    assert_same_scores([Fleet(terminal.site()).process(readings[own])], whole, own)


def test_a_late_reading_gets_no_score_and_changes_nothing(terminal, whole):
    readings, fleet = terminal.readings(), Fleet(terminal.site())
    first = fleet.process(readings[:900])
    late = fleet.process(replace(readings[600:700], numbers=readings.numbers[600:700] * 2))
    assert np.isnan(late.scores.score).all() and not late.changes
    assert_same_scores([first, fleet.process(readings[900:])], whole)


def test_scoring_starts_after_the_warm_up(whole):
    assert np.isnan(whole.scores.score[: 3 * 168]).all() and np.isfinite(whole.scores.score[3 * 168 :]).all()


def test_a_snapshot_outlives_new_tuning_but_not_new_instances(terminal):
    fleet = Fleet(terminal.site())
    fleet.process(terminal.readings())
    snapshot = fleet.snapshot("T101")
    tuned = Fleet(terminal.site(model={"sensitivity": 2}))
    tuned.restore("T101", snapshot)
    assert tuned.status("T101") == fleet.status("T101")
    with pytest.raises(Incompatible, match="instances"):
        Fleet(PUMP).restore("T101", snapshot)
    with pytest.raises(Incompatible, match="damaged"):
        tuned.restore("T101", snapshot[:-9])


def test_an_assets_state_does_not_grow_with_its_history():
    terminal = simulate(1, 1000)
    readings, fleet, sizes = terminal.readings(), Fleet(terminal.site()), []
    for part in (readings[:3000], readings[3000:]):
        fleet.process(part)
        sizes.append(len(fleet.snapshot("T101")))
    assert sizes[1] < 1.3 * sizes[0]


@pytest.mark.parametrize("value", [5.0, 0.0, 1e300, 1e-300])
def test_identical_readings_give_finite_scores_and_no_outliers(value):
    outcome = Fleet(PUMP).process(readings_of(PUMP, {"flow": [value] * 60, "mode": ["on"] * 60}))
    assert np.isfinite(outcome.scores.score[20:]).all() and not outcome.scores.outlier.any()


def test_a_reading_without_values_has_no_score():
    columns = {"flow": [1.0, 2.0] * 20 + [None], "mode": ["on"] * 40 + [None]}
    scores = Fleet(PUMP).process(readings_of(PUMP, columns)).scores
    assert np.isnan(scores.score[-1]) and not scores.outlier[-1]
    assert scores.explanations[-1] == "missing: flow, mode"


def test_text_among_numbers_is_counted_and_a_new_category_stands_out():
    columns = {"flow": [1.0, 2.0] * 20 + ["n/a", 2.0], "mode": ["on"] * 41 + ["trip"]}
    outcome = Fleet(PUMP).process(readings_of(PUMP, columns))
    assert [bad[1:4] for bad in outcome.bad_cells] == [("flow", "not a number", 1)]
    assert outcome.scores.outlier[-2:].tolist() == [False, True]
    assert "mode is trip (expected on)" in outcome.scores.explanations[-1]


def test_a_fault_between_two_stages_costs_no_other_asset_anything(terminal, whole, monkeypatch):
    readings = terminal.readings()
    brittle = readings.assets[1]

    def fails_on_one(subject, analysis):
        return 1 / 0 if subject.asset == brittle else explain(subject, analysis)

    monkeypatch.setattr("monitor.engine.detector.explain", fails_on_one)
    fleet, own = Fleet(terminal.site()), readings.assets == brittle
    outcome = fleet.process(readings, spared=())
    assert list(outcome.faults) == [brittle] and brittle not in fleet
    np.testing.assert_array_equal(outcome.scores.score, np.where(own, np.nan, whole.scores.score))
    assert outcome.changes == [change for change in whole.changes if change.incident.asset != brittle]
    with pytest.raises(ZeroDivisionError):
        Fleet(terminal.site()).process(readings)
