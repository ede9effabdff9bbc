"""Find the part of a set of tags that names the asset: with it taken out, the same few tags repeat."""

import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

_TOKEN = r"[^\s./\\_:;=\[\]-]+"
Span = tuple[int, int]


@dataclass(frozen=True)
class Grid:
    # For `readings.tags`.
    tags: str | dict[str, str]
    fields: list[str]
    assets: int
    # The share of all pairs of asset and field that have a tag.
    fill: float


def _finder(part: str, first: int, count: int) -> Callable[[str], Span | None]:
    def find(tag: str) -> Span | None:
        found = list(re.finditer(part, tag))[first : first + count]
        return (found[0].start(), found[-1].end()) if len(found) == count else None

    return find


def _finders() -> Iterator[Callable[[str], Span | None]]:
    for count in (1, 2):
        yield from (_finder(_TOKEN, first, count) for first in range(8))
    yield from (_finder(r"\d+", first, 1) for first in range(3))


def _named(templates: list[str]) -> tuple[str | dict[str, str], list[str]]:
    """One pattern where the tags all end in the field's name, or else a pattern for each field."""
    lead = re.sub(rf"(?<!\}}){_TOKEN}$", "", os.path.commonprefix(templates))  # noqa: RUF071
    if "{asset}" in lead and not lead.endswith("}") and all(len(tag) > len(lead) for tag in templates):
        return lead + "{field}", [template[len(lead) :] for template in templates]
    lead = lead.partition("{asset}")[0]
    names: list[str] = []
    for template in templates:
        name = "_".join(re.findall(_TOKEN, template[len(lead) :].replace("{asset}", " "))) or "value"
        names.append(f"{name}_{len(names)}" if name in names else name)
    return dict(zip(templates, names, strict=True)), names


def find_grid(tags: Sequence[str]) -> Grid | None:
    best, best_merit = None, (0.0, 0.0)
    for find in _finders():
        pairs = [
            (tag[span[0] : span[1]], f"{tag[: span[0]]}{{asset}}{tag[span[1] :]}")
            for tag in tags
            if (span := find(tag))
        ]
        counts = Counter(template for _, template in pairs)
        shared = [template for template, count in counts.items() if count > 1]
        members = [asset for asset, template in pairs if counts[template] > 1]
        assets = set(members)
        if len(assets) < 2 or len(shared) < 2 or len(members) < 0.8 * len(tags):
            continue
        fill = len(members) / (len(assets) * len(shared))
        # A grid reads as well with its two sides swapped. Assets are the side that is numbered.
        numbered = sum(bool(re.search(r"\d", asset)) for asset in assets) / len(assets)
        merit = (round(numbered), round(fill * len(members) / len(tags), 2))
        if fill >= 0.6 and merit > best_merit:
            best, best_merit = Grid(*_named(shared), len(assets), fill), merit
    return best
