"""The manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    """The language and the text of each fenced block."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def commands(block):
    """The arguments of each call of tankwatch."""
    lines = re.findall(r"^\s*(?:\$ |/\S+/)?tankwatch ([a-z][^\n|>]*)", block.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]
