"""Do as docs/getting-started.md says."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/getting-started.md"


def test_from_the_demo_to_a_daemon_with_influxdb(tmp_path, influxdb):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    said = ""
    for language, block in re.findall(
        r"^```(sh|yaml)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S
    ):
        if language == "yaml":
            ours = block.replace("http://localhost:8086", influxdb.url).replace(
                "tanks}", f"{influxdb.database}}}"
            )
            with (tmp_path / "site.yaml").open("a", encoding="utf-8") as site:
                site.write(ours)
        else:
            done = subprocess.run(
                ["sh", "-ec", block], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            said += done.stdout
    assert re.search(r"test leak of 2\.00 m³ a day was added to T102.*found after", said)
    assert "slow_loss" in (tmp_path / "results/alerts.csv").read_text(encoding="utf-8")
    assert influxdb.query("SELECT * FROM tankwatch_alert WHERE kind = 'slow_loss'")
