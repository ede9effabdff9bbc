import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.clock import DAY, HOUR, MINUTE, SECOND
from tests.anomaly.stream.streams import PER_DAY, WARMUP, Stream, after_warmup, causes, noise, one, scored

YEAR = 365 * PER_DAY


def test_seasons_and_growing_noise_are_followed_with_recorded_refits():
    year = np.linspace(0, 1, YEAR)[:, None]
    values = noise(YEAR) * (1 + 2 * year) + 6 * np.sin(2 * np.pi * year + [0, 1, 2, 3])
    values[-1, 0] += 25
    result = scored(values)
    assert result.outlier.mean() < 0.03 and result.outlier[-1]
    assert causes(result) == {"drift"}


def test_shrinking_noise_sharpens_the_scorer():
    values = noise(YEAR) * np.geomspace(1, 0.05, YEAR)[:, None]
    values[-1, 0] = 0.6
    assert scored(values).outlier[-1]


def test_a_steady_process_is_seldom_refitted():
    steady, drifting = noise(YEAR), noise(YEAR) * np.geomspace(1, 30, YEAR)[:, None]
    assert 4 * len(scored(steady).refits) < len(scored(drifting).refits)


def test_the_gap_between_modes_that_have_parted_becomes_strange():
    gap = np.minimum(np.arange(YEAR) / 1500, 1)[:, None] * np.sign(noise(YEAR, 1, seed=1))
    values = noise(YEAR, 2) * (1 - 0.93 * np.abs(gap)) + gap
    values[[WARMUP + 10, -1]] = 0
    result = scored(values, one("measurement", 2))
    assert not result.outlier[10] and result.outlier[-1]


def test_a_rare_mode_survives_half_a_year_of_absence():
    values = noise(3400, 2)
    calls = np.r_[20:350:14, 3000:3400:50]
    values[calls] += 12
    result = scored(values, one("measurement", 2))
    assert result.outlier[calls[-8:] - WARMUP].mean() < 0.3


@pytest.mark.parametrize("roaming", [0, 0.01])
@pytest.mark.parametrize(("every", "adopt_after"), [(2 * HOUR, 14 * DAY), (MINUTE, DAY), (SECOND, HOUR)])
def test_an_abrupt_shift_stands_until_it_is_adopted(every, adopt_after, roaming):
    end = 100 + adopt_after // every
    values = noise(WARMUP + end + 400)
    values[:, 0] += roaming * np.minimum(np.arange(len(values)), WARMUP)
    after_warmup(values)[100:, 0] += 40
    values[-1, 0] += 10
    result = scored(values, every=every, adopt_after=adopt_after)
    assert result.outlier[100:200].all() and result.outlier[end + 10 :].mean() < 0.04
    assert result.standing[110 : end - 5, 0].all() and not result.standing[end + 10 : -1, 0].all()
    assert result.outlier[-1]
    adoptions = [row for row, _, cause in result.refits if cause == "adopted"]
    assert adoptions and adoptions == pytest.approx([end] * len(adoptions), abs=5)


def test_twenty_minutes_at_one_reading_a_second_are_not_learned():
    values = noise(3600)
    values[1400:2600, 0] += 4
    result = scored(values, every=SECOND, warmup=1200)
    assert result.outlier[220:1400].mean() > 0.99 and result.outlier[1420:].mean() < 0.03


def test_a_field_that_creeps_after_too_short_a_warmup_is_let_go():
    values = noise(5000)
    after_warmup(values)[:, 0] += 0.02 * np.arange(5000 - WARMUP)
    result = scored(values, every=SECOND)
    assert result.outlier[400:700].all() and result.outlier[2000:].mean() < 0.05


def test_an_operator_accepts_a_shift_and_the_old_level_stays_welcome():
    values = noise(900)
    after_warmup(values)[100:250, 0] += 15
    after_warmup(values)[350:, 0] += 15
    stream = Stream(values)
    assert stream.run(0, 140).outlier[100:].all()
    stream.scorer.adopt([0, 1])
    assert stream.run(140).outlier.mean() < 0.05


def test_accepting_one_instance_leaves_another_shifted():
    values = noise(700)
    after_warmup(values)[100:, [0, 2]] += 15
    stream = Stream(values)
    stream.run(0, 140)
    stream.scorer.adopt([0])
    result = stream.run(140, 200)
    assert result.outlier.all() and result.shares[:, 1].mean() > 0.8


def test_held_readings_are_scored_but_never_adopted():
    values = noise(1000)
    after_warmup(values)[100:, 0] += 15
    stream = Stream(values, adopt_after=DAY)
    stream.hold[100:] = True
    result = stream.run()
    assert result.outlier[100:].all() and "adopted" not in causes(result)


def test_an_outage_does_not_count_towards_adoption():
    values = noise(600)
    after_warmup(values)[100:, 0] += 15
    stream = Stream(values)
    stream.times[120:] += 60 * DAY
    assert stream.run().standing[121:, 0].all()


def test_a_loud_fault_each_month_does_not_dull_the_scorer():
    values = noise(2 * YEAR, 3)
    for start in range(500, len(values) - 600, 30 * PER_DAY):
        values[start : start + PER_DAY, 0] += 15
    spikes = np.arange(len(values) - 400, len(values), 50)
    values[spikes, 1] += 8
    assert scored(values, one("measurement", 3)).outlier[spikes - WARMUP].all()


def test_a_new_field_does_not_adopt_an_open_shift():
    values = noise(WARMUP + 360, 3)
    values[: WARMUP + 250, 2] = np.nan
    after_warmup(values)[240:, 0] += 15
    assert scored(values, one("measurement", 3)).outlier[240:].all()


@pytest.mark.parametrize("every", [MINUTE, 2 * HOUR])
@pytest.mark.parametrize("field", [0, 1, 2])
def test_an_event_outranks_a_shift_that_is_merely_still_there(every, field):
    values = noise(WARMUP + 260)
    after_warmup(values)[100:, 0] += 30
    after_warmup(values)[215:220, field] += 12
    result = scored(values, every=every)
    assert result.score[216:220].min() > result.score[205:215].max() > 1
    assert result.novelty[215:220].min() > 1 > np.median(result.novelty[200:215])


@pytest.mark.parametrize("lasts", [20, 100, 150])
def test_a_return_to_normal_is_no_event(lasts):
    values = noise(WARMUP + 400)
    after_warmup(values)[100 : 100 + lasts, 0] += 30
    result = scored(values)
    assert result.outlier[110 + lasts : 150 + lasts].mean() < 0.1 and result.score[100 + lasts :].max() < 2
    assert not result.standing[110 + lasts : 150 + lasts].any()


def test_a_field_that_roams_is_judged_on_its_level():
    """It sinks no faster than it moves in health."""
    roaming = lfilter([1], [1, -0.98], noise(12_000, 1), axis=0)
    roaming[-300:, 0] -= np.linspace(0, 45, 300)
    result = scored(roaming, one("measurement", 1), every=5 * MINUTE, warmup=2000)
    assert result.outlier[-50:].all() and result.outlier[:-300].mean() < 0.03


def test_the_key_instances_keep_up_with_a_season():
    """Left where they were taken, they would trail by half of the memory: 1.8 deviations."""
    values = noise(YEAR, 2) + 0.01 * np.arange(YEAR)[:, None]
    stream = Stream(values, one("measurement", 2))
    stream.run()
    keys = stream.scorer.state()["0.keys.values"]
    assert keys.mean() == pytest.approx(0.01 * YEAR, abs=0.7)
