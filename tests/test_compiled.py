import os
import subprocess
import sys

import pytest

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
