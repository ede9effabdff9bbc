"""A warm-up that is given as a duration."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from connectors.errors import UserError
from monitor.anomaly.bags.layout import Layout
from monitor.clock import DAY, HOUR, MINUTE, iso
from monitor.config.loader import load_site
from monitor.config.site import Site
from monitor.engine.fleet import Fleet
from monitor.engine.injection import Injection
from monitor.engine.replay import Replay
from monitor.engine.settlement.pool import Pool
from monitor.engine.snapshot import Incompatible
from monitor.simulator.terminal import PlannedFault, simulate
from tests.engine.running import START, incidents_of, readings_of
from tests.engine.settlement.berth import Berth

FLOW = {"live": {"kind": "measurement", "fields": ["flow"]}}


def pump(warmup):
    return Site.model_validate({"instances": FLOW, "model": {"warmup": warmup}})


def read_at(offsets):
    flow = np.random.default_rng(0).normal(size=len(offsets))
    return replace(readings_of(pump(10), {"flow": flow}), times=START + np.array(offsets))


UNEVEN = [
    pytest.param(MINUTE * np.arange(100), 60, id="a minute apart, whatever readings.every says"),
    pytest.param(np.r_[MINUTE * np.arange(15), DAY + MINUTE * np.arange(20)], 15, id="it ends in a gap"),
    pytest.param(HOUR * np.arange(30), 10, id="ten readings at least"),
    pytest.param(10 * np.arange(70) ** 2 * MINUTE // 100, 25, id="slowing down"),
]


@pytest.mark.parametrize(("offsets", "length"), UNEVEN)
def test_it_is_measured_on_the_readings_own_times(offsets, length):
    fleet = Fleet(pump("1h"))
    score = fleet.process(read_at(offsets)).scores.score
    np.testing.assert_array_equal(score, Fleet(pump(length)).process(read_at(offsets)).scores.score)
    assert np.isfinite(score).argmax() == fleet.status("A").warmup == length


@pytest.mark.parametrize(("offsets", "length"), UNEVEN)
def test_a_restart_after_every_reading_changes_nothing(offsets, length):
    site, readings, scores = pump("1h"), read_at(offsets), []
    fleet = Fleet(site)
    for row in range(len(readings)):
        scores += fleet.process(readings[row : row + 1]).scores.score.tolist()
        snapshot, fleet = fleet.snapshot("A"), Fleet(site)
        fleet.restore("A", snapshot)
        status = fleet.status("A")
        assert status.warmup > status.readings if row < length else status.warmup == length
    np.testing.assert_array_equal(scores, Fleet(site).process(readings).scores.score)


def test_its_length_is_estimated_from_the_pace_so_far():
    fleet = Fleet(pump("1d"))
    fleet.process(read_at(MINUTE * np.arange(360)))
    assert (fleet.status("A").readings, fleet.status("A").warmup) == (360, 1440)


def test_a_replay_gives_what_the_same_count_gives():
    terminal, found = simulate(2, 30, faults=[PlannedFault("theft", 1, 20)]), []
    for warmup in ("10d", 120):
        replay = Replay(terminal.site(model={"warmup": warmup}), "file")
        list(replay.run([terminal.readings()]))
        found.append((replay.incidents(), replay.warnings(), replay.tanks()["T101"].judged_share))
    assert found[0] == found[1]
    assert "sudden_loss" in [incident.kind for incident in found[0][0]]


def test_a_history_within_it_is_said_to_be_too_short():
    replay = Replay(pump("2h"), "file")
    list(replay.run([read_at(MINUTE * np.arange(120))]))
    assert replay.warnings()[0].startswith("A: too few readings to finish the warm-up")


def test_a_test_loss_must_come_after_it():
    terminal = simulate(1, 40)
    readings = terminal.readings()
    with pytest.raises(UserError, match=f"after {iso(readings.times[0] + 20 * DAY)}"):
        Injection.plan([readings], terminal.site(model={"warmup": "20d"}), "leak", start=0)


@pytest.mark.parametrize(
    ("warmup", "every", "days"), [("9d", "2h", 9), (108, "2h", 9), ("1h", "2h", 3), ("5d", "1d", 10)]
)
def test_a_pool_learns_for_as_long(warmup, every, days):
    site = Site.model_validate(Berth(model={"warmup": warmup}, readings={"every": every}).config)
    assert Pool(site, "A").warmup == days * DAY


def test_only_another_warm_up_rebuilds_a_model():
    fleet = Fleet(pump("1h"))
    assert not incidents_of(fleet.process(read_at(MINUTE * np.arange(60))))
    Fleet(pump("60min")).restore("A", fleet.snapshot("A"))
    for other in ("2h", 60):
        with pytest.raises(Incompatible):
            Fleet(pump(other)).restore("A", fleet.snapshot("A"))


def test_a_count_keeps_the_fingerprint_of_stored_models():
    assert Layout.of(pump(168), None).fingerprint.startswith("56582491a664b153")


def test_the_config_takes_either_and_names_both_in_its_remedy(tmp_path):
    def load(warmup):
        text = f"instances: {FLOW}\nmodel: {{warmup: 50}}\nassets:\n  A: {{model: {{warmup: {warmup}}}}}\n"
        (tmp_path / "site.yaml").write_text(text)
        return load_site(tmp_path / "site.yaml").model_of("A").warmup

    assert (load("14d"), load("14")) == (timedelta(days=14), 14)
    for wrong in ("9", "1.5", "14 days", "0d", "2000000"):
        with pytest.raises(UserError, match=r"^[^\n]*:4: assets.A.model.warmup: write a whole number.*14d$"):
            load(wrong)
