"""The instances that a caller of the library names, checked and resolved to columns."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from monitor.anomaly.bags.instance import Instance

_KINDS = ("measurement", "state", "setting")


def instances_of(
    given: object, weights: object, kinds: object, position: Callable[[str, Any], int]
) -> list[Instance]:
    """`position` finds a column, or raises an error that names the parameter."""
    if not isinstance(given, Mapping) or not given:
        raise ValueError("instances must map names to columns, as in {'motor': ['current', 'voltage']}")
    weights, kinds = _by_instance("weights", weights, given), _by_instance("kinds", kinds, given)
    instances = []
    for name, columns in given.items():
        weight, kind = weights.get(name), kinds.get(name, "measurement")
        if weight is not None and not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"weights[{name!r}] must be a number from 0 up, not {weight!r}")
        if kind not in _KINDS:
            raise ValueError(f"kinds[{name!r}] must be one of {', '.join(_KINDS)}, not {kind!r}")
        if not (positions := positions_of(f"instances[{name!r}]", columns, position)):
            raise ValueError(f"instances[{name!r}] has no columns; give it at least one")
        instances.append(Instance(name, kind, positions, None if weight is None else float(weight)))
    if all(instance.weight == 0 for instance in instances):
        raise ValueError("all weights are 0; give at least one instance a weight")
    return instances


def positions_of(parameter: str, columns: object, position: Callable[[str, Any], int]) -> tuple[int, ...]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise ValueError(f"{parameter} must be a list of column names or positions, not {columns!r}")
    return tuple(dict.fromkeys(position(parameter, column) for column in columns))


def _by_instance(parameter: str, given: object, instances: Mapping[str, object]) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{parameter} must be a dict with the names of instances as its keys")
    if unknown := [name for name in given if name not in instances]:
        raise ValueError(
            f"{parameter} names {unknown[0]!r}, which is no instance; use one of {list(instances)}"
        )
    return given
