"""Features say how far a reading strays from its own past, whatever the level or the unit."""

import numpy as np
import pytest

from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.engine.outcome import Scores
from monitor.feedback.features import describe, feature_names
from monitor.ingest.readings import Readings
from monitor.simulator.terminal import simulate
from monitor.store.readings import Series

CONTEXT = 100
NOISE = np.random.default_rng(0).standard_normal(CONTEXT + 10)


def features(numbers, words=None, kind="measurement"):
    site, count = Site.model_validate({"instances": {"one": {"kind": kind, "fields": ["x"]}}}), len(numbers)
    texts = None if words is None else np.array(words, object)[:, None]
    readings = Readings(np.arange(count), np.full(count, "pump", object), np.array(numbers)[:, None], texts)
    rows = describe(site, Series(readings, Scores.blank(count, 1), np.zeros(count, bool)), CONTEXT)
    return dict(zip(feature_names(site), rows.T, strict=True))


def with_spike(size):
    return NOISE + size * (np.arange(len(NOISE)) == CONTEXT + 4)


@pytest.mark.parametrize(("level", "unit"), [(5000, 1), (0, 1e-6), (-3e9, 1e7)])
def test_level_and_unit_make_no_difference(level, unit):
    plain, moved = features(with_spike(50)), features(level + unit * with_spike(50))
    for name, values in plain.items():
        np.testing.assert_allclose(moved[name], values, atol=0.011)


def test_a_spike_shows_with_its_sign_and_on_a_log_scale():
    small, large, down = (features(with_spike(size))["departure: x"] for size in (50, 500, -50))
    assert large[4] - small[4] == pytest.approx(np.log(10), abs=0.1)
    assert down[4] == pytest.approx(-small[4], abs=0.1)
    assert abs(np.delete(large, 4)).max() < 0.5


@pytest.mark.parametrize("usual", [0.0, 5.0, 1e140, 1e-300, np.nan])
@pytest.mark.parametrize("then", [0.0, 6.0, -1e300, np.nan])
def test_still_wild_and_lacking_values_give_bounded_features(usual, then):
    found = features([usual] * CONTEXT + [then] * 10)
    assert all(abs(values).max() < 7 for values in found.values())


def test_a_value_that_goes_missing_shows_unless_it_always_is():
    assert features([*NOISE[:CONTEXT], 0.0, np.nan])["lack: x"].tolist() == [0, 1.5]
    assert not features([np.nan] * (CONTEXT + 2))["lack: x"].any()


def test_a_field_that_was_lacking_until_now_is_measured_against_itself():
    found = features([np.nan] * CONTEXT + [*NOISE[:30]])
    assert abs(found["step: x"]).max() < 0.5


def test_a_category_shows_its_changes_and_how_rare_it_is():
    words = ["run", "idle"] * (CONTEXT // 2) + ["idle", "run", "trip"]
    found = features([np.nan] * len(words), words, kind="state")
    assert (found["step: x"] > 0).tolist() == [False, True, True]
    assert (found["rarity: x"] > 1).tolist() == [False, False, True]


def test_a_gauge_that_jumps_shows_and_a_transfer_does_not():
    terminal = simulate(1, 40)
    site, readings = terminal.site(), terminal.readings()
    level, volume = (site.field_names.index(name) for name in ("level_m", "volume_m3"))
    moving = abs(np.diff(readings.numbers[:, level], prepend=0)) > 0.02
    jump = next(row for row in range(400, 470) if not moving[row - 5 : row + 5].any())
    readings.numbers[jump, [level, volume]] *= 1.2
    series = Series(readings, Fleet(site).process(readings).scores, np.zeros(len(readings), bool))
    steps = describe(site, series, 200)[:, feature_names(site).index("step of the gauge")]
    assert steps[jump - 200] > 4
    assert moving[200:].any()
    assert abs(steps[moving[200:] & (abs(np.arange(200, len(moving)) - jump) > 1)]).max() < 1
