import subprocess
import sys

import pytest

from tests.servers.ports import free_port


def test_a_port_that_nothing_listens_on_is_given_to_nobody_else():
    port = free_port()
    with pytest.raises(RuntimeError, match="no port is free"):
        free_port([port])
    script = f"from tests.servers.ports import free_port; free_port([{port}])"
    assert (
        "no port is free"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
