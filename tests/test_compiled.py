import os
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import monitor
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
def product(x, y):
    return x * y

@step
def scaled(x):
    return product(FACTOR, x)

@step
def double(x):
    return product(1, x) - x + scaled(x)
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
print(kernel(ONE), len(kernel.dispatcher.stats.cache_hits), kernel.dispatcher.targetoptions["nogil"])
"""


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant/parts").mkdir(parents=True)
    for name, text in {"kernel": KERNEL, "parts/double": CALLEE, "constants": CONSTANTS}.items():
        (tmp_path / f"plant/{name}.py").write_text(text)
    return tmp_path / "plant"


def run(plant, program=PROGRAM, **variables):
    """The kernel's result, whether it came from the cache, and whether it releases the GIL."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_CACHE")}
    command = [sys.executable, "-B", "-c", program]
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


def test_a_cache_that_cannot_be_written_is_still_read(plant):
    cache = str(plant / "cache")
    assert run(plant, NUMBA_CACHE_DIR=cache) == "2 0 True"
    # Permissions would not stop root. This is how numba finds out whether it can write.
    read_only = """
import sys, tempfile
def refuse(**_): raise PermissionError
tempfile.TemporaryFile = refuse
"""
    then = 'print("numba.np.linalg" in sys.modules, kernel(type(ONE)(0.25)))'
    # Loading needs none of the compiler, and what the cache lacks is compiled.
    assert run(plant, read_only + PROGRAM + then, NUMBA_CACHE_DIR=cache) == "2 1 True\nFalse 0.5"


def test_of_two_processes_that_start_at_once_only_one_compiles(plant):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, [plant, plant])) == ["2 0 True", "2 1 True"]


def test_only_the_kernel_is_optimised(plant):
    program = """
from numba.core import event
from plant.constants import ONE
from plant.kernel import kernel
with event.install_recorder("numba:compile") as recorder:
    kernel(ONE)
for dispatcher in {one.data["dispatcher"] for _, one in recorder.buffer}:
    [result] = dispatcher.overloads.values()
    if "br label" not in str(result.library.get_function(result.fndesc.mangled_name)):
        print(dispatcher.__name__)
"""
    assert run(plant, program) == "kernel"


def test_what_the_cache_lacks_is_compiled_beforehand_and_a_replay_needs_no_more(tmp_path):
    readings, config = simulate(1, 7).write(tmp_path, model={"warmup": 24})
    # A copy in which one small kernel has changed.
    shutil.copytree(Path(monitor.__file__).parent, tmp_path / "monitor")
    with (tmp_path / "monitor/anomaly/stream/residual.py").open("a") as source:
        source.write(f"# {uuid.uuid4()}")
    program = f"""
from contextlib import nullcontext
from pathlib import Path
from monitor.compiled import KERNELS
from monitor.config.loader import load_site
from monitor.engine.compiling import ensure_compiled
from monitor.reporting.results.of_replay import replay_file
first, second = [], []
ensure_compiled(lambda total: nullcontext(first.append))
ensure_compiled(lambda total: nullcontext(second.append(total)))
replay_file(Path({str(readings)!r}), load_site(Path({str(config)!r})), Path("out"))
print(bool(first), second, [kernel.function for kernel in KERNELS if kernel.dispatcher.stats.cache_misses])
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    # If not, the assets in monitor/engine/rehearsal.py miss a kernel, or call it with other types.
    assert output.strip() == "True [] []"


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
