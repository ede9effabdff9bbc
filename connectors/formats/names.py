"""Find a column by its name, however the name was typed."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from connectors.errors import UserError
from connectors.formats.decoded import WHERE
from connectors.layout import ReadingsSettings
from connectors.words import printable, some_of

_REPEAT = re.compile(r" \(column \d+\)$")
_SHOWN = 12


@lru_cache(maxsize=65_536)
def fold(name: str) -> str:
    """The same for names that differ only in letter case, spacing or Unicode form."""
    plain = unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold()
    return re.sub(r"[\s_]+", "_", plain.strip())


def literal(name: str) -> str:
    """Polars would take a name such as ^a$ for a pattern. A space prevents that, and `fold` ignores it."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def numbered(name: str, position: int) -> str:
    """What a column is called when another has the same header."""
    return f"{name} (column {position})"


def unnumbered(column: str) -> str:
    return _REPEAT.sub("", column)


def wildcard(pattern: str) -> str:
    return ".*".join(map(re.escape, pattern.split("*")))


def listed(names: Iterable[str]) -> str:
    return some_of([printable(name[:60]) for name in names if name != WHERE], _SHOWN)


class Columns:
    """The column names of one table."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name for name in names if name != WHERE]
        self._folded: dict[str, list[str]] = {}
        for name in self.names:
            for key in {fold(name), fold(unnumbered(name))}:
                self._folded.setdefault(key, []).append(name)

    def called(self, name: str) -> list[str]:
        return self._folded.get(fold(name), [])

    def matching(self, pattern: str) -> list[str]:
        if "*" not in pattern:
            return self.called(pattern)
        return [name for name in self.names if re.fullmatch(wildcard(fold(pattern)), fold(name))]

    def hint(self, name: str) -> str:
        close = difflib.get_close_matches(fold(name), self._folded, n=1)
        return (
            f"did you mean {listed(self._folded[close[0]][:1])}?"
            if close
            else f"the columns are: {listed(self.names)}"
        )

    def require_each(self, names: Mapping[str, str], section: str, origin: str) -> None:
        """`names` are by the keys of that section of the config."""
        for key, name in names.items():
            found = self.called(name)
            if not found:
                raise UserError(
                    f"{origin} has no column {name}, which {section}.{key} names; {self.hint(name)}"
                )
            if len(found) > 1 and name not in found:
                raise UserError(
                    f"{origin} has several columns {name}; set {section}.{key} to one of: {listed(found)}"
                )

    def require(self, layout: ReadingsSettings, origin: str) -> None:
        """Refuse a table that lacks a column which the layout names."""
        self.require_each(layout.key_columns(), "readings", origin)
        if layout.tag and not any(map(self.matching, layout.value)):
            name = layout.value[0]
            raise UserError(f"{origin} has no column {name}, which readings.value names; {self.hint(name)}")
