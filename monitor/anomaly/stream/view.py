"""A view: all that is learned about one group of numeric fields."""

from typing import Annotated

from monitor.anomaly.stream.charts import Charts
from monitor.anomaly.stream.key_set import KeySet
from monitor.anomaly.stream.memory import Clock
from monitor.anomaly.stream.mixture import Mixture
from monitor.anomaly.stream.recent import Recent
from monitor.anomaly.stream.tree import Matrix, Tree
from monitor.anomaly.stream.whitening import Metric
from monitor.arrays import Bools, Floats
from monitor.records import Record, Records


class Status(Record):
    readings: float  # how many the moments are worth
    apart: int  # readings closer in time than this are too alike to vouch for each other
    mode: int
    stayed: int  # readings in that mode
    was_new: bool  # the reading before was beyond the recent past's limit
    stale: int  # after an outage, the readings until the medians are of the present again
    # Readings in a shift wind these up. Healthy ones wind the first back quickly, and the second slowly.
    shift_readings: int
    shift_time: int
    habit: float  # the moving average of how far the readings are beyond the limit
    refused: int  # readings, since the shift began


class Placed(Tree):
    """The present reading, on its way from values to a point."""

    values: Floats
    missing: Bools
    residual: Floats  # from the mean of its mode
    whitened: Floats
    point: Floats  # which adds the mode's centre
    gap: Floats  # room for its explanation


class View(Tree):
    statuses: Annotated[Records, Status]  # just one
    clocks: Annotated[Records, Clock]  # likewise
    known: Bools  # by field: it has shown enough values
    placed: Placed
    metric: Metric
    mixture: Mixture
    keys: KeySet
    charts: Charts
    recent: Recent
    refused: Matrix  # a ring of the shift's latest readings, for when it is learned after all
    onset: Floats  # the medians, once they had followed its first step
