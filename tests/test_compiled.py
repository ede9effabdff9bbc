import os
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from monitor.config.loader import load_site
from monitor.reporting.results.of_replay import replay_file
from monitor.simulator.terminal import PlannedFault, simulate

pytestmark = pytest.mark.long
KERNEL = """
from monitor.compiled import compiled
from plant.parts.double import double

@compiled
def kernel(x):
    return double(x.value)
"""
CALLEE = """
from monitor.compiled import step
from plant.constants import FACTOR

@step
def double(x):
    return FACTOR * x
"""
CONSTANTS = """
from collections import namedtuple

FACTOR = 2
Amount = namedtuple("Amount", "value")
ONE = Amount(1)
"""
PROGRAM = """
from plant.constants import ONE
from plant.kernel import kernel
print(kernel(ONE), len(kernel.stats.cache_hits), kernel.targetoptions["nogil"])
"""


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant/parts").mkdir(parents=True)
    for name, text in {"kernel": KERNEL, "parts/double": CALLEE, "constants": CONSTANTS}.items():
        (tmp_path / f"plant/{name}.py").write_text(text)
    return tmp_path / "plant"


def run(plant, **variables):
    """The kernel's result, whether it came from the cache, and whether it releases the GIL."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=plant.parent, env=inherited | variables, text=True).strip()


def test_machine_code_is_kept_until_anything_it_imports_changes(plant):
    assert run(plant) == "2 0 True"
    (plant / "unrelated.py").write_text("OTHER = 1")
    assert run(plant) == "2 1 True"
    (plant / "constants.py").write_text(CONSTANTS.replace("FACTOR = 2", "FACTOR = 3"))
    assert run(plant) == "3 0 True"
    # numba's index of a cache names the arguments' classes, and cannot be read once one is gone.
    (plant / "constants.py").write_text(CONSTANTS.replace("Amount", "Quantity"))
    assert run(plant) == "2 0 True"


def test_it_works_where_no_cache_can_be_written(plant):
    # A file in a folder's place stops even root, whom permissions would not.
    blocked = plant / "__pycache__"
    blocked.touch()
    assert run(plant, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "2 0 True"


def test_a_replay_without_the_compiler_gives_the_same_results(tmp_path):
    faults = [
        PlannedFault("theft", 0, 3),
        PlannedFault("setting_change", 0, 4),
        PlannedFault("dead_gauge", 0, 5, days=0.5),
    ]
    readings, config = simulate(1, 7, faults=faults).write(tmp_path, model={"warmup": 24})
    replay_file(readings, load_site(config), tmp_path / "compiled")
    command = [sys.executable, "-m", "monitor", "replay", readings, "-c", config, "-o", tmp_path / "plain"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    for name in ("scores.csv", "alerts.csv"):
        plain, compiled = (pl.read_csv(tmp_path / way / name) for way in ("plain", "compiled"))
        assert_frame_equal(plain, compiled)
    assert {"sudden_loss", "setting_change", "sensor_fault"} <= set(plain["kind"])
