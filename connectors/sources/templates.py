"""Lists of assets that one template describes, with ranges such as T101..T170."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from connectors.settings import Name

MAX_ASSETS = 10_000
PLACEHOLDER = "{asset}"
_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\D*)")


def _members(entry: str) -> Iterator[str]:
    if ".." not in entry:
        yield entry
        return
    first, last = (_NUMBERED.fullmatch(end.strip()) for end in entry.split("..", 1))
    if not first or not last or first.group(1, 3) != last.group(1, 3) or int(first[2]) > int(last[2]):
        raise ValueError(
            f"{entry} is not a range; write both ends in full, the lower first, as in T101..T170"
        )
    for number in range(int(first[2]), int(last[2]) + 1):
        yield f"{first[1]}{number:0{len(first[2])}}{first[3]}"


def distinct(assets: Iterable[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for asset in assets:
        counts[asset] += 1
        if counts[asset] > 1:
            raise ValueError(f"{asset} is listed twice; remove one")
        if len(counts) > MAX_ASSETS:
            raise ValueError(f"one source polls at most {MAX_ASSETS:,} assets; split it into several")
    return list(counts)


Assets = Annotated[
    list[Name],
    Field(min_length=1),
    AfterValidator(lambda entries: distinct(asset for entry in entries for asset in _members(entry))),
]
