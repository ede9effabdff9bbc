"""The values that a learner's parameters may take, declared as data."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple


class Allowed(NamedTuple):
    words: str
    holds: Callable[[Any], bool]

    def check(self, name: str, value: object) -> None:
        if not self.holds(value):
            raise ValueError(f"{name} must be {self.words}, not {value!r}.")

    def or_none(self) -> "Allowed":
        return Allowed(f"{self.words}, or None", lambda value: value is None or self.holds(value))


def one_of(*choices: object) -> Allowed:
    return Allowed(f"one of {', '.join(map(repr, choices))}", lambda value: value in choices)


def at_least(least: int) -> Allowed:
    return Allowed(
        f"a whole number, {least} or more", lambda value: isinstance(value, Integral) and int(value) >= least
    )


def _number(words: str, holds: Callable[[float], bool]) -> Allowed:
    return Allowed(f"a number {words}", lambda value: isinstance(value, Real) and holds(float(value)))


FINITE = _number("that is finite", math.isfinite)
POSITIVE = _number("above 0", lambda value: 0 < value < math.inf)
SHARE = _number("from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE_SHARE = _number("above 0 and at most 1", lambda value: 0 < value <= 1)
