import subprocess
import sys

import pytest

from monitor.simulator.terminal import simulate
from tests.daemon.forked import tankwatch


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "monitor", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    loaded = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "replay" in done.stdout and "typer" in loaded
    assert not loaded & {"numpy", "scipy", "sklearn", "polars", "numba"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("replay absent.csv -c site.yaml -o out", "absent.csv"),
        ("scan readings.csv -c absent.yaml -o out", "cannot read the config absent.yaml"),
        ("replay readings.csv -c site.yaml -o site.yaml", "give --out a folder"),
        ("replay readings.csv -c site.yaml -o out --inject-size 2", "--inject leak"),
        ("replay readings.csv -c site.yaml -o out --inject leak --inject-size nan", "above 0"),
        ("replay readings.csv -c site.yaml -o out --inject leak --inject-size 2kg", "m3, L, bbl or US_gal"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(tmp_path, arguments, cause):
    simulate(1, 2).write(tmp_path)
    done = tankwatch(*arguments.split(), cwd=tmp_path)
    assert done.returncode != 0
    assert done.stderr.startswith("error: ") and cause in done.stderr and done.stderr.count("\n") == 1
