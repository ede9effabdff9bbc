"""What only local density shows: a reading in the midst of healthy ones that is like none of them."""

import numpy as np
import pytest

from tests.anomaly.stream.streams import after_warmup, noise, one, scored


def ring(random, count):
    angles = random.uniform(0, 2 * np.pi, count)
    return 10 * np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.4, (count, 2))


def two_modes(random, count):
    return random.normal(size=(count, 2)) + random.choice([-5, 5], (count, 1))


def two_modes_in_turn(random, count):
    return random.normal(size=(count, 2)) + np.where(np.arange(count) // 60 % 2, [[8], [0]], [[-8], [0]]).T


def parabola(random, count):
    flow = random.uniform(-1, 1, count)
    return np.column_stack([flow, flow**2 - 0.7]) + random.normal(0, 0.02, (count, 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "idle_fields"),
    [(ring, 0), (parabola, 0), (two_modes, 0), (two_modes, 4), (two_modes_in_turn, 1)],
)
def test_the_hollow_is_among_the_strangest(shape, idle_fields, seed):
    values = np.column_stack([shape(np.random.default_rng(seed), 1500), noise(1500, idle_fields, seed + 9)])
    after_warmup(values)[1000] = 0
    score = scored(values, one("measurement", 2 + idle_fields)).score
    assert score[1000] > 1 and (score > score[1000]).sum() < 3
