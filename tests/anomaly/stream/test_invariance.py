from itertools import pairwise

import numpy as np
import pytest

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream import Scorer
from monitor.clock import DAY
from tests.anomaly.stream.streams import OUTPUTS, PAIRS, WARMUP, Stream, causes, noise, one, scored

EVERY_KIND = (
    *PAIRS,
    Instance("valve", "state", (4,)),
    Instance("recipe", "setting", (5,)),
    Instance("balance", "residual", (6,)),
)


def eventful(seed):
    """Drift, shifts, gaps, held readings, a late field and an outage, for each kind of instance."""
    values, rows = noise(1200, 7, seed), np.arange(1200)
    values[:, :4] *= np.geomspace(1, 4, 1200)[:, None]
    values[:, 1] += 0.02 * rows
    values[700:, 0] += 40
    values[:, 4], values[:, 5] = (rows % 9 == 0) + 2 * (rows > 900), 1 + (rows > 600)
    values[noise(1200, 7, seed + 1) > 2] = values[:450, 3] = np.nan
    stream = Stream(values, EVERY_KIND, adopt_after=4 * DAY)
    stream.hold, stream.times = noise(len(stream.times), 7, seed) > 2.5, stream.times.copy()
    stream.times[500:] += DAY
    return stream


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("seed", "cuts"), [(0, 5), (1, 100), (2, 839)])
def test_results_are_identical_however_readings_are_cut(seed, cuts, restart):
    whole, stream, parts, refits = eventful(seed).run(), eventful(seed), [], []
    edges = [0, *np.sort(np.random.default_rng(seed).permutation(np.arange(1, 840))[:cuts]), 840]
    for start, end in pairwise(edges):
        parts.append(stream.run(start, end))
        refits += [(start + row, *rest) for row, *rest in parts[-1].refits]
        if restart:
            stream.restart()
    for name in OUTPUTS:
        np.testing.assert_array_equal(np.concatenate([getattr(p, name) for p in parts]), getattr(whole, name))
    assert refits == whole.refits and causes(whole) == {"drift", "adopted", "new field"}


@pytest.mark.parametrize("seed", range(3))
def test_units_and_the_order_of_fields_do_not_matter(seed):
    values = noise(500, seed=seed) + 0.5 * noise(500, 1, seed + 9)
    converted = (values * [1e-4, -3, 1e6, 1.8] + [1e-3, 0, -1e7, 32])[:, [3, 2, 1, 0]]
    np.testing.assert_allclose(scored(converted).score, scored(values).score, atol=0.01)


def test_the_input_is_left_alone_whatever_its_layout():
    values = np.asfortranarray(noise(500))
    values.flags.writeable = False
    np.testing.assert_array_equal(scored(values).score, scored(noise(500)).score)


def test_state_is_plain_arrays_of_a_fixed_small_size():
    stream = Stream(noise(WARMUP + 20_000, 8), one("measurement", 8))
    young = stream.scorer.state()
    stream.run()
    old = stream.scorer.state()
    assert {name: array.shape for name, array in old.items()} == {n: a.shape for n, a in young.items()}
    assert all(array.dtype.kind in "buif" for array in old.values())
    assert sum(array.nbytes for array in old.values()) < 50_000


def test_a_saved_state_is_a_copy():
    stream = eventful(0)
    state = stream.scorer.state()
    first = stream.run()
    for _ in range(2):
        stream.scorer = Scorer.restore(*stream.setup, state)
        np.testing.assert_array_equal(stream.run().score, first.score)


def test_an_incomplete_state_is_refused():
    stream = eventful(0)
    state = stream.scorer.state()
    del state["0.refused"]
    with pytest.raises(ValueError, match=r"no 0\.refused"):
        Scorer.restore(*stream.setup, state)
