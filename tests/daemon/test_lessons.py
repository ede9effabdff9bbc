"""What a tank has learned is stored with its snapshots, and between them by a chore."""

from monitor.daemon.judging.pipeline import Pipeline
from monitor.store import models
from tests.daemon.bench import feed, store_at
from tests.daemon.plant import READINGS, row_of_day


def taught(store):
    with store.reading() as connection:
        return {models.lesson_of(connection, one.name).time for one in store.assets()}


def test_a_lesson_follows_the_readings_within_a_day(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db") as store:
        pipeline, fitted, later = Pipeline(store), row_of_day(16), row_of_day(18)
        feed(store, READINGS[:fitted], pipeline)
        feed(store, READINGS[fitted:later], pipeline)
        assert taught(store) == {READINGS.times[fitted - 1]}
        pipeline.save_lessons()
        assert taught(store) == {READINGS.times[later - 1]}
        feed(store, READINGS[later : later + 6], pipeline)
        pipeline.save_lessons()
        assert taught(store) == {READINGS.times[later - 1]}


def test_a_model_that_another_worker_has_overtaken_teaches_nothing(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db") as store:
        overtaken = feed(store, READINGS[: row_of_day(16)])
        feed(store, READINGS[row_of_day(16) : row_of_day(18)], overtaken)
        feed(store, READINGS[row_of_day(18) : row_of_day(20)]).save_lessons()
        overtaken.save_lessons()
        assert taught(store) == {READINGS.times[row_of_day(20) - 1]}


def test_a_lesson_waits_only_for_the_backlog_of_its_own_source(tmp_path):
    with store_at(f"sqlite:///{tmp_path}/store.db") as store:
        pipeline, fitted, later = Pipeline(store), row_of_day(16), row_of_day(18)
        feed(store, READINGS[:fitted], pipeline)
        feed(store, READINGS[fitted:later], pipeline)
        for source, row in (("plant", fitted), ("another", later)):
            pipeline.behind = {source}
            pipeline.save_lessons()
            assert taught(store) == {READINGS.times[row - 1]}
