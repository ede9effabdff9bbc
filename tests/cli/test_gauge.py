import doctest
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from connectors.errors import UserError
from monitor import gauging
from monitor.cli.app import app

PAGE = (Path(__file__).parents[2] / "docs/gauging.md").read_text(encoding="utf-8")
BAG = "instances: {live: {kind: measurement, fields: [h]}}\n"
DIESEL = "{level: h, area: 100, gauge_height: 12, density: d, liquid: refined, reference: 15 degC}"


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)[1]


@pytest.fixture(autouse=True)
def _site_of_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tables").mkdir()
    Path("tables/T1.csv").write_text(block("csv"))
    Path("site.yaml").write_text(block("yaml"))


def gauge(options, inventory=None):
    """The value and the remark of each line, by its label."""
    if inventory:
        Path("site.yaml").write_text(f"{BAG}inventory: {inventory}")
    result = CliRunner().invoke(
        app, shlex.split(f"gauge -c site.yaml --asset T1 {options}"), catch_exceptions=False
    )
    return {label: rest for label, *rest in (re.split(r"  +", line) for line in result.output.splitlines())}


def test_the_pages_command():
    command, shown = block("console").split("\n", 1)
    assert CliRunner().invoke(app, shlex.split(command)[2:]).output == shown


def test_the_pages_python():
    examples = doctest.DocTestParser().get_doctest(block("pycon"), {}, "gauging.md", None, 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted and not result.failed


def test_the_page_lists_all_that_is_public():
    table = PAGE[PAGE.index("| For | Use |") : PAGE.index("```pycon")]
    assert sorted(re.findall(r"`(\w+)`", table)) == gauging.__all__


def test_water_that_the_config_gauges_is_not_passed_over_in_silence():
    lines = gauge("--level 5", "{level: h, area: 100, water: w}")
    assert lines["Free water (FW)"] == ["none", "no --water given"]


def test_the_standards_shell_and_roof():
    assert (
        gauge("--level 20 --temperature 135 --ambient 88 --density 30")["Shell correction (CTSh)"][0]
        == "1.00086"
    )
    assert gauge("--level 20 --temperature 84 --density 40.3")["Floating roof (FRA)"][0] == "-181.97 bbl"
    assert "CRITICAL" in gauge("--level 4.5 --temperature 84 --density 40.3")["Floating roof (FRA)"][1]


def test_a_metric_ticket_by_ullage():
    lines = gauge(
        "--ullage 2000mm --water 0.1 --temperature 27.37 --density 793.5 --sediment-and-water 0.5%", DIESEL
    )
    assert [value for value, *_ in list(lines.values())[2:]] == [
        "10.000 m", "1,000.000 m³", "10.000 m³", "990.000 m³", "0.98827", "978.387 m³", "0.99500",
        "973.495 m³", "772.468 t", "771.397 t",
    ]  # fmt: skip


def test_an_observed_density_is_brought_to_the_base():
    options = "--level 5 --temperature 20 --density 0.8237 --density-temperature 26.8C"
    assert gauge(options, DIESEL.replace("refined", "crude"))["Density at 15 °C"][0] == "832.4 kg/m³"
    assert gauge(options, "{level: h, area: 9, expansion: 0.001}")["Density at 20 °C"][0] == "829.3 kg/m³"


def test_a_config_of_the_first_release():
    inventory = "{volume: h, density: 0.9006, density_slope: 0.0012, buoyancy: 0.0011}"
    assert gauge("--volume 4101.426 --temperature 6.1", inventory)["Liquid correction (CTL)"][0] == "1.01852"
    lines = gauge("--volume 505 --temperature 30 --expansion 0.001", "{volume: h, expansion: e}")
    assert (lines["Net standard volume (NSV)"][0], lines["Mass"][0]) == ("500.000 m³", "unknown")


@pytest.mark.parametrize(
    ("options", "inventory", "cause"),
    [
        ("--temperature 84 --density 40", None, "give one of --level"),
        ("--level 12 --temperature 84", None, "give --density"),
        ("--level 12 --density 40", None, "give --temperature"),
        ("--level 3746 --temperature 84 --density 40", None, "runs from 0 in to 40 ft 0 in"),
        ("--level 12,5", None, "--level 12,5: write a length"),
        ("--ullage 12", None, "needs inventory.gauge_height"),
        ("--level 1 --water 2 --temperature 84 --density 40", None, "above the level"),
        ("--level 1 --temperature 400 --density 40", None, "outside API MPMS 11.1"),
        ("--level 1 --sediment-and-water 120", None, "from 0 to 100"),
        ("--level 1 --temperature 20 --density 35", DIESEL, "as in '35 API'"),
        ("--level 1", "{volume: h}", "give --volume"),
        ("--volume 1 --temperature 20", "{volume: h, expansion: e}", "give --expansion"),
    ],
)
def test_a_dip_that_cannot_be_worked_says_why(options, inventory, cause):
    with pytest.raises(UserError, match=cause):
        gauge(options, inventory)


def test_a_name_that_is_not_listed_says_whose_figures_these_are():
    site = "{level: h, area: 100}\nassets: {%s: {inventory: {area: 200}}}"
    assert "Tank" not in gauge("--level 5", site % "T1")
    assert gauge("--level 5", site % "T-1")["Tank"] == ["T1", "not listed under assets, so as in inventory"]
