import shutil

import pytest

from tests.feedback.story import OUTPUTS, PRESENT, plant_at


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """A store that has seen everything up to the present, and no verdict."""
    file = tmp_path_factory.mktemp("history") / "tankwatch.db"
    plant = plant_at(f"sqlite:///{file}")
    with plant.store:
        plant.feed(PRESENT)
        plant.pipeline.save_models()
    return file


@pytest.fixture
def reopen(history, tmp_path):
    """Opens this test's own copy of that store, with these sections in its config."""
    shutil.copy(history, tmp_path)
    plants = []

    def opened(**sections):
        plants.append(plant_at(f"sqlite:///{tmp_path}/tankwatch.db", **OUTPUTS | sections))
        return plants[-1]

    yield opened
    for plant in plants:
        plant.store.close()


@pytest.fixture
def plant(reopen):
    return reopen()
