"""All that the balance remembers of a tank. Volumes are m³ at 20 °C, and rates are per microsecond."""

from monitor.records import Record


class Spread(Record):
    """One learned component of a variance."""

    variance: float
    weight: float


class Sample(Record):
    """What one reading says about the stock. NaN is unknown."""

    time: int
    gauge: float  # the level, or else the raw figure that the volume comes from
    volume: float  # at the product's own temperature
    temperature: float
    unprobed: bool  # the probe has failed, and the temperature is its last good one
    coefficient: float  # of expansion, per °C
    density: float
    received: float
    shipped: float


class Line(Record):
    """The inlet or the outlet."""

    valve: float
    opened: bool  # at the anchor or since
    just_opened: bool
    flow: float  # metered in this step; NaN when unknown
    total_before_drop: float
    resets: bool
    bias: float  # of the meter against the gauge, as a fraction
    bias_variance: float
    pumped: float  # the usual step of a transfer
    pumped_weight: float
    most_pumped: float
    transfer_flow: float
    booked: float


class Step(Record):
    """From the anchor, which is the last trusted reading, to this one."""

    length: int
    unseen: int  # the longest time between two looks at the valves
    seen_at: int
    stock: float
    change: float
    exposure: float  # change of volume × (temperature − 20)
    flow: float
    error: float  # the change that nothing accounts for; negative is a loss
    leaked: float  # what an open slow loss accounts for, if it went on
    excess: float  # the error that is left whether it went on or not
    variance: float
    moving: bool
    unknown: bool  # product may have moved unmeasured, so the error means nothing


class Finding(Record):
    """What one test has found."""

    active: bool
    count: int
    onset: int
    latest: int
    lost: float
    rate: float
    density: float
    observed: float
    expected: float


class Noise(Record):
    gauge: Spread
    probe: Spread  # times the stock squared
    sloshing: Spread
    flow: Spread  # times a step's flow squared
    meter: Spread  # times a transfer's flow squared
    warming: Spread  # of the temperature's steps
    volume_tick: float
    temperature_tick: float


class Expansion(Record):
    """The learned correction to the stated coefficient of expansion."""

    prior_doubt: float
    correction: float
    doubt: float
    unmixed: float  # the part of the stock that came in lately
    recent_exposure: float
    recent_error: float
    precision: float
    evidence: float


class Gauges(Record):
    owed: float  # the error booked since the gauge last moved
    moved_at: int
    last_temperature: float
    probe_repeats: int
    probe_stood: bool
    probed_at: int  # when the probe last gave a value that was not stale
    probe_jump: float
    dead_value: float
    worst_spike: float
    spiked_at: int
    open_time: int  # for which the gauge has stood although an unmetered valve was open
    valves_stand_open: bool  # that has happened with a sound gauge


class Mixing(Record):
    brought: float  # the sum of the changes of temperature during transfers
    temperature: float
    known: bool
    pending: bool


class Jump(Record):
    waited: int
    first_size: float  # in standard deviations
    running: float
    mark: float
    peak: float
    marks: int  # further drops after the first
    since_mark: int
    quiet_time: int


class Tally(Record):
    """Page's cumulative sum: the error in one direction beyond what the meters may be off by."""

    excess: float
    error: float
    since: int


class Transfer(Record):
    under_way: bool
    moved_at: int
    began: int
    part_began: int
    error: float
    leaked: float
    first_gap: float  # the error that raised the open mismatch
    incomplete: bool
    out_of_step: bool  # meters and gauge have been seen to agree only at the end
    short: Tally
    over: Tally


class Trend(Record):
    """The book error over idle steps alone, on a clock that stands still in between."""

    book: float
    clock: int
    broken: bool
    background: float  # evaporation
    idle_share: float
    detectable: float
    # Of an open slow loss or gain:
    scale: int
    sign: float
    base: float
    onset_clock: int
    progress: float
    slack: float
    pace_from: float
    pace_clock: int
    turn_progress: float
    turn_clock: int
    stretch: float  # time passed over time judged


class Scale(Record):
    """The trend at one time scale: a fast moving average against a slow one."""

    fast_time: float
    slow_time: float
    fast: float
    slow: float
    fast_exposure: float
    slow_exposure: float
    gauge: Spread
    probe: Spread
    seams: float  # variance from joining idle periods end to end
    strained: int  # readings in a row near the limit
    calm_time: int
    calm_clock: int
    calm_book: float


class Tank(Record):
    every: int
    strictness: float  # multiplies every threshold
    adopt_after: int
    linear: bool  # the coefficient is a density slope over the density
    warming_up: bool
    capacity: float  # the largest stock seen
    changed: bool  # a finding began or ended
    anchored: bool
    anchor: Sample
    now: Sample
    step: Step
    inlet: Line
    outlet: Line
    noise: Noise
    expansion: Expansion
    gauges: Gauges
    mixing: Mixing
    jump: Jump
    transfer: Transfer
    trend: Trend
    booked_stock: float
    book_error: float
    expected_error: float
    judged_time: int
    sudden: Finding
    slow: Finding
    mismatch: Finding
    frozen: Finding
    dead: Finding
    jumpy: Finding
    probe: Finding
