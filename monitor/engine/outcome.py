"""What the core makes of a batch of readings."""

from dataclasses import dataclass, field

import numpy as np

from monitor.alerts.incident import Change, Incident
from monitor.arrays import Bools, Floats, Ints, Texts
from monitor.ingest.bad_cells import BadCells
from monitor.inventory.ledger import as_matrix, blank_ledger
from monitor.records import Records


@dataclass(frozen=True)
class Scores:
    """One row for each reading, in the same order. NaN is unknown, as in warm-up or for a late reading."""

    # The composite factor: 1 is the edge of the outlier domain.
    score: Floats
    outlier: Bools
    # One column for each of the site's `instance_names`.
    factors: Floats
    shares: Floats
    # An `Entry` for each reading.
    ledger: Records
    # Why it is an outlier and which fields it lacks; None for an ordinary reading.
    explanations: Texts

    @classmethod
    def blank(cls, readings: int, instances: int) -> "Scores":
        return cls(
            np.full(readings, np.nan),
            np.zeros(readings, bool),
            np.full((readings, instances), np.nan),
            np.full((readings, instances), np.nan),
            blank_ledger(readings),
            np.empty(readings, object),
        )

    def place(self, rows: Ints, part: "Scores") -> None:
        """Put one asset's scores in its rows. An asset without a balance has fewer columns."""
        self.score[rows], self.outlier[rows] = part.score, part.outlier
        # numpy copies records field by field, and a matrix row by row.
        as_matrix(self.ledger)[rows], self.explanations[rows] = as_matrix(part.ledger), part.explanations
        for whole, block in ((self.factors, part.factors), (self.shares, part.shares)):
            whole[rows, : block.shape[1]] = block


@dataclass(frozen=True)
class Refit:
    """An instance's reference was fitted anew."""

    asset: str
    time: int
    instance: str
    cause: str


@dataclass
class Outcome:
    scores: Scores
    changes: list[Change] = field(default_factory=list)
    # The latest figures of the incidents still open on the assets in the batch.
    open: list[Incident] = field(default_factory=list)
    refits: list[Refit] = field(default_factory=list)
    # Text in fields that the warm-up showed to be numbers.
    bad_cells: list[BadCells] = field(default_factory=list)
    # By asset: why its model failed. Such a model is dropped, and its readings have no scores.
    faults: dict[str, Exception] = field(default_factory=dict)

    def add(self, other: "Outcome") -> None:
        """Of another asset in the same batch."""
        self.changes += other.changes
        self.open += other.open
        self.refits += other.refits
        self.bad_cells += other.bad_cells
        self.faults |= other.faults


@dataclass(frozen=True)
class Status:
    """Where an asset stands. Scoring starts after `warmup` readings: an estimate while a duration runs."""

    readings: int
    warmup: int
    last_time: int
    open: tuple[Incident, ...]
    # The usual time between its readings; 0 until the warm-up has shown it.
    spacing: int = 0

    def warmup_among(self, latest: int) -> int:
        """How many of that many latest readings belong to the warm-up."""
        return min(max(self.warmup - (self.readings - latest), 0), latest)
