import copy
import shutil
from contextlib import ExitStack

import pytest

from tests.feedback.story import MISSED, OUTPUTS, PRESENT, learner_status, plant_at, train


def plant_in(folder, **sections):
    return plant_at(f"sqlite:///{folder}/tankwatch.db", **OUTPUTS | sections)


def copy_of(original, folder):
    """With a store and a learning loop of its own, which need not fit again what the original has fitted."""
    shutil.copy(original.store.database.file, folder)
    plant = plant_in(folder)
    plant.loop = copy.deepcopy(
        original.loop, {id(original.store): plant.store, id(original.store.site): plant.store.site}
    )
    return plant


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """Has seen everything up to the present, and no verdict."""
    plant = plant_at(f"sqlite:///{tmp_path_factory.mktemp('history')}/tankwatch.db")
    with plant.store:
        plant.feed(PRESENT)
        plant.pipeline.save_models()
    return plant


@pytest.fixture(scope="session")
def history_with_verdicts(history, tmp_path_factory):
    plant = copy_of(history, tmp_path_factory.mktemp("verdicts"))
    with plant.store:
        train(plant)
    return plant


@pytest.fixture(scope="session")
def history_with_missed_events(history, tmp_path_factory):
    plant = copy_of(history, tmp_path_factory.mktemp("missed"))
    with plant.store:
        for episode in MISSED:
            assert plant.alert_of(episode) is None
            plant.report(episode)
        plant.think()
        assert "Windows like a missed event raise an alert" in learner_status(plant)
    return plant


@pytest.fixture
def plant(history, tmp_path):
    plant = copy_of(history, tmp_path)
    with plant.store:
        yield plant


@pytest.fixture
def trained(history_with_verdicts, tmp_path):
    """A plant whose learner lowers nuisances."""
    plant = copy_of(history_with_verdicts, tmp_path)
    with plant.store:
        yield plant


@pytest.fixture
def searching(history_with_missed_events, tmp_path):
    """A plant whose learner searches for missed events."""
    plant = copy_of(history_with_missed_events, tmp_path)
    with plant.store:
        yield plant


@pytest.fixture
def reopen(tmp_path):
    """Opens the store of this test's plant again, with these sections in its config."""
    with ExitStack() as stack:

        def opened(**sections):
            plant = plant_in(tmp_path, **sections)
            stack.enter_context(plant.store)
            return plant

        yield opened
