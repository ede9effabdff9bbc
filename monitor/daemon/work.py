"""What goes into the pipeline, and what comes out of it to be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from connectors.formats.unreadable import Unreadable
from monitor.engine.outcome import Refit
from monitor.engine.settlement.settlement import Settled
from monitor.ingest.bad_cells import BadCells
from monitor.ingest.readings import Readings
from monitor.store.amending.amendments import Amendment
from monitor.store.amending.versions import Version
from monitor.store.assets import AssetRecord
from monitor.store.models import Acceptance, Lesson, Snapshot
from monitor.store.partitions import Claim
from monitor.store.readings import Series
from monitor.store.settlement.states import State
from monitor.store.updates import IncidentUpdates

# By asset: the partition that it was on, and the other one that it has now come on.
Moves = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Delivery:
    """Clean readings from one source."""

    source: str
    readings: Readings
    # The partition that each asset came on.
    partitions: dict[str, str] = field(default_factory=dict)
    # Those partitions as they will stand once this is stored.
    claims: Sequence[Claim] = ()
    rejected: Sequence[Unreadable] = ()
    bad_cells: Sequence[BadCells] = ()


@dataclass
class Work:
    """Everything that one transaction stores."""

    source: str = ""
    claims: Sequence[Claim] = ()
    assets: Sequence[AssetRecord] = ()
    series: Series | None = None
    incidents: IncidentUpdates = field(default_factory=IncidentUpdates)
    refits: Sequence[Refit] = ()
    snapshots: Sequence[Snapshot] = ()
    lessons: Sequence[Lesson] = ()
    accepted: Sequence[Acceptance] = ()
    rejected: Sequence[Unreadable] = ()
    bad_cells: Sequence[BadCells] = ()
    versions: Sequence[Version] = ()
    amendments: Sequence[Amendment] = ()
    # By asset whose model was rebuilt. They replace all of the old model's.
    checkpoints: Mapping[str, Sequence[Snapshot]] = field(default_factory=dict)


@dataclass(frozen=True)
class Rejudged:
    """Everything that one transaction stores of an asset that has been judged anew from `since` on."""

    asset: AssetRecord
    since: int
    amendments: Sequence[Amendment]
    series: Sequence[Series]
    incidents: IncidentUpdates
    # The last is the model as it now stands, and the others are checkpoints.
    snapshots: Sequence[Snapshot]
    refits: Sequence[Refit]
    lessons: Sequence[Lesson]
    # Its earlier checkpoints are of no use under this config or release.
    rebuilt: bool


@dataclass(frozen=True)
class Round:
    """Everything that one transaction stores of a settlement."""

    state: State
    settled: Settled
    incidents: IncidentUpdates
    # Earlier checkpoints go, and so do the entries of readings that are no longer kept.
    looks_back_to: int
    kept_since: int
    amendments: Sequence[Amendment] = ()
