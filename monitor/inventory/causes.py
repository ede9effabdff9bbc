"""The ordinary causes of a book error, each learned within a bound: beyond it, it is a finding."""

import math

import numpy as np

from monitor.compiled import step
from monitor.inventory.findings import begin, end
from monitor.inventory.kalman import add, error_of, predicted, scale, widen
from monitor.inventory.movement import sign_of
from monitor.inventory.noise import FEW, QUICK_TIME, SURE, variance_of
from monitor.inventory.state import (
    AMBIENT,
    BANDS,
    BIAS,
    BY_EVAPORATION,
    BY_METERS,
    BY_TABLE,
    BY_TEMPERATURE,
    CHART,
    DRIFT,
    EXPANSION,
    INLET,
    METER,
    MOVING,
    OUTLET,
    RIPPLE,
    STOCK,
    TABLE,
    UNPROBED,
    Sample,
    Tank,
)

# The widest class of custody meter in OIML R 117. A bias starts with half of it as its standard deviation.
METER_CLASS = 5e-3
# How far a good table is out; a tilted tank's or a worn meter; and the table's bound.
TABLE_ERROR, GROSS_ERROR, MOST_TABLE_ERROR = 2e-3, 0.04, 0.01
# As a part of the tank's size in a day: 3.6% a year, which is a fixed roof over gasoline in a hot climate.
MOST_EVAPORATION = 1e-4
# Per °C: how far a stated coefficient is out, and how far steel lifts a gauge.
EXPANSION_ERROR, STEEL = 1.5e-4, 1.2e-5
# Of what a receipt does to the probe, this part may be a layer and not the mean.
LAYERING = 0.3
# The part of a cargo that may be suspended water.
WET = 1.5e-3
# Without a probe: the part by which the seasons swell the product, over this many days.
SEASON, SEASON_DAYS = 0.015, 60
# In days: a meter's bias or a tank's evaporation may wander by its bound in this time.
WANDER = 4 * 365
# The correlation of two bands' errors in a tilted tank.
_NEIGHBOURLY = np.array([[math.exp(-abs(one - other) / 2) for other in range(BANDS)] for one in range(BANDS)])


@step
def _season(tank: Tank) -> float:
    return SEASON if tank.swells and not tank.has_probe else 0.0


@step
def unseen_warmth(tank: Tank) -> float:
    """What the books put down to a temperature that no probe shows."""
    most = SEASON * tank.size / (FEW if tank.has_probe else 1)
    return float(min(max(tank.filter.mean[UNPROBED], -most), most))


@step
def most_bias(tank: Tank) -> float:
    return METER_CLASS + _season(tank)


@step
def most_drift(tank: Tank) -> float:
    return most_evaporation(tank) + _season(tank) * tank.size / SEASON_DAYS


@step
def draws_unseen(tank: Tank, number: int) -> bool:
    """Steady flow through this line would show on the gauge alone."""
    line = tank.lines[number]
    return not (line.metered or line.valved or tank.static)


@step
def most_evaporation(tank: Tank) -> float:
    return MOST_EVAPORATION * tank.size


@step
def usual_draw(tank: Tank) -> float:
    """The part of the drift that is steady use or supply. Negative is out of the tank."""
    drift = tank.filter.mean[DRIFT]
    beyond = math.copysign(min(max(abs(drift) - most_evaporation(tank), 0.0), tank.most_draw), drift)
    return beyond if draws_unseen(tank, INLET if drift > 0 else OUTLET) else 0.0


@step
def _apply(tank: Tank, cause: int, state: int, regressor: float, bound: float) -> None:
    """The books put down to a cause no more than its bound."""
    add(tank.filter, STOCK, state, regressor)
    tank.step.expected[cause] += regressor * min(max(tank.filter.mean[state], -bound), bound)


@step
def apply_causes(tank: Tank, sample: Sample, net: float) -> None:
    """Move the stock by this step's flows, and by all that is known to go with them."""
    this, kalman, before = tank.step, tank.filter, predicted(tank.filter)
    kalman.mean[STOCK] += net
    for cause in range(len(this.expected)):
        this.expected[cause] = 0.0
    for number in (INLET, OUTLET):
        flow = sign_of(number) * tank.lines[number].flow
        _apply(tank, BY_METERS, BIAS + number, flow, most_bias(tank))
        widen(kalman, BIAS + number, most_bias(tank) ** 2 * this.days / WANDER)
        meter = tank.findings[METER + number]
        if meter.active:
            meter.lost -= flow * kalman.mean[BIAS + number]
    if tank.gauges > 1:
        # A sum does not tell which bands its tanks pass through, so each band's error comes as new.
        flow = abs(tank.lines[INLET].flow) + abs(tank.lines[OUTLET].flow)
        widen(kalman, STOCK, TABLE_ERROR**2 * tank.band / tank.gauges * flow)
    elif net:
        _apply_table(tank, before, net)

    draw, seasonal = usual_draw(tank), most_drift(tank) - most_evaporation(tank)
    _apply(tank, BY_EVAPORATION, DRIFT, this.days, most_evaporation(tank))
    # Use differs from one day to the next by a quarter, and changes with the season.
    widen(kalman, STOCK, (draw / 4) ** 2 * this.days)
    widen(
        kalman,
        DRIFT,
        (most_evaporation(tank) ** 2 / WANDER + (draw**2 + seasonal**2) / SEASON_DAYS) * this.days,
    )
    _apply_temperatures(tank, sample)


@step
def _apply_table(tank: Tank, before: float, net: float) -> None:
    for band in range(BANDS):
        low, high = band * tank.band, math.inf if band == BANDS - 1 else (band + 1) * tank.band
        through = min(max(before + net, low), high) - min(max(before, low), high)
        if through:
            _apply(tank, BY_TABLE, TABLE + band, -through, MOST_TABLE_ERROR)
    # One slope for a whole band leaves a ripple within it, and more so in a tilted tank.
    moving = variance_of(tank, MOVING + (INLET if net > 0 else OUTLET))
    left = math.exp(-abs(net) / tank.band)
    scale(tank.filter, RIPPLE, left)
    widen(tank.filter, RIPPLE, moving * (tank.table_doubt * tank.band / 2) ** 2 * (1 - left**2))


@step
def _apply_temperatures(tank: Tank, sample: Sample) -> None:
    this, seen = tank.step, tank.instruments
    if abs(sample.expansion - tank.expansion) > EXPANSION_ERROR / 2 and not this.unprobed:
        # Another product: what was learned of the old one's coefficient is of no use.
        scale(tank.filter, EXPANSION, 0.0)
        widen(tank.filter, EXPANSION, EXPANSION_ERROR**2)
        tank.expansion = sample.expansion
    # The regressor lags the probe, whose noise is also in the measurement and would bias the estimate.
    exposure = tank.books.stock * (tank.warmth - tank.exposure)
    tank.exposure = tank.warmth
    if math.isfinite(exposure):
        _apply(tank, BY_TEMPERATURE, EXPANSION, exposure, math.inf)
    if seen.probed:
        left = math.exp(-this.days / QUICK_TIME) if math.isfinite(tank.warmth) else 0.0
        tank.warmth = seen.temperature + (left * (tank.warmth - seen.temperature) if left else 0.0)
    if math.isfinite(sample.ambient - tank.ambient):
        _apply(tank, BY_TEMPERATURE, AMBIENT, tank.size * (sample.ambient - tank.ambient), math.inf)
    tank.ambient = sample.ambient


@step
def is_beyond(tank: Tank, state: int, bound: float) -> bool:
    size: float = abs(tank.filter.mean[state])
    return size > bound and size - SURE * error_of(tank.filter, state) > bound


@step
def name_meter(tank: Tank, number: int) -> None:
    meter, line, bias = tank.findings[METER + number], tank.lines[number], tank.filter.mean[BIAS + number]
    if not meter.active:
        begin(tank, meter, line.began, 0.0, 0.0)
        meter.lost = -sign_of(number) * line.moved * bias
    # The worst so far, since the bias is back within its class by the time the finding ends.
    meter.density, meter.rate = tank.books.density, -bias if abs(bias) > abs(meter.rate) else meter.rate


@step
def check_bounds(tank: Tank) -> None:
    """Name a meter or the table that is beyond its bound."""
    kalman = tank.filter
    for number in (INLET, OUTLET):
        meter, bias = tank.findings[METER + number], kalman.mean[BIAS + number]
        if meter.active or is_beyond(tank, BIAS + number, most_bias(tank)):
            name_meter(tank, number)
        if abs(bias) < most_bias(tank):
            end(tank, meter)
    worst = 0.0
    for band in range(BANDS):
        error = kalman.mean[TABLE + band]
        worst = max(worst, abs(error))
        if is_beyond(tank, TABLE + band, MOST_TABLE_ERROR):
            begin(tank, tank.findings[CHART], tank.anchor, (band + 0.5) * tank.band, error)
    if worst < MOST_TABLE_ERROR:
        end(tank, tank.findings[CHART])


def doubt_meters(tank: Tank) -> None:
    for line in (INLET, OUTLET):
        widen(tank.filter, BIAS + line, GROSS_ERROR**2)


def doubt_table(tank: Tank, error: float) -> None:
    """A tilt bends the whole table, so neighbouring bands are out alike."""
    tank.table_doubt = error
    alike = _NEIGHBOURLY if error > TABLE_ERROR else np.eye(BANDS)
    tank.filter.covariance[TABLE:, TABLE:] += error**2 * alike
