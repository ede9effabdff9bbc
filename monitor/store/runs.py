"""Stored readings as arrays, with their numbers still packed, and such arrays compressed."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import zstandard

from monitor.arrays import Bools, Floats, Ints, Texts

# Every packed reading is a whole number of these long. Taking a float for one keeps all its bits.
_WORD = np.dtype("<i8")
# The columns of a row that `Run.of_rows` takes, in the order of a run's own.
COLUMNS = ("shape", "time", "late", "score", "outlier", "words", "explanation", "numbers")


@dataclass(frozen=True)
class Run:
    """Readings that were stored with one shape."""

    shape: int
    times: Ints
    late: Bools
    score: Floats
    outlier: Bools
    words: Texts
    explanations: Texts
    # A row for each reading: its packed bytes, as words.
    numbers: Ints

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Run":
        return Run(self.shape, *(column[rows] for column in self._columns()))

    def _columns(self) -> list[Any]:
        return list(vars(self).values())[1:]

    @classmethod
    def join(cls, runs: Sequence["Run"]) -> "Run":
        return cls(runs[0].shape, *map(np.concatenate, zip(*(run._columns() for run in runs), strict=True)))

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]]) -> list["Run"]:
        """In the order of the rows, which begin with `COLUMNS`."""
        kinds, runs = (np.int64, bool, float, bool, object, object), []
        for shape, own in groupby(rows, itemgetter(0)):
            *plain, packed = list(zip(*own, strict=True))[1 : len(COLUMNS)]
            columns: list[Any] = [np.array(column, kind) for column, kind in zip(plain, kinds, strict=True)]
            columns.append(np.frombuffer(b"".join(packed), _WORD).reshape(len(packed), -1))
            runs.append(cls(shape, *columns))
        return runs

    def packed(self) -> list[bytes]:
        return [row.tobytes() for row in self.numbers]

    def compressed(self) -> bytes:
        """One Zstandard frame: a line of JSON with the distinct texts, and then column after column.

        A column holds the steps from word to word, which are small or repeat where the values do not.
        """
        texts = list(dict.fromkeys([None, *self.words.tolist(), *self.explanations.tolist()]))
        number = {text: index for index, text in enumerate(texts)}
        numbered = ([number[text] for text in own.tolist()] for own in (self.words, self.explanations))
        columns: list[Any] = [self.times, self.late, self.score.view(np.int64), self.outlier, *numbered]
        steps = np.diff(np.vstack([*columns, self.numbers.T]), prepend=0).astype(_WORD, copy=False)
        compressor = zstandard.ZstdCompressor(write_checksum=True)
        head = json.dumps(texts).encode()
        # Spaces align the columns, which are then summed where they lie.
        return compressor.compress(head + b" " * (~len(head) % _WORD.itemsize) + b"\n" + steps.tobytes())

    @classmethod
    def decompressed(cls, shape: int, count: int, frame: bytes) -> "Run":
        plain = zstandard.decompress(frame)
        head = plain.index(b"\n") + 1
        texts = np.array(json.loads(plain[:head]), object)
        columns = np.frombuffer(plain, _WORD, offset=head).reshape(-1, count).cumsum(axis=1)
        times, late, score, outlier, words, explanations = columns[:6]
        numbers = columns[6:].T
        return cls(
            shape, times, late > 0, score.view(float), outlier > 0, texts[words], texts[explanations], numbers
        )


def in_order(runs: Sequence[Run]) -> list[Run]:
    """Of one asset, each in time order. Those that interleave are joined, and cut where the shape changes."""
    runs = sorted(filter(len, runs), key=lambda run: run.times[0])
    if all(one.times[-1] < after.times[0] for one, after in pairwise(runs)):
        return runs
    by_shape = defaultdict(list)
    for run in runs:
        by_shape[run.shape].append(run)
    joined = [Run.join(own) for own in by_shape.values()]
    owners = np.repeat(np.arange(len(joined)), list(map(len, joined)))
    rows = np.concatenate([np.arange(len(run)) for run in joined])
    order = np.argsort(np.concatenate([run.times for run in joined]), kind="stable")
    pieces = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
    return [joined[owners[piece[0]]][rows[piece]] for piece in pieces]
