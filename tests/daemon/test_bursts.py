"""A burst of rows under a new name is no regular reporting."""

import numpy as np
import pytest

from monitor.engine.replay import Replay
from monitor.ingest.readings import Readings
from tests.daemon.bench import feed
from tests.daemon.test_admission import named
from tests.daemon.test_silence import EARLY, HOURS, silences, store, watch

__all__ = ["store"]


@pytest.mark.parametrize("parts", [1, 25])
def test_only_a_name_whose_readings_span_the_spacing_can_fall_silent(store, parts):
    junk = [named(["thrice"], 2, 2.01, 2.02), named(["often"], *np.linspace(2, 3, 20))]
    readings = Readings.join([EARLY[HOURS <= 40], *junk, named(["fast"], *np.linspace(2, 4, 41))])
    readings = readings[np.argsort(readings.times, kind="stable")]
    for rows in np.array_split(np.arange(len(readings)), parts):
        feed(store, readings[rows])
    watch(store, 40)
    list((replay := Replay(store.site, "plant")).run([readings]))
    assert silences(store) == [("fast", 4, None)]
    assert [one.asset for one in replay.incidents() if one.kind == "silence"] == ["fast"]
