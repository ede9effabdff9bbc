"""A nested JSON object as one row."""

from typing import Any

from connectors.formats.decoded import MAX_COLUMNS

TOO_WIDE = f"more than {MAX_COLUMNS:,} values in a row, which is the limit; check readings.records"
_NESTED = frozenset((dict, list))
# Each value below a path repeats it in its name.
_LONGEST_PATH = 1000


def is_flat(record: dict[str, Any]) -> bool:
    return _NESTED.isdisjoint(map(type, record.values()))


def flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values get paths as names: `tags.id`, `levels.0`."""
    if not prefix and is_flat(record):
        return record
    if len(prefix) > _LONGEST_PATH:
        raise ValueError(f"a path of keys has more than {_LONGEST_PATH:,} characters, which is the limit")
    row: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) in _NESTED:
            inner = value if isinstance(value, dict) else {str(at): item for at, item in enumerate(value)}
            row |= flat(inner, f"{prefix}{key}.")
        else:
            row[prefix + key] = value
        if len(row) > MAX_COLUMNS:
            raise ValueError(TOO_WIDE)
    return row
