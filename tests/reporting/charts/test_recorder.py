import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from monitor.clock import HOUR
from monitor.reporting.charts import recorder
from monitor.reporting.charts.recorder import Recorder
from tests.reporting.charts.histories import START, feed, history, make_outlier, site_of


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_CELLS", 20_000)


def test_thinning_keeps_extremes_and_the_strangest_reading(little_memory):
    readings, scores = history(["A", "B"], 20_000)
    readings.numbers[12_345, 0], readings.numbers[12_347, 0], readings.numbers[12_349] = 50, -50, np.nan
    make_outlier(scores, 30_001, 9, "the worst")
    make_outlier(scores, 30_003, 2, "beside it")
    a, b = feed(Recorder(site_of()), readings, scores, 3000).traces()

    thin = b.envelope.thinned(20)
    assert (a.readings, b.readings) == (20_000, 20_000)
    assert len(thin) <= 20 < len(b.envelope) <= 400
    assert (thin.low[0].min(), thin.high[0].max(), a.envelope.high[0].max() <= 1) == (-50, 50, True)
    assert (thin.start[0], thin.end[-1], thin.outliers.sum()) == (START, START + 19_999 * HOUR, 2)
    [peak] = thin.strangest(5)
    assert (thin.time[peak], thin.score[peak], thin.explanation[peak]) == (
        START + 15_000 * HOUR,
        9,
        "the worst",
    )


def test_a_short_history_is_kept_reading_by_reading():
    readings, scores = history(["A"], 300)
    [trace] = feed(Recorder(site_of()), readings, scores, 7).traces()
    np.testing.assert_array_equal(trace.envelope.time, readings.times)
    np.testing.assert_array_equal(trace.envelope.low[:2], readings.numbers.T.astype(np.float32))


@pytest.mark.parametrize("batch", [37, 1000])
def test_batches_make_no_difference(little_memory, batch):
    readings, scores = history(["A", "B", "C"], 2000)
    whole, parts = (feed(Recorder(site_of()), readings, scores, size).traces() for size in (6000, batch))
    for expected, found in zip(whole, parts, strict=True):
        np.testing.assert_equal(vars(found.envelope), vars(expected.envelope))


def test_memory_does_not_grow_with_the_readings(little_memory):
    readings, scores = history([f"T{n}" for n in range(20)], 50)

    def peak(batches):
        kept = Recorder(site_of())
        tracemalloc.start()
        for batch in range(batches):
            kept.add(replace(readings, times=readings.times + batch * 50 * HOUR), scores)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(200) < 1.5 * peak(10)


def test_one_stay_in_the_outlier_domain_is_listed_once():
    readings, scores = history(["A"], 100)
    for row, score in {10: 2, 11: 5, 12: 4, 50: 3}.items():
        make_outlier(scores, row, score)
    [trace] = feed(Recorder(site_of()), readings, scores, 100).traces()
    assert trace.envelope.strangest(5) == [11, 50]


def test_a_wanted_field_is_kept_among_too_many():
    site = site_of([f"f{n}" for n in range(200)])
    readings, scores = history(["A"], 5, fields=200)
    [trace] = feed(Recorder(site, ["f150", "not a field"]), readings, scores, 5).traces()
    assert (trace.fields[0], len(trace.fields)) == ("f150", 64)
    np.testing.assert_allclose(trace.envelope.low[0], readings.numbers[:, 150], rtol=1e-6)


@pytest.mark.parametrize("stride", [1, 3, 16, 17, 100])
def test_a_span_has_the_extremes_of_its_known_values(stride):
    readings, scores = history(["A"], 250)
    readings.numbers[np.random.default_rng(0).random(250) < 0.5, 0] = np.nan
    [trace] = feed(Recorder(site_of()), readings, scores, 250).traces()
    values, merged = readings.numbers[:, 0].astype(np.float32), trace.envelope.merged(stride)
    spans = [span[~np.isnan(span)] for span in np.split(values, range(stride, 250, stride))]
    np.testing.assert_array_equal(merged.low[0], [min(span, default=np.nan) for span in spans])
    np.testing.assert_array_equal(merged.high[0], [max(span, default=np.nan) for span in spans])
