"""A reading's numbers as one run of bytes, and the names that say what they are."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.site import Site
from monitor.engine.outcome import Scores
from monitor.inventory.ledger import ENTRY_FIELDS, as_matrix


@dataclass(frozen=True)
class Shape:
    """Little-endian floats: 64 bits for each field and ledger field, then 32 for each factor and share."""

    fields: Sequence[str]
    ledger: Sequence[str]
    instances: Sequence[str]

    @classmethod
    def of(cls, site: Site) -> Self:
        return cls(site.field_names, ENTRY_FIELDS if site.inventory_fields else (), site.instance_names)

    @cached_property
    def id(self) -> int:
        digest = hashlib.sha256(json.dumps(asdict(self)).encode()).digest()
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

    def unpack(self, packed: bytes, wanted: "Shape", rows: Ints, numbers: Floats, scores: Scores) -> None:
        """Fill in `rows`, whose columns are those `wanted`. A name that this shape lacks stays unknown."""
        records = np.frombuffer(packed, self._record)
        for part, stored, names, target in (
            ("fields", self.fields, wanted.fields, numbers),
            ("ledger", self.ledger, ENTRY_FIELDS, as_matrix(scores.ledger)),
            ("factors", self.instances, wanted.instances, scores.factors),
            ("shares", self.instances, wanted.instances, scores.shares),
        ):
            if stored == names:
                target[rows] = records[part]
                continue
            place = {name: index for index, name in enumerate(stored)}
            columns = [index for index, name in enumerate(names) if name in place]
            target[rows[:, None], columns] = records[part][:, [place[names[index]] for index in columns]]
