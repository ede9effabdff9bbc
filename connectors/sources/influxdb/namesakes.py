"""Series that give one asset different values at one time, such as a tank T1 at each of two sites."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

from connectors.formats.names import Columns, listed
from connectors.formats.unreadable import EXCERPT, Unreadable
from connectors.layout import ReadingsSettings
from connectors.sources.influxdb.measurement import Keys, Point
from connectors.words import counted


def without_namesakes(
    points: Sequence[Point], keys: Keys, layout: ReadingsSettings
) -> tuple[list[Point], list[Unreadable]]:
    """There is no telling which is meant, so all of them are set aside."""
    columns = Columns([*keys.tags, *keys.fields])
    naming = [key for name in (layout.asset, layout.tag) if name for key in columns.called(name)]
    if not (others := [tag for tag in keys.tags if tag not in naming]):
        return list(points), []
    together: dict[tuple[object, ...], list[Point]] = defaultdict(list)
    for point in points:
        together[point["time"], *map(point.get, naming)].append(point)
    kept: list[Point] = []
    clashing: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for (_, *names), same in together.items():
        if any(_contradicts(one, other, keys.fields) for one, other in permutations(same, 2)):
            apart = [tag for tag in others if len({point.get(tag) for point in same}) > 1]
            clashing[listed(map(str, names)) or "the asset", listed(apart)] += same
        else:
            kept += same
    return kept, [
        Unreadable(
            f"{counted(len(same), 'point')} of {name}",
            f"series that differ in {apart} give it two values at one time; choose one with the key where",
            str(same[:2])[:EXCERPT],
        )
        for (name, apart), same in clashing.items()
    ]


def _contradicts(one: Point, other: Point, fields: Sequence[str]) -> bool:
    """Two that each have a field of their own are two sensors, whatever else they share."""
    pairs = [(one[name], other.get(name)) for name in fields if one.get(name) is not None]
    return all(theirs is not None for _, theirs in pairs) and any(own != theirs for own, theirs in pairs)
