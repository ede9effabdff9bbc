"""Decide which fields are categories, and turn their words into codes."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Texts

# Codes lie above any number that a plant would use as a category.
_FIRST_CODE = 2**40
# Words beyond this many on an asset still get a code; only messages cannot spell them.
_REMEMBERED_WORDS = 1000


def _has_word(words: Texts) -> Bools:
    return words.astype(bool)


@dataclass
class Encoding:
    categorical: Bools
    words: dict[float, str] = field(default_factory=dict)

    @classmethod
    def fit(cls, types: Sequence[str | None], numbers: Floats, words: Texts | None) -> Self:
        """A field of no stated type is a category when most of its values are not numbers."""
        mostly_words = np.zeros(len(types), bool)
        if words is not None:
            mostly_words = _has_word(words).sum(axis=0) > np.isfinite(numbers).sum(axis=0)
        decided = zip(types, mostly_words, strict=True)
        return cls(np.array([kind == "category" if kind else guess for kind, guess in decided], bool))

    def encode(self, numbers: Floats, words: Texts | None) -> tuple[Floats, Counter[int]]:
        """The values to score, and by column how many words stood where a number belongs."""
        if words is None:
            return numbers, Counter()
        present = _has_word(words)
        known = present & self.categorical
        codes = {word: self._code(word) for word in dict.fromkeys(words[known])}
        values = numbers.copy()
        values[known] = [codes[word] for word in words[known]]
        return values, Counter(np.nonzero(present & ~self.categorical)[1].tolist())

    def _code(self, word: str) -> float:
        code = float(_FIRST_CODE + zlib.crc32(word.encode(errors="replace")))
        if len(self.words) < _REMEMBERED_WORDS:
            self.words.setdefault(code, word)
        return code

    def decode(self, column: int, value: float) -> float | str | None:
        if not math.isfinite(value):
            return None
        if self.categorical[column] and value >= _FIRST_CODE:
            return self.words.get(value, "another value")
        return float(value)
