"""A reading's numbers as one run of bytes, and the names that say what they are."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from monitor.arrays import Floats, Ints, Texts
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.ingest.readings import Readings
from monitor.inventory.ledger import ENTRY_FIELDS, as_matrix


@dataclass(frozen=True)
class Shape:
    """Little-endian floats: 64 bits for each field and ledger field, then 32 for each factor and share."""

    fields: Sequence[str]
    ledger: Sequence[str]
    instances: Sequence[str]
    # The present name of a field, by each of its former ones. It is the config's, and is not stored.
    renamed: Mapping[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, site: Site) -> Self:
        ledger = ENTRY_FIELDS if site.inventory_fields else ()
        return cls(site.field_names, ledger, site.instance_names, site.renamed)

    def names(self) -> dict[str, Sequence[str]]:
        """As they are stored."""
        return {"fields": self.fields, "ledger": self.ledger, "instances": self.instances}

    @cached_property
    def id(self) -> int:
        digest = hashlib.sha256(json.dumps(self.names()).encode()).digest()
        return int.from_bytes(digest[:5], "big")

    @cached_property
    def _record(self) -> np.dtype[Any]:
        return np.dtype(
            [
                ("fields", "<f8", (len(self.fields),)),
                ("ledger", "<f8", (len(self.ledger),)),
                ("factors", "<f4", (len(self.instances),)),
                ("shares", "<f4", (len(self.instances),)),
            ]
        )

    def pack(self, numbers: Floats, scores: Scores) -> list[bytes]:
        records = np.empty(len(numbers), self._record)
        records["fields"], records["ledger"] = numbers, as_matrix(scores.ledger)[:, : len(self.ledger)]
        records["factors"] = np.minimum(scores.factors, np.finfo(np.float32).max)
        records["shares"] = scores.shares
        packed: list[bytes] = records.view(f"V{self._record.itemsize}").tolist()
        return packed

    def pack_words(self, readings: Readings) -> list[str | None]:
        """JSON: the text of each reading's category cells, by field."""
        if readings.words is None:
            return [None] * len(readings)
        rows = list(map(tuple, readings.words.tolist()))
        named = {
            row: {name: word for name, word in zip(self.fields, row, strict=True) if word}
            for row in set(rows)
        }
        texts = {
            row: json.dumps(cells, separators=(",", ":")) if cells else None for row, cells in named.items()
        }
        return [texts[row] for row in rows]

    def unpack_words(self, texts: Texts) -> Texts | None:
        """In this shape's columns, whichever shape they were stored with."""
        if not any(texts.tolist()):
            return None
        rows = {}
        for text in dict.fromkeys(texts.tolist()):
            stored = json.loads(text or "{}")
            named = dict(zip(self.present_names(list(stored)), stored.values(), strict=True))
            rows[text] = list(map(named.get, self.fields))
        return np.array([rows[text] for text in texts.tolist()], object)

    def present_names(self, stored: Sequence[str]) -> Sequence[str]:
        """Of fields that were stored together. Where one has this name already, no other takes it."""
        if not self.renamed:
            return stored
        return [name if (new := self.renamed.get(name, name)) in stored else new for name in stored]

    def holds(self, wanted: "Shape") -> set[str]:
        """The wanted fields that a reading of this shape has a cell for."""
        return set(wanted.fields).intersection(wanted.present_names(self.fields))

    def unpack(self, packed: Ints, wanted: "Shape", rows: slice, numbers: Floats, scores: Scores) -> None:
        """Fill in `rows`, whose columns are those `wanted`. `packed` has a row of words for each."""
        fields, instances = len(self.fields), len(self.instances)
        singles = np.ascontiguousarray(packed[:, fields + len(self.ledger) :], "<i8").view("<f4")
        numbers[rows] = _by_name(
            packed[:, :fields].view(float), wanted.present_names(self.fields), wanted.fields
        )
        as_matrix(scores.ledger)[rows] = self.entries(packed)
        scores.factors[rows] = _by_name(singles[:, :instances], self.instances, wanted.instances)
        scores.shares[rows] = _by_name(singles[:, instances:], self.instances, wanted.instances)

    def entries(self, packed: Ints) -> Floats:
        """With a column for each of `ENTRY_FIELDS`."""
        return _by_name(
            packed[:, len(self.fields) :][:, : len(self.ledger)].view(float), self.ledger, ENTRY_FIELDS
        )


def _by_name(columns: Floats, stored: Sequence[str], wanted: Sequence[str]) -> Floats:
    """A name that was not stored is unknown."""
    if tuple(stored) == tuple(wanted):
        return columns
    place = {name: index for index, name in enumerate(stored)}
    padded = np.column_stack([columns, np.full(len(columns), np.nan)])
    return padded[:, [place.get(name, -1) for name in wanted]]
