"""All that the balance remembers of one tank. Volumes are standard m³, and rates are per day."""

from typing import Annotated

from monitor.arrays import Floats
from monitor.records import Record

# The filter's states. The gauge shows the sum of those before `OBSERVED`.
STOCK, QUICK, SLOW, UNPROBED, LAG, RIPPLE, OFFSET = range(7)
# An offset and a rate for the suspect, and for each fault that may be open at once.
SUSPECT, FAULTS = 0, 5
OBSERVED = RATE = OFFSET + FAULTS
DRIFT, EXPANSION, AMBIENT, LAYERS, WETNESS, BIAS = range(RATE + FAULTS, RATE + FAULTS + 6)
# A bias for each line, then the table's bands.
INLET, OUTLET, NO_LINE = 0, 1, -1
TABLE, BANDS = BIAS + 2, 12
STATES = TABLE + BANDS
# Findings about instruments follow the faults. There is a `METER` for each line.
DEAD, FROZEN, JUMPY, PROBE, CHART, METER = range(FAULTS, FAULTS + 6)
FINDINGS = METER + 2
# Ages double with each pair of onsets: 11 days at a reading a minute.
ONSETS = 26
# The shapes of a fault: three with a hypothesis for each onset, and a share of each line's last movement.
STEP, RAMP, TRANSIENT, SHARE = range(0, 4 * ONSETS, ONSETS)
HYPOTHESES = SHARE + 2
# The variances that are learned, with `QUICK` and `SLOW`. Each line has a `MOVING` and a `FLOWING`.
WHITE, MOVING, FLOWING = 0, 3, 5
# The causes of a book error that the books name.
BY_EVAPORATION, BY_METERS, BY_TABLE, BY_TEMPERATURE = range(4)


class Sample(Record):
    """One reading, as the balance needs it. NaN is unknown."""

    gauge: float  # as read: a level, an ullage, a volume or a mass
    per_m3: float  # how far the gauge moves for one m³
    observed: float  # the volume before the correction for temperature
    standard: float
    revalued: float  # what a change of settings at this reading did to `standard`
    expansion: float
    temperature: float
    ambient: float
    density: float
    critical: float
    totals: Annotated[Floats, 2]
    rates: Annotated[Floats, 2]
    valves: Annotated[Floats, 2]
    # In a settlement. While a ticket is under way, the standard deviation of its total; the change of
    # stock by the next reading; and how long to go without a reading rather than use one of a movement.
    doubt: float
    ahead: float
    patience: int


class Filter(Record):
    mean: Annotated[Floats, STATES]
    covariance: Annotated[Floats, STATES, STATES]
    gain: Annotated[Floats, STATES]
    # For each hypothesis: the error that a fault of size 1 would by now have left in the mean.
    signatures: Annotated[Floats, STATES, HYPOTHESES]
    shown: Annotated[Floats, HYPOTHESES]  # room to work in, like `gain`
    # The size of a hypothesis is evidence / information, and its variance 1 / information.
    evidence: Annotated[Floats, HYPOTHESES]
    information: Annotated[Floats, HYPOTHESES]


class Hypothesis(Record):
    onset: int
    opened: int  # the first reading after the onset
    line: int  # the line that was flowing
    grown: float  # what a fault of size 1 has added to the stock


class Noise(Record):
    variance: float
    # The innovations over the time that this noise lasts, weighted, and the variance of that sum.
    total: float
    weight: float
    trend: float  # the recent mean of that sum, in standard deviations


class Line(Record):
    """The inlet or the outlet."""

    metered: bool
    valved: bool
    opened: bool  # its valve was seen open since the anchor
    open_since: int
    open_at: int
    total: float
    # While the total is not believed: what it was, and what has been booked since.
    held: float
    booked_since: float
    resets: bool
    counted_at: int
    # In this step: counted by the meter, or whether only the gauge can say.
    flow: float
    uncounted: bool
    recent: float  # what its pump moves in a step, or in the settling time; it fades when the pump stops
    # Of its latest movement. `doubt` is the variance that this has added to the books.
    began: int
    latest: int
    moved: float
    steps: float
    doubt: float
    movements: int
    # What its pumps move in a day: the geometric mean, and the most.
    pumped: float
    most_pumped: float
    pumpings: int
    # Its latest mismatch, as a part of the movement, and which movement that was.
    mismatch: float
    mismatched: int


class Movement(Record):
    """Of both lines."""

    under_way: bool
    lag: float  # the variance of the meters' lag
    inferred: float  # in the latest step
    warmed: float  # what the probe has added to the stock in this receipt
    settling: float  # the variance of what is yet to settle from it
    # In readings, of all movements so far.
    shortest: float
    longest: float
    ended: int


class Finding(Record):
    active: bool
    count: int
    onset: int
    found: int
    latest: int
    # What the instrument read, and what it should have.
    observed: float
    expected: float
    lost: float
    error: float
    rate: float
    density: float
    # Of a fault of the stock.
    running: bool
    ramp: bool
    slow: bool
    stalled: bool  # its line's meter has counted nothing since
    line: int
    jumps: int
    peak: float
    due: int
    withdrawn: bool


class Instruments(Record):
    """The gauge and the probe."""

    tick: float
    ticked: bool  # the tick was seen, and is no guess
    gauge: float
    gauge_since: int
    longest_stand: int
    owed: float  # net flow since the gauge last moved
    correction_then: float
    ahead: float  # how far the gauge was then ahead of the meters
    slack: float  # and how far more it may have been
    implausible: float
    wildest: float  # of lone readings, in standard deviations
    probed: bool
    temperature: float  # the last that was believed, and its correction
    correction: float
    anchored: float  # the temperature at the anchor
    probe: float
    probe_tick: float
    probe_error: float
    probe_since: int


class Step(Record):
    """From the anchor, the last reading that was believed, to this one."""

    time: int
    days: float
    stock: float
    unseen: int  # the longest time without a reading
    seen_at: int
    noise: float  # standard deviation of the last innovation at rest
    innovation: float
    variance: float
    jumped: bool
    doubt: float
    expected: Annotated[Floats, BY_TEMPERATURE + 1]
    inferred: bool
    unconfirmed: bool
    unprobed: bool


class Books(Record):
    stock: float
    density: float
    flows: Annotated[Floats, 2]
    error: float
    expected: Annotated[Floats, BY_TEMPERATURE + 1]
    inferred: float
    unconfirmed: float
    judged_days: float
    detectable: float


class Tank(Record):
    filter: Filter
    # What does not change.
    every: int
    static: bool
    gauges: int  # more than one for a group, whose stock is their sum
    defers: bool  # what no meter counts is left to the settlement
    settles: bool  # this is the settlement, whose totals come from tickets
    has_probe: bool
    swells: bool  # its gauge follows the temperature, as a mass does not
    band: float
    threshold: float
    adopt_after: int

    size: float  # the most that it has held by a believed reading
    sized: bool  # by a gauge that was seen to move
    restarting: bool
    most_draw: float
    warming_up: bool
    table_doubt: float
    misfit: float  # of all readings: twice the negative logarithm of their likelihood
    started: int
    anchor: int
    steps: int
    changed: bool
    # Regressors at the anchor.
    warmth: float
    exposure: float
    ambient: float
    expansion: float

    hypotheses: Annotated[list[Hypothesis], HYPOTHESES]
    likeliest: int
    suspected: int  # since when the likeliest has passed the threshold, or 0
    noises: Annotated[list[Noise], FLOWING + 2]
    lines: Annotated[list[Line], 2]
    findings: Annotated[list[Finding], FINDINGS]
    movement: Movement
    instruments: Instruments
    step: Step
    books: Books
