"""The manual and the examples must be true of today's product."""

import re

import pytest
import yaml
from typer.main import get_command

from monitor.alerts.wording import KIND_NAMES
from monitor.cli.app import app
from monitor.config.loader import load_site
from monitor.reporting.reconciliation.columns import COLUMNS
from scripts.settings_manual import ROOT, generated
from tests.manual import PAGES, blocks, commands

# What a fragment of config takes for granted.
REST_OF_SITE = {
    "readings": {"time": "time", "asset": "tank"},
    "instances": {"live": {"kind": "measurement", "fields": ["level_m", "temperature_c"]}},
}
REST_OF_INVENTORY = {"level": "level_m", "area": 100, "density": 0.84}


def completed(text):
    """A block that begins with `# site.yaml` is a whole config, and any other a part of one."""
    keys = yaml.safe_load(text)
    if text.startswith("# site.yaml"):
        return text
    if "inventory" in keys and not keys["inventory"].keys() & {"level", "ullage", "volume", "mass"}:
        keys["inventory"] |= REST_OF_INVENTORY
    return yaml.safe_dump(REST_OF_SITE | keys)


CONFIGS = [
    *(
        pytest.param(path.read_text(encoding="utf-8"), id=path.stem)
        for path in sorted(ROOT.glob("config/*.yaml"))
    ),
    *(
        pytest.param(completed(text), id=f"{page.stem}-{index}")
        for page in PAGES
        for index, (_, text) in enumerate(blocks(page, "yaml"))
    ),
]


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: make manual"


@pytest.mark.parametrize("text", CONFIGS)
def test_each_example_config_loads(text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(
            name, "https://example.org/a-secret" if name.endswith("URL") else "a-long-enough-secret"
        )
    (tmp_path / "site.yaml").write_text(text, encoding="utf-8")
    assert load_site(tmp_path / "site.yaml").instances


def command_of(words):
    command = get_command(app)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_command_in_a_block_parses(page):
    for _, block in blocks(page, "sh", "console", ""):
        for line in commands(block):
            command, words = command_of(line)
            command.make_context(" ".join(line), words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_command_and_flag_that_a_sentence_names_exists(page):
    for text in re.findall(r"`(tankwatch [^`]+)`", page.read_text(encoding="utf-8")):
        command, words = command_of(text.split()[1:])
        flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("-")} <= flags | {"--help"}, text


def anchors(page):
    headings = re.findall(
        r"^#+ (.+)", re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8")), re.M
    )
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_manual_names_every_kind_of_alert_and_column_of_a_report():
    for page, names in (("alerts", KIND_NAMES), ("reports", COLUMNS)):
        text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []
