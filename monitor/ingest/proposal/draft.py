"""A config in the making, and its text."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import yaml

from connectors.words import printable

_WIDTH = 110


def words_of(name: str) -> set[str]:
    """The words in a column's name: `InletOpen_2` has inlet, open and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def mentions(name: str, vocabulary: str) -> bool:
    """Whether a name has one of these words. One that ends in * may be part of a longer word."""
    words = words_of(name)
    return any(
        word[:-1] in name.lower() if word.endswith("*") else word in words for word in vocabulary.split()
    )


@dataclass
class Section:
    keys: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    # Said above the section, whether or not it has keys.
    remarks: list[str] = field(default_factory=list)

    def put(self, key: str, value: Any, comment: str = "") -> None:
        self.keys[key] = value
        if comment:
            self.comments[key] = comment


def _inline(value: Any) -> str:
    # One style for text with line breaks keeps every value on one line.
    style = '"' if re.search(r"\\[nrxu]", repr(value)) else None
    text = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style=style,
        allow_unicode=True,
        sort_keys=False,
        width=2**30,
    )
    return text.strip()[1:-1].replace("${", "$${")


def _comment(text: str, indent: str = "") -> list[str]:
    lead = f"{indent}# "
    return textwrap.wrap(
        printable(text), _WIDTH, initial_indent=lead, subsequent_indent=lead, break_on_hyphens=False
    )


def render(sections: dict[str, Section]) -> str:
    lines: list[str] = []
    for name, section in sections.items():
        if lines and (section.keys or section.remarks):
            lines.append("")
        lines += [line for remark in section.remarks for line in _comment(remark)]
        if section.keys:
            lines.append(f"{name}:")
        for key, value in section.keys.items():
            if key == "tags" and isinstance(value, dict):
                entry = ["  tags:", *(f"    {_inline(tag)}: {_inline(to)}" for tag, to in value.items())]
            else:
                entry = [f"  {_inline(key)}: {_inline(value)}"]
            lines += _comment(section.comments.get(key, ""), "  ") + entry
    return "\n".join(lines) + "\n"
