"""A view: all that is learned about one group of numeric fields."""

from typing import Annotated, NamedTuple

from monitor.anomaly.stream.baseline import Track
from monitor.anomaly.stream.calibration import Edge, FactorScale
from monitor.anomaly.stream.evidence import Lean, SmoothedFactor
from monitor.anomaly.stream.key_set import KeySet
from monitor.anomaly.stream.modes import Modes
from monitor.anomaly.stream.predictor import Predictor
from monitor.arrays import Floats, Ints
from monitor.records import Record, Records


class ViewStatus(Record):
    scale: FactorScale
    evidence: SmoothedFactor
    lean: Edge
    # Refused readings wind these up, and healthy ones wind them back.
    shift_time: float
    shift_readings: int
    patience: int  # how long a shift must last before a creeping field is taken to roam
    former_until: int  # the levels from before the last adoption are remembered until this time
    logged: int
    newcomers: int  # readings with a value for a field that is not known yet


class Placed(NamedTuple):
    """The present reading, on its way from values to a point."""

    pair: Floats
    prediction: Floats
    residual: Floats
    slack: Floats  # extra variance of each field
    excused: Floats  # the part of each residual that its slack accounts for
    point: Floats
    spare: Floats  # two rows to work in


class NumericView(NamedTuple):
    statuses: Annotated[Records, ViewStatus]  # just one
    tracks: Annotated[Records, Track]
    leans: Annotated[Records, Lean]
    placed: Placed
    predictor: Predictor
    keys: KeySet
    modes: Modes
    log: Floats  # a ring of the latest readings that were not held, for adoption
    log_times: Ints
