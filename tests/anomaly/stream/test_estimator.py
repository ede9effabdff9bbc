import math
import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import anomaly, compose

import monitor
from monitor.anomaly import StreamingMILLOF
from tests.anomaly.stream.streams import noise

INSTANCES = {"pump": ["a", "b"], "line": ["c", "d"]}
START = datetime(2025, 1, 1, tzinfo=UTC)


def readings(count):
    return [dict(zip("abcd", row, strict=True)) for row in noise(count).tolist()]


def taught(count=400, *arguments, **options):
    model = StreamingMILLOF(*arguments, **options)
    for x in readings(count):
        model.learn_one(x)
    return model


def test_it_scores_as_replay_does_through_a_shift_and_its_refits():
    rows, times = readings(900), [START + timedelta(hours=hour) for hour in range(900)]
    for x in rows[500:]:
        x["c"] += 20
    model, scores = StreamingMILLOF(INSTANCES, {"pump": 2, "line": 1}), []
    for x, time in zip(rows, times, strict=True):
        scores.append(model.score_one(x, time))
        model.learn_one(x, time)
    instances = {
        name: {"kind": "measurement", "fields": fields, "weight": weight}
        for (name, fields), weight in zip(INSTANCES.items(), (2, 1), strict=True)
    }
    config = {"readings": {"time": "time", "every": "1h"}, "instances": instances}
    replayed = monitor.replay(pl.DataFrame(rows).with_columns(time=pl.Series(times)), config).scores["score"]
    np.testing.assert_allclose(scores, replayed.to_numpy(), rtol=1e-5, atol=1e-6)


def test_scoring_changes_nothing():
    model = taught(400, INSTANCES)
    before, x = pickle.dumps(model), {"a": 50, "b": None, "c": "broken", "e": 1}
    assert model.score_one(x) == model.score_one(x) == model.explain_one(x).score > 1
    assert pickle.dumps(model) == before


def test_memory_is_bounded_and_a_copy_goes_on_alike():
    young, old = taught(400), taught(4000)
    assert len(pickle.dumps(old)) == pytest.approx(len(pickle.dumps(young)), abs=100)
    copy = pickle.loads(pickle.dumps(old))
    for x in readings(50):
        assert copy.score_one(x) == old.score_one(x)
        copy.learn_one(x)
        old.learn_one(x)


def test_it_names_the_instance_and_the_field():
    why = taught(400, INSTANCES).explain_one({"a": 0, "b": 0, "c": 0, "d": 15})
    assert (why.instance, why.field, why.expected) == ("line", "d", pytest.approx(0, abs=1))
    assert why.factors["line"] > 1 > why.factors["pump"]


def test_what_cannot_be_scored_is_no_zero():
    assert math.isnan(taught(100).score_one({"a": 50})) and taught(100).explain_one({"a": 50}).field is None
    assert math.isnan(taught().score_one({})) and taught().explain_one({"a": math.nan}).field is None


def test_text_is_a_category_and_a_warmup_may_be_a_duration():
    model = StreamingMILLOF({"mode": ["mode"]}, kinds={"mode": "state"}, warmup="1h")
    for minute in range(61):
        assert math.isnan(model.score_one({"mode": "run"}, 60 * minute))
        model.learn_one({"mode": "run"}, 60 * minute)
    assert model.score_one({"mode": "run"}) < 1 < model.score_one({"mode": "trip"})


def test_it_is_a_step_of_rivers_pipelines_and_filters():
    model = compose.Discard("e") | StreamingMILLOF()
    limited = anomaly.ThresholdFilter(StreamingMILLOF(), threshold=1)
    for x in readings(300):
        model.learn_one(x | {"e": 1})
        limited.learn_one(x)
    assert model.score_one({"a": 30}) > 1 > model.score_one({"a": 0, "e": 1e6})
    assert limited.classify(limited.score_one({"a": 30}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"instances": {"pump": "a"}}, "must be a list"),
        ({"instances": INSTANCES, "weights": {"motor": 1}}, "no instance"),
        ({"warmup": 3}, "warmup"),
        ({"sensitivity": 100}, "sensitivity"),
    ],
)
def test_a_mistake_is_named_at_once(options, cause):
    with pytest.raises(ValueError, match=cause):
        StreamingMILLOF(**options)


def test_a_bad_reading_is_refused_by_name_and_spoils_nothing():
    model = StreamingMILLOF(warmup=20)
    with pytest.raises(ValueError, match="'when' is datetime"):
        model.learn_one({"a": 1, "when": START})
    for second, x in enumerate(readings(30)):
        model.learn_one(x | {"b": pd.NA}, np.int32(1_700_000_000 + second))
    with pytest.raises(ValueError, match="in order"):
        model.learn_one({"a": 1}, 0)
    assert model.score_one({"a": 30}) > 1


def test_a_state_that_the_warmup_lacked_is_judged():
    model = taught(200, {"live": ["a"], "mode": ["mode"]}, kinds={"mode": "state"})
    model.learn_one({"a": 0, "mode": "run"})
    assert model.score_one({"a": 0, "mode": "run"}) < 1 < model.score_one({"a": 0, "mode": "trip"})
