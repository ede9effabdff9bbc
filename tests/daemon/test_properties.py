"""Results do not depend on batch sizes, duplicates or restarts."""

import numpy as np
import pytest

from monitor.daemon.judging import models
from monitor.daemon.judging.pipeline import Pipeline
from monitor.ingest.readings import Readings
from tests.daemon.bench import feed, paged, store_at
from tests.daemon.plant import READINGS


@pytest.mark.parametrize("seed", range(3))
def test_any_batches_duplicates_and_restarts_give_what_replay_gives(seed, store_url, reference, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(models, "SNAPSHOT_EVERY", [7, 90, 500][seed])
    with store_at(store_url) as store:
        pipeline, start = Pipeline(store), 0
        while start < len(READINGS):
            end = min(start + int(random.choice([1, 5, 60, 400])), len(READINGS))
            again = READINGS[random.integers(0, end, random.choice([0, 3, 50]))]
            feed(store, Readings.join([READINGS[start:end], again]), pipeline)
            if random.random() < 0.1:
                pipeline.save_models()
            if random.random() < 0.25:
                pipeline = Pipeline(store)
            start = end
        reference.assert_stored(store)
        reference.assert_queued(store)
        assert sorted((event["id"], event["state"]) for event in paged(store)) == reference.changes


def test_two_workers_may_take_turns_with_the_same_assets(postgres, reference):
    with store_at(postgres) as one, store_at(postgres) as other:
        pipelines = [Pipeline(one), Pipeline(other)]
        for turn, start in enumerate(range(0, len(READINGS), 700)):
            feed(None, READINGS[start : start + 700], pipelines[turn % 2])
        reference.assert_stored(one)
