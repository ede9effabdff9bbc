"""The manual and the examples must be true of today's product."""

import re
import shlex

import pytest
from typer.main import get_command

from monitor.cli.app import app
from monitor.config.loader import load_site
from scripts.settings_manual import ROOT, generated

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def found_in_pages(pattern):
    return [
        pytest.param(match, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, match in enumerate(re.findall(pattern, page.read_text(encoding="utf-8"), re.M | re.S))
    ]


EXAMPLES = [
    pytest.param(path.read_text(encoding="utf-8"), id=path.stem)
    for path in sorted(ROOT.glob("config/*.yaml"))
]


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: make manual"


@pytest.mark.parametrize("text", [*EXAMPLES, *found_in_pages(r"^```yaml\n(# site\.yaml.*?)^```")])
def test_each_example_config_loads(text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(
            name, "https://example.org/a-secret" if name.endswith("URL") else "a-long-enough-secret"
        )
    (tmp_path / "site.yaml").write_text(text, encoding="utf-8")
    assert load_site(tmp_path / "site.yaml").instances


def commands_in_pages():
    """In fenced blocks and between backticks; elsewhere the word starts a sentence."""
    lines = set()
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        code = re.findall(r"^```.*?^```", text, re.M | re.S) + re.findall(r"`(tankwatch [^`]+)`", text)
        lines.update(re.findall(r"^(?:\$ )?tankwatch ([a-z][^\n|>#]*)", "\n".join(code), re.M))
    return sorted(lines)


@pytest.mark.parametrize("line", commands_in_pages())
def test_each_command_and_flag_exists(line):
    words, command = shlex.split(line.rstrip("\\").replace("[", "").replace("]", "")), get_command(app)
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert {word for word in words if re.fullmatch(r"--?[a-z][\w-]*", word)} <= flags | {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
