from dataclasses import replace

import numpy as np
import pytest

from monitor.anomaly.bags.instance import Instance
from monitor.anomaly.stream import Scorer
from tests.anomaly.stream.streams import PAIRS, Stream, after_warmup, noise, scored

APART = (Instance("pump", "measurement", (0, 1)), Instance("balance", "residual", (2,)))


def weighted(instances, *weights):
    return tuple(
        replace(instance, weight=weight) for instance, weight in zip(instances, weights, strict=True)
    )


def weight_ratio(result, row):
    """Of the first instance to the second, read off their shares and factors."""
    (first, second), cubes = result.shares[row], result.factors[row] ** 3
    return first / cubes[0] / (second / cubes[1])


def glitching(column):
    values = noise(600, 3)
    after_warmup(values)[::5, column] = 50
    values[-1] = 80
    return values


def test_shares_follow_an_experts_weights():
    assert weight_ratio(scored(glitching(0), weighted(APART, 3, 1)), -1) == pytest.approx(3)


def test_only_the_proportions_of_weights_matter():
    values = noise(800)
    small, large = (scored(values, weighted(PAIRS, *weights)) for weights in ((0.6, 0.2), (300, 100)))
    np.testing.assert_allclose(small.score, large.score)
    np.testing.assert_allclose(small.shares.sum(axis=1), 1)


def test_an_instance_of_no_weight_raises_no_outliers():
    values = noise(600)
    after_warmup(values)[100:, 2] += 30
    result = scored(values, weighted(PAIRS, 1, 0))
    assert result.factors[100:200, 1].min() > 1 and not result.shares[:, 1].any()
    assert result.outlier[100:].mean() < 0.05


def test_a_stored_model_takes_new_weights():
    stream = Stream(glitching(0), APART)
    stream.run(0, -1)
    stream.scorer = Scorer.restore(weighted(APART, 1, 4), *stream.setup[1:], stream.scorer.state())
    assert weight_ratio(stream.run(-1), 0) == pytest.approx(0.25)
